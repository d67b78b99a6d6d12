"""The labeling queue as a person sees it: one item, the labels to choose from, and the progress."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db.models import Q, QuerySet

from playbooks.datasets.selectors import datasets, doubts
from playbooks.datasets.selectors.doubts import Doubt
from playbooks.db import one
from playbooks.domain.labeling import ENOUGH_EXAMPLES, Decision, fitted, labels_among
from playbooks.domain.roles import Actor
from playbooks.formats.run_content import answer_of, inputs_of
from playbooks.jobs.selectors import interactions
from playbooks.models import Dataset, Playbook, QueueItem, Run
from playbooks.traffic.selectors import live_items

ANSWERS_READ, OUTPUTS_PROBED = 500, 30


@dataclass(frozen=True)
class Destination:
    """The dataset that answers go to. It is made with the first one."""

    playbook: Playbook
    slug: str
    dataset: Dataset | None

    @property
    def is_forming(self) -> bool:
        """Whether the queue made it and no job has used it, so it may yet prove a label task."""
        dataset = self.dataset
        return dataset is None or (
            dataset.note == own_note(self.playbook)
            and dataset.version == 1
            and not dataset.jobs.exists()
        )

    @cached_property
    def answers(self) -> list[str]:
        """Return the expected answers of the dataset's latest examples."""
        if self.dataset is None:
            return []
        rows = self.dataset.examples.filter(checks=[]).order_by("-position")
        return list(rows.values_list("expected", flat=True)[:ANSWERS_READ])

    @cached_property
    def labels(self) -> list[str]:
        """Return the dataset's labels, or while it is forming, those in the app's outputs."""
        if self.dataset and not self.is_forming:
            return list(self.dataset.labels)
        found = labels_among(self._outputs()) or labels_among(self.answers)
        return sorted({*found, *self.answers}) if found else []

    def inputs_of(self, run: Run) -> dict[str, str]:
        """Return the run's input as the columns of an example in this dataset."""
        return fitted(inputs_of(run.input), self.dataset.input_columns if self.dataset else ())

    def _outputs(self) -> list[str]:
        """Return the outputs of the latest queued runs, or none if they are long."""
        items = self.playbook.queue.filter(run__output__isnull=False).order_by("-pk")
        outputs = items.values_list("run__output", flat=True)
        is_long = sum(len(answer_of(output)) for output in outputs[:OUTPUTS_PROBED]) > 10_000
        return [] if is_long else [answer_of(one).strip() for one in outputs[:ANSWERS_READ]]


@dataclass(frozen=True)
class QueueCard:
    item: QueueItem
    input: Any
    output: str
    comments: list[str]
    suggested: str = ""  # by the app's score, or by the teacher
    doubt: Doubt | None = None


@dataclass(frozen=True)
class QueueProgress:
    examples: int  # in the dataset
    new: int  # since the playbook's last job on it
    enough: int = ENOUGH_EXAMPLES

    @property
    def is_enough(self) -> bool:
        return self.new >= self.enough


def own_note(playbook: Playbook) -> str:
    return f"From the live traffic of playbook {playbook.slug}."


def destination(actor: Actor, playbook: Playbook) -> Destination:
    slug = live_items.dataset_for(playbook)
    return Destination(playbook, slug, datasets.datasets(actor).filter(slug=slug).first())


def waiting(playbook: Playbook) -> QuerySet[QueueItem]:
    return playbook.queue.filter(Q(run__isnull=False) | Q(doubt__isnull=False), decision="")


def skipped(actor: Actor, playbook: Playbook) -> QuerySet[QueueItem]:
    return waiting(playbook).filter(skipped_by__contains=[actor.key])


def item(playbook: Playbook, item_id: int) -> QueueItem:
    return one(playbook.queue.filter(pk=item_id), "such item in the queue any more")


def latest_by(actor: Actor, playbook: Playbook) -> QueueItem | None:
    """The item that this person last answered or skipped."""
    own = playbook.queue.filter(decided_by_key=actor.key).exclude(run=None, doubt=None)
    return own.order_by("-decided_at").first()


def labeling_of(dataset: Dataset, position: int) -> QueueItem | None:
    """The answer in the queue that made this example."""
    items = QueueItem.objects.filter(playbook__team=dataset.team_id, made_example=True)
    return items.filter(example_in=dataset.slug, example_position=position).first()


def card(actor: Actor, row: QueueItem) -> QueueCard:
    if row.doubt_id:
        doubt = doubts.doubt(actor, row.doubt_id)
        example = doubt.example
        return QueueCard(
            row, example.inputs, example.expected, [doubt.row.reason], doubt.suggested, doubt
        )
    assert row.run is not None
    remarks = interactions.remarks(row.playbook, [row.run])[row.run.pk]
    errors = [signal["message"] for signal in row.run.signals[:3]]
    output = answer_of(row.run.output).strip()
    suggested = "" if remarks.expected == output else remarks.expected
    return QueueCard(row, row.run.input, output, [*remarks.comments, *errors], suggested)


def progress(where: Destination) -> QueueProgress:
    if (dataset := where.dataset) is None:
        return QueueProgress(0, 0)
    jobs = where.playbook.jobs.filter(dataset__slug=dataset.slug).order_by("-pk")
    used = jobs.values_list("dataset__positions_used", flat=True).first() or 0
    return QueueProgress(dataset.count, dataset.examples.filter(position__gte=used).count())


def answered(playbook: Playbook) -> QuerySet[QueueItem]:
    """Return the items that people have answered, the latest first."""
    return playbook.queue.exclude(decision__in=["", Decision.CLOSED]).order_by("-decided_at")
