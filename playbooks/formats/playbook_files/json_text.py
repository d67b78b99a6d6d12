"""JSON as text: telling it from prose, parsing it strictly and finding a value's line."""

import json
import math
import re
from typing import Any

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.domain.text import clip, is_storable, make_storable, skip
from playbooks.formats.sizes import too_deep

Path = tuple[str | int, ...]

# Markdown and ACE text may open with a bracket too: a link, a check box, an id, a template tag.
_OPENING = re.compile(
    r"""(?:\s|//[^\n]*\n|/\*(?:[^*]|\*(?!/))*\*/)*+
    (?: \{(?![{%\#])
      | \[(?:\s*\[)*+ (?: [ \t]*\n | \s*(?:[{"'“] | /[/*] | \Z | [\d.-]+\s*,) )
      | \[(?:\s*\[)++ \s*+(?:[\d.-]*|null|true|false) \s*\] [\s\],]*+ (?:[\[{"\d]|\Z)
      | \[(?:\s*\[){3}
      | (?:\[\s*+(?:[\d.-]*|null|true|false)\s*\] | [\d.]+ | null | true | false | ".*")\s*\Z
    )""",
    re.VERBOSE,
)
_OUR_KEY = re.compile(r'"(?:playbook|sections|bullets|skills)"\s*:\s*[\[{]')
_PROSE_STRUCTURE = re.compile(r"^(?:#+ |[-*+] |\[\S.*\] )", re.MULTILINE)
_STRING_OR_BRACKET = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]')
_GAP = re.compile(r"[\s,:]*")


class _Repeating(dict[str, Any]):
    """An object that gives one key twice, where a plain parse would lose the first value."""

    key: str


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) == len(pairs):
        return found
    marked = _Repeating(found)
    marked.key = next(key for key, _ in pairs if found.pop(key, marked) is marked)
    return marked


def _integer(digits: str) -> int | float:
    """Parse a whole number, or a huge one as infinity, which `check` refuses with its line."""
    return int(digits) if len(digits) < 1000 else math.inf


_DECODER = json.JSONDecoder(object_pairs_hook=_object, parse_int=_integer)


def recognises(text: str) -> bool:
    """True for what was meant as JSON, valid or not."""
    if _OPENING.match(text):
        return True
    return bool(_OUR_KEY.search(text)) and not _PROSE_STRUCTURE.search(text)


def decode(text: str, limits: Limits) -> Any:
    """The value, which has yet to pass `check`."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise Invalid(
            f"Line {error.lineno}, column {error.colno} is not valid JSON: "
            f"{error.msg.removesuffix(' at').removesuffix(' starting')}.",
            field="file",
        ) from error
    except RecursionError as error:
        raise _too_deep(text, limits) from error


def check(value: Any, text: str, limits: Limits) -> None:
    """Refuse what nests too deeply, and whatever Postgres would refuse as jsonb."""
    try:
        _check(value, (), text, limits)
    except RecursionError as error:
        raise _too_deep(text, limits) from error


def dump(value: Any, *, ascii_only: bool = False) -> str:
    return json.dumps(value, ensure_ascii=ascii_only, indent=2, allow_nan=False) + "\n"


def place(text: str, path: Path) -> str:
    """Name a value's place, such as “Line 12, sections.routing[2].helpfulCount”."""
    steps = (f"[{step}]" if isinstance(step, int) else f".{clip(step, 80)}" for step in path)
    name = make_storable("".join(steps).removeprefix("."))
    line = text.count("\n", 0, _offset(text, path)) + 1
    return f"Line {line}, {name}" if name else f"Line {line}"


def _check(value: Any, path: Path, text: str, limits: Limits) -> None:
    problem = None
    if isinstance(value, dict | list):
        if len(path) >= limits.json_depth:
            raise _too_deep(text, limits)
        if isinstance(value, _Repeating):
            problem = f"the field “{make_storable(clip(value.key, 80))}” is given twice"
        elif isinstance(value, dict) and not is_storable("".join(value)):
            problem = "a \\u escape in a field's name gives NUL or half a character"
        else:
            for key, member in value.items() if isinstance(value, dict) else enumerate(value):
                _check(member, (*path, key), text, limits)
    elif isinstance(value, str) and not is_storable(value):
        problem = "a \\u escape gives NUL or half a character"
    elif isinstance(value, float) and not math.isfinite(value):
        problem = "the number is NaN, infinite or too large"
    if problem:
        raise Invalid(f"{place(text, path)}: {problem}.", field="file")


def _too_deep(text: str, limits: Limits) -> TooLarge:
    depth = position = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        depth += (token[0] in "[{") - (token[0] in "]}")
        position = token.start()
        if depth > limits.json_depth:
            break
    return too_deep(text.count("\n", 0, position) + 1, limits)


def _offset(text: str, path: Path) -> int:
    """Where the value starts in valid JSON or, for a missing field, where its object does."""
    start = skip(_GAP, text, 0)
    for step in path:
        if text[start] not in "[{":
            break
        is_object, position, index = text[start] == "{", skip(_GAP, text, start + 1), 0
        while text[position] not in "]}":
            key: str | int = index
            if is_object:
                key, position = _DECODER.raw_decode(text, position)
                position = skip(_GAP, text, position)
            if key == step:
                break
            position, index = skip(_GAP, text, _DECODER.raw_decode(text, position)[1]), index + 1
        else:
            return start
        start = position
    return start
