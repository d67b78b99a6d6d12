from django.db.models import QuerySet

from playbooks.domain.roles import Actor
from playbooks.models import Job, Operation, Trial
from playbooks.selectors.common import one


def jobs(actor: Actor) -> QuerySet[Job]:
    rows = Job.objects.filter(playbook__team_id=actor.team_id)
    return rows.select_related("playbook", "dataset", "proposal").order_by("-pk")


def job(actor: Actor, job_id: int) -> Job:
    return one(jobs(actor).filter(pk=job_id), f"job {job_id}")


def trial(job: Job, number: int) -> Trial:
    return one(job.trials.filter(number=number), f"proposal {number} in {job}")


def trials_with_ops(job: Job) -> list[tuple[Trial, Operation | None]]:
    """Each bullet that the job tried, with its op if it reached the review queue."""
    rows = Operation.objects.filter(proposal__job=job).defer("evidence_data")
    ops = {op.position: op for op in rows}
    return [(trial, ops.get(trial.number)) for trial in job.trials.all()]
