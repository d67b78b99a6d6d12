"""Jobs whose student and metric run in the caller's own process."""

from typing import Annotated, Any

from django.conf import settings
from ninja import Field, File, Form, Router, Schema, Status, UploadedFile
from pydantic import BaseModel, TypeAdapter, ValidationError

from dashboard.api.common import EDIT, READ, ApiRequest
from dashboard.api.jobs import JobOut, job_out, job_url
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.client_tasks import ClientTaskAnswer, ClientTaskKind
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example, Split
from playbooks.domain.rendering import render
from playbooks.formats.sizes import check_size
from playbooks.jobs import client_jobs
from playbooks.jobs.kinds import DEFAULT_KIND
from playbooks.jobs.selectors import jobs
from playbooks.jobs.selectors.jobs import candidate
from playbooks.models import Dataset

router = Router(tags=["client-run jobs"])

RowId = Annotated[int, Field(ge=0, lt=2**63)]


class ClientJobIn(Schema):
    function: str = Field("function", description="A name for people to read, as is `metric`.")
    metric: str = Field("", description="Without one, the program's metric scores.")
    kind: str = DEFAULT_KIND
    dataset: str = Field("", description="A slug, in place of the file `examples`.")
    options: str = Field("{}", description="A JSON object.")
    resume: RowId | None = Field(None, description="Go on with this job, and start none.")


class ClientJobOut(JobOut):
    url: str
    instruction: str


class _ExampleIn(BaseModel):
    inputs: dict[str, str]
    expected: str | None = None
    split: Split | None = None


class AnswerIn(ClientTaskAnswer):
    id: RowId


class ExchangeIn(Schema):
    answers: list[AnswerIn] = Field([], max_length=1000)
    holding: list[RowId] = Field([], max_length=1000)
    most: int = Field(8, ge=0, le=64)


class ClientTaskOut(Schema):
    """A `run` has `playbook` and `bullet_ids`. A `score` has `expected` and `output`."""

    id: int
    kind: ClientTaskKind
    example: int
    inputs: dict[str, str]
    playbook: str | None = None
    bullet_ids: list[str] | None = None
    expected: str | None = None
    output: str | None = None


class ExchangeOut(Schema):
    job: JobOut
    errands: list[ClientTaskOut]


class CandidateOut(Schema):
    text: str
    bullet_ids: list[str]
    instruction: str


_EXAMPLES, _OPTIONS = TypeAdapter(list[_ExampleIn]), TypeAdapter(dict[str, Any])


@router.post("/playbooks/{slug}/client-jobs", auth=EDIT, response={202: ClientJobOut})
def start_client_job(
    request: ApiRequest,
    slug: str,
    body: Form[ClientJobIn],
    examples: File[UploadedFile | None] = None,
) -> Status[dict[str, Any]]:
    """`examples` is a JSON list of `{inputs, expected?, split?}`."""
    actor, playbook = request.auth, playbooks.playbook(request.auth, slug)
    if bool(examples) == bool(body.dataset):
        raise Invalid("Send either the file “examples” or the field “dataset”.")
    rows: Dataset | list[Example]
    rows, keep_splits = (
        _read(examples) if examples else (datasets.dataset(actor, body.dataset), False)
    )
    given: dict[str, Any] = {"examples": rows, "keep_splits": keep_splits, "metric": body.metric}
    if body.resume is not None:
        job = jobs.job(actor, body.resume)
        job = client_jobs.client_job_resume(actor=actor, playbook=playbook, job=job, **given)
    else:
        given |= {"function": body.function, "kind": body.kind}
        given["options"] = _parsed(_OPTIONS, body.options, "options")
        job = client_jobs.client_job_start(actor=actor, playbook=playbook, **given)
    more = {"url": job_url(request, job), "instruction": job.config.instruction}
    return Status(202, job_out(job) | more)


@router.post("/jobs/{int:job_id}/errands", auth=EDIT, response=ExchangeOut)
def exchange_tasks(request: ApiRequest, job_id: int, body: ExchangeIn) -> dict[str, Any]:
    """Hand in answers, and take up to `most` open tasks other than those in `holding`.

    The job fails, ready to resume, if this is not called for 30 seconds.
    """
    job = jobs.job(request.auth, job_id)
    tasks = client_jobs.tasks_exchange(
        actor=request.auth,
        job=job,
        answers={answer.id: answer for answer in body.answers},
        holding=body.holding,
        most=body.most,
    )
    return {"job": job_out(job), "errands": [{"id": row.pk, **row.request} for row in tasks]}


@router.get("/jobs/{int:job_id}/candidate", auth=READ, response=CandidateOut)
def get_candidate(request: ApiRequest, job_id: int) -> dict[str, Any]:
    """The job's revision with the ops that it kept, as `render` would give it."""
    content = candidate(request.auth, jobs.job(request.auth, job_id))
    ids = [bullet.id for bullets in content.by_section().values() for bullet in bullets]
    return {"text": render(content), "bullet_ids": ids, "instruction": content.instruction}


def _read(file: UploadedFile) -> tuple[list[Example], bool]:
    """The examples, and whether they bring their own splits."""
    check_size(file.size or 0, settings.LIMITS)
    rows: list[_ExampleIn] = _parsed(_EXAMPLES, file.read(), "examples")
    has_split = [row.split is not None for row in rows]
    if any(has_split) and not all(has_split):
        raise Invalid(f"Example {has_split.index(False) + 1} has no split, though others do.")
    examples = [
        Example(line, row.inputs, row.expected or client_jobs.UNSTATED, row.split or Split.TRAIN)
        for line, row in enumerate(rows, 1)
    ]
    return examples, any(has_split)


def _parsed(shape: TypeAdapter[Any], text: str | bytes, name: str) -> Any:
    try:
        return shape.validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (name, *first["loc"])))
        raise Invalid(f"{place}: {first['msg']}.", field=name) from error
