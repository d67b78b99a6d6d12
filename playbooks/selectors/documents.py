"""A playbook as a document to export, and what importing one would do."""

from dataclasses import replace
from datetime import datetime

from django.db.models import Sum
from django.db.models.fields.json import KT

from playbooks.domain.bullets import Bullet, Content, fingerprint
from playbooks.domain.documents import Document, Entry, Format, mark_of
from playbooks.domain.importing import Importer, Known, Plan
from playbooks.models import BulletVersion, Export, ImportRecord, Playbook, Vote
from playbooks.selectors.content import content_at
from playbooks.selectors.withdrawals import banned_texts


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
    )


def import_plan(playbook: Playbook, document: Document, *, mirror: bool) -> Plan:
    """The playbook may be one that is not stored yet."""
    if playbook.pk is None:
        return Importer(playbook.slug, Content(), {}, playbook.lengths, mirror).plan(document)
    exports = [(export.at, _as_exported(playbook, export)) for export in playbook.exports.all()]
    descriptions = {playbook.imported_description, *(mark_of(c.description) for _, c in exports)}
    known = _known(playbook, [(at, content.by_id()) for at, content in exports])
    banned = banned_texts(playbook)
    importer = Importer(
        playbook.slug, content_at(playbook), known, playbook.lengths, mirror, descriptions, banned
    )
    return importer.plan(document)


def surely_new(playbook: Playbook, document: Document) -> int:
    """At least so many bullets would be added: no id or text of theirs was ever here."""
    ids = [entry.id for entry in document.entries if entry.id]
    known = set(playbook.bullets.filter(key__in=ids).values_list("key", flat=True))
    # One with a lead-in or a step number may have been imported without it.
    plain = (e for e in document.entries if not e.original or e.original.texts[0] == e.content)
    marks = [fingerprint(entry.content) for entry in plain if entry.id not in known]
    versions = BulletVersion.objects.filter(playbook=playbook, fingerprint__in=marks)
    records = ImportRecord.objects.filter(bullet__playbook=playbook)
    imported = records.annotate(mark=KT("marks__fingerprint")).values_list("mark", flat=True)
    seen = {*versions.values_list("fingerprint", flat=True), *(imported if marks else ())}
    return sum(mark not in seen for mark in marks)


def _as_exported(playbook: Playbook, export: Export) -> Content:
    later = Vote.objects.filter(playbook=playbook, pk__gt=export.last_vote).values_list(
        "bullet__key"
    )
    since = {
        key: (int(up), int(down))
        for key, up, down in later.annotate(Sum("helpful"), Sum("harmful"))
    }
    content = content_at(playbook, export.revision)
    bullets = (
        replace(b, helpful=b.helpful - since[b.id][0], harmful=b.harmful - since[b.id][1])
        if b.id in since
        else b
        for b in content.bullets
    )
    return replace(content, bullets=tuple(bullets))


def _known(
    playbook: Playbook, exports: list[tuple[datetime, dict[str, Bullet]]]
) -> dict[str, Known]:
    rows = list(playbook.bullets.select_related("imported").defer("imported__extras"))
    gone = [row.pk for row in rows if row.withdrawn_at or row.merged_into_id]
    versions = BulletVersion.objects.filter(bullet_id__in=gone).order_by("number")
    last_texts = dict(versions.values_list("bullet_id", "fingerprint"))
    known = {}
    for row in rows:
        record = getattr(row, "imported", None)
        known[row.key] = Known(
            created_at=row.created_at,
            counts=(row.helpful, row.harmful),
            imported=(record.helpful, record.harmful) if record else (0, 0),
            last_import=record.marks if record else {},
            exported=[
                bullets[row.key]
                for at, bullets in exports
                if row.key in bullets and (record is None or at > record.at)
            ],
            fingerprint=last_texts.get(row.pk, ""),
            withdrawn=row.withdrawn_at is not None,
            merged=row.merged_into_id is not None,
        )
    return known
