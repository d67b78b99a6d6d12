"""Delia's playbook of one task type: wrapped, or a bare list of bullets."""

from datetime import datetime
from typing import Any

from playbooks.domain.bullets import Source
from playbooks.domain.documents import EXPORT_MARK, Document, Entry, Format
from playbooks.domain.text import clip, listed
from playbooks.formats.playbook_files import json_text
from playbooks.formats.playbook_files.builder import DocumentBuilder, extras_of
from playbooks.formats.playbook_files.json_node import Node
from playbooks.formats.playbook_files.rows import (
    BulletLine,
    export_mark,
    last_touched,
    rows_of,
    with_kept,
)

_DEFAULT_SECTION = "general_strategies"
# Delia has no empty sections. It loads a file with this extra field, which lists all of ours.
_SECTIONS = "desk_sections"
_FILE_FIELDS = {"schema_version", "task_type", "updated_at", "bullets", _SECTIONS, EXPORT_MARK}
_BULLET_FIELDS = {
    *("id", "section", "content", "helpful_count", "use_count", "harmful_count", "source"),
    *("created_at", "created", "last_used", "source_task", "utility_score"),
}
_CURATOR = "curator"
_SOURCES = {source.value: source for source in Source} | {_CURATOR: Source.LEARNED}


def recognises(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and "content" in item for item in value)
    return isinstance(value, dict) and isinstance(value.get("bullets"), list)


def read(root: Node, builder: DocumentBuilder) -> Document:
    bullets, kept, mark = root, {}, None
    if isinstance(root.value, dict):
        mark = root.get(EXPORT_MARK).optional_text()
        bullets, kept = root.get("bullets"), root.without(_FILE_FIELDS)
        for section in root.get(_SECTIONS).items():
            builder.add_section(section.text(), section.where)
    unknown: dict[str, None] = {}
    for bullet in bullets.items():
        source = bullet.get("source").optional_text()
        if source and source not in _SOURCES:
            unknown[f"“{clip(source, 40)}”"] = None
        builder.add(_entry(bullet, source), bullet.where)
    if unknown:
        builder.warnings.append(f"Sources unknown to Delia were ignored: {listed([*unknown])}.")
    return builder.finish(Format.DELIA, extras=extras_of(Format.DELIA, kept), export_mark=mark)


def write(document: Document) -> str:
    """Write the file in ASCII, since Delia reads in the system's encoding."""
    rows = rows_of(document, Format.DELIA)
    fields: dict[str, Any] = {
        "schema_version": 2,
        "task_type": document.name,
        "updated_at": _time(last_touched(rows)),
        **export_mark(document),
        "bullets": [_bullet(row) for row in rows],
    }
    if len({row.section for row in rows}) < len(document.sections):
        fields[_SECTIONS] = document.sections
    return json_text.dump(with_kept(fields, document.extras.get(Format.DELIA, {})), ascii_only=True)


def _entry(bullet: Node, source: str | None) -> Entry:
    kept = bullet.without(_BULLET_FIELDS)
    if (task := bullet.get("source_task").optional_text()) is not None:
        kept["source_task"] = task
    if source == _CURATOR:
        kept["source"] = source
    return Entry(
        section=bullet.get("section").optional_text() or _DEFAULT_SECTION,
        content=bullet.get("content").text(),
        id=bullet.get("id").optional_text(),
        helpful=bullet.get("helpful_count", "use_count").tally(),
        harmful=bullet.get("harmful_count").tally(),
        source=_SOURCES.get(source or ""),
        created_at=bullet.get("created_at", "created").time(),
        touched_at=bullet.get("last_used").time(),
        extras=extras_of(Format.DELIA, kept),
    )


def _bullet(row: BulletLine) -> dict[str, Any]:
    votes = row.helpful + row.harmful
    curated = row.kept.get("source") == _CURATOR and row.source is _SOURCES[_CURATOR]
    fields = {
        "content": row.content,
        "id": row.id,
        "section": row.section,
        "helpful_count": row.helpful,
        "harmful_count": row.harmful,
        "created_at": _time(row.created_at),
        "last_used": None if row.touched_at == row.created_at else _time(row.touched_at),
        "source_task": row.kept.get("source_task"),
        "source": _CURATOR if curated else row.source,
        "utility_score": row.helpful / votes if votes else 0.5,
    }
    return with_kept(fields, row.kept)


def _time(time: datetime) -> str:
    """Write a time without a zone, as Delia does."""
    return time.replace(tzinfo=None).isoformat(timespec="microseconds")
