"""New datasets, and the files that wait to become one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.audit.record import audit_record
from playbooks.datasets.store import insert_examples, summarise, use_up
from playbooks.db import unless_taken
from playbooks.domain.audit import Action
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.examples import Example, assign_splits, cleaned, looks_like_label_task
from playbooks.domain.limits import MB
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import check_slug, clean_name, clean_paragraph, make_storable
from playbooks.formats import example_files
from playbooks.formats.example_files import Columns, DatasetDraft, ReadOptions, Table
from playbooks.models import Dataset, Upload

UPLOADS_KEPT = timedelta(days=1)
READ_AT_ONCE = MB // 4  # a larger file is first read by its preview, which can show its progress


def upload_stage(*, actor: Actor, name: str, data: bytes, joins: Dataset | None = None) -> Upload:
    """Keep a file for its preview. `joins` is the dataset that its examples will be added to."""
    actor.require(Ability.EDIT, joins.team_id if joins else None)
    example_files.check_quickly(data, settings.LIMITS)
    if len(data) <= READ_AT_ONCE:
        with suppress(example_files.WhichSheet):  # the preview asks
            example_files.read_table(data, settings.LIMITS)
    return Upload.objects.create(
        team_id=actor.team_id,
        name=make_storable(name)[:255],
        data=data,
        joins=joins.slug if joins else "",
    )


def upload_read(*, actor: Actor, upload: Upload, options: ReadOptions) -> Table:
    actor.require(Ability.EDIT, upload.team_id)

    def report(rows: int) -> None:
        upload_report(upload, f"Reading the file: {rows:,} rows so far")

    table = example_files.read_table(bytes(upload.data), settings.LIMITS, options, report)
    upload_report(upload, f"Checking {len(table.rows):,} rows")
    return table


def upload_report(upload: Upload, progress: str) -> None:
    """Store progress for the page that waits. In a transaction, nobody would see it in time."""
    Upload.objects.filter(pk=upload.pk).update(progress=progress)


def uploads_prune() -> None:
    Upload.objects.filter(created_at__lt=timezone.now() - UPLOADS_KEPT).delete()


def dataset_preview(actor: Actor, draft: DatasetDraft) -> Dataset:
    """Return the dataset that the draft would become, without storing it."""
    dataset = Dataset(
        team_id=actor.team_id,
        instruction=draft.instruction,
        expected_columns=list(draft.columns.expected),
        warnings=list(draft.notes),
        positions_used=len(draft.examples),
        created_by=actor.name,
    )
    summarise(dataset, draft)
    dataset.unsaved_examples = draft.examples
    return dataset


@transaction.atomic
def dataset_create(
    *, actor: Actor, slug: str, draft: DatasetDraft, note: str = "", upload: Upload | None = None
) -> Dataset:
    actor.require(Ability.EDIT, upload.team_id if upload else None)
    check_slug(slug)
    use_up(upload)
    dataset = dataset_preview(actor, draft)
    dataset.slug, dataset.note = slug, clean_paragraph(note)
    with unless_taken(f"dataset “{slug}”"):
        dataset.save()
    insert_examples(dataset, dict(enumerate(draft.examples)))
    after = {"count": dataset.count, **dataset.splits}
    audit_record(actor, Action.DATASET_CREATED, f"dataset {slug}", after=after)
    return dataset


def dataset_from_examples(
    *,
    actor: Actor,
    slug: str,
    examples: Sequence[Example],
    note: str = "",
    label_task: bool | None = None,
    keep_splits: bool = False,
) -> Dataset:
    """Create a dataset of these examples, numbered from 1 and split 60/20/20 unless told not to."""
    actor.require(Ability.EDIT)
    limits = settings.LIMITS
    if not examples:
        raise Invalid("A dataset needs at least one example.")
    if len(examples) > limits.examples:
        raise TooLarge(f"A dataset holds at most {limits.examples:,} examples.")
    given = dict.fromkeys(name for example in examples for name in example.inputs)
    names = {name: clean_name(name, field="input's name") for name in given}
    if len(set(names.values())) < len(names):
        raise Invalid("Two inputs' names differ only in spacing.", field="inputs")
    rows = []
    for line, example in enumerate(examples, 1):
        inputs = {name: example.inputs.get(source, "") for source, name in names.items()}
        try:
            rows.append(cleaned(replace(example, line=line, inputs=inputs), limits))
        except Invalid as error:
            raise type(error)(f"Example {line}: {error}", field=error.field) from error
    is_label_task = looks_like_label_task(rows) if label_task is None else label_task
    rows = rows if keep_splits else assign_splits(rows, by_label=is_label_task)
    draft = DatasetDraft(
        Columns(tuple(names.values()), ("expected",)),
        rows,
        is_label_task,
        has_own_splits=keep_splits,
    )
    return dataset_create(actor=actor, slug=slug, draft=draft, note=note)
