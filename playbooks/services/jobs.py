"""Starting, cancelling and reviving jobs. `job_runner` does the work."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now
from django.utils import timezone

from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Split
from playbooks.domain.jobs import ACTIVE, JobKind, JobOptions, JobStatus
from playbooks.domain.roles import Ability, Actor
from playbooks.models import Dataset, Job, Playbook
from playbooks.selectors import playbooks
from playbooks.services import background
from playbooks.services.audit import audit_record
from playbooks.services.revisions import playbook_lock

LEASE = timedelta(seconds=30)
MOST_ATTEMPTS = 25


@transaction.atomic
def job_start(
    *,
    actor: Actor,
    playbook: Playbook,
    dataset: Dataset,
    kind: str = JobKind.VERIFIED_EVOLVE,
    options: Mapping[str, Any] | None = None,
) -> Job:
    """Queue a job on the playbook's revision and program as they are now."""
    actor.require(Ability.EDIT, playbook.team_id)
    actor.require(Ability.EDIT, dataset.team_id)
    if kind not in list(JobKind):
        raise Invalid(f"There is no job kind “{kind}”. Choose from: {', '.join(JobKind)}.")
    parsed = JobOptions.parse(options or {})
    playbook = playbook_lock(playbook)
    setup = playbooks.program(playbook).setup
    if not dataset.splits[Split.TRAIN]:
        raise Invalid(f"Dataset {dataset} has no train examples to learn from.", field="dataset")
    if setup.uses_builtin and not dataset.labels:
        raise Invalid(
            f"builtin works only on label tasks, and dataset {dataset} is not one. Choose a "
            "connection in the program, or upload the examples again as a label task.",
            field="dataset",
        )
    job = Job.objects.create(
        playbook=playbook,
        dataset=dataset,
        kind=kind,
        revision=playbook.revision,
        setup_data=setup.model_dump(mode="json"),
        options_data=parsed.model_dump(mode="json"),
        started_by=actor.name,
        lease_until=timezone.now() + LEASE,
    )
    after = {"kind": kind, "dataset": dataset.slug, "options": job.options_data}
    audit_record(actor, Action.JOB_STARTED, str(job), after=after, playbook=playbook, job_id=job.pk)
    background.after_commit(background.RUN_JOB, job.pk)
    return job


@transaction.atomic
def job_cancel(*, actor: Actor, job: Job) -> Job:
    """End the job now. Its worker finds out at its next write, which the status refuses."""
    actor.require(Ability.EDIT, job.playbook.team_id)
    job = Job.objects.select_for_update(no_key=True).get(pk=job.pk)
    if job.status == JobStatus.CANCELLED:
        return job
    if not job.is_active:
        raise Conflict(f"This job has already {job.status}.")
    before = {"status": job.status}
    job.status, job.finished_at = JobStatus.CANCELLED, timezone.now()
    job.save(update_fields=["status", "finished_at"])
    audit_record(
        actor,
        Action.JOB_CANCELLED,
        str(job),
        before=before,
        after={"status": job.status},
        playbook=job.playbook,
        job_id=job.pk,
    )
    return job


@transaction.atomic
def jobs_sweep() -> None:
    """Wake a worker for each job whose worker died or whose message was lost.

    A job that only waits its turn gets a spare message, which is harmless: one claim wins.
    """
    overdue = Job.objects.filter(status__in=ACTIVE, lease_until__lt=Now())
    overdue.filter(attempt__gte=MOST_ATTEMPTS).update(
        status=JobStatus.FAILED,
        finished_at=Now(),
        error=f"Its worker stopped {MOST_ATTEMPTS} times. It may be running out of memory.",
    )
    ids = list(overdue.select_for_update(skip_locked=True).values_list("pk", flat=True))
    Job.objects.filter(pk__in=ids).update(status=JobStatus.QUEUED, lease_until=Now() + LEASE)
    for job_id in ids:
        background.after_commit(background.RUN_JOB, job_id)
