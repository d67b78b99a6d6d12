"""Starting, cancelling and resuming jobs. `runner` does the work."""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.utils import timezone

from playbooks import background
from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock, require_unarchived
from playbooks.content.selectors import content
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.evidence import Record
from playbooks.domain.job_options import CheckedFile, JobInput, JobOptions
from playbooks.domain.jobs import JobStatus
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.domain.roles import Ability, Actor
from playbooks.jobs.kinds import DEFAULT_KIND, job_kind, startable_kind, traffic_kinds
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.preconditions import check_budgets, dataset_for
from playbooks.models import Connection, Dataset, Job, Playbook, Proposal
from playbooks.programs import selectors as program_selectors
from playbooks.programs.programs import check_variables
from playbooks.rate_limits import model_use_count
from playbooks.webhooks.outbox import job_ended

LEASE = timedelta(seconds=15)


@transaction.atomic
def job_start(
    *,
    actor: Actor,
    playbook: Playbook,
    dataset: Dataset | None,
    kind: str = DEFAULT_KIND,
    options: Mapping[str, Any] | None = None,
    config: ProgramConfig | None = None,
    file: CheckedFile | None = None,
) -> Job:
    """Check a job and queue it. Without a `config`, it runs the program as it is now."""
    actor.require(Ability.EDIT, playbook.team_id)
    job_type, playbook = startable_kind(kind), playbook_lock(playbook)
    if dataset is None and job_type.needs_dataset:
        raise Invalid(f"Name a dataset. A job of kind {kind} needs one.", field="dataset")
    if file is None and job_type.needs_file:
        raise Invalid(f"A job of kind {kind} needs a file. Send it to the playbook's /checks.")
    config = config or program_selectors.program(playbook).config
    parsed = job_type.options(config, options)
    revision, job_input = job_type.prepare(actor, playbook, parsed)
    job_input = job_input.model_copy(update={"file": file})
    config = config.model_copy(update={"instruction": content.instruction(playbook, revision)})
    choices = job_type.models_called(config, job_input, has_dataset=dataset is not None)
    if dataset:
        dataset = dataset_for(actor, dataset, config, job_type.required_split(parsed), choices)
        other = revision if parsed.compare_revision is None else parsed.compare_revision
        check_variables(config.student, config.instruction, dataset.input_columns)
        check_variables(
            job_input.rival or config.student,
            content.instruction(playbook, other),
            dataset.input_columns,
        )
        if file:
            instruction = file.content.instruction or ""
            check_variables(config.student, instruction, dataset.input_columns, field="file")
    check_budgets(playbook.team_id, choices, parsed)
    job = job_queue(
        actor, playbook, job_type, config, parsed, job_input, dataset=dataset, revision=revision
    )
    model_use_count(actor)
    return job


def job_queue(
    actor: Actor,
    playbook: Playbook,
    kind: JobKind,
    config: ProgramConfig,
    options: JobOptions,
    job_input: JobInput,
    *,
    dataset: Dataset | None = None,
    revision: int | None = None,
) -> Job:
    """Store a job and wake a worker. The caller has checked it, and holds the playbook's lock."""
    job = Job.objects.create(
        playbook=playbook,
        dataset=dataset,
        kind=kind.name,
        revision=playbook.revision if revision is None else revision,
        config_data=config.model_dump(mode="json"),
        options_data=options.model_dump(mode="json"),
        input_data=job_input.model_dump(mode="json", exclude_defaults=True),
        started_by=actor.name,
        lease_until=timezone.now() + LEASE,
    )
    after = {
        "kind": kind.name,
        "dataset": dataset and dataset.slug,
        "options": options.model_dump(mode="json", exclude_defaults=True),
    }
    if not kind.is_traffic:  # which is like a run or a vote; its proposal is audited
        audit_record(
            actor, Action.JOB_STARTED, str(job), after=after, playbook=playbook, job_id=job.pk
        )
    wake_worker(job.pk, job.kind)
    return job


def wake_worker(job_id: int, kind: str) -> None:
    task = background.RUN_SHORT_JOB if kind in traffic_kinds() else background.RUN_JOB
    background.after_commit(task, job_id)


