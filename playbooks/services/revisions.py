"""The one place where a playbook's text changes. Callers hold the playbook's lock."""

from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import Max
from django.utils import timezone

from playbooks.domain import ops
from playbooks.domain.bullets import POSITION_STEP, Bullet, fingerprint, new_bullet_id
from playbooks.domain.errors import Conflict, TooLarge
from playbooks.domain.roles import Actor
from playbooks.models import (
    BulletVersion,
    Playbook,
    Revision,
    Section,
    SectionVersion,
    VoteKind,
)
from playbooks.models.content import LIVE
from playbooks.selectors.content import live_bullets, live_versions
from playbooks.services.votes import ledger_write


@dataclass(frozen=True)
class Applied:
    """The bullets concerned, as they were and as they are. Votes alone make no revision."""

    revision: int | None
    before: list[Bullet]
    after: list[Bullet]

    def audit_sides(self) -> tuple[dict[str, Any], dict[str, Any]]:
        return _described(self.before), _described(self.after)


def playbook_lock(playbook: Playbook) -> Playbook:
    """The playbook as it is now, locked until the transaction ends."""
    # `no_key` lets others insert rows that point at it, which they may do holding later locks.
    return Playbook.objects.select_for_update(no_key=True).get(pk=playbook.pk)


def op_apply(
    actor: Actor, playbook: Playbook, op: ops.Op, *, reuse_id: str | None = None
) -> Applied:
    """Apply an op, or raise Conflict if it is stale. `reuse_id` names the bullet that it makes."""
    ids = [seen.id for seen in op.seen]
    _hold_counts(playbook, ids)
    live = live_bullets(playbook, ids)

    def new_id(content: str) -> str:
        return reuse_id or new_bullet_id(
            playbook.slug, content, lambda key: playbook.bullets.filter(key=key).exists()
        )

    changes = ops.apply(op, live, new_id)
    made = [bullet.id for bullet in changes.put if bullet.id not in ids]
    revision = None
    if changes.changes_text:
        revision = _write(actor, playbook, changes, f"{op.type} {', '.join(made or ids)}")
    if changes.successor:
        successor = playbook.bullets.get(key=changes.successor)
        playbook.bullets.filter(key__in=changes.drop).update(merged_into=successor)
        key = _transfer_key(playbook.revision)
        ledger_write(playbook, changes.tallies, kind=VoteKind.TRANSFER, origin=actor.name, key=key)
    else:
        ledger_write(playbook, changes.tallies, kind=VoteKind.VOTE, origin=actor.name)
    return Applied(revision, [live[key] for key in ids], _now(playbook, [*made, *ids]))


def revision_undo(actor: Actor, playbook: Playbook, number: int) -> Applied:
    """Reverse one revision in a new one, keeping all later edits to other bullets."""
    versions = BulletVersion.objects.filter(playbook=playbook).select_related("bullet", "section")
    opened = {v.bullet.key: v.as_value() for v in versions.filter(valid_from=number)}
    closed = {v.bullet.key: v.as_value() for v in versions.filter(valid_to=number)}
    ids = list(opened | closed)
    live = live_bullets(playbook, ids)
    for key in ids:
        left, now = opened.get(key), live.get(key)
        if not (left.reads_like(now) if left and now else left is now):
            raise Conflict(f"Bullet {key} has changed since revision {number}. Edit it instead.")

    made = tuple(key for key in opened if key not in closed)
    changes = ops.Changes(put=tuple(closed.values()), drop=made)
    revision = _write(actor, playbook, changes, f"Undo revision {number}", undoes=number)
    _close_emptied_sections(playbook, [opened[key].section for key in opened])
    playbook.bullets.filter(key__in=closed).update(merged_into=None)
    transfers = playbook.bullets.filter(key__in=ids, votes__key=_transfer_key(number))
    reversals = [
        ops.Tally(key, -helpful, -harmful)
        for key, helpful, harmful in transfers.values_list(
            "key", "votes__helpful", "votes__harmful"
        )
    ]
    ledger_write(playbook, reversals, kind=VoteKind.REVERSAL, origin=actor.name)
    return Applied(revision, list(live.values()), _now(playbook, ids))


