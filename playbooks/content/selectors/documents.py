"""A playbook as a document to export, and what importing one would do."""

from collections import defaultdict
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from django.db.models import Exists, Max, OuterRef
from django.db.models.fields.json import KT

from playbooks.content.selectors import file_origins
from playbooks.content.selectors.content import content_at
from playbooks.content.selectors.withdrawals import banned_texts
from playbooks.domain.bullets import Bullet, Content, fingerprint
from playbooks.domain.documents import Document, Entry, Format, mark_of
from playbooks.domain.importing import Importer, ImportPlan, Known
from playbooks.models import BulletVersion, ImportRecord, Playbook
from playbooks.models.content import LIVE

EXPORTS_COMPARED = 5


def document_of(playbook: Playbook) -> Document:
    content = content_at(playbook)
    rows = playbook.bullets.values_list("key", "created_at", "imported__extras")
    details = {key: (created_at, extras or {}) for key, created_at, extras in rows}
    entries = tuple(
        Entry(
            section=bullet.section,
            content=bullet.content,
            id=bullet.id,
            helpful=bullet.helpful,
            harmful=bullet.harmful,
            source=bullet.source,
            tags=bullet.tags,
            pinned=bullet.pinned,
            created_at=details[bullet.id][0],
            touched_at=bullet.touched_at,
            extras=details[bullet.id][1],
        )
        for bullet in content.bullets
    )
    return Document(
        Format.NATIVE,
        content.sections,
        entries,
        playbook.slug,
        content.description,
        playbook.extras,
        instruction=content.instruction,
    )


def import_plan(
    playbook: Playbook, document: Document, *, mirror: bool, counts_from: str = ""
) -> ImportPlan:
    """Return what importing the document would do. The playbook need not be stored yet."""
    if playbook.pk is None:
        importer = Importer(playbook.slug, Content(), {}, playbook.lengths, mirror)
    else:
        exports = _exports(playbook, document)
        marks = {playbook.imported_description, *(mark_of(c.description) for c in exports)}
        known = _known(playbook, exports)
        head, banned = content_at(playbook), banned_texts(playbook)
        instructions = {playbook.imported_instruction, *(mark_of(c.instruction) for c in exports)}
        importer = Importer(
            playbook.slug, head, known, playbook.lengths, mirror, marks, banned, instructions
        )
    plan = importer.plan(document)
    counting = file_origins.counting_of(playbook, document, plan, counts_from)
    return replace(plan, counting=counting, warnings=[*plan.warnings, *counting.warnings])


def surely_new(playbook: Playbook, document: Document) -> int:
    """Count the entries whose id and text were never here: the fewest that an import adds."""
    ids = [entry.id for entry in document.entries if entry.id]
    known = set(playbook.bullets.filter(key__in=ids).values_list("key", flat=True))
    # One with a lead-in or a step number may have been imported without it.
    plain = (e for e in document.entries if not e.original or e.original.texts[0] == e.content)
    marks = [fingerprint(entry.content) for entry in plain if entry.id not in known]
    if not marks:
        return 0
    versions = BulletVersion.objects.filter(playbook=playbook, fingerprint__in=marks)
    records = ImportRecord.objects.filter(bullet__playbook=playbook)
    imported = records.annotate(mark=KT("marks__fingerprint")).values_list("mark", flat=True)
    seen = {*versions.values_list("fingerprint", flat=True), *imported}
    return sum(mark not in seen for mark in marks)


class _Exported(NamedTuple):
    description: str
    instruction: str | None
    bullets: dict[str, Bullet]
    at: datetime
    is_origin: bool  # the file's mark names it
    returned_at: datetime | None  # when a file with that mark was last imported

    def precedes_file(self, record: ImportRecord | None) -> bool:
        """Whether the file may hold this export's bullet unchanged, given the last import of it."""
        if record is None or record.at < self.at:
            return True
        return self.is_origin and (self.returned_at is None or self.returned_at < record.at)


def _exports(playbook: Playbook, document: Document) -> list[_Exported]:
    """Return the latest few exports, and the one that the file's mark names."""
    rows = list(playbook.exports.defer("counts").order_by("-at")[:EXPORTS_COMPARED])
    returned_at = None
    if origin := file_origins.marked_export(playbook, document):
        rows.append(origin)
        returned_at = origin.copies.aggregate(at=Max("at"))["at"]
    contents = {number: content_at(playbook, number) for number in {row.revision for row in rows}}
    sides = {number: (c.description, c.instruction, c.by_id()) for number, c in contents.items()}
    return [_Exported(*sides[row.revision], row.at, row == origin, returned_at) for row in rows]


def _known(playbook: Playbook, exports: list[_Exported]) -> dict[str, Known]:
    is_live = Exists(BulletVersion.objects.filter(LIVE, bullet=OuterRef("bullet")))
    gone = BulletVersion.objects.filter(~is_live, playbook=playbook).order_by("number")
    texts = defaultdict(list)
    for pk, mark in gone.values_list("bullet_id", "fingerprint"):
        texts[pk].append(mark)
    known = {}
    for row in playbook.bullets.select_related("imported").defer("imported__extras"):
        record = getattr(row, "imported", None)
        known[row.key] = Known(
            created_at=row.created_at,
            last_import=record.marks if record else {},
            exported=[
                export.bullets[row.key]
                for export in exports
                if row.key in export.bullets and export.precedes_file(record)
            ],
            fingerprints=texts.get(row.pk, ()),
            withdrawn=row.withdrawn_at is not None,
            merged=row.merged_into_id is not None,
            dropped=record is not None and record.dropped_version == row.last_version,
        )
    return known
