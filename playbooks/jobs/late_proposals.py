"""Sending on to review what a job did not propose by itself."""

from django.db import transaction

from playbooks.db import unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict
from playbooks.domain.roles import Ability, Actor
from playbooks.jobs.kinds import job_kind
from playbooks.jobs.proposing import trials_queue
from playbooks.jobs.selectors import jobs
from playbooks.models import Job, Operation
from playbooks.review.decision_steps import audit_op
from playbooks.webhooks import outbox


@transaction.atomic
def trial_send_to_review(*, actor: Actor, job: Job, number: int) -> Operation:
    """Queue an op that the gate refused, or that a job kept before it was cut short."""
    actor.require(Ability.REVIEW, job.playbook.team_id)
    job = Job.objects.select_for_update(no_key=True).get(pk=job.pk)
    if job.is_active:
        raise Conflict("Wait for the job to end, or cancel it, before sending its bullets on.")
    trial = jobs.trial(job, number).record
    if job.input.ops:
        raise Conflict("This job only measured ops that were in review already.")
    if trial.evidence is None:
        raise Conflict("This reply was dropped before it became an op.")
    with unless_taken("review of this op"):
        (op,) = trials_queue(job, [trial], job_kind(job.kind).source, needs_person=True)
    audit_op(
        actor, Action.OP_SENT_TO_REVIEW, op, after={"content": op.content, "verdict": op.verdict}
    )
    outbox.ops_waiting(actor, op.proposal)
    return op