def vote_undo(actor: Actor, playbook: Playbook, op: ops.Op) -> Applied:
    """Take back the vote that an accepted BOOST or DEMOTE cast."""
    key = op.seen[0].id
    before = _now(playbook, [key])
    if not before:
        raise Conflict(f"Bullet {key} has been removed or merged since, with this vote.")
    cast = ops.apply(op, {key: op.seen[0]}, str).tallies[0]
    reversal = ops.Tally(key, -cast.helpful, -cast.harmful)
    ledger_write(playbook, [reversal], kind=VoteKind.REVERSAL, origin=actor.name)
    return Applied(None, before, _now(playbook, [key]))


def _write(
    actor: Actor, playbook: Playbook, changes: ops.Changes, summary: str, undoes: int | None = None
) -> int:
    number = playbook.revision + 1
    touched = [*changes.drop, *(bullet.id for bullet in changes.put)]
    closed = (
        live_versions(playbook)
        .filter(bullet__in=playbook.bullets.filter(key__in=touched))
        .update(valid_to=number)
    )
    growth = len(changes.put) - closed
    if growth > 0 and playbook.bullet_count + growth > settings.LIMITS.bullets:
        raise TooLarge(f"A playbook holds at most {settings.LIMITS.bullets:,} bullets.")
    for bullet in changes.put:
        _put(playbook, bullet, number)
    playbook.revision = number
    playbook.bullet_count += growth
    playbook.save(update_fields=["revision", "bullet_count"])
    Revision.objects.create(
        playbook=playbook, number=number, author=actor.name, summary=summary[:300], undoes=undoes
    )
    return number


def _put(playbook: Playbook, bullet: Bullet, revision: int) -> None:
    now = timezone.now()
    row, _ = playbook.bullets.get_or_create(
        key=bullet.id, defaults={"source": bullet.source, "touched_at": now}
    )
    row.last_version, row.touched_at = row.last_version + 1, now
    row.save(update_fields=["last_version", "touched_at"])
    section = _section(playbook, bullet.section, revision)
    position = bullet.position
    if position is None:
        last = BulletVersion.objects.filter(LIVE, section=section).aggregate(at=Max("position"))
        position = (last["at"] or 0) + POSITION_STEP
    BulletVersion.objects.create(
        playbook=playbook,
        bullet=row,
        number=row.last_version,
        section=section,
        position=position,
        content=bullet.content,
        fingerprint=fingerprint(bullet.content),
        tags=list(bullet.tags),
        pinned=bullet.pinned,
        valid_from=revision,
    )


def _section(playbook: Playbook, name: str, revision: int) -> Section:
    """The live section of this name, which is added at the end if there is none."""
    live = SectionVersion.objects.filter(LIVE, playbook=playbook)
    if found := live.filter(name=name).select_related("section").first():
        return found.section
    section = Section.objects.create(playbook=playbook, name=name)
    position = (live.aggregate(at=Max("position"))["at"] or 0) + POSITION_STEP
    SectionVersion.objects.create(
        playbook=playbook, section=section, name=name, position=position, valid_from=revision
    )
    return section


def _close_emptied_sections(playbook: Playbook, names: list[str]) -> None:
    """Remove a section that only undone ops ever filled, so the prompt is exactly as it was."""
    for section in SectionVersion.objects.filter(LIVE, playbook=playbook, name__in=names):
        versions = BulletVersion.objects.filter(section_id=section.section_id)
        if versions.filter(LIVE).exists():
            continue
        undos = playbook.revisions.exclude(undoes=None).values("number")
        if not versions.exclude(valid_to__in=undos).exists():
            section.valid_to = playbook.revision
            section.save(update_fields=["valid_to"])


def _hold_counts(playbook: Playbook, ids: list[str]) -> None:
    """Votes take no playbook lock, and a merge must not miss one that lands as it transfers."""
    list(playbook.bullets.filter(key__in=ids).order_by("pk").select_for_update(no_key=True))


def _transfer_key(revision: int) -> str:
    return f"merge:{revision}"


def _now(playbook: Playbook, ids: list[str]) -> list[Bullet]:
    live = live_bullets(playbook, ids)
    return [live[key] for key in ids if key in live]


def _described(bullets: list[Bullet]) -> dict[str, Any]:
    fields = ("id", "section", "content", "pinned", "helpful", "harmful")
    return {"bullets": [{name: getattr(bullet, name) for name in fields} for bullet in bullets]}
