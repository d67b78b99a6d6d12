"""A playbook as a document to export, and what importing one would do."""

from collections import defaultdict

from django.db.models import F, Q

from playbooks.domain.bullets import Content, fingerprint
from playbooks.domain.documents import Document, Entry, Format
from playbooks.domain.importing import Counts, Importer, Known, Plan
from playbooks.models import BulletVersion, Playbook, Vote
from playbooks.selectors.content import content_at


def document_of(playbook: Playbook, content: Content | None = None) -> Document:
    content = content_at(playbook) if content is None else content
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
    )


def import_plan(playbook: Playbook, document: Document, *, mirror: bool) -> Plan:
    """The playbook may be one that is not stored yet."""
    content, known = (
        (content_at(playbook), _known(playbook, document)) if playbook.pk else (Content(), {})
    )
    return Importer(playbook.slug, content, known, playbook.lengths, mirror).plan(document)


def _known(playbook: Playbook, document: Document) -> dict[str, Known]:
    said = {entry.id: (entry.helpful, entry.harmful) for entry in document.entries}
    rows = list(playbook.bullets.select_related("imported"))
    records = {row.pk: getattr(row, "imported", None) for row in rows}
    last = {pk: (r.helpful, r.harmful) if r else (0, 0) for pk, r in records.items()}
    counts = {row.pk: (row.helpful, row.harmful) for row in rows}
    # Only where the file agrees with neither count could it be an export from in between.
    in_doubt = [
        row.pk
        for row in rows
        if counts[row.pk] != last[row.pk]
        and said.get(row.key, (None, None)) not in (counts[row.pk], last[row.pk], (None, None))
    ]
    passed = _totals_since_import({pk: counts[pk] for pk in in_doubt})
    withdrawn = BulletVersion.objects.filter(bullet_id__in=[r.pk for r in rows if r.withdrawn_at])
    last_texts = dict(withdrawn.order_by("number").values_list("bullet_id", "content"))
    return {
        row.key: Known(
            created_at=row.created_at,
            counts=counts[row.pk],
            last_import=(record.marks if (record := records[row.pk]) else {})
            or ({"fingerprint": fingerprint(last_texts[row.pk])} if row.withdrawn_at else {}),
            last_counts=last[row.pk],
            counts_since=passed.get(row.pk, ()),
            withdrawn=row.withdrawn_at is not None,
            merged=row.merged_into_id is not None,
        )
        for row in rows
    }


def _totals_since_import(now: dict[int, Counts]) -> dict[int, set[Counts]]:
    """Walks each bullet's ledger back from its present counts."""
    since = Q(bullet__imported=None) | Q(at__gt=F("bullet__imported__at"))
    votes = Vote.objects.filter(since, bullet_id__in=now).order_by("-pk")
    totals, running = defaultdict(set), dict(now)
    for pk, helpful, harmful in votes.values_list("bullet_id", "helpful", "harmful").iterator():
        running[pk] = (running[pk][0] - helpful, running[pk][1] - harmful)
        totals[pk].add(running[pk])
    return totals
