"""Where a file comes from: the playbook, the export, and the earlier imports of it."""

import re
from collections.abc import Sequence

from playbooks.domain import counting
from playbooks.domain.counting import Copy, Counting, FileCounts, Marked
from playbooks.domain.documents import Document, Format, mark_of
from playbooks.domain.importing import ImportPlan
from playbooks.models import Export, Playbook

# As browsers number a second download: `name (1)` and `name(1)`, but Safari's `name-2`.
_NUMBERED = re.compile(r"(?P<name>.+?)(?:(?P<bracketed> ?\(\d+\))|[ -]\d+)")


def export_mark(playbook: Playbook, digest: str) -> str:
    return f"{_prefix(playbook)}{digest}"


def marked_export(playbook: Playbook, document: Document) -> Export | None:
    if not document.export_mark.startswith(prefix := _prefix(playbook)):
        return None
    return playbook.exports.filter(digest=document.export_mark.removeprefix(prefix)).first()


def namesake(playbooks: Sequence[Playbook], document: Document, slug: str) -> Playbook | None:
    """The playbook that the file is named after, in any case, and whatever number a browser added.

    `slug` is the one that a new playbook would get.
    """

    def named(name: str) -> list[Playbook]:
        exact = [playbook for playbook in playbooks if playbook.slug == name]
        return exact or [
            playbook for playbook in playbooks if playbook.slug.lower() == name.lower()
        ]

    found = [*named(document.name), *named(slug)]
    if numbered := _NUMBERED.fullmatch(document.name):
        first = named(numbered["name"])
        found = [*(playbook for playbook in first if _wrote(playbook, document)), *found]
        if numbered["bracketed"]:
            found += first
    return next(iter(found), None)


def counting_of(playbook: Playbook, document: Document, plan: ImportPlan, answer: str) -> Counting:
    """What the file's counts add. The playbook may be one that is not stored yet."""
    if not plan.said:
        return Counting()
    if playbook.pk is None:
        return counting.count(FileCounts(document.format, Marked.NO, plan.said, {}, ()), [], [])
    exports, copies = (
        playbook.exports.exclude(format=Format.MARKDOWN),
        playbook.imported_copies.all(),
    )
    marked = Marked.FORGOTTEN if _wrote(playbook, document) else Marked.NO
    if origin := marked_export(playbook, document):
        marked, exports, copies = Marked.KNOWN, exports.filter(pk=origin.pk), origin.copies.all()
    values = {
        e.pk: counting.ExportedCounts(e.pk, e.at, e.format, e.counts)
        for e in exports.order_by("pk")
    }
    imported = [
        Copy(
            values[row.export_id] if row.export_id else None,
            row.number,
            row.counts,
            row.at,
            row.digests,
        )
        for row in copies.order_by("pk")
        if row.export_id is None or row.export_id in values
    ]
    rows = playbook.bullets.order_by("pk").values_list("key", "helpful", "harmful")
    here = {key: (helpful, harmful) for key, helpful, harmful in rows if key in plan.said}
    file = FileCounts(document.format, marked, plan.said, here, plan.named)
    return counting.count(file, list(values.values()), imported, answer)


def _wrote(playbook: Playbook, document: Document) -> bool:
    return _prefix(playbook) in document.export_mark


def _prefix(playbook: Playbook) -> str:
    """Return the start of its export marks, which no namesake on another server shares."""
    return f"{mark_of((playbook.pk, playbook.created_at.timestamp()))[:8]}-"
