"""Verify: measuring ops that are in review or accepted, and giving them the new evidence."""

from collections.abc import Sequence

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock
from playbooks.content.selectors import content
from playbooks.domain.audit import Action
from playbooks.domain.capacity import Lane
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.estimates import CallPlan, JobSize, too_small
from playbooks.domain.evidence import Evidence
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.ops import Op, outdated
from playbooks.domain.roles import Actor
from playbooks.domain.text import listed
from playbooks.engine import plans
from playbooks.engine.verify import verify
from playbooks.jobs import kinds
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.preconditions import measurable_ops
from playbooks.jobs.proposing import job_actor
from playbooks.jobs.run_context import RunContext
from playbooks.models import Job, Operation, OpStatus, Playbook
from playbooks.review.rules import rule_run
from playbooks.review.selectors import operations


class VerifyKind(JobKind):
    name = "verify"
    template = "jobs/kinds/verify.html"
    lane = Lane.VERIFY  # a reviewer is waiting for it

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        revision, _ = super().prepare(actor, playbook, options)
        if not (rows := measurable_ops(actor, playbook, options.ops)):
            raise Invalid("Say which ops to verify.", field="ops")
        if any(row.status == OpStatus.ACCEPTED for row in rows):
            revision = _revision_before(playbook, rows, revision)
        # Evidence counts as an earlier check even if the op has been reworded since.
        earlier = [row.evidence for row in rows if row.evidence]
        return revision, JobInput(
            ops={row.pk: row.as_value() for row in rows},
            earlier=tuple(one.model_copy(update={"cases": (), "quotes": ()}) for one in earlier),
        )

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        return CallPlan(answers=plans.verify_answers(size.gated), on_size=too_small(size))

    def run(self, context: RunContext) -> JobOutput:
        job_input = context.job.input
        ops = dict(sorted(job_input.ops.items()))
        return verify(
            context.snapshot(),
            ops,
            kinds.inputs_shown_for(list(ops)),
            context.examples(),
            context.rollouts(),
            context.options,
            earlier=job_input.earlier,
        )

    def record(self, job: Job, output: JobOutput) -> None:
        """Give the ops the new evidence, but for any reworded, redone or verified meanwhile."""
        if not output.trials or (evidence := output.trials[0].evidence) is None:
            return
        playbook, measured = playbook_lock(job.playbook, even_archived=True), job.input.ops
        rows = list(operations.operations(job_actor(job)).filter(pk__in=measured))
        passed_over = []
        for op in rows:
            if _is_same(measured[op.pk], op.as_value()) and not _was_verified_since(job, op):
                _attach(job, op, evidence)
            else:
                passed_over.append(op)
        if passed_over:
            note = (
                f"What was edited or verified meanwhile keeps its evidence: {listed(passed_over)}."
            )
            summary = f"{output.result.summary} {note}"
            job.result_data = output.result.model_dump(mode="json") | {"summary": summary}
            job.save(update_fields=["result_data"])
        for proposal in {op.proposal for op in rows}:
            rule_run(playbook, proposal)

    def outcome(self, job: Job) -> str:
        return "Passed" if job.result.kept else "Failed the gate"


def _revision_before(playbook: Playbook, rows: Sequence[Operation], head: int) -> int:
    """Return the revision before the first of these accepted ops, if all apply to it."""
    if other := next((row for row in rows if row.status != OpStatus.ACCEPTED), None):
        raise Invalid(
            f"Some of these ops are accepted, and {other} is not. Verify the accepted ones "
            "apart from the rest.",
            field="ops",
        )
    made = [row.revision for row in rows if row.revision]  # a vote makes no revision
    revision = min(made) - 1 if made else head
    live = content.content_at(playbook, revision).by_id()
    for row in rows:
        if changed := outdated(row.as_value(), live):
            raise Conflict(
                f"These ops cannot be measured together on revision {revision}: {row} is about "
                f"bullet {changed[0].id} as it read in another revision. Verify it alone."
            )
    return revision


def _is_same(was: Op, now: Op) -> bool:
    versions = [[(bullet.id, bullet.version) for bullet in op.seen] for op in (was, now)]
    return (was.type, was.content, versions[0]) == (now.type, now.content, versions[1])


def _was_verified_since(job: Job, op: Operation) -> bool:
    """Whether another job verified the op after this one was made, which would be a free retry."""
    latest = op.evidence.assumed.job if op.evidence else None
    return Job.objects.filter(pk=latest or 0, finished_at__gt=job.created_at).exists()


def _attach(job: Job, op: Operation, evidence: Evidence) -> None:
    before = {"verdict": op.final_verdict}
    quotes = op.evidence.quotes if op.evidence else ()
    op.evidence_data = evidence.model_copy(update={"quotes": quotes}).model_dump(mode="json")
    op.verdict, op.measured_edit = evidence.verdict, op.edited_content
    op.save(update_fields=["evidence_data", "verdict", "measured_edit"])
    audit_record(
        job_actor(job),
        Action.OP_VERIFIED,
        str(op),
        before=before,
        after={"verdict": op.verdict, "content": op.final_content},
        playbook=job.playbook,
        job_id=job.pk,
    )
