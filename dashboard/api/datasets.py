from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.conf import settings
from django.http import HttpResponse
from ninja import Field, File, Form, Query, Router, Schema, Status, UploadedFile

from dashboard.api.common import EDIT, READ, ApiRequest, Listing, NewSlug, Paging
from dashboard.downloads import dataset_download
from playbooks.datasets import edits, renaming
from playbooks.datasets.datasets import dataset_create
from playbooks.datasets.selectors import datasets
from playbooks.domain.errors import Invalid
from playbooks.domain.example_findings import FindingKind
from playbooks.domain.examples import Split
from playbooks.formats import example_files
from playbooks.formats.example_files import Columns, DatasetDraft, ExportFormat, Lists, ReadOptions
from playbooks.models import Dataset, ExampleRow

router = Router(tags=["datasets"])


class FileIn(Schema):
    """How to read a file, where that is not plain."""

    input: list[str] = []
    expected: list[str] = []
    split: str = ""
    lists: Lists | None = None
    sheet: str = ""
    header: int | None = Field(None, ge=0)
    separator: str = ""
    encoding: str = ""


class DatasetIn(FileIn):
    slug: str
    label_task: bool | None = None
    note: str = ""


class Splits(Schema):
    train: int
    validation: int
    test: int


class FindingOut(Schema):
    kind: FindingKind
    message: str
    lines: list[int]


class DatasetOut(Schema):
    slug: str
    version: int
    count: int
    splits: Splits
    has_own_splits: bool
    warnings: list[str]
    findings: list[FindingOut]
    input_columns: list[str]
    expected_column: str
    expected_columns: list[str]
    labels: list[str]
    instruction: str
    note: str

    @staticmethod
    def resolve_warnings(dataset: Dataset) -> list[str]:
        return [*dataset.warnings, *(finding["message"] for finding in dataset.findings)]


class ExampleIn(Schema):
    inputs: dict[str, str]
    expected: str


class ExampleChanges(Schema):
    inputs: dict[str, str] | None = None
    expected: str | None = None
    alternatives: list[str] | None = None
    checks: list[str] | None = None
    split: Split | None = None


class ExampleOut(Schema):
    id: int
    inputs: dict[str, str]
    expected: str
    alternatives: list[str]
    checks: list[str]
    split: Split
    line: int
    version: int


class ExampleQuery(Paging):
    q: str = ""
    split: Split | None = None
    answer: str = ""
    finding: FindingKind | None = None
    version: int | None = None


class ExportQuery(Schema):
    format: ExportFormat = ExportFormat.CSV
    version: int | None = None


@router.post("/datasets", auth=EDIT, response={201: DatasetOut})
def upload_dataset(
    request: ApiRequest, body: Form[DatasetIn], file: File[UploadedFile]
) -> Status[Dataset]:
    with _naming_the_field():
        draft = _draft(file, body, label_task=body.label_task)
    dataset = dataset_create(actor=request.auth, slug=body.slug, draft=draft, note=body.note)
    return Status(201, dataset)


