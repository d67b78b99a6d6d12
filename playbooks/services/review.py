"""Deciding ops. An op is decided once; undo is a new, audited decision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.utils import timezone

from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.models import Operation, OpStatus, Playbook
from playbooks.selectors import operations
from playbooks.selectors.content import duplicate_of
from playbooks.services.audit import audit_record
from playbooks.services.quality import passed_content
from playbooks.services.revisions import Applied, op_apply, playbook_lock, revision_undo, vote_undo


@transaction.atomic
def op_accept(
    *,
    actor: Actor,
    op: Operation,
    content: str | None = None,
    override_reason: str = "",
    decision_id: UUID | None = None,
) -> Operation:
    """Apply the op, with `content` in place of its own text if that is given."""
    playbook, op = _lock_pending(actor, op)
    value = op.as_value()
    ids = [seen.id for seen in value.seen]
    if content is not None and clean_paragraph(content) != op.content:
        if not value.type.writes_text:
            raise Invalid(f"A {op.type} has no text to edit.", field="content")
        op.edited_content = passed_content(
            playbook, content, replacing=ids, override_reason=override_reason
        )
        op.decision_reason = override_reason.strip()
    elif value.type.writes_text and (twin := duplicate_of(playbook, op.content, ignoring=ids)):
        raise Conflict(f"Bullet {twin} already says this, so the op would add a duplicate.")

    reuse_id = op.made.key if op.made else None
    applied = op_apply(actor, playbook, replace(value, content=op.final_content), reuse_id=reuse_id)
    if value.type in (OpType.ADD, OpType.MERGE):
        op.made = playbook.bullets.get(key=applied.after[0].id)
    op.revision = applied.revision
    _decide(actor, op, OpStatus.ACCEPTED, decision_id)
    _audit(actor, Action.OP_ACCEPTED, op, OpStatus.PENDING, applied)
    return op


@transaction.atomic
def op_reject(
    *, actor: Actor, op: Operation, reason: str = "", decision_id: UUID | None = None
) -> Operation:
    _, op = _lock_pending(actor, op)
    op.decision_reason = clean_paragraph(reason)
    _decide(actor, op, OpStatus.REJECTED, decision_id)
    _audit(actor, Action.OP_REJECTED, op, OpStatus.PENDING)
    return op


def ops_decide(
    *, actor: Actor, ops: Sequence[Operation], accept: bool, reason: str = ""
) -> dict[Operation, str]:
    """Decide each op in order, as one decision that one undo takes back.

    An op that cannot be decided does not hold up the others: it is returned, with why.
    """
    decision_id = uuid4()
    refused = {}
    for op in ops:
        try:
            if accept:
                op_accept(actor=actor, op=op, decision_id=decision_id)
            else:
                op_reject(actor=actor, op=op, reason=reason, decision_id=decision_id)
        except (Conflict, Invalid) as error:
            refused[op] = str(error)
    return refused


@transaction.atomic
def ops_undo(*, actor: Actor, ops: Sequence[Operation]) -> None:
    """Return decided ops of one playbook to the queue, all or none."""
    for op in sorted(ops, key=lambda op: (op.revision or 0, op.position), reverse=True):
        playbook, op = _lock(actor, op)
        was = OpStatus(op.status)
        if was == OpStatus.PENDING:
            raise Conflict("This op has not been decided, so there is nothing to undo.")
        applied = None
        if op.revision is not None:
            applied = revision_undo(actor, playbook, op.revision)
        elif was == OpStatus.ACCEPTED and op.type in (OpType.BOOST, OpType.DEMOTE):
            applied = vote_undo(actor, playbook, op.as_value())
        op.status = OpStatus.PENDING
        op.decided_by = op.decided_by_key = op.decision_reason = op.edited_content = ""
        op.decided_at = op.decision_id = op.revision = None
        op.save()
        _audit(actor, Action.OP_UNDONE, op, was, applied)


def _lock(actor: Actor, op: Operation) -> tuple[Playbook, Operation]:
    """Both as they are now: someone may have decided while we waited for the lock."""
    actor.require(Ability.REVIEW, op.proposal.playbook.team_id)
    return playbook_lock(op.proposal.playbook), operations.operation(actor, op.pk)


def _lock_pending(actor: Actor, op: Operation) -> tuple[Playbook, Operation]:
    playbook, op = _lock(actor, op)
    if op.status != OpStatus.PENDING:
        raise Conflict(f"{op.decided_by} has already {op.status} this op.")
    return playbook, op


def _decide(actor: Actor, op: Operation, status: OpStatus, decision_id: UUID | None) -> None:
    op.status, op.decided_at, op.decision_id = status, timezone.now(), decision_id or uuid4()
    op.decided_by, op.decided_by_key = actor.name, actor.key
    op.save()


def _audit(
    actor: Actor, action: Action, op: Operation, was: OpStatus, applied: Applied | None = None
) -> None:
    before, after = applied.audit_sides() if applied else ({}, {})
    details: dict[str, Any] = {
        "type": op.type,
        "content": op.final_content,
        "proposed_content": op.edited_content and op.content,
        "verdict": op.final_verdict,
        "reason": op.decision_reason,
    }
    audit_record(
        actor,
        action,
        str(op),
        before={"status": was, **before},
        after={"status": op.status, **after, **{k: v for k, v in details.items() if v}},
        playbook=op.proposal.playbook,
        revision=applied.revision if applied else None,
        proposal=op.proposal,
    )
