"""The client's end of a job whose student, and perhaps metric, run in the user's own process."""

import json
import uuid
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models.functions import Now

from playbooks.content.revisions import playbook_lock
from playbooks.datasets.datasets import dataset_from_examples
from playbooks.domain.audit import digest
from playbooks.domain.client_tasks import ClientTaskAnswer
from playbooks.domain.errors import Conflict, Invalid
from playbooks.domain.examples import Example
from playbooks.domain.jobs import JobStatus
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name
from playbooks.jobs.kinds import DEFAULT_KIND, evolving_kinds
from playbooks.jobs.lifecycle import job_resume, job_start
from playbooks.models import ClientSession, ClientTask, Dataset, Job, Playbook
from playbooks.programs import selectors as program_selectors

UNSTATED = "(not given: the metric decides)"  # stands for an expected answer
SEEN_EVERY = timedelta(milliseconds=200)


@transaction.atomic
def client_job_start(
    *,
    actor: Actor,
    playbook: Playbook,
    examples: Dataset | Sequence[Example],
    keep_splits: bool = False,
    function: str,
    metric: str = "",
    kind: str = DEFAULT_KIND,
    options: Mapping[str, Any] | None = None,
) -> Job:
    """Queue a job that the client runs, with its session. With no `metric`, the program scores.

    `function` and `metric` are names for people to read. Examples become a dataset, which later
    jobs on the same examples share.
    """
    actor.require(Ability.EDIT, playbook.team_id)
    if kind not in (known := evolving_kinds()):
        raise Invalid(f"A client runs jobs of kind {' or '.join(known)}, not “{kind}”.")
    playbook, session_id = playbook_lock(playbook), uuid.uuid4()
    config = program_selectors.program(playbook).config.run_by_client(
        str(session_id),
        function=clean_name(function, field="function"),
        metric=metric and clean_name(metric, field="metric"),
    )
    if not isinstance(examples, Dataset):
        if not metric and any(example.expected == UNSTATED for example in examples):
            raise Invalid("Without a metric of your own, every example needs an expected answer.")
        examples = _dataset_of(actor, playbook, examples, keep_splits)
    options = {**(options or {}), "fresh": True}
    job = job_start(
        actor=actor, playbook=playbook, dataset=examples, kind=kind, options=options, config=config
    )
    ClientSession.objects.create(pk=session_id, job=job, holder=actor.key)
    return job


@transaction.atomic
def client_job_resume(
    *,
    actor: Actor,
    playbook: Playbook,
    job: Job,
    examples: Dataset | Sequence[Example],
    keep_splits: bool = False,
    metric: str = "",
) -> Job:
    """Take the job over, in whatever state. The examples must match, as tasks go by position."""
    actor.require(Ability.EDIT, job.playbook.team_id)
    session = _session(job)
    slug = (
        examples.slug if isinstance(examples, Dataset) else _slug(playbook, examples, keep_splits)
    )
    if job.playbook_id != playbook.pk or not job.dataset or job.dataset.slug != slug:
        raise Conflict(f"Job {job.pk} was started on another playbook, or on other examples.")
    if bool(metric) != bool(job.config.judge and job.config.judge.is_client):
        raise Conflict(f"Job {job.pk} was started {'without' if metric else 'with'} a metric.")
    if job.status != JobStatus.SUCCEEDED:
        job = job_resume(actor=actor, job=job)
        ClientSession.objects.filter(pk=session.pk).update(holder=actor.key, seen_at=Now())
    return job


@transaction.atomic
def tasks_exchange(
    *,
    actor: Actor,
    job: Job,
    answers: Mapping[int, ClientTaskAnswer],
    holding: Collection[int],
    most: int,
) -> list[ClientTask]:
    """Store answers, and return the open tasks that the client does not hold. Safe to repeat."""
    actor.require(Ability.EDIT, job.playbook.team_id)
    session = _session(job)
    if session.holder != actor.key:
        raise Conflict(f"Job {job.pk} is run with another token. Resume it to take it over.")
    ClientSession.objects.filter(pk=session.pk, seen_at__lt=Now() - SEEN_EVERY).update(
        seen_at=Now()
    )
    unanswered = session.tasks.filter(answer__isnull=True)
    # A locked row is being deleted, or answered already. Waiting for it could deadlock.
    rows = list(
        unanswered.filter(pk__in=answers).select_for_update(skip_locked=True).only("pk", "session")
    )
    for row in rows:
        row.answer = answers[row.pk].model_dump(mode="json")
    ClientTask.objects.bulk_update(rows, ["answer"])
    if job.status != JobStatus.RUNNING:
        return []
    return list(unanswered.exclude(pk__in=holding).order_by("pk")[:most])


def _session(job: Job) -> ClientSession:
    if (session := ClientSession.objects.filter(job=job).first()) is None:
        raise Conflict(f"Job {job.pk} is not run by a client.")
    return session


def _slug(playbook: Playbook, examples: Sequence[Example], keep_splits: bool) -> str:
    rows = [(one.inputs, one.expected, keep_splits and one.split) for one in examples]
    return f"{playbook.slug[:50]}-{digest(json.dumps(rows))[:12]}"


def _dataset_of(
    actor: Actor, playbook: Playbook, examples: Sequence[Example], keep_splits: bool
) -> Dataset:
    slug = _slug(playbook, examples, keep_splits)
    # The first version was used by a job as it was made, so edits since have left it alone.
    if known := Dataset.objects.filter(team_id=actor.team_id, slug=slug, version=1).first():
        return known
    return dataset_from_examples(
        actor=actor,
        slug=slug,
        examples=examples,
        note="Sent by the Python client.",
        label_task=False if any(one.expected == UNSTATED for one in examples) else None,
        keep_splits=keep_splits,
    )
