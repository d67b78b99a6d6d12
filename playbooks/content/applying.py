"""Applying ops to a playbook, and taking them back. Callers hold the playbook's lock."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from playbooks.content.revisions import revision_write
from playbooks.content.selectors.content import duplicate_of, live_bullets, section_names
from playbooks.content.votes import counts_inherit, ledger_write
from playbooks.domain import ops
from playbooks.domain.bullets import Bullet, fingerprint, new_bullet_id
from playbooks.domain.errors import Conflict
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.models import BulletVersion, Playbook, VoteKind
from playbooks.models.content import LIVE, valid_at

AUDITED_BULLETS = 100  # past this, the revision itself is the record
_DONE = {"ADD": "Added", "UPDATE": "Edited", "REMOVE": "Removed", "MERGE": "Merged into"}


@dataclass(frozen=True)
class Applied:
    """The bullets concerned, as they were and as they are. Votes alone make no revision."""

    revision: int | None
    before: list[Bullet]
    after: list[Bullet]

    def audit_sides(self) -> tuple[dict[str, Any], dict[str, Any]]:
        if max(len(self.before), len(self.after)) > AUDITED_BULLETS:
            return {"count": len(self.before)}, {"count": len(self.after)}
        return _described(self.before), _described(self.after)


def ops_apply(
    actor: Actor, playbook: Playbook, batch: Sequence[ops.Op], *, reuse_id: str | None = None
) -> Applied:
    """Apply ops that share no bullet as one revision, or raise Conflict if any is stale.

    `reuse_id` names the bullet that a lone op makes.
    """
    ids = [seen.id for op in batch for seen in op.seen]
    # Votes take no playbook lock, and a merge must not miss one that lands as it copies.
    list(playbook.bullets.filter(key__in=ids).order_by("pk").select_for_update(no_key=True))
    live = live_bullets(playbook, ids)
    made: list[str] = []

    def is_taken(key: str) -> bool:
        return key in made or playbook.bullets.filter(key=key).exists()

    def new_id(content: str) -> str:
        made.append(reuse_id or new_bullet_id(playbook.slug, content, is_taken))
        return made[-1]

    changes = ops.Changes.together([ops.apply(op, live, new_id) for op in batch])
    revision = None
    if changes.changes_text:
        revision = revision_write(actor, playbook, changes, _summary(batch, made or ids))
    deleted = [key for key in changes.drop if key not in changes.merged]
    playbook.bullets.filter(key__in=deleted).update(merged_into=None)
    votes = [tally for tally in changes.tallies if tally.bullet_id not in changes.merged.values()]
    ledger_write(playbook, votes, kind=VoteKind.VOTE, origin=actor.name)
    counts_inherit(playbook, changes.merged, origin=actor.name)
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
    _refuse_duplicates(playbook, closed.values(), ids, number)

    changes = ops.Changes(put=tuple(closed.values()), drop=tuple(opened.keys() - closed.keys()))
    filled = {bullet.section for bullet in closed.values()}
    if emptied := _made_for(playbook, number, {b.section for b in opened.values()} - filled, ids):
        remaining = tuple(name for name in section_names(playbook) if name not in emptied)
        changes = replace(changes, sections=remaining)
    revision = revision_write(actor, playbook, changes, f"Undid revision {number}", undoes=number)
    return Applied(revision, list(live.values()), _now(playbook, ids))


def _refuse_duplicates(
    playbook: Playbook, returning: Iterable[Bullet], leaving: list[str], number: int
) -> None:
    """Raise Conflict if a returning bullet repeats a live one, unless both were there before."""
    for bullet in returning:
        equal = BulletVersion.objects.filter(
            valid_at(number - 1), playbook=playbook, fingerprint=fingerprint(bullet.content)
        )
        allowed = [*leaving, *equal.values_list("bullet__key", flat=True)]
        if twin := duplicate_of(playbook, bullet.content, ignoring=allowed):
            raise Conflict(f"Bullet {twin} now says the same as {bullet.id}, which would return.")


def vote_undo(actor: Actor, playbook: Playbook, op: ops.Op) -> Applied:
    """Take back the vote that an accepted BOOST or DEMOTE cast."""
    key = op.seen[0].id
    before = _now(playbook, [key])
    if not before:
        raise Conflict(f"Bullet {key} has been removed or merged since, with this vote.")
    cast = ops.apply(op, {key: op.seen[0]}, str).tallies[0]
    reversal = ops.CountChange(
        key, -min(cast.helpful, before[0].helpful), -min(cast.harmful, before[0].harmful)
    )
    ledger_write(playbook, [reversal], kind=VoteKind.REVERSAL, origin=actor.name)
    return Applied(None, before, _now(playbook, [key]))


def _made_for(playbook: Playbook, number: int, names: set[str], leaving: list[str]) -> set[str]:
    """Return those of the sections that only undone ops made and filled, and so can go."""
    undone = {number, *playbook.revisions.exclude(undoes=None).values_list("undoes", flat=True)}
    emptied = set()
    for section in playbook.sections.filter(name__in=names, versions__valid_to__isnull=True):
        staying = BulletVersion.objects.filter(LIVE, section=section)
        born = section.versions.earliest("valid_from").valid_from
        if born in undone and not staying.exclude(bullet__key__in=leaving).exists():
            emptied.add(section.name)
    return emptied


def _summary(batch: Sequence[ops.Op], ids: list[str]) -> str:
    verbs = {_DONE.get(op.type, "Changed") for op in batch}
    verb = verbs.pop() if len(verbs) == 1 else "Changed"
    return f"{verb} {ids[0] if len(batch) == 1 else counted(len(batch), 'bullet')}"


def _now(playbook: Playbook, ids: list[str]) -> list[Bullet]:
    live = live_bullets(playbook, ids)
    return [live[key] for key in ids if key in live]


def _described(bullets: list[Bullet]) -> dict[str, Any]:
    fields = ("id", "section", "content", "pinned", "tags", "helpful", "harmful")
    return {"bullets": [{name: getattr(bullet, name) for name in fields} for bullet in bullets]}
