"""What the text formats share: ids in brackets, headings, front matter and comments."""

import re
from urllib.parse import quote, unquote

EMPTY_SECTION = "_(empty)_"
# Opens an export whose bullets quote ACE lines, which would otherwise be read as an ACE playbook.
DECLARATION = "<!-- format: markdown -->"
LIST_MARKER = r"(?:[-*+•]|[0-9]{1,9}[.)])"
LEFT_OUT = "Text that belongs to no bullet was left out"
JOINED = "Text was read as part of the bullet above it"

_AWKWARD_IN_ID = re.compile(r"\]|%(?=[0-9A-Fa-f]{2})|^[\s\[]|\s$")
_CHECKED = {"x": "%78", "X": "%58"}
_CLOSING_HASHES = re.compile(r"(?:^|[ \t])#+$")
_FRONT_MATTER = re.compile(
    r"\s*(?:---[ \t]*\n(?=(?:#.*\n|\n)*+[\w\"'-]+ ?:)|\+\+\+[ \t]*\n)"
    r"(?s:.*?)^(?:---|\.\.\.|\+\+\+)[ \t]*$",
    re.MULTILINE,
)


def write_id(bullet_id: str) -> str:
    """Percent-escapes what brackets cannot hold, or what would make them a check box."""
    return _CHECKED.get(bullet_id) or _AWKWARD_IN_ID.sub(lambda found: quote(found[0]), bullet_id)


def read_id(written: str) -> str:
    """Undo our own escapes only, so that another tool's `a%20b` stays as it is."""
    written = written.strip()
    if "%" in written and write_id(plain := unquote(written)) == written and "\0" not in plain:
        return plain
    return written


def is_check_box(bracketed: str) -> bool:
    return bracketed.strip() in ("", *_CHECKED)


def write_heading(name: str) -> str:
    """Write a heading, with a closing hash if its name ends in one or looks like a comment."""
    return f"## {name} #" if _CLOSING_HASHES.search(name) or "<!--" in name else f"## {name}"


def read_heading(after_hashes: str) -> str:
    return _CLOSING_HASHES.sub("", after_hashes.strip()).strip()


def dedent(line: str, width: int) -> str:
    """The line less up to `width` spaces, or less one tab."""
    if width and line.startswith("\t"):
        return line[1:]
    return line[:width].lstrip(" ") + line[width:]


def split_front_matter(text: str) -> tuple[str, str]:
    """Return the front matter, and the text with its lines left blank, to keep the numbers."""
    if not (found := _FRONT_MATTER.match(text)):
        return "", text
    return found[0], "\n" * found[0].count("\n") + text[found.end() :]
