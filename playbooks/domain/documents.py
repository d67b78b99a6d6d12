"""A playbook as a file holds it: what an import reads and an export writes."""

import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Any

from playbooks.domain.bullets import Source

# What a format holds that we do not model, under that format's name, to be written back on export
# to the same format. It is stored as jsonb, which forgets the order of keys.
Extras = dict[str, dict[str, Any]]

EXPORT_MARK = "desk_export"  # the field of a JSON file that names its export
LONGEST_NAME = 200  # of a section or an id
PATH_SEPARATOR = " › "  # between the headings that make a section's name


class Format(StrEnum):
    NATIVE = "native"
    AX = "ax"
    DELIA = "delia"
    ACE = "ace"
    SKILLBOOK = "skillbook"
    MARKDOWN = "markdown"
    LIST = "list"  # a JSON list of strings; read, never written


@dataclass(frozen=True)
class Original:
    """A Markdown bullet without what it took from around it, by which an import knows it again."""

    heading: str  # the nearest
    texts: tuple[str, ...]  # its own, then any lead-in that the first release made a bullet of


@dataclass(frozen=True)
class Entry:
    """One bullet. None means that the file does not say, so an import leaves that field alone."""

    section: str
    content: str
    id: str | None = None
    helpful: int | None = None
    harmful: int | None = None
    source: Source | None = None
    tags: tuple[str, ...] | None = None
    pinned: bool | None = None
    created_at: datetime | None = None
    touched_at: datetime | None = None  # last updated or used, whichever the format has
    extras: Extras = field(default_factory=dict)
    original: Original | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Document:
    """`sections` is in order, with the empty ones, and holds the section of every entry."""

    format: Format
    sections: tuple[str, ...]
    entries: tuple[Entry, ...]
    name: str = ""  # what the playbook would be called: for Delia, its task type
    description: str | None = None
    extras: Extras = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    title: str = ""  # a rule file's heading above all others, which opens the description
    export_mark: str = ""  # names the export that the file stems from
    instruction: str | None = None  # only our own format holds one


def mark_of(value: object) -> str:
    """Return a short digest of a field, to tell later whether a file has changed it."""
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]
