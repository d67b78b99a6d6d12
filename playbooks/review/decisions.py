"""What reviewers do with ops. An op is decided once; undo is a new, audited decision."""

from collections.abc import Mapping, Sequence
from uuid import UUID, uuid4

from django.db import transaction

from playbooks.content.applying import revision_undo, vote_undo
from playbooks.content.quality import passed_content
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors.content import live_versions_of
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Forbidden, Invalid
from playbooks.domain.evidence import Verdict
from playbooks.domain.ops import OpType, outdated
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.domain.versions import Outdated, require_version
from playbooks.models import Operation, OperationTarget, OpStatus, Proposal
from playbooks.review import decision_steps
from playbooks.review.rules import rule_run
from playbooks.review.selectors import operations

COMMENT_CHARS = 5000


@transaction.atomic
def op_accept(
    *,
    actor: Actor,
    op: Operation,
    version: int | None = None,
    content: str | None = None,
    override_reason: str = "",
    decision_id: UUID | None = None,
) -> Operation:
    """Apply the op, with `content` in place of its own text if that is given.

    `version` is the one that the actor saw. If the op has another by now, that is a Conflict.
    """
    playbook, op = decision_steps.lock_pending(actor, op, version)
    decision_steps.accept(
        actor, playbook, op, decision_id, content=content, override_reason=override_reason
    )
    if op.evidence:  # the rule may have been holding back ops that were measured on top of it
        rule_run(op.proposal.playbook, op.proposal)
    return op


@transaction.atomic
def proposal_accept(
    *, actor: Actor, proposal: Proposal, versions: Mapping[int, int] | None = None
) -> list[Operation]:
    """Accept all of the waiting ops in order, or none, as one decision that one undo takes back.

    `versions`, by op id, are of the waiting ops that the actor saw. Any difference is a Conflict.
    """
    actor.require(Ability.REVIEW, proposal.playbook.team_id)
    playbook = playbook_lock(proposal.playbook)
    ops = list(operations.operations(actor).filter(proposal=proposal))
    if versions is not None:
        _require_unchanged(ops, versions)
    if not (waiting := [op for op in ops if op.status == OpStatus.PENDING]):
        raise Conflict("No op of this proposal is waiting.")
    # Bullets are locked before the audit chain, which the first op's record takes.
    targets = {target.version.bullet_id for op in waiting for target in op.targets.all()}
    list(playbook.bullets.filter(pk__in=targets).order_by("pk").select_for_update(no_key=True))
    decision_id = uuid4()
    for op in waiting:
        try:
            decision_steps.accept(actor, playbook, op, decision_id)
        except (Conflict, Forbidden, Invalid) as error:
            error.args = (f"Nothing was accepted, because of {op}. {error}",)
            raise
    return waiting


def _require_unchanged(ops: Sequence[Operation], versions: Mapping[int, int]) -> None:
    if foreign := versions.keys() - {op.pk for op in ops}:
        raise Conflict(f"Nothing was accepted. This proposal has no op {min(foreign)}.")
    if changed := operations.changed_since(ops, versions):
        told = [f"Op {op.pk} {how}" for op, how in changed.items()]
        more = [f"{len(told) - 3:,} more differ too."] if len(told) > 3 else []
        raise Outdated(" ".join(["Nothing was accepted.", *told[:3], *more]))


@transaction.atomic
def op_reject(
    *,
    actor: Actor,
    op: Operation,
    version: int | None = None,
    reason: str = "",
    decision_id: UUID | None = None,
) -> Operation:
    _, op = decision_steps.lock_pending(actor, op, version)
    op.decision_reason = clean_paragraph(reason)
    decision_steps.record(actor, op, OpStatus.REJECTED, decision_id)
    return op


def ops_decide(
    *,
    actor: Actor,
    ops: Sequence[Operation],
    accept: bool,
    versions: Mapping[int, int] | None = None,
    reason: str = "",
) -> dict[Operation, str]:
    """Decide each op in order, as one decision that one undo takes back.

    An op that cannot be decided does not hold up the others: it is returned, with why.
    """
    actor.require(Ability.REVIEW)
    decision_id = uuid4()
    refused = {}
    for op in ops:
        seen = versions[op.pk] if versions else None
        try:
            if accept:
                op_accept(actor=actor, op=op, version=seen, decision_id=decision_id)
            else:
                op_reject(actor=actor, op=op, version=seen, reason=reason, decision_id=decision_id)
        except (Conflict, Forbidden, Invalid) as error:
            op.refresh_from_db(fields=["status", "decided_by_key"])
            if not (accept and op.decided_by_key.startswith("rule:")):
                refused[op] = str(error)
    return refused


