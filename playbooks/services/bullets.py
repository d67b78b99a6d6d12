"""An editor's manual changes, which apply at once."""

from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.bullets import Bullet, Source
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import Op, OpType
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clean_paragraph
from playbooks.models import Playbook
from playbooks.selectors.content import live_bullet
from playbooks.services.audit import audit_record
from playbooks.services.quality import passed_content
from playbooks.services.revisions import Applied, op_apply, playbook_lock


@transaction.atomic
def bullet_add(
    *,
    actor: Actor,
    playbook: Playbook,
    section: str,
    content: str,
    pinned: bool = False,
    override_reason: str = "",
    source: Source = Source.MANUAL,
) -> Bullet:
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    op = Op(
        OpType.ADD,
        section=clean_name(section, field="section"),
        content=passed_content(playbook, content, override_reason=override_reason),
        pinned=pinned,
        source=source,
    )
    return _apply(actor, playbook, op, Action.BULLET_ADDED, override_reason).after[0]


@transaction.atomic
def bullet_edit(
    *,
    actor: Actor,
    playbook: Playbook,
    bullet_id: str,
    version: int,
    content: str | None = None,
    section: str | None = None,
    pinned: bool | None = None,
    override_reason: str = "",
) -> Bullet:
    """`version` is the one that the editor saw. What is None stays as it is."""
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    bullet = _as_seen(playbook, bullet_id, version)
    new_text = ""
    # Text that was let in once is not judged again when the bullet is only moved or pinned.
    if content is not None and clean_paragraph(content) != bullet.content:
        new_text = passed_content(
            playbook, content, replacing=[bullet_id], override_reason=override_reason
        )
    new_section = "" if section is None else clean_name(section, field="section")
    op = Op(OpType.UPDATE, (bullet,), new_section, new_text, pinned)
    return _apply(actor, playbook, op, Action.BULLET_EDITED, override_reason).after[0]


@transaction.atomic
def bullet_delete(
    *, actor: Actor, playbook: Playbook, bullet_id: str, version: int | None = None
) -> None:
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    op = Op(OpType.REMOVE, (_as_seen(playbook, bullet_id, version),))
    _apply(actor, playbook, op, Action.BULLET_DELETED)


def _as_seen(playbook: Playbook, bullet_id: str, version: int | None) -> Bullet:
    bullet = live_bullet(playbook, bullet_id)
    if version is not None and version != bullet.version:
        raise Conflict(
            f"Someone has edited this bullet: you saw version {version}, "
            f"and version {bullet.version} reads “{bullet.content}”"
        )
    return bullet


def _apply(
    actor: Actor, playbook: Playbook, op: Op, action: Action, override_reason: str = ""
) -> Applied:
    applied = op_apply(actor, playbook, op)
    if applied.revision is not None:
        before, after = applied.audit_sides()
        if override_reason.strip():
            after["override_reason"] = override_reason.strip()
        audit_record(
            actor,
            action,
            f"bullet {(applied.after or applied.before)[0].id}",
            before=before,
            after=after,
            playbook=playbook,
            revision=applied.revision,
        )
    return applied
