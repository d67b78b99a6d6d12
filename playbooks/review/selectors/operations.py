"""Reading ops and proposals, and whether an op is stale or repeats a bullet."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from django.db.models import Count, F, Func, JSONField, Prefetch, Q, QuerySet

from playbooks.content.selectors.content import duplicate_of, live_bullets, without_echo
from playbooks.content.selectors.withdrawals import withdrawn_twin
from playbooks.db import one
from playbooks.domain.evidence import Evidence, Verdict
from playbooks.domain.ops import Op, OpType, outdated
from playbooks.domain.roles import Actor
from playbooks.domain.text import clip
from playbooks.engine.teacher import Rejection
from playbooks.models import (
    Ban,
    Operation,
    OperationTarget,
    OpStatus,
    Playbook,
    Proposal,
)

REJECTIONS_REMEMBERED = 1000
DUPLICATE = "Bullet {} already says this, so the change would add a duplicate."
WITHDRAWN = "This is the text of bullet {}, which was withdrawn."


def operations(actor: Actor) -> QuerySet[Operation]:
    targets = OperationTarget.objects.select_related("version__bullet", "version__section")
    return (
        Operation.objects.filter(proposal__playbook__team_id=actor.team_id)
        .select_related("proposal__playbook", "made")
        .defer("proposal__playbook__extras", "proposal__evidence_data")
        .prefetch_related(Prefetch("targets", targets))
        .order_by("proposal_id", "position")
    )


def operation(actor: Actor, op_id: int) -> Operation:
    return one(operations(actor).filter(pk=op_id), f"op {op_id}")


def without_cases(rows: QuerySet[Operation], most: int | None = None) -> list[Operation]:
    """The ops, each with an `evidence` that lists no cases, since those are most of its size."""
    figures = Func("evidence_data", template="%(expressions)s - 'cases'", output_field=JSONField())
    ops: list[Operation] = []
    for op in rows.defer("evidence_data", "exposed").annotate(figures=figures)[:most]:
        op.evidence = Evidence.model_validate(op.figures) if op.figures else None
        ops.append(op)
    return ops


def inputs_on_screen(op: Operation) -> set[str]:
    """Return the keys of the inputs in the cases that the op's screen and its proposal's list."""
    records = [evidence for evidence in (op.evidence, op.proposal.evidence) if evidence]
    return {case.key for evidence in records for case in evidence.cases}


def what_it_does(op: Operation) -> str:
    """Return a sentence on what the op now does, for someone who saw another version of it."""
    if op.final_content:
        return f"It now reads: “{clip(op.final_content, 400)}”"
    return "It is now about its bullet's current text."


def changed_since(ops: Sequence[Operation], versions: Mapping[int, int]) -> dict[Operation, str]:
    """How a proposal's ops differ from the waiting ones that someone saw, at these versions."""
    changed = {}
    for op in ops:
        if op.status != OpStatus.PENDING:
            if op.pk in versions:
                changed[op] = f"was {op.status} by {op.decided_by}."
        elif op.pk not in versions:
            changed[op] = "waits too, and was not among those that you saw."
        elif op.version != versions[op.pk]:
            changed[op] = f"has changed since you saw it. {what_it_does(op)}"
    return changed


def stale_ids(playbook: Playbook, ops: Iterable[Operation]) -> set[int]:
    """Those of the pending ops whose bullets have changed since their author saw them."""
    # An op can be stale only if a version that it saw has ended.
    values = {
        op.pk: op.as_value()
        for op in ops
        if op.status == OpStatus.PENDING and any(t.version.valid_to for t in op.targets.all())
    }
    live = live_bullets(playbook, {seen.id for op in values.values() for seen in op.seen})
    return {op_id for op_id, op in values.items() if outdated(op, live)}


def waiting_ids(actor: Actor, playbook: Playbook) -> list[int]:
    """The pending ops that could be accepted as they stand."""
    ops = list(operations(actor).filter(proposal__playbook=playbook, status=OpStatus.PENDING))
    return sorted({op.pk for op in ops} - stale_ids(playbook, ops))


def proposals(actor: Actor) -> QuerySet[Proposal]:
    """Return the team's proposals, each with counts of its ops: `total`, `waiting`, `verified`.

    `verified` counts only those that wait.
    """
    pending = Q(operations__status=OpStatus.PENDING)
    verified = Q(
        operations__verdict=Verdict.VERIFIED,
        operations__edited_content=F("operations__measured_edit"),
    )
    return (
        Proposal.objects.filter(playbook__team_id=actor.team_id)
        .select_related("playbook", "job__dataset")
        .defer("evidence_data")
        .annotate(
            total=Count("operations"),
            waiting=Count("operations", filter=pending),
            verified=Count("operations", filter=pending & verified),
        )
        .order_by("pk")
    )


def proposals_waiting(actor: Actor) -> QuerySet[Proposal]:
    pending = Operation.objects.filter(
        status=OpStatus.PENDING, proposal__playbook__archived_at=None
    )
    return proposals(actor).filter(pk__in=pending.values("proposal_id"))


def proposal(actor: Actor, proposal_id: int) -> Proposal:
    return one(proposals(actor).filter(pk=proposal_id), f"proposal {proposal_id}")


def next_pending(actor: Actor, proposal: Proposal, *, after: int) -> Operation | None:
    """The first pending op past this position, going round to those that were skipped."""
    pending = operations(actor).filter(proposal=proposal, status=OpStatus.PENDING)
    return pending.filter(position__gt=after).first() or pending.first()


def latest_decision(actor: Actor, proposal: Proposal) -> list[Operation]:
    """The ops of the actor's last decision in this proposal."""
    own = operations(actor).filter(decided_by_key=actor.key)
    last = own.filter(proposal=proposal).order_by("-decided_at").first()
    return list(own.filter(decision_id=last.decision_id)) if last else []


def repeats(playbook: Playbook, op: Op) -> str:
    """Why the op's text cannot go in as it stands, or nothing if it can."""
    if not op.type.writes_text or (op.type is OpType.UPDATE and op.content == op.seen[0].content):
        return ""
    for text in dict.fromkeys([op.content, without_echo(playbook, op.content)]):
        if twin := duplicate_of(playbook, text, ignoring=[seen.id for seen in op.seen]):
            return DUPLICATE.format(twin)
        if key := withdrawn_twin(playbook, text):
            return WITHDRAWN.format(key)
    return ""


def rejections(playbook: Playbook) -> tuple[Rejection, ...]:
    """The texts that reviewers withdrew or turned down, the newest of each first."""
    bans = Ban.objects.filter(playbook=playbook).order_by("-bullet__withdrawn_at", "-version")
    stopped = bans.values_list("version__content", "bullet__withdrawn_reason")
    rows = Operation.objects.filter(proposal__playbook=playbook, status=OpStatus.REJECTED)
    refused = rows.exclude(content="").order_by("-decided_at")
    return tuple(
        Rejection(*row)
        for row in (
            *dict.fromkeys(stopped[:REJECTIONS_REMEMBERED]),
            *refused.values_list("content", "decision_reason")[:REJECTIONS_REMEMBERED],
        )
    )


def waiting_ops_about(playbook: Playbook, bullet_ids: Collection[str]) -> int:
    waiting = Operation.objects.filter(proposal__playbook=playbook, status=OpStatus.PENDING)
    return waiting.filter(targets__version__bullet__key__in=bullet_ids).distinct().count()
