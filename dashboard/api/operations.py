from collections.abc import Sequence
from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import PROPOSE, READ, REVIEW, ApiRequest, Listing, Paging
from playbooks.content.selectors import playbooks
from playbooks.domain.errors import Conflict
from playbooks.domain.evidence import Verdict
from playbooks.domain.ops import OpType
from playbooks.domain.roles import Actor
from playbooks.models import Operation, OpStatus, Proposal
from playbooks.review import decisions
from playbooks.review.proposals import OpRequest, proposal_create
from playbooks.review.selectors import operations
from playbooks.review.selectors.proposal_result import whole_result
from playbooks.review.selectors.review import caveats

router = Router(tags=["review"])


class OpIn(Schema):
    type: OpType
    section: str | None = None
    content: str | None = None
    bullet_ids: list[str] | None = None


class ProposalIn(Schema):
    reason: str | None = None
    ops: list[OpIn]


class ProposalAcceptIn(Schema):
    versions: dict[int, int] | None = None


class AcceptIn(Schema):
    version: int | None = None
    content: str | None = None
    override_reason: str | None = None


class RejectIn(Schema):
    version: int | None = None
    reason: str | None = None


class EvidenceOut(Schema):
    verdict: Verdict
    fixed: int
    broke: int
    unchanged: int
    unrun: int
    p_value: float | None
    quotes: list[str]
    left_out: bool
    shown_fixed: int
    shown_broke: int
    caveats: list[str]


class OpOut(Schema):
    id: int
    version: int
    proposal: int
    type: OpType
    section: str
    content: str | None
    bullet_ids: list[str]
    status: OpStatus
    stale: bool
    evidence: EvidenceOut | None
    reason: str
    caution: str | None
    made_bullet_id: str | None
    decided_by: str | None
    decided_at: datetime | None
    revision: int | None


class MeanChangeOut(Schema):
    mean: float
    low: float
    high: float


class ProposalEvidenceOut(Schema):
    verdict: Verdict
    fixed: int
    broke: int
    p_value: float
    change: MeanChangeOut
    folds: int
    caveats: list[str]


class ProposalOut(Schema):
    id: int
    operations: list[OpOut]
    evidence: ProposalEvidenceOut | None


def ops_out(ops: Sequence[Operation]) -> list[dict[str, Any]]:
    """Describe ops, which must all be of one playbook."""
    if not ops:
        return []
    playbook = ops[0].proposal.playbook
    stale, doubts = operations.stale_ids(playbook, ops), caveats(playbook, ops)
    return [
        {
            "id": op.pk,
            "version": op.version,
            "proposal": op.proposal_id,
            "type": op.type,
            "section": op.section,
            "content": op.final_content or None,
            "bullet_ids": [target.version.bullet.key for target in op.targets.all()],
            "status": op.status,
            "stale": op.pk in stale,
            "evidence": op.evidence
            and vars(op.evidence) | {"verdict": op.final_verdict, "caveats": doubts.get(op.pk, [])},
            "reason": op.reason or op.proposal.reason,
            "caution": op.caution or None,
            "made_bullet_id": op.made.key if op.made and op.revision else None,
            "decided_by": op.decided_by or None,
            "decided_at": op.decided_at,
            "revision": op.revision,
        }
        for op in ops
    ]


def proposal_out(actor: Actor, proposal: Proposal) -> dict[str, Any]:
    ops = operations.without_cases(operations.operations(actor).filter(proposal=proposal))
    whole = whole_result(proposal, ops)
    evidence = whole and vars(whole.evidence) | {"caveats": [*whole.voided_by, *whole.doubts]}
    return {"id": proposal.pk, "operations": ops_out(ops), "evidence": evidence}


@router.post("/playbooks/{slug}/proposals", auth=PROPOSE, response={201: ProposalOut})
def propose(request: ApiRequest, slug: str, body: ProposalIn) -> Status[dict[str, Any]]:
    proposal = proposal_create(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        ops=[OpRequest(**op.model_dump(exclude_none=True)) for op in body.ops],
        reason=body.reason or "",
    )
    return Status(201, proposal_out(request.auth, proposal))


@router.get("/proposals/{int:proposal_id}", auth=READ, response=ProposalOut)
def get_proposal(request: ApiRequest, proposal_id: int) -> dict[str, Any]:
    return proposal_out(request.auth, operations.proposal(request.auth, proposal_id))


@router.post("/proposals/{int:proposal_id}/accept", auth=REVIEW, response=ProposalOut)
def accept_proposal(
    request: ApiRequest, proposal_id: int, body: ProposalAcceptIn | None = None
) -> dict[str, Any]:
    proposal = operations.proposal(request.auth, proposal_id)
    versions = body.versions if body else None
    decisions.proposal_accept(actor=request.auth, proposal=proposal, versions=versions)
    return proposal_out(request.auth, proposal)


@router.post("/proposals/{int:proposal_id}/undo", auth=REVIEW, response=ProposalOut)
def undo_in_proposal(request: ApiRequest, proposal_id: int) -> dict[str, Any]:
    proposal = operations.proposal(request.auth, proposal_id)
    if not (ops := operations.latest_decision(request.auth, proposal)):
        raise Conflict("This token has no decision in this proposal to undo.")
    decisions.ops_undo(actor=request.auth, ops=ops)
    return proposal_out(request.auth, proposal)


@router.get("/playbooks/{slug}/operations", auth=READ, response=Listing[OpOut])
def list_ops(
    request: ApiRequest, slug: str, paging: Query[Paging], status: OpStatus | None = None
) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    rows = operations.operations(request.auth).filter(proposal__playbook=playbook)
    return paging.of(rows.filter(status=status) if status else rows, ops_out)


@router.post("/operations/{int:op_id}/accept", auth=REVIEW, response=OpOut)
def accept_op(request: ApiRequest, op_id: int, body: AcceptIn | None = None) -> dict[str, Any]:
    op = operations.operation(request.auth, op_id)
    edits = body.model_dump(exclude_none=True) if body else {}
    return ops_out([decisions.op_accept(actor=request.auth, op=op, **edits)])[0]


@router.post("/operations/{int:op_id}/reject", auth=REVIEW, response=OpOut)
def reject_op(request: ApiRequest, op_id: int, body: RejectIn | None = None) -> dict[str, Any]:
    op = operations.operation(request.auth, op_id)
    given = body.model_dump(exclude_none=True) if body else {}
    return ops_out([decisions.op_reject(actor=request.auth, op=op, **given)])[0]


@router.post("/operations/{int:op_id}/undo", auth=REVIEW, response=OpOut)
def undo_op(request: ApiRequest, op_id: int) -> dict[str, Any]:
    decisions.ops_undo(actor=request.auth, ops=[operations.operation(request.auth, op_id)])
    return ops_out([operations.operation(request.auth, op_id)])[0]
