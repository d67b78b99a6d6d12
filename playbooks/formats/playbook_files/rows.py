"""Entries as other tools need them: each with an id of its own, counts and times."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from playbooks.domain.bullets import Source, new_bullet_id
from playbooks.domain.documents import EXPORT_MARK, Document, Format

NO_TIME = datetime(1970, 1, 1, tzinfo=UTC)


@dataclass(frozen=True)
class BulletLine:
    id: str
    section: str
    content: str
    helpful: int
    harmful: int
    source: Source
    tags: tuple[str, ...]
    created_at: datetime  # in UTC, as is touched_at
    touched_at: datetime
    kept: dict[str, Any]  # the extras of the format being written


def rows_by_section(document: Document, file_format: Format) -> dict[str, list[BulletLine]]:
    """Every section in order. Gaps are filled, so a document that was just read can be written."""
    grouped: dict[str, list[BulletLine]] = {name: [] for name in document.sections}
    taken, written = {entry.id for entry in document.entries}, set[str]()
    for entry in document.entries:
        bullet_id = entry.id
        if bullet_id is None or bullet_id in written:
            bullet_id = new_bullet_id(document.name, entry.content, taken.__contains__)
            taken.add(bullet_id)
        written.add(bullet_id)
        created_at = entry.created_at or entry.touched_at or NO_TIME
        grouped[entry.section].append(
            BulletLine(
                id=bullet_id,
                section=entry.section,
                content=entry.content,
                helpful=entry.helpful or 0,
                harmful=entry.harmful or 0,
                source=entry.source or Source.SEED,
                tags=entry.tags or (),
                created_at=created_at.astimezone(UTC),
                touched_at=(entry.touched_at or created_at).astimezone(UTC),
                kept=entry.extras.get(file_format, {}),
            )
        )
    return grouped


def rows_of(document: Document, file_format: Format) -> list[BulletLine]:
    return [row for rows in rows_by_section(document, file_format).values() for row in rows]


def last_touched(rows: list[BulletLine]) -> datetime:
    return max((row.touched_at for row in rows), default=NO_TIME)


def with_kept(fields: dict[str, Any], kept: dict[str, Any]) -> dict[str, Any]:
    """Add the fields that an earlier import kept, without overwriting ours."""
    return fields | {key: value for key, value in kept.items() if key not in fields}


def export_mark(document: Document) -> dict[str, str]:
    return {EXPORT_MARK: document.export_mark} if document.export_mark else {}