def end_announce(job: Job) -> None:
    """Tell the webhooks that a job has ended, unless it is traffic, which `ops.waiting` covers."""
    if job.kind not in traffic_kinds():
        job_ended(job)


def models_called_by(job: Job) -> list[ModelChoice]:
    has_dataset = job.dataset_id is not None
    return job_kind(job.kind).models_called(job.config, job.input, has_dataset=has_dataset)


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
    end_announce(job)
    return job


@transaction.atomic
def job_resume(*, actor: Actor, job: Job) -> Job:
    """Queue a failed or cancelled job again. It replays its stored calls, and pays for the rest.

    It takes up the connections that were changed meanwhile. A call is stored under its
    connection's version, so such a model is asked everything anew, and no comparison mixes two.
    """
    job = _lock(actor, job)
    if job.is_active:
        return job
    job.playbook = playbook_lock(job.playbook, even_archived=True)
    if refusal := resume_refusal(job):
        raise Conflict(refusal)
    noted = {}
    if changed := changed_models(job):
        _replace_models(job, changed)
        noted["changed_connections"] = sorted(changed)
    job.error, job.finished_at = "", None
    job.queued_at = timezone.now()
    job.lease_until = job.queued_at + LEASE
    _move(actor, job, JobStatus.QUEUED, Action.JOB_RESUMED, **noted)
    model_use_count(actor)
    wake_worker(job.pk, job.kind)
    return job


def resume_refusal(job: Job) -> str:
    """Return why a job that has ended cannot be resumed, or nothing if it can."""
    if job.kind in traffic_kinds():
        return "An update is not resumed. Use Learn again, under Traffic → Learning."
    if not job.is_cut_short:
        return "This job has succeeded, so there is nothing to resume."
    if Proposal.objects.filter(job=job).exists():
        return "This job cannot be resumed, since some of its changes were sent to review."
    if job.calls_pruned:
        return "This job's calls are no longer kept. Start a new job."
    if gone := [then.slug for then, now in _models_then_and_now(job) if now is None]:
        return f"Connection {gone[0]} has been deleted. Start a new job."
    try:
        require_unarchived(job.playbook)
        check_budgets(job.playbook.team_id, models_called_by(job), job.options)
    except (Conflict, Invalid) as error:
        return str(error)
    return ""


def changed_models(job: Job) -> dict[str, ModelChoice]:
    """Return, by slug, the job's connections that may now answer differently, as they are now."""
    pairs = _models_then_and_now(job)
    return {then.slug: now for then, now in pairs if now and now.identity != then.identity}


def _models_then_and_now(job: Job) -> list[tuple[ModelChoice, ModelChoice | None]]:
    """Return each connection that the job calls, as it was and as it is: None if deleted."""
    now = {one.pk: one.choice for one in Connection.objects.filter(team_id=job.playbook.team_id)}
    return [(c, now.get(c.connection_id)) for c in models_called_by(job) if c.connection_id]


def _replace_models(job: Job, changed: Mapping[str, ModelChoice]) -> None:
    def replaced(record: Record, **dumping: Any) -> dict[str, Any]:
        choices = {name: one for name, one in record if isinstance(one, ModelChoice)}
        now = {name: changed.get(one.slug, one) for name, one in choices.items()}
        return record.model_copy(update=now).model_dump(mode="json", **dumping)

    job.config_data = replaced(job.config)
    job.input_data = replaced(job.input, exclude_defaults=True)
    job.result_data = {}  # the scores so far were another model's


def _lock(actor: Actor, job: Job) -> Job:
    actor.require(Ability.EDIT, job.playbook.team_id)
    return Job.objects.select_for_update(no_key=True).get(pk=job.pk)


def _move(actor: Actor, job: Job, status: JobStatus, action: Action, **noted: Any) -> None:
    before, job.status = {"status": job.status}, status
    job.save()
    audit_record(
        actor,
        action,
        str(job),
        before=before,
        after={"status": status, **noted},
        playbook=job.playbook,
        job_id=job.pk,
    )
