"""An editor's manual changes. Where the playbook's policy makes them wait, they give a Proposal."""

from collections.abc import Mapping, Sequence
from enum import StrEnum

from django.conf import settings
from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.applying import Applied, ops_apply
from playbooks.content.quality import passed_content
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import versions
from playbooks.content.selectors.content import live_bullet, live_bullets
from playbooks.domain.audit import Action
from playbooks.domain.bullets import Bullet, Source
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.ops import Op, OpType, apply
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clean_paragraph, clean_tags, counted
from playbooks.domain.versions import Outdated, Version, require_version
from playbooks.models import BulletVersion, Playbook, Proposal
from playbooks.review.proposals import proposal_of_edits

_ACTIONS = {
    OpType.ADD: Action.BULLET_ADDED,
    OpType.UPDATE: Action.BULLET_EDITED,
    OpType.REMOVE: Action.BULLET_DELETED,
    OpType.MERGE: Action.BULLET_MERGED,
}


class BulkAction(StrEnum):
    MOVE = "move"
    TAG = "tag"
    UNTAG = "untag"
    PIN = "pin"
    UNPIN = "unpin"
    DELETE = "delete"


@transaction.atomic
def bullet_add(
    *,
    actor: Actor,
    playbook: Playbook,
    section: str,
    content: str,
    pinned: bool = False,
    tags: Sequence[str] = (),
    override_reason: str = "",
    source: Source = Source.MANUAL,
) -> Bullet | Proposal:
    playbook = _lock(actor, playbook)
    op = Op(
        OpType.ADD,
        section=clean_name(section, field="section"),
        content=passed_content(playbook, content, override_reason=override_reason),
        pinned=pinned,
        tags=clean_tags(tags),
        source=source,
    )
    return _first(_submit(actor, playbook, [op], override_reason))


@transaction.atomic
def bullet_edit(
    *,
    actor: Actor,
    playbook: Playbook,
    bullet_id: str,
    version: Version | None,
    content: str | None = None,
    section: str | None = None,
    pinned: bool | None = None,
    tags: Sequence[str] | None = None,
    override_reason: str = "",
) -> Bullet | Proposal:
    """Change the bullet's fields that are not None. `version` is the one that the editor saw."""
    playbook = _lock(actor, playbook)
    bullet = _unchanged(playbook, bullet_id, version)
    new_text = ""
    # Text that was let in once is not judged again when the bullet is only moved or pinned.
    if content is not None and clean_paragraph(content) != clean_paragraph(bullet.content):
        new_text = passed_content(
            playbook, content, replacing=[bullet_id], override_reason=override_reason
        )
    new_section = "" if section is None else clean_name(section, field="section")
    new_tags = None if tags is None else clean_tags(tags)
    op = Op(OpType.UPDATE, (bullet,), new_section, new_text, pinned, new_tags)
    return (
        _first(_submit(actor, playbook, [op], override_reason)) if _does_something(op) else bullet
    )


@transaction.atomic
def bullet_delete(
    *, actor: Actor, playbook: Playbook, bullet_id: str, version: Version | None = None
) -> Proposal | None:
    playbook = _lock(actor, playbook)
    op = Op(OpType.REMOVE, (_unchanged(playbook, bullet_id, version),))
    outcome = _submit(actor, playbook, [op])
    return outcome if isinstance(outcome, Proposal) else None


@transaction.atomic
def bullets_change(
    *,
    actor: Actor,
    playbook: Playbook,
    seen: Mapping[str, int],
    action: BulkAction,
    value: str = "",
) -> Applied | Proposal:
    """Do one thing to many bullets, as one revision. `seen` maps their ids to the versions seen."""
    playbook = _lock(actor, playbook)
    tags: tuple[str, ...] = ()
    if action is BulkAction.MOVE:
        value = clean_name(value, field="section")
    elif action in (BulkAction.TAG, BulkAction.UNTAG):
        tags = clean_tags(value.split(","))
        if not tags:
            raise Invalid("Type a tag, or several with commas between them.", field="tag")

    def op_for(bullet: Bullet) -> Op:
        match action:
            case BulkAction.MOVE:
                return Op(OpType.UPDATE, (bullet,), section=value)
            case BulkAction.TAG:
                return Op(OpType.UPDATE, (bullet,), tags=clean_tags((*bullet.tags, *tags)))
            case BulkAction.UNTAG:
                gone = (*tags, value.strip())  # an imported tag may hold a comma
                left = tuple(tag for tag in bullet.tags if tag not in gone)
                return Op(OpType.UPDATE, (bullet,), tags=left)
            case BulkAction.PIN | BulkAction.UNPIN:
                return Op(OpType.UPDATE, (bullet,), pinned=action is BulkAction.PIN)
            case BulkAction.DELETE:
                return Op(OpType.REMOVE, (bullet,))

    batch = list(filter(_does_something, map(op_for, bullets_as_seen(playbook, seen))))
    return _submit(actor, playbook, batch) if batch else Applied(None, [], [])


