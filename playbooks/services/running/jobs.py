"""Starting, cancelling and resuming jobs. `job_runner` does the work."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.job_options import MOST_PROPOSALS, JobInput, JobKind, JobOptions
from playbooks.domain.jobs import JobStatus
from playbooks.domain.programs import ProgramConfig
from playbooks.domain.roles import Ability, Actor
from playbooks.models import Dataset, Job, Playbook, Proposal
from playbooks.selectors import playbooks
from playbooks.services import background
from playbooks.services.audit import audit_record
from playbooks.services.content.revisions import playbook_lock
from playbooks.services.notifying.webhook_events import job_ended
from playbooks.services.rates import model_use_count
from playbooks.services.running.job_checks import (
    assignment_for,
    dataset_for,
    models_called,
)
from playbooks.services.setups.model_factory import unchanged_connection

LEASE = timedelta(seconds=15)
ON_DATASETS = [kind for kind in JobKind if kind is not JobKind.UPDATE]


@transaction.atomic
def job_start(
    *,
    actor: Actor,
    playbook: Playbook,
    dataset: Dataset | None,
    kind: str = JobKind.VERIFIED_EVOLVE,
    options: Mapping[str, Any] | None = None,
) -> Job:
    """Queue a job on the playbook's revision and program as they are now."""
    actor.require(Ability.EDIT, playbook.team_id)
    kind, playbook = job_kind(kind), playbook_lock(playbook)
    if dataset is None and kind is not JobKind.TIDY:
        raise Invalid("Name a dataset. Only tidy can do without one.", field="dataset")
    setup = playbooks.program(playbook).setup
    given = {name: value for name, value in (options or {}).items() if value is not None}
    parsed = JobOptions.parse(default_options(kind, setup) | given)
    revision, assignment = assignment_for(actor, playbook, kind, parsed)
    if dataset:
        dataset = dataset_for(actor, dataset, kind, setup, parsed, assignment)
    job = job_queue(
        actor, playbook, kind, setup, parsed, assignment, dataset=dataset, revision=revision
    )
    model_use_count(actor)
    return job


def job_kind(name: str) -> JobKind:
    if name not in ON_DATASETS:
        raise Invalid(f"There is no job kind “{name}”. Choose from: {', '.join(ON_DATASETS)}.")
    return JobKind(name)


def default_options(kind: JobKind, setup: ProgramConfig) -> dict[str, Any]:
    """Those that differ from JobOptions' own.

    An agent changes behind its URL, and Evaluate is asked how things stand now: both are fresh.
    """
    fresh: dict[str, Any] = {"fresh": kind is JobKind.EVALUATE or setup.student.is_agent}
    return fresh | ({"max_proposals": MOST_PROPOSALS} if kind is JobKind.TIDY else {})


def job_queue(
    actor: Actor,
    playbook: Playbook,
    kind: JobKind,
    setup: ProgramConfig,
    options: JobOptions,
    assignment: JobInput,
    *,
    dataset: Dataset | None = None,
    revision: int | None = None,
) -> Job:
    """The caller has checked the actor's right, and holds the playbook's lock."""
    job = Job.objects.create(
        playbook=playbook,
        dataset=dataset,
        kind=kind,
        revision=playbook.revision if revision is None else revision,
        setup_data=setup.model_dump(mode="json"),
        options_data=options.model_dump(mode="json"),
        assignment_data=assignment.model_dump(mode="json", exclude_defaults=True),
        started_by=actor.name,
        lease_until=timezone.now() + LEASE,
    )
    after = {
        "kind": kind,
        "dataset": dataset and dataset.slug,
        "options": options.model_dump(mode="json", exclude_defaults=True),
    }
    if kind is not JobKind.UPDATE:  # like a run or a vote, it is traffic; its proposal is audited
        audit_record(
            actor, Action.JOB_STARTED, str(job), after=after, playbook=playbook, job_id=job.pk
        )
    wake_worker(job.pk, kind)
    return job


def wake_worker(job_id: int, kind: str) -> None:
    task = background.RUN_SHORT_JOB if kind == JobKind.UPDATE else background.RUN_JOB
    background.after_commit(task, job_id)


@transaction.atomic
def job_cancel(*, actor: Actor, job: Job) -> Job:
    """End the job now. Its worker finds out at its next write, which the status refuses."""
    job = _lock(actor, job)
    if job.status == JobStatus.CANCELLED:
        return job
    if not job.is_active:
        raise Conflict(f"This job has already {job.status}.")
    job.finished_at = timezone.now()
    _move(actor, job, JobStatus.CANCELLED, Action.JOB_CANCELLED)
    job_ended(job)
    return job


@transaction.atomic
def job_resume(*, actor: Actor, job: Job) -> Job:
    """Queue a failed or cancelled job again. It replays its stored calls, and pays for the rest."""
    job = _lock(actor, job)
    if job.is_active:
        return job
    if job.kind == JobKind.UPDATE:
        raise Conflict("An update is not resumed. Use Learn again, on the Learning tab.")
    if not job.is_resumable:
        raise Conflict("This job has succeeded, so there is nothing to resume.")
    if Proposal.objects.filter(job=job).exists():
        raise Conflict("Some of this job's bullets were sent to review. Start a new job.")
    if job.calls_pruned:
        raise Conflict("This job's calls are no longer kept. Start a new job.")
    playbook_lock(job.playbook)
    for choice in models_called(JobKind(job.kind), job.setup, job.assignment):
        if not choice.is_builtin:
            unchanged_connection(job.playbook.team_id, choice)
    job.error, job.finished_at = "", None
    job.queued_at = timezone.now()
    job.lease_until = job.queued_at + LEASE
    _move(actor, job, JobStatus.QUEUED, Action.JOB_RESUMED)
    model_use_count(actor)
    wake_worker(job.pk, job.kind)
    return job


def _lock(actor: Actor, job: Job) -> Job:
    actor.require(Ability.EDIT, job.playbook.team_id)
    return Job.objects.select_for_update(no_key=True).get(pk=job.pk)


def _move(actor: Actor, job: Job, status: JobStatus, action: Action) -> None:
    before, job.status = {"status": job.status}, status
    job.save()
    audit_record(
        actor,
        action,
        str(job),
        before=before,
        after={"status": status},
        playbook=job.playbook,
        job_id=job.pk,
    )
