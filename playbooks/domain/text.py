"""Small rules about text that every layer must agree on."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from playbooks.domain.errors import Invalid

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_SLUG = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,63}")
_QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”|`([^`]*)`')


def one_line(text: str) -> str:
    return " ".join(text.split())


def fold(text: str) -> str:
    """The text without the differences of case, spacing and Unicode spelling."""
    return one_line(unicodedata.normalize("NFC", text).casefold())


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[object], most: int = 10) -> str:
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + rest


def quotations(text: str) -> list[str]:
    return [found for match in _QUOTED.findall(text) if (found := "".join(match).strip())]


def without_quotations(text: str) -> str:
    return _QUOTED.sub(" ", text)


def is_storable(text: str) -> bool:
    """Whether Postgres takes it: it holds neither NUL nor half of a surrogate pair."""
    return not _UNSTORABLE.search(text)


def make_storable(text: str) -> str:
    """Replace what Postgres cannot store, for a model's reply, which cannot be refused."""
    return _UNSTORABLE.sub("\ufffd", text)


def check_slug(slug: str) -> None:
    if not _SLUG.fullmatch(slug):
        raise Invalid(
            f"“{clip(slug, 80)}” cannot be a slug. Use up to 64 letters, digits, hyphens and "
            "underscores, starting with a letter or a digit.",
            field="slug",
        )


def check_length(text: str, field: str, longest: int) -> None:
    if len(text) > longest:
        raise Invalid(
            f"The {field} has {len(text):,} characters; the limit is {longest:,}.", field=field
        )


def clean_name(name: str, *, field: str, longest: int = 200) -> str:
    """Return the name on one line, where it cannot start a section. Refuses empty or long ones."""
    name = one_line(name)
    if not name:
        raise Invalid(f"The {field} is empty.", field=field)
    check_length(name, field, longest)
    return name


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    cleaned = (clean_name(tag, field="tag", longest=100) for tag in tags if tag.strip())
    return tuple(dict.fromkeys(cleaned))


def clean_paragraph(text: str) -> str:
    """Strip the text and make its line ends LF, so that browsers and programs send the same."""
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    """Return the position after what the pattern matches there, if anything."""
    return found.end() if (found := pattern.match(text, position)) else position
