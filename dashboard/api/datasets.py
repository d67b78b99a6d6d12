from typing import Any

from django.conf import settings
from ninja import File, Form, Query, Router, Schema, Status, UploadedFile

from dashboard.api.common import EDIT, READ, ApiRequest, Listing, Window
from playbooks.domain.examples import Split
from playbooks.formats import columns, examples
from playbooks.models import Dataset
from playbooks.selectors import datasets
from playbooks.services.datasets import dataset_create

router = Router(tags=["datasets"])


class DatasetIn(Schema):
    slug: str
    input: list[str] = []
    expected: str = ""
    split: str = ""
    label_task: bool | None = None
    note: str = ""


class Splits(Schema):
    train: int
    validation: int
    test: int


class DatasetOut(Schema):
    slug: str
    count: int
    splits: Splits
    warnings: list[str]
    input_columns: list[str]
    expected_column: str
    labels: list[str]
    note: str


class ExampleOut(Schema):
    inputs: dict[str, str]
    expected: str
    split: Split
    line: int


@router.post("/datasets", auth=EDIT, response={201: DatasetOut})
def upload_dataset(
    request: ApiRequest, body: Form[DatasetIn], file: File[UploadedFile]
) -> Status[Dataset]:
    table = examples.read_table(file.read(), settings.LIMITS)
    chosen = columns.Columns(tuple(filter(None, body.input)), body.expected, body.split)
    draft = examples.draft(table, columns.suggest(table, chosen), label_task=body.label_task)
    dataset = dataset_create(actor=request.auth, slug=body.slug, draft=draft, note=body.note)
    return Status(201, dataset)


@router.get("/datasets", auth=READ, response=Listing[DatasetOut])
def list_datasets(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return window.of(datasets.datasets(request.auth), list)


@router.get("/datasets/{slug}", auth=READ, response=DatasetOut)
def get_dataset(request: ApiRequest, slug: str) -> Dataset:
    return datasets.dataset(request.auth, slug)


@router.get("/datasets/{slug}/examples", auth=READ, response=Listing[ExampleOut])
def list_examples(request: ApiRequest, slug: str, window: Query[Window]) -> dict[str, Any]:
    rows = datasets.examples(datasets.dataset(request.auth, slug))
    return window.of(rows, lambda found: [row.as_value() for row in found])
