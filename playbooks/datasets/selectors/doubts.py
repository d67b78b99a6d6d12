"""Doubted labels, each held against the latest version of its dataset."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from playbooks.db import one
from playbooks.domain.doubts import DoubtStatus, usable_suggestion, what_changed
from playbooks.domain.examples import Example
from playbooks.domain.roles import Actor
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import Dataset, Job, LabelDoubt


@dataclass(frozen=True)
class Doubt:
    row: LabelDoubt
    example: Example  # as it was doubted
    latest: Dataset
    decided: LabelDoubt | None  # the row itself, or another job's in which this label was kept
    change: str  # what has happened to the example since, if anything

    @property
    def status(self) -> DoubtStatus:
        if self.decided:
            return DoubtStatus(self.decided.decision)
        return DoubtStatus.OUTDATED if self.change else DoubtStatus.OPEN

    @property
    def is_open(self) -> bool:
        return self.status is DoubtStatus.OPEN

    @cached_property
    def suggested(self) -> str:
        """Empty unless the teacher suggested an answer that the dataset can use."""
        return usable_suggestion(self.row.suggested, self.example, self.latest.labels)

    @property
    def suggested_diff(self) -> list[Span]:
        return word_diff(self.example.expected, self.suggested)


def doubt(actor: Actor, doubt_id: int) -> Doubt:
    rows = _rows().filter(pk=doubt_id, job__playbook__team_id=actor.team_id)
    row = one(rows, f"doubted label {doubt_id}")
    return _held_against(_latest(row.example.dataset), [row])[0]


def of_job(job: Job) -> list[Doubt]:
    """Return the job's doubts, the open ones first."""
    rows = list(_rows().filter(job=job))
    found = _held_against(_latest(rows[0].example.dataset), rows) if rows else []
    return sorted(found, key=lambda doubt: not doubt.is_open)


def of_dataset(dataset: Dataset) -> list[Doubt]:
    """Return the doubts of the jobs on all its versions. Of equal ones, only the newest job's."""
    found = _held_against(_latest(dataset), list(rows_of(dataset)))
    return list({(doubt.row.label_key, doubt.status): doubt for doubt in found}.values())


def rows_of(dataset: Dataset) -> QuerySet[LabelDoubt]:
    return _rows().filter(job__dataset__team_id=dataset.team_id, job__dataset__slug=dataset.slug)


def kept_labels(dataset: Dataset) -> dict[tuple[int, str], LabelDoubt]:
    return {row.label_key: row for row in rows_of(dataset).filter(decision=DoubtStatus.KEPT)}


def job_to_repeat(dataset: Dataset, job: Job | None = None) -> Job | None:
    """The newest job with a corrected label, or `job` if it has one, until another has run."""
    corrected = LabelDoubt.objects.filter(decision=DoubtStatus.CORRECTED)
    jobs = Job.objects.filter(dataset__team_id=dataset.team_id, dataset__slug=dataset.slug)
    corrected = corrected.filter(job=job) if job else corrected.filter(job__in=jobs)
    row = corrected.select_related("job__playbook", "job__dataset").order_by("decided_at", "job")
    if (last := row.last()) is None or jobs.filter(created_at__gt=last.decided_at).exists():
        return None
    return last.job


def _rows() -> QuerySet[LabelDoubt]:
    rows = LabelDoubt.objects.select_related("example").prefetch_related("example__dataset")
    return rows.order_by("example__position", "job_id")


def _latest(dataset: Dataset) -> Dataset:
    return Dataset.objects.filter(team_id=dataset.team_id, slug=dataset.slug).latest("version")


def _held_against(latest: Dataset, rows: Sequence[LabelDoubt]) -> list[Doubt]:
    if not rows:
        return []
    current = latest.examples.filter(position__in={row.example.position for row in rows})
    now, kept = {row.position: row.as_value() for row in current}, kept_labels(latest)
    found = []
    for row in rows:
        example = row.example.as_value()
        decided = row if row.decision else kept.get(row.label_key)
        change = what_changed(example, now.get(row.example.position))
        if latest.deleted_at:
            change = "The dataset has since been deleted."
        found.append(Doubt(row, example, latest, decided, change))
    return found
