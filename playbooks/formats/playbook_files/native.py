"""Playbook Desk's own JSON, which holds everything that a document does."""

from dataclasses import replace
from typing import Any

from playbooks.domain.bullets import Source
from playbooks.domain.documents import EXPORT_MARK, Document, Entry, Extras, Format
from playbooks.domain.errors import Invalid
from playbooks.formats.playbook_files import json_text
from playbooks.formats.playbook_files.builder import DEFAULT_SECTION, DocumentBuilder, extras_of
from playbooks.formats.playbook_files.json_node import Node
from playbooks.formats.playbook_files.rows import export_mark, with_kept

MARKER = "playbook_desk"
VERSION = 1

_FILE_FIELDS = {
    MARKER,
    EXPORT_MARK,
    "name",
    "description",
    "instruction",
    "sections",
    "bullets",
    "extras",
}
_BULLET_FIELDS = {
    *("id", "section", "content", "helpful", "harmful", "source", "tags", "pinned"),
    *("created_at", "touched_at", "extras"),
}


def recognises(value: Any) -> bool:
    return isinstance(value, dict) and MARKER in value


def read(root: Node, builder: DocumentBuilder) -> Document:
    version = root.get(MARKER).tally()
    if not version:
        raise root.get(MARKER).wrong(f"must be the format's version, {VERSION}")
    if version > VERSION:
        raise Invalid(
            f"This file has version {version} of Playbook Desk's format, and this installation "
            f"reads up to version {VERSION}. Upgrade it, or export the playbook in another format.",
            field="file",
        )
    for section in root.get("sections").items():
        builder.add_section(section.text(), section.where)
    bullets = root.get("bullets")
    if bullets.value is None:
        raise bullets.wrong("must be a list")
    for bullet in bullets.items():
        builder.add(_entry(bullet), bullet.where)
    document = builder.finish(
        Format.NATIVE,
        description=root.get("description").optional_text(),
        extras=_extras(root, _FILE_FIELDS),
        export_mark=root.get(EXPORT_MARK).optional_text(),
    )
    return replace(
        document,
        name=root.get("name").optional_text() or "",
        instruction=root.get("instruction").optional_text(),
    )


def write(document: Document) -> str:
    fields = {
        MARKER: VERSION,
        **export_mark(document),
        "name": document.name,
        "description": document.description,
        "instruction": document.instruction,
        "sections": document.sections,
        "bullets": [_bullet(entry) for entry in document.entries],
    }
    return json_text.dump(_with_extras(fields, document.extras))


def _entry(bullet: Node) -> Entry:
    section, source = bullet.get("section").optional_text(), bullet.get("source")
    if source.value not in (None, *Source):
        raise source.wrong(f"must be one of {', '.join(Source)}")
    return Entry(
        section=DEFAULT_SECTION if section is None else section,
        content=bullet.get("content").text(),
        id=bullet.get("id").optional_text(),
        helpful=bullet.get("helpful").tally(),
        harmful=bullet.get("harmful").tally(),
        source=Source(source.value) if source.value else None,
        tags=bullet.get("tags").texts(),
        pinned=bullet.get("pinned").flag(),
        created_at=bullet.get("created_at").time(),
        touched_at=bullet.get("touched_at").time(),
        extras=_extras(bullet, _BULLET_FIELDS),
    )


def _extras(node: Node, known: set[str]) -> Extras:
    stored = {name: fields.fields() for name, fields in node.get("extras").members()}
    return stored | extras_of(Format.NATIVE, stored.get(Format.NATIVE, {}) | node.without(known))


def _bullet(entry: Entry) -> dict[str, Any]:
    fields = {
        "id": entry.id,
        "section": entry.section,
        "content": entry.content,
        "helpful": entry.helpful,
        "harmful": entry.harmful,
        "source": entry.source,
        "tags": entry.tags,
        "pinned": entry.pinned,
        "created_at": entry.created_at and entry.created_at.isoformat(),
        "touched_at": entry.touched_at and entry.touched_at.isoformat(),
    }
    return _with_extras(fields, entry.extras)


def _with_extras(fields: dict[str, Any], extras: Extras) -> dict[str, Any]:
    """Add the extras: a native file's where they stood, other formats' under `extras`."""
    others = {name: kept for name, kept in extras.items() if name != Format.NATIVE}
    return with_kept(fields | {"extras": others}, extras.get(Format.NATIVE, {}))