@transaction.atomic
def op_choose(
    *, actor: Actor, op: Operation, over: Sequence[Operation], versions: Mapping[int, int]
) -> None:
    """Accept one of several ops that say the same, and reject the others, as one decision."""
    decision_id = uuid4()
    op_accept(actor=actor, op=op, version=versions[op.pk], decision_id=decision_id)
    for other in over:
        if other.proposal.playbook_id != op.proposal.playbook_id:
            raise Invalid("Only ops of one playbook can stand in for each other.")
        reason = f"It says the same as {op}, which was accepted."
        op_reject(
            actor=actor,
            op=other,
            version=versions[other.pk],
            reason=reason,
            decision_id=decision_id,
        )


@transaction.atomic
def ops_undo(*, actor: Actor, ops: Sequence[Operation], version: str | None = None) -> None:
    """Return decided ops to the queue, all or none. `version` is the id of the decision seen."""
    for op in sorted(ops, key=lambda op: op.proposal.playbook_id):  # every lock before any audit
        decision_steps.lock(actor, op)
    for op in sorted(ops, key=lambda op: (op.revision or 0, op.position), reverse=True):
        playbook, op = decision_steps.lock(actor, op)
        if op.status == OpStatus.PENDING:
            raise Conflict("This op has not been decided, so there is nothing to undo.")
        now = f"{op.decided_by} has {op.status} it."
        require_version(version, str(op.decision_id), f"The decision on {op}", now)
        applied = None
        if op.revision is not None:
            applied = revision_undo(actor, playbook, op.revision)
        elif op.status == OpStatus.ACCEPTED and op.type in (OpType.BOOST, OpType.DEMOTE):
            applied = vote_undo(actor, playbook, op.as_value())
        if op.edited_content:
            op.undone_edit = op.edited_content
            op.version += 1
        op.decision_reason = op.edited_content = ""
        op.revision, op.needs_person = None, True
        decision_steps.record(actor, op, OpStatus.PENDING, None, applied)


@transaction.atomic
def op_redo(
    *,
    actor: Actor,
    op: Operation,
    revision: int,
    version: int | None = None,
    content: str = "",
    override_reason: str = "",
) -> None:
    """Point a stale op at its bullets as they read at `revision`, the one that the actor saw.

    It then waits again, and is still its author's. An update of a deleted bullet becomes an ADD.
    """
    playbook, op = decision_steps.lock_pending(actor, op, version)
    value = op.as_value()
    ids = [seen.id for seen in value.seen]
    live = {v.bullet.key: v for v in live_versions_of(playbook, ids)}
    if not outdated(value, {key: version.as_value() for key, version in live.items()}):
        raise Conflict("This op is not stale.")
    if any(version.valid_from > revision for version in live.values()):
        raise Conflict("Its bullet has been edited again. Read the new text first.")
    if (kind := value.type.redone_on(len(live))) is None:
        raise Conflict("What this op was about is gone. Reject it.")
    before = {"type": op.type, "content": op.content}
    if kind.writes_text:
        op.content = passed_content(
            playbook, content, replacing=ids, override_reason=override_reason
        )
    first = next((live[key] for key in ids if key in live), None)
    if first and op.section == value.seen[0].section:  # it moved nothing, and must not now
        op.section = first.section.name
    decision_steps.mark_edited(op)
    op.type, op.was_redone, op.needs_person = kind, True, True
    op.evidence_data, op.verdict = None, Verdict.UNVERIFIED
    op.edited_content = op.measured_edit = ""
    op.save()
    op.targets.all().delete()
    OperationTarget.objects.bulk_create(
        OperationTarget(operation=op, version=live[key]) for key in ids if key in live
    )
    after = {"type": op.type, "content": op.content, "override_reason": override_reason}
    decision_steps.audit_op(actor, Action.OP_REDONE, op, before=before, after=after)


@transaction.atomic
def op_reword(
    *,
    actor: Actor,
    op: Operation,
    content: str,
    version: int | None = None,
    override_reason: str = "",
) -> Operation:
    """Edit an op and leave it waiting, so that the new words can be verified first."""
    playbook, op = decision_steps.lock_pending(actor, op, version)
    before = op.final_content
    if decision_steps.reword(playbook, op, content, override_reason):
        op.needs_person = True
        op.save()
        decision_steps.audit_op(
            actor,
            Action.OP_REWORDED,
            op,
            before={"content": before},
            after={"content": op.final_content, "override_reason": override_reason},
        )
    return op


@transaction.atomic
def op_comment(*, actor: Actor, op: Operation, text: str) -> None:
    actor.require(Ability.EDIT, op.proposal.playbook.team_id)
    text = clean_paragraph(text)
    if not 0 < len(text) <= COMMENT_CHARS:
        raise Invalid(f"A comment has 1 to {COMMENT_CHARS:,} characters.", field="text")
    op.comments.create(author=actor.name, text=text)
    decision_steps.audit_op(actor, Action.OP_COMMENTED, op, after={"comment": text})
