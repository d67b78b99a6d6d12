"""Reading datasets, their versions and their examples, and the uploads that wait."""

from dataclasses import dataclass
from uuid import UUID

from django.db.models import Exists, F, Func, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import JSONArray
from django.db.models.lookups import IRegex

from playbooks.db import one
from playbooks.domain import word_search
from playbooks.domain.examples import Example, Split, clean_value
from playbooks.domain.metrics import Suggestion, suggest
from playbooks.domain.roles import Actor
from playbooks.engine.serving import AnswerFormat
from playbooks.formats.example_files import Columns, DatasetDraft
from playbooks.models import (
    Dataset,
    ExampleRow,
    Job,
    Playbook,
    Upload,
)

SAMPLED = 200  # examples, to tell what a dataset's answers are like


@dataclass(frozen=True)
class ExampleFilters:
    q: str = ""  # words, each of which must be in an input or an answer
    split: str = ""
    answer: str = ""
    finding: str = ""  # the kind of one of the dataset's findings


def datasets(actor: Actor) -> QuerySet[Dataset]:
    """Return the latest version of each of the team's datasets that has not been deleted."""
    rows = Dataset.objects.filter(team_id=actor.team_id, deleted_at=None)
    return rows.order_by("slug", "-version").distinct("slug")


def dataset(actor: Actor, slug: str, version: int | None = None) -> Dataset:
    """Return a version, by default the latest. What jobs keep of a deleted one has a new slug."""
    rows = Dataset.objects.filter(team_id=actor.team_id, slug=slug)
    if version is None:
        return one(rows.order_by("-version"), f"dataset “{slug}”")
    return one(rows.filter(version=version), f"version {version} of dataset “{slug}”")


def labels(actor: Actor, slug: str) -> list[str]:
    """Return the dataset's labels: none if it does not exist, or is not a label task."""
    return datasets(actor).filter(slug=slug).values_list("labels", flat=True).first() or []


def versions(dataset: Dataset) -> QuerySet[Dataset]:
    """Return its versions, newest first, each with `is_used`: whether a job has frozen it."""
    rows = Dataset.objects.filter(team_id=dataset.team_id, slug=dataset.slug).order_by("-version")
    is_used = Exists(Job.objects.filter(dataset=OuterRef("pk")))
    return rows.only("version", "splits").annotate(is_used=is_used)


def examples(dataset: Dataset, *, split: str = "") -> QuerySet[ExampleRow]:
    rows = dataset.examples.order_by("position")
    return rows.filter(split=split) if split else rows


def example_slice(dataset: Dataset, part: slice, *, split: str = "") -> list[Example]:
    """Some of the examples, in order. This works on a dataset's preview too."""
    if dataset.pk is None:
        return [one for one in dataset.unsaved_examples if split in ("", one.split)][part]
    return [row.as_value() for row in examples(dataset, split=split)[part]]


def example(dataset: Dataset, position: int) -> ExampleRow:
    return one(dataset.examples.filter(position=position), f"such example in dataset “{dataset}”")


def examples_matching(dataset: Dataset, filters: ExampleFilters) -> QuerySet[ExampleRow]:
    """Return the matching examples in file order, or for a finding, in that finding's order."""
    rows = examples(dataset, split=filters.split)
    if filters.answer:
        rows = rows.filter(expected=filters.answer)
    for term in word_search.terms(clean_value(filters.q)):
        pattern = word_search.pattern(term)
        found = Q(expected__iregex=pattern) | Q(alternatives__iregex=pattern)
        for name in dataset.input_columns:
            text = Func(
                F("inputs"),
                Value(name),
                function="jsonb_extract_path_text",
                output_field=TextField(),
            )
            found |= Q(IRegex(text, pattern))
        rows = rows.filter(found)
    if filters.finding:
        lines = [n for f in dataset.findings if f["kind"] == filters.finding for n in f["lines"]]
        place = Func(
            Value(lines),
            F("line"),
            template="array_position(%(expressions)s)",
            arg_joiner="::integer[], ",
            output_field=ExampleRow._meta.get_field("line"),
        )
        rows = rows.filter(line__in=lines).order_by(place, "position")
    return rows


def example_values(dataset: Dataset) -> dict[int, Example]:
    """Return all examples by position, in order. Much quicker than `as_value` on each row."""
    rows = examples(dataset).values_list(JSONArray("position", *ExampleRow.VALUE_FIELDS), flat=True)
    return {position: dataset.example_from(*fields) for position, *fields in rows}


def columns(dataset: Dataset) -> Columns:
    return Columns(tuple(dataset.input_columns), tuple(dataset.expected_columns))


def as_draft(dataset: Dataset, examples: dict[int, Example]) -> DatasetDraft:
    held = list(examples.values())
    return DatasetDraft(
        columns(dataset),
        held,
        bool(dataset.labels),
        instruction=dataset.instruction,
        has_own_splits=dataset.has_own_splits,
    )


def upload(actor: Actor, upload_id: UUID) -> Upload:
    """Return a waiting upload. Its data is loaded only when it is used."""
    rows = Upload.objects.filter(team_id=actor.team_id, pk=upload_id).defer("data")
    return one(rows, "such upload any more. It was saved, or it waited for over a day")


def answer_format(dataset: Dataset | None) -> AnswerFormat:
    if dataset is None:
        return AnswerFormat()
    train = example_slice(dataset, slice(SAMPLED), split=Split.TRAIN)
    return AnswerFormat.of(dataset.labels, train)


def suggested_metric(dataset: Dataset) -> Suggestion:
    sample = example_slice(dataset, slice(SAMPLED))
    return suggest(sample, is_label_task=bool(dataset.labels))


def jobs_on(dataset: Dataset) -> int:
    """Count the jobs on any version of the dataset."""
    return Job.objects.filter(dataset__team=dataset.team_id, dataset__slug=dataset.slug).count()


def playbooks_tidied_on(dataset: Dataset) -> list[Playbook]:
    rows = Playbook.objects.filter(team=dataset.team_id, tidy_schedule__dataset=dataset.slug)
    return list(rows.order_by("slug"))