@transaction.atomic
def bullets_merge(
    *,
    actor: Actor,
    playbook: Playbook,
    seen: Mapping[str, int],
    section: str,
    content: str,
    override_reason: str = "",
) -> Bullet | Proposal:
    playbook = _lock(actor, playbook)
    op = Op(
        OpType.MERGE,
        tuple(bullets_as_seen(playbook, seen)),
        clean_name(section, field="section"),
        passed_content(playbook, content, replacing=seen, override_reason=override_reason),
    )
    return _first(_submit(actor, playbook, [op], override_reason))


def _lock(actor: Actor, playbook: Playbook) -> Playbook:
    actor.require(Ability.EDIT, playbook.team_id)
    return playbook_lock(playbook)


def bullets_as_seen(playbook: Playbook, seen: Mapping[str, int]) -> list[Bullet]:
    """The selected bullets. Refuses if one has been edited or deleted since it was seen."""
    if not seen:
        raise Invalid("Select some bullets first.")
    if len(seen) > (limit := settings.LIMITS.proposal_ops):
        raise TooLarge(f"At most {limit:,} bullets can be changed at once.")
    live = live_bullets(playbook, seen)
    if stale := [key for key in seen if key not in live or live[key].version != seen[key]]:
        raise _outdated(playbook, {key: seen[key] for key in stale}, live)
    return [live[key] for key in seen]


def _unchanged(playbook: Playbook, bullet_id: str, version: Version | None) -> Bullet:
    bullet = live_bullet(playbook, bullet_id)
    now = f"Version {bullet.version} reads “{bullet.content}”"
    require_version(version, bullet.version, f"Bullet {bullet.id}", now)
    return bullet


def _outdated(playbook: Playbook, seen: Mapping[str, int], live: Mapping[str, Bullet]) -> Outdated:
    rows = playbook.bullets.filter(key__in=seen)
    then = BulletVersion.objects.filter(bullet__in=rows, number__in={*seen.values()})
    changes = [
        versions.bullet_change(row.as_value(), live.get(row.bullet.key))
        for row in then.select_related("bullet", "section")
        if row.number == seen[row.bullet.key]
    ]
    first, *others = seen
    outcome = "edited" if first in live else "deleted"
    more = f", and changed {len(others):,} more" if others else ""
    return Outdated(f"Someone has {outcome} bullet {first} since you saw it{more}.", changes)


def _does_something(op: Op) -> bool:
    return apply(op, {bullet.id: bullet for bullet in op.seen}, str).changes_text


def _submit(
    actor: Actor, playbook: Playbook, batch: Sequence[Op], override_reason: str = ""
) -> Applied | Proposal:
    override_reason = override_reason.strip()
    if playbook.edits_wait:
        return proposal_of_edits(actor, playbook, batch, override_reason)
    applied = ops_apply(actor, playbook, batch)
    before, after = applied.audit_sides()
    first = (applied.after or applied.before)[0]
    audit_record(
        actor,
        _ACTIONS[batch[0].type],
        f"bullet {first.id}" if len(batch) == 1 else counted(len(batch), "bullet"),
        before=before,
        after=after | ({"override_reason": override_reason} if override_reason else {}),
        playbook=playbook,
        revision=applied.revision,
    )
    return applied


def _first(outcome: Applied | Proposal) -> Bullet | Proposal:
    return outcome if isinstance(outcome, Proposal) else outcome.after[0]
