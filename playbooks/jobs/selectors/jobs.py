"""Finding jobs and their trials, and the playbook that a job's ops would make."""

from collections.abc import Sequence

from django.db.models import QuerySet

from playbooks.content.selectors.content import content_at
from playbooks.db import one
from playbooks.domain.bullets import Content
from playbooks.domain.errors import Conflict
from playbooks.domain.jobs import JobStatus, Outcome
from playbooks.domain.roles import Actor
from playbooks.engine.draft import Draft
from playbooks.engine.teacher import PlaybookSnapshot
from playbooks.models import Dataset, Job, Operation, Playbook, Proposal, TrialRow
from playbooks.review.selectors.operations import operations


def jobs(actor: Actor) -> QuerySet[Job]:
    rows = Job.objects.filter(playbook__team_id=actor.team_id)
    return rows.select_related("playbook", "dataset", "proposal").order_by("-pk")


def job(actor: Actor, job_id: int) -> Job:
    return one(jobs(actor).filter(pk=job_id), f"job {job_id}")


def trial(job: Job, number: int) -> TrialRow:
    return one(job.trials.filter(number=number), f"proposal {number} in {job}")


def trials_with_ops(job: Job) -> list[tuple[TrialRow, Operation | None]]:
    """Each op that the job weighed, with its row if it reached the review queue."""
    rows = Operation.objects.filter(proposal__job=job).defer("evidence_data")
    ops = {op.position: op for op in rows}
    if job.options.ops:  # it measured ops that it did not make
        rows = Operation.objects.filter(pk__in=job.options.ops).defer("evidence_data")
        ops = dict(enumerate(rows.order_by("pk"), 1))
    return [(trial, ops.get(trial.number)) for trial in job.trials.all()]


def candidate(actor: Actor, job: Job) -> Content:
    """Return the playbook with all the job's kept ops applied, under the ids that they get."""
    if job.status != JobStatus.SUCCEEDED:
        raise Conflict(f"Job {job.pk} has no candidate: its status is {job.status}.")
    kept = [row.number for row in job.trials.all() if row.record.outcome is Outcome.KEPT]
    ops = list(operations(actor).filter(proposal__job=job, position__in=kept))
    made = {op.made.key for op in ops if op.made}
    used = set(job.playbook.bullets.values_list("key", flat=True)) - made
    snapshot = PlaybookSnapshot(job.playbook.slug, content_at(job.playbook, job.revision), used)
    return Draft.of(snapshot).after_ops(op.as_value() for op in ops).content


def likely_dataset(
    playbook: Playbook, available: Sequence[Dataset], asked: str | None = None
) -> Dataset | None:
    """Return the dataset asked for, or else that of the playbook's latest job, or the newest."""
    used = (
        playbook.jobs.exclude(dataset=None).order_by("-pk").values_list("dataset__slug", flat=True)
    )
    by_slug = {dataset.slug: dataset for dataset in available}
    newest = max(available, key=lambda dataset: dataset.pk, default=None)
    return by_slug.get(asked or "") or by_slug.get(used.first() or "") or newest


def latest_verify(op: Operation) -> Job | None:
    return _verifies(op.proposal).filter(options_data__ops__contains=op.pk).last()


def latest_verify_in(proposal: Proposal) -> Job | None:
    """The playbook's latest Verify job, if it is about an op of this proposal."""
    job = _verifies(proposal).last()
    return job if job and proposal.operations.filter(pk__in=job.options.ops).exists() else None


def _verifies(proposal: Proposal) -> QuerySet[Job]:
    return Job.objects.filter(playbook_id=proposal.playbook_id, kind="verify").order_by("pk")
