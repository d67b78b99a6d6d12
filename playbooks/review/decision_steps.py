"""The steps of a decision on an op, which reviewers and rules share."""

from typing import Any
from uuid import UUID, uuid4

from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.content.applying import Applied, ops_apply
from playbooks.content.quality import passed_content
from playbooks.content.revisions import playbook_lock, require_may_accept
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.domain.versions import require_version
from playbooks.models import Operation, OpStatus, Playbook
from playbooks.review.selectors import operations
from playbooks.review.selectors.operations import inputs_on_screen

_ACTIONS = {
    OpStatus.ACCEPTED: Action.OP_ACCEPTED,
    OpStatus.REJECTED: Action.OP_REJECTED,
    OpStatus.PENDING: Action.OP_UNDONE,
}


def accept(
    actor: Actor,
    playbook: Playbook,
    op: Operation,
    decision_id: UUID | None = None,
    *,
    content: str | None = None,
    override_reason: str = "",
) -> None:
    """Apply a pending op that was read under the playbook's lock."""
    require_may_accept(actor, playbook, op.author_key)
    if content is not None and reword(playbook, op, content, override_reason):
        op.decision_reason = override_reason.strip()
    elif repeat := operations.repeats(playbook, op.as_value()):
        raise Conflict(repeat)
    value = op.as_value()

    reuse_id = op.made.key if op.made and not op.made.withdrawn_at else None
    if reuse_id and op.made and op.made.versions.filter(valid_to=None).exists():
        reuse_id = None  # a restore has brought it back, with another text
    applied = ops_apply(actor, playbook, [value], reuse_id=reuse_id)
    if value.type in (OpType.ADD, OpType.MERGE):
        op.made = playbook.bullets.get(key=applied.after[0].id)
    op.revision = applied.revision
    record(actor, op, OpStatus.ACCEPTED, decision_id, applied)


def reword(playbook: Playbook, op: Operation, content: str, override_reason: str) -> bool:
    """Give the op another text, unsaved. False if it already had this one."""
    if clean_paragraph(content) == op.final_content:
        return False
    if not OpType(op.type).writes_text:
        raise Invalid(f"A {op.type} has no text to edit.", field="content")
    replacing = [bullet.id for bullet in op.as_value().seen]
    text = passed_content(playbook, content, replacing=replacing, override_reason=override_reason)
    op.edited_content = "" if text == op.content else text
    mark_edited(op)
    return True


def mark_edited(op: Operation) -> None:
    """Raise the op's version and note the cases that its editor could see, unsaved."""
    op.version += 1
    op.exposed = sorted({*op.exposed, *inputs_on_screen(op)})


def lock(actor: Actor, op: Operation) -> tuple[Playbook, Operation]:
    """Lock the playbook, and return it and the op as they are now: someone may have decided."""
    actor.require(Ability.REVIEW, op.proposal.playbook.team_id)
    return playbook_lock(op.proposal.playbook), operations.operation(actor, op.pk)


def lock_pending(
    actor: Actor, op: Operation, version: int | None = None
) -> tuple[Playbook, Operation]:
    """As `lock`, but refuses an op that is decided, or is no longer at the `version` seen."""
    playbook, op = lock(actor, op)
    if op.status != OpStatus.PENDING:
        raise Conflict(f"{op.decided_by} has already {op.status} this op.")
    require_version(version, op.version, "This op", operations.what_it_does(op))
    return playbook, op


def record(
    actor: Actor,
    op: Operation,
    status: OpStatus,
    decision_id: UUID | None,
    applied: Applied | None = None,
) -> None:
    """Store the op's new status, and audit it."""
    was, op.status = op.status, status
    if status == OpStatus.PENDING:
        op.decided_by = op.decided_by_key = ""
        op.decided_at = op.decision_id = None
    else:
        op.decided_by, op.decided_by_key = actor.name, actor.key
        op.decided_at, op.decision_id = timezone.now(), decision_id or uuid4()
    op.save()
    before, after = applied.audit_sides() if applied else ({}, {})
    details: dict[str, Any] = {
        "type": op.type,
        "content": op.final_content,
        "proposed_content": op.edited_content and op.content,
        "verdict": op.final_verdict,
        "reason": op.decision_reason,
    }
    audit_op(
        actor,
        _ACTIONS[status],
        op,
        before={"status": was, **before},
        after={"status": status, **after, **{k: v for k, v in details.items() if v}},
        revision=applied.revision if applied else None,
    )


def audit_op(actor: Actor, action: Action, op: Operation, **details: Any) -> None:
    proposal = op.proposal
    audit_record(actor, action, str(op), playbook=proposal.playbook, proposal=proposal, **details)
