"""Finding the answer in what a model wrote around it."""

import json
import re
from collections.abc import Iterator
from fractions import Fraction
from functools import lru_cache
from typing import Any, NoReturn

from playbooks.domain.text import fold

_WRAPPERS = (("**", "**"), ('"', '"'), ("'", "'"), ("`", "`"), ("“", "”"))
_FENCED = re.compile(r"\A\s*```[\w+-]*\n(.*?)\n?```\s*\Z", re.DOTALL)
# Chinese, Japanese and Thai put no spaces between words, so they have no word's edge to look for.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
LETTER = rf"[^\W{UNSPACED}]"
NUMBER = re.compile(
    rf"(?<!{LETTER})(?<!\.)(-?)[$€£]?"
    r"(\d{1,3}(?:,\d{3})+(?!\d)|\d{1,200}|(?=\.\d))(?:\.(\d{1,200})|,(\d{1,2})(?![\d,]))?"
    r"(?:[eE]([-+]?\d{1,3})\b|/([1-9]\d{0,20})(?!\d))?"
)
# Between thousands: a space, or a point where a decimal comma follows.
GROUPING = re.compile(r"(?<=\d)(?:[ \xa0\u202f](?=\d{3}(?![\d/]))|\.(?=(?:\d{3}\.){0,9}\d{3},\d))")
_AFTER_COMMA = re.compile(r" ?([,;，、]) ?")
_JSON_START = re.compile(r"[{\[]")


def bare(answer: str) -> str:
    """An answer without its case, spacing, closing full stop, code fence or quotation marks."""
    text = tight(fenced[1] if (fenced := _FENCED.match(answer)) else answer).removesuffix(".")
    for opening, closing in _WRAPPERS:
        is_wrapped = text.startswith(opening) and text.endswith(closing)
        if is_wrapped and len(text) > len(opening + closing):
            text = text[len(opening) : -len(closing)].strip().removesuffix(".")
    return text or answer.strip()


def tight(text: str) -> str:
    """Fold the text, and close up its commas and semicolons, as in a list of tags."""
    return _AFTER_COMMA.sub(r"\1", fold(text))


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


STANDARD_JSON = json.JSONDecoder(parse_constant=_refuse)


def json_values(text: str, *, anywhere: bool = False) -> Iterator[Any]:
    """Yield each whole JSON object or list in the text, which may sit in a fence or amid prose.

    A part of a broken value is never taken for a value. With `anywhere` it is, and only standard
    JSON counts. Failed tries are limited, since each may read the rest of the text.
    """
    decoder, tries = (STANDARD_JSON, 200) if anywhere else (json.JSONDecoder(strict=False), 50)
    place = 0
    while tries and (found := _JSON_START.search(text, place)):
        try:
            value, place = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            place, tries = found.end(), tries - 1
            if anywhere:
                continue
            if not isinstance(error, json.JSONDecodeError) or error.msg.startswith("Unterminated"):
                return
            place = max(error.pos, place)
        else:
            yield value


def as_json(text: str) -> dict[str, Any] | list[Any] | None:
    """The object or list that the text is, from its first character to its last."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def parsed(value: Any) -> Any:
    """Return the object or list that a text holds, and anything else as it is."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        return value if (inner := as_json(value)) is None else inner
    return value


def value_of(number: re.Match[str]) -> Fraction:
    """Return the value of a match of NUMBER."""
    sign, whole, after_point, after_comma, exponent, divisor = number.groups("")
    digits = f"{sign}{whole.replace(',', '') or 0}.{after_point or after_comma or 0}"
    return Fraction(f"{digits}e{exponent or 0}") / int(divisor or 1)


def is_number(text: str) -> bool:
    """Whether it is one number. Leading zeros make it a code, which must match as typed."""
    text = text.strip().replace("−", "-").removesuffix("%")
    return bool(NUMBER.fullmatch(text)) and not re.match(r"-?0\d", text)


def spoken(label: str) -> str:
    return label.replace("_", " ")


@lru_cache(maxsize=8)
def label_finder(labels: tuple[str, ...]) -> tuple[dict[str, str], re.Pattern[str]]:
    """Each way to write a label, and a pattern that prefers the longest of them."""
    label_of = {spell(label): label for spell in (_spoken, _spaced, bare, fold) for label in labels}
    spellings = sorted(filter(None, label_of), key=len, reverse=True)
    return label_of, re.compile(
        rf"(?:(?<!{LETTER})|(?=[{UNSPACED}]))(?:{'|'.join(map(re.escape, spellings)) or '(?!)'})"
        rf"(?:(?!{LETTER})|(?<=[{UNSPACED}]))"
    )


def _spoken(label: str) -> str:
    return fold(spoken(label))


def _spaced(label: str) -> str:
    return _AFTER_COMMA.sub(r"\1 ", fold(label))
