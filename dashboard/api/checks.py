from typing import Any

from ninja import File, Form, Router, Schema, Status, UploadedFile

from dashboard.api.common import EDIT, ApiRequest
from dashboard.api.jobs import JobOut, job_out, job_url
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.jobs.file_checks import check_start

router = Router(tags=["jobs"])


class CheckIn(Schema):
    dataset: str
    label: str = ""
    encoding: str = ""
    max_calls: int | None = None
    concurrency: int | None = None


class StartedCheckOut(JobOut):
    url: str  # of its page
    warnings: list[str]  # from reading the file


@router.post("/playbooks/{slug}/checks", auth=EDIT, response={202: StartedCheckOut})
def start_check(
    request: ApiRequest, slug: str, body: Form[CheckIn], file: File[UploadedFile]
) -> Status[dict[str, Any]]:
    """Compares the file, as a whole playbook, with what the label or the head serves.

    No revision is stored. The job's `result.passed` is false if the file is worse beyond noise.
    """
    job = check_start(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        dataset=datasets.dataset(request.auth, body.dataset),
        name=file.name or "",
        data=file.read(),
        encoding=body.encoding,
        label=body.label,
        options={"max_calls": body.max_calls, "concurrency": body.concurrency},
    )
    checked = job.input.file
    more = {"url": job_url(request, job), "warnings": checked.warnings if checked else []}
    return Status(202, job_out(job) | more)