@router.get("/datasets", auth=READ, response=Listing[DatasetOut])
def list_datasets(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(datasets.datasets(request.auth), list)


@router.get("/datasets/{slug}", auth=READ, response=DatasetOut)
def get_dataset(request: ApiRequest, slug: str, version: int | None = None) -> Dataset:
    return datasets.dataset(request.auth, slug, version)


@router.patch("/datasets/{slug}", auth=EDIT, response=DatasetOut)
def rename_dataset(request: ApiRequest, slug: str, body: NewSlug) -> Dataset:
    dataset = datasets.dataset(request.auth, slug)
    return renaming.dataset_rename(actor=request.auth, dataset=dataset, slug=body.slug)


@router.delete("/datasets/{slug}", auth=EDIT, response={204: None})
def delete_dataset(request: ApiRequest, slug: str) -> Status[None]:
    renaming.dataset_delete(actor=request.auth, dataset=datasets.dataset(request.auth, slug))
    return Status(204, None)


@router.post("/datasets/{slug}/append", auth=EDIT, response=DatasetOut)
def append_to_dataset(
    request: ApiRequest, slug: str, body: Form[FileIn], file: File[UploadedFile]
) -> Dataset:
    dataset = datasets.dataset(request.auth, slug)
    with _naming_the_field():
        draft = _draft(file, body, joins=dataset)
        dataset, notes = edits.dataset_append(actor=request.auth, dataset=dataset, draft=draft)
    dataset.warnings = notes  # the answer is about this file, not the first one
    return dataset


@router.get("/datasets/{slug}/export", auth=READ)
def export_dataset(request: ApiRequest, slug: str, query: Query[ExportQuery]) -> HttpResponse:
    return dataset_download(datasets.dataset(request.auth, slug, query.version), query.format)


@router.get("/datasets/{slug}/examples", auth=READ, response=Listing[ExampleOut])
def list_examples(request: ApiRequest, slug: str, query: Query[ExampleQuery]) -> dict[str, Any]:
    filters = datasets.ExampleFilters(query.q, query.split or "", query.answer, query.finding or "")
    rows = datasets.examples_matching(datasets.dataset(request.auth, slug, query.version), filters)
    return query.of(rows, lambda found: [_shown(row) for row in found])


@router.post("/datasets/{slug}/examples", auth=EDIT, response={201: ExampleOut})
def add_example(request: ApiRequest, slug: str, body: ExampleIn) -> Status[dict[str, Any]]:
    dataset = datasets.dataset(request.auth, slug)
    row = edits.example_add(actor=request.auth, dataset=dataset, **body.dict())
    return Status(201, _shown(row))


@router.patch("/datasets/{slug}/examples/{int:position}", auth=EDIT, response=ExampleOut)
def edit_example(
    request: ApiRequest, slug: str, position: int, body: ExampleChanges
) -> dict[str, Any]:
    dataset = datasets.dataset(request.auth, slug)
    return _shown(
        edits.example_edit(actor=request.auth, dataset=dataset, position=position, **body.dict())
    )


@router.delete("/datasets/{slug}/examples/{int:position}", auth=EDIT, response={204: None})
def delete_example(request: ApiRequest, slug: str, position: int) -> Status[None]:
    dataset = datasets.dataset(request.auth, slug)
    edits.example_delete(actor=request.auth, dataset=dataset, position=position)
    return Status(204, None)


def _draft(
    file: UploadedFile,
    body: FileIn,
    *,
    label_task: bool | None = None,
    joins: Dataset | None = None,
) -> DatasetDraft:
    options = ReadOptions(body.sheet, body.header, body.separator, body.encoding)
    table = example_files.read_table(file.read(), settings.LIMITS, options)
    chosen = Columns(
        tuple(filter(None, body.input)), tuple(filter(None, body.expected)), body.split
    )
    return example_files.draft(
        table,
        example_files.suggest(table, chosen, like=datasets.columns(joins) if joins else None),
        label_task=label_task,
        lists=body.lists,
        instruction=joins.instruction if joins else None,
    )


@contextmanager
def _naming_the_field() -> Iterator[None]:
    """Add to a refusal the name of the field in which a program can answer it."""
    try:
        yield
    except Invalid as error:
        if error.field not in DatasetIn.model_fields:
            raise
        message = f"{error} Send your choice in the field “{error.field}”."
        raise Invalid(message, field=error.field) from error


def _shown(row: ExampleRow) -> dict[str, Any]:
    example = row.as_value()
    return {
        "id": row.position,
        "inputs": example.inputs,
        "expected": example.expected,
        "alternatives": example.alternatives,
        "checks": [str(check) for check in example.checks],
        "split": example.split,
        "line": example.line,
        "version": row.dataset.version,
    }
