"""Ax's snapshot, and the bare playbook inside it."""

from datetime import datetime
from typing import Any

from playbooks.domain.documents import EXPORT_MARK, Document, Entry, Format
from playbooks.domain.rendering import estimate_tokens
from playbooks.formats.playbook_files import json_text
from playbooks.formats.playbook_files.builder import DocumentBuilder, extras_of
from playbooks.formats.playbook_files.json_node import Node
from playbooks.formats.playbook_files.rows import (
    BulletLine,
    export_mark,
    last_touched,
    rows_by_section,
    with_kept,
)

_PLAYBOOK_FIELDS = {"version", "sections", "stats", "updatedAt", "description", EXPORT_MARK}
_BULLET_FIELDS = {
    *("id", "section", "content", "helpfulCount", "harmfulCount"),
    *("createdAt", "updatedAt", "tags"),
}
_LOGS = ("feedback", "history")


def recognises(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    return _is_snapshot(value) or isinstance(value.get("sections"), dict)


def count(value: dict[str, Any]) -> int:
    sections = (value["playbook"] if _is_snapshot(value) else value)["sections"]
    lists = sections.values() if isinstance(sections, dict) else ()
    return sum(len(bullets) for bullets in lists if isinstance(bullets, list))


def read(root: Node, builder: DocumentBuilder) -> Document:
    """Read a snapshot. Extras are grouped by place: `snapshot`, `playbook` and `artifact`."""
    playbook, kept = root, {}
    if _is_snapshot(root.value):
        playbook, artifact = root.get("playbook"), root.get("artifact")
        empty_logs = [log for log in _LOGS if not artifact.get(log).value]
        kept["snapshot"] = root.without({"playbook", "artifact"})
        kept["artifact"] = artifact.without({"playbook", *empty_logs})
    kept["playbook"] = playbook.without(_PLAYBOOK_FIELDS)
    for section, bullets in playbook.get("sections").members():
        builder.add_section(section, bullets.where)
        for bullet in bullets.items():
            builder.add(_entry(section, bullet), bullet.where)
    return builder.finish(
        Format.AX,
        description=playbook.get("description").optional_text(),
        extras=extras_of(Format.AX, {part: fields for part, fields in kept.items() if fields}),
        export_mark=playbook.get(EXPORT_MARK).optional_text(),
    )


def write(document: Document) -> str:
    """Write a snapshot, since Ax silently loads a bare playbook as an empty one."""
    sections = rows_by_section(document, Format.AX)
    rows = [row for members in sections.values() for row in members]
    playbook: dict[str, Any] = {
        "version": 1,
        "sections": {name: [_bullet(row) for row in members] for name, members in sections.items()},
        "stats": {
            "bulletCount": len(rows),
            "helpfulCount": sum(row.helpful for row in rows),
            "harmfulCount": sum(row.harmful for row in rows),
            "tokenEstimate": sum(estimate_tokens(row.content) for row in rows),
        },
        "updatedAt": _time(last_touched(rows)),
        **export_mark(document),  # Ax keeps the playbook's unknown fields, but not the snapshot's
    }
    if document.description:
        playbook["description"] = document.description
    kept = document.extras.get(Format.AX, {})
    playbook = with_kept(playbook, _part(kept, "playbook"))
    logs = {log: list[Any]() for log in _LOGS} | _part(kept, "artifact")
    snapshot = {"playbook": playbook, "artifact": with_kept({"playbook": playbook}, logs)}
    return json_text.dump(with_kept(snapshot, _part(kept, "snapshot")))


def _is_snapshot(value: dict[str, Any]) -> bool:
    return isinstance(value.get("playbook"), dict) and "sections" in value["playbook"]


def _part(kept: dict[str, Any], name: str) -> dict[str, Any]:
    """Return one group of extras, or {} if an edited native file made it something else."""
    part = kept.get(name)
    return part if isinstance(part, dict) else {}


def _entry(section: str, bullet: Node) -> Entry:
    return Entry(
        section=section,
        content=bullet.get("content").text(),
        id=bullet.get("id").optional_text(),
        helpful=bullet.get("helpfulCount").tally(),
        harmful=bullet.get("harmfulCount").tally(),
        tags=bullet.get("tags").texts(),
        created_at=bullet.get("createdAt").time(),
        touched_at=bullet.get("updatedAt").time(),
        extras=extras_of(Format.AX, bullet.without(_BULLET_FIELDS)),
    )


def _bullet(row: BulletLine) -> dict[str, Any]:
    fields: dict[str, Any] = {
        "id": row.id,
        "section": row.section,
        "content": row.content,
        "helpfulCount": row.helpful,
        "harmfulCount": row.harmful,
        "createdAt": _time(row.created_at),
        "updatedAt": _time(row.touched_at),
    }
    if row.tags:
        fields["tags"] = row.tags
    return with_kept(fields, row.kept)


def _time(time: datetime) -> str:
    return time.isoformat(timespec="milliseconds").replace("+00:00", "Z")
