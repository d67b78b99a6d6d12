"""What a job leaves behind: a proposal, or new evidence on the ops that it verified."""

from collections.abc import Sequence

from django.db import transaction

from playbooks.domain.audit import Action
from playbooks.domain.bullets import Source
from playbooks.domain.errors import Conflict
from playbooks.domain.job_options import JobKind
from playbooks.domain.jobs import JobOutput, Outcome, Trial
from playbooks.domain.roles import Ability, Actor, Role
from playbooks.models import BulletVersion, Job, Operation, OperationTarget, Proposal
from playbooks.models.content import valid_at
from playbooks.selectors import jobs, operations
from playbooks.services.audit import audit_record
from playbooks.services.common import unless_taken
from playbooks.services.content.revisions import playbook_lock
from playbooks.services.reviewing.proposals import audit_proposal
from playbooks.services.reviewing.repeats import repeats_fold
from playbooks.services.reviewing.rules import rule_run


def outcome_record(job: Job, output: JobOutput) -> None:
    """Called inside the transaction that ends the job."""
    trials = output.trials
    if job.kind == JobKind.VERIFY:
        _attach_evidence(job, trials)
    elif kept := [trial for trial in trials if trial.outcome is Outcome.KEPT]:
        playbook = playbook_lock(job.playbook, even_archived=True)
        if job.kind == JobKind.UPDATE and not (kept := repeats_fold(job, kept)):
            return
        proposal = _queue(job, kept)[0].proposal
        if output.evidence:
            proposal.evidence_data = output.evidence.model_dump(mode="json")
            proposal.save(update_fields=["evidence_data"])
        audit_proposal(_job_actor(job), proposal, len(kept))
        rule_run(playbook, proposal)


@transaction.atomic
def trial_send_to_review(*, actor: Actor, job: Job, number: int) -> Operation:
    """Queue an op that the gate refused, or that a job kept before it was cut short."""
    actor.require(Ability.REVIEW, job.playbook.team_id)
    job = Job.objects.select_for_update(no_key=True).get(pk=job.pk)
    if job.is_active:
        raise Conflict("Wait for the job to end, or cancel it, before sending its bullets on.")
    trial = jobs.trial(job, number).record
    if job.kind == JobKind.VERIFY:
        raise Conflict("This job only measured ops that were in review already.")
    if trial.evidence is None:
        raise Conflict("This reply was dropped before it became an op.")
    with unless_taken("review of this op"):
        (op,) = _queue(job, [trial], needs_person=True)
    audit_record(
        actor,
        Action.OP_SENT_TO_REVIEW,
        str(op),
        after={"content": op.content, "verdict": op.verdict},
        playbook=job.playbook,
        proposal=op.proposal,
    )
    return op


def _job_actor(job: Job) -> Actor:
    return Actor(job.playbook.team_id, Role.APP, f"job:{job.pk}", str(job))


def _queue(job: Job, trials: Sequence[Trial], *, needs_person: bool = False) -> list[Operation]:
    """Each op names its bullets as the job saw them, so one that was edited meanwhile is stale."""
    defaults = {"playbook": job.playbook, "author": str(job)}
    proposal = Proposal.objects.get_or_create(job=job, defaults=defaults)[0]
    rows = Operation.objects.bulk_create(_op_from(proposal, job, t, needs_person) for t in trials)
    named = job.playbook.bullets.filter(key__in={key for t in trials for key in t.bullet_ids})
    seen = BulletVersion.objects.filter(valid_at(job.revision), bullet__in=list(named))
    version_of = dict(seen.values_list("bullet__key", "pk"))
    OperationTarget.objects.bulk_create(
        OperationTarget(operation=row, version_id=version_of[key])
        for row, trial in zip(rows, trials, strict=True)
        for key in trial.bullet_ids
    )
    return rows


def _op_from(proposal: Proposal, job: Job, trial: Trial, needs_person: bool) -> Operation:
    assert trial.evidence is not None
    assert trial.type is not None
    is_reflected = job.kind in (JobKind.EVOLVE, JobKind.UPDATE)
    return Operation(
        proposal=proposal,
        position=trial.number,
        type=trial.type,
        section=trial.section,
        content=trial.content if trial.type.writes_text else "",
        source=Source.REFLECTOR if is_reflected else Source.LEARNED,
        author_key=f"job:{job.pk}",
        reason=trial.weakness,
        caution=trial.caution,
        needs_person=needs_person or bool(trial.caution),
        evidence_data=trial.evidence.model_dump(mode="json"),
        verdict=trial.evidence.verdict,
    )


def _attach_evidence(job: Job, trials: Sequence[Trial]) -> None:
    """An op that was reworded or redone while the job ran keeps what it had."""
    if not trials or (evidence := trials[0].evidence) is None:
        return
    playbook, actor = playbook_lock(job.playbook, even_archived=True), _job_actor(job)
    measured = job.assignment.ops
    rows = list(operations.operations(actor).filter(pk__in=measured))
    for op in rows:
        was, now = measured[op.pk], op.as_value()
        versions = [[(bullet.id, bullet.version) for bullet in one.seen] for one in (was, now)]
        if (was.type, was.content, versions[0]) != (now.type, now.content, versions[1]):
            continue
        before = {"verdict": op.final_verdict}
        quotes = op.evidence.quotes if op.evidence else ()
        op.evidence_data = evidence.model_copy(update={"quotes": quotes}).model_dump(mode="json")
        op.verdict, op.measured_edit = evidence.verdict, op.edited_content
        op.save(update_fields=["evidence_data", "verdict", "measured_edit"])
        audit_record(
            actor,
            Action.OP_VERIFIED,
            str(op),
            before=before,
            after={"verdict": op.verdict, "content": op.final_content},
            playbook=playbook,
            job_id=job.pk,
        )
    for proposal in {op.proposal for op in rows}:
        rule_run(playbook, proposal)
