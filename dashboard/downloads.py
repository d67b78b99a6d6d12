"""Files to save, for the page and the API alike."""

from django.http import HttpResponse, JsonResponse
from django.utils.http import content_disposition_header

from playbooks.content.exports import playbook_export
from playbooks.datasets.selectors import datasets
from playbooks.domain.roles import Actor
from playbooks.formats.example_files import ExportFormat, write_examples
from playbooks.jobs.selectors.reports import job_report
from playbooks.models import Dataset, Job, Playbook


def attachment(name: str) -> dict[str, str | None]:
    """Return the header that makes a browser save a response under that name."""
    return {"Content-Disposition": content_disposition_header(True, name)}


def playbook_download(actor: Actor, playbook: Playbook, name: str) -> HttpResponse:
    file = playbook_export(actor=actor, playbook=playbook, name=name)
    headers = attachment(f"{playbook.slug}.{file.extension}")
    return HttpResponse(file.data, content_type=file.content_type, headers=headers)


def report_download(job: Job) -> HttpResponse:
    headers = attachment(f"{job.playbook.slug}-job-{job.pk}.json")
    style = {"indent": 2, "ensure_ascii": False}
    return JsonResponse(job_report(job), json_dumps_params=style, headers=headers)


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
    return HttpResponse(
        "".join(lines),
        content_type=f"{_TYPES[file_format]}; charset=utf-8",
        headers=attachment(f"{dataset.slug}-v{dataset.version}.{file_format}"),
    )
