"""The one place where a playbook's text is written. Callers hold the playbook's lock."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.conf import settings
from django.db import connection
from django.db.models import Case, F, Sum, Value, When
from django.utils import timezone

from playbooks import background, models
from playbooks.content.selectors import withdrawals
from playbooks.db import insert_many
from playbooks.domain.audit import digest
from playbooks.domain.bullets import POSITION_STEP, Bullet, fingerprint
from playbooks.domain.comparison import arrange
from playbooks.domain.errors import Conflict, Forbidden, TooLarge
from playbooks.domain.ops import Changes
from playbooks.domain.quality import wording_flags
from playbooks.domain.rendering import bullet_tokens
from playbooks.domain.roles import Actor
from playbooks.domain.text import clip
from playbooks.models import (
    BulletVersion,
    DescriptionVersion,
    InstructionVersion,
    Playbook,
    Section,
    SectionVersion,
)
from playbooks.models.content import LIVE
from playbooks.webhooks.outbox import revision_made

BATCH = 5000
ANALYZED_PAST = 500
_WORDING = ("bullet_id", "digest", "reworded_at")
EMBEDDED_ON_DEMAND = 32  # more new texts than a page can wait for go to a worker


def playbook_lock(playbook: Playbook, *, even_archived: bool = False) -> Playbook:
    """Lock the playbook until the transaction ends, and return it as it is now."""
    # `no_key` lets others insert rows that point at it, which they may do holding later locks.
    playbook = Playbook.objects.select_for_update(no_key=True).defer("extras").get(pk=playbook.pk)
    if not even_archived:
        require_unarchived(playbook)
    return playbook


def require_unarchived(playbook: Playbook) -> None:
    if playbook.archived_at:
        raise Conflict(f"Playbook {playbook.slug} is archived. Unarchive it to change it.")


def require_may_accept(actor: Actor, playbook: Playbook, author_key: str) -> None:
    if playbook.bars(actor, author_key):
        raise Forbidden("This playbook's policy is that someone else accepts what you propose.")


def require_room(playbook: Playbook, growth: int) -> None:
    if growth > 0 and playbook.bullet_count + growth > settings.LIMITS.bullets:
        raise TooLarge(f"A playbook holds at most {settings.LIMITS.bullets:,} bullets.")


def revision_write(
    actor: Actor,
    playbook: Playbook,
    changes: Changes,
    summary: str,
    *,
    undoes: int | None = None,
    created: Mapping[str, datetime] | None = None,
) -> int:
    """Store the changes as the next revision. `created` dates bullets that were made elsewhere.

    Raises Conflict if they would bring back what was withdrawn.
    """
    _refuse_withdrawn(playbook, changes.put)
    number = playbook.revision + 1
    touched = playbook.bullets.filter(key__in=[*changes.drop, *(b.id for b in changes.put)])
    rows = {row.key: row for row in touched.order_by("pk").select_for_update(no_key=True)}
    closing = BulletVersion.objects.filter(LIVE, bullet_id__in=[row.pk for row in rows.values()])
    worded = {(pk, text): at for pk, text, at in closing.values_list(*_WORDING)}
    playbook.tokens -= closing.aggregate(sum=Sum("tokens", default=0))["sum"]
    growth = len(changes.put) - closing.update(valid_to=number)
    require_room(playbook, growth)

    sections = _write_sections(playbook, changes, number)
    _write_identities(playbook, changes.put, rows, created or {})
    _write_versions(playbook, changes.put, rows, sections, worded, number)
    _write_text(DescriptionVersion, playbook, changes.description, number)
    _write_text(InstructionVersion, playbook, changes.instruction, number)
    for key, successor in changes.merged.items():
        playbook.bullets.filter(pk=rows[key].pk).update(merged_into=rows[successor])

    playbook.revision = number
    playbook.bullet_count += growth
    playbook.tokens += sum(map(bullet_tokens, changes.put))
    playbook.save(update_fields=["revision", "bullet_count", "tokens"])
    revision = playbook.revisions.create(
        number=number,
        author=actor.name,
        summary=clip(summary, 300),
        bullet_count=playbook.bullet_count,
        tokens=playbook.tokens,
        undoes=undoes,
    )
    revision_made(playbook, revision)
    if len(changes.put) > EMBEDDED_ON_DEMAND:
        background.after_commit(background.EMBED_PLAYBOOK, playbook.pk)
    if len(changes.put) > ANALYZED_PAST:
        _refresh_statistics()
    return number


def derived_columns(bullet: Bullet) -> dict[str, str | int]:
    """Return the columns of a `BulletVersion` that are computed from its text."""
    return {
        "fingerprint": fingerprint(bullet.content),
        "digest": digest(bullet.content),
        "tokens": bullet_tokens(bullet),
        "length": len(bullet.content),
        "flags": " ".join(wording_flags(bullet.content)),
    }


def _refuse_withdrawn(playbook: Playbook, bullets: Sequence[Bullet]) -> None:
    if playbook.withdrawals and (refused := withdrawals.refused(playbook, bullets)):
        key, cause = min(refused.items())
        if key == cause:
            raise Conflict(f"Bullet {key} has been withdrawn. Reinstate it instead.")
        raise Conflict(f"This is the text of bullet {cause}, which was withdrawn.")


def _refresh_statistics() -> None:
    """Analyze the bullet tables, or until autovacuum Postgres would plan without the new rows."""
    tables = ", ".join(model._meta.db_table for model in (models.BulletRow, BulletVersion, Section))
    with connection.cursor() as cursor:
        cursor.execute(f"ANALYZE (SKIP_LOCKED) {tables}")


def _write_text(
    model: type[DescriptionVersion | InstructionVersion],
    playbook: Playbook,
    text: str | None,
    revision: int,
) -> None:
    if text is not None:
        model.objects.filter(LIVE, playbook=playbook).update(valid_to=revision)
        model.objects.create(playbook=playbook, text=text, valid_from=revision)


def _write_sections(playbook: Playbook, changes: Changes, revision: int) -> dict[str, int]:
    """Store the changed sections, and return all live ones' ids by name. New ones go last."""
    live = SectionVersion.objects.filter(LIVE, playbook=playbook).order_by("position", "section_id")
    held = {changes.renamed.get(version.name, version.name): version for version in live}
    kept = held if changes.sections is None else changes.sections
    names = list(dict.fromkeys([*kept, *(bullet.section for bullet in changes.put)]))
    positions = arrange([held[name].position if name in held else None for name in names])
    wanted = dict(zip(names, positions, strict=True))
    same = {n for n, v in held.items() if (v.name, v.position) == (n, wanted.get(n))}
    if outdated := [version.pk for name, version in held.items() if name not in same]:
        SectionVersion.objects.filter(pk__in=outdated).update(valid_to=revision)
    for name in changes.renamed.values():
        Section.objects.filter(pk=held[name].section_id).update(name=name)
    if changes.renamed:  # or accepting an op that was written earlier would bring an old name back
        ops = models.Operation.objects.filter(
            proposal__playbook=playbook, section__in=changes.renamed
        )
        ops.update(
            section=Case(*(When(section=a, then=Value(b)) for a, b in changes.renamed.items()))
        )
    new = [Section(playbook=playbook, name=name) for name in names if name not in held]
    ids = {name: version.section_id for name, version in held.items()}
    ids |= {section.name: section.pk for section in Section.objects.bulk_create(new, BATCH)}
    versions = (
        SectionVersion(
            playbook=playbook, section_id=ids[name], name=name, position=at, valid_from=revision
        )
        for name, at in wanted.items()
        if name not in same
    )
    SectionVersion.objects.bulk_create(versions, BATCH)
    return ids


def _write_identities(
    playbook: Playbook,
    bullets: Sequence[Bullet],
    rows: dict[str, models.BulletRow],
    created: Mapping[str, datetime],
) -> None:
    """Add a row to `rows` for each new bullet, and raise the version number of the others."""
    now = timezone.now()
    old = [rows[bullet.id] for bullet in bullets if bullet.id in rows]
    for row in old:
        row.last_version += 1
    stored = models.BulletRow.objects
    stored.filter(pk__in=[row.pk for row in old]).update(last_version=F("last_version") + 1)
    new = [
        models.BulletRow(
            playbook_id=playbook.pk,
            key=bullet.id,
            source=bullet.source,
            last_version=1,
            created_at=created.get(bullet.id, now),
            touched_at=bullet.touched_at or created.get(bullet.id, now),
        )
        for bullet in bullets
        if bullet.id not in rows
    ]
    rows.update((row.key, row) for row in stored.bulk_create(new, BATCH))


def _write_versions(
    playbook: Playbook,
    bullets: Sequence[Bullet],
    rows: Mapping[str, models.BulletRow],
    sections: Mapping[str, int],
    worded: Mapping[tuple[int, str], datetime | None],
    revision: int,
) -> None:
    """Insert a version of each bullet. `worded` dates the closed texts, by bullet and digest."""
    ends: dict[str, int] = {}
    now = timezone.now()

    def reworded_at(bullet: Bullet) -> datetime | None:
        """Return when an edit gave it this text. Moving or tagging it does not count."""
        row = rows[bullet.id]
        return worded.get((row.pk, digest(bullet.content)), now) if row.last_version > 1 else None

    def position_of(bullet: Bullet) -> int:
        if bullet.position is not None:
            return bullet.position
        if bullet.section not in ends:
            live = BulletVersion.objects.filter(LIVE, section_id=sections[bullet.section])
            last = live.order_by("-position").values_list("position", flat=True).first()
            placed = (b.position or 0 for b in bullets if b.section == bullet.section)
            ends[bullet.section] = max(last or 0, *placed)
        ends[bullet.section] += POSITION_STEP
        return ends[bullet.section]

    versions = [
        {
            "playbook_id": playbook.pk,
            "bullet_id": rows[bullet.id].pk,
            "number": rows[bullet.id].last_version,
            "section_id": sections[bullet.section],
            "position": position_of(bullet),
            "content": bullet.content,
            **derived_columns(bullet),
            "tags": list(bullet.tags),
            "pinned": bullet.pinned,
            "reworded_at": reworded_at(bullet),
            "valid_from": revision,
        }
        for bullet in bullets
    ]
    insert_many(BulletVersion, versions)
