"""A dataset as a file to save, for the page and the API alike."""

from django.http import HttpResponse
from django.utils.http import content_disposition_header

from playbooks.datasets.selectors import datasets
from playbooks.formats.example_files import ExportFormat, write_examples
from playbooks.models import Dataset

_TYPES = {ExportFormat.CSV: "text/csv", ExportFormat.JSONL: "application/x-ndjson"}


def dataset_download(dataset: Dataset, file_format: ExportFormat) -> HttpResponse:
    lines = write_examples(
        list(datasets.example_values(dataset).values()),
        file_format,
        instruction=dataset.instruction,
        expected_columns=dataset.expected_columns,
        has_own_splits=dataset.has_own_splits,
        is_label_task=bool(dataset.labels),
    )
    name = f"{dataset.slug}-v{dataset.version}.{file_format}"
    return HttpResponse(
        "".join(lines),
        content_type=f"{_TYPES[file_format]}; charset=utf-8",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )
