from typing import Any

from ninja import Router, Schema, Status

from dashboard.api.common import EDIT, READ, ApiRequest
from playbooks.domain.evidence import Scores
from playbooks.domain.jobs import JobKind, JobOptions, JobStatus, Progress, Usage
from playbooks.models import Job
from playbooks.selectors import datasets, jobs, playbooks
from playbooks.services.jobs import job_cancel, job_start

router = Router(tags=["jobs"])


class JobIn(Schema):
    kind: str
    dataset: str
    options: dict[str, Any] | None = None


class ScoresOut(Schema):
    """From 0 to 1, or null for a split without examples."""

    train: float | None
    validation: float | None
    test: float | None


class ResultOut(Schema):
    best_score: float | None
    proposals_tried: int
    kept: int
    summary: str
    before: ScoresOut | None
    after: ScoresOut | None


class JobOut(Schema):
    id: int
    kind: JobKind
    status: JobStatus
    error: str | None
    playbook: str
    dataset: str
    revision: int
    options: JobOptions
    progress: Progress
    usage: Usage
    result: ResultOut
    proposal: int | None


def job_out(job: Job) -> dict[str, Any]:
    result = job.result
    return {
        "id": job.pk,
        "kind": job.kind,
        "status": job.status,
        "error": job.error or None,
        "playbook": job.playbook.slug,
        "dataset": job.dataset.slug,
        "revision": job.revision,
        "options": job.options,
        "progress": job.progress,
        "usage": job.usage,
        "result": {
            "best_score": result.best_score,
            "proposals_tried": result.proposals_tried,
            "kept": result.kept,
            "summary": result.summary,
            "before": _means(result.before),
            "after": _means(result.after),
        },
        "proposal": job.proposal.pk if hasattr(job, "proposal") else None,
    }


def _means(scores: Scores | None) -> ScoresOut | None:
    if scores is None:
        return None
    test = scores.test.mean if scores.test else None
    return ScoresOut(train=scores.train.mean, validation=scores.validation.mean, test=test)


@router.post("/playbooks/{slug}/jobs", auth=EDIT, response={202: JobOut})
def start_job(request: ApiRequest, slug: str, body: JobIn) -> Status[dict[str, Any]]:
    job = job_start(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        dataset=datasets.dataset(request.auth, body.dataset),
        kind=body.kind,
        options=body.options,
    )
    return Status(202, job_out(job))


@router.get("/jobs/{int:job_id}", auth=READ, response=JobOut)
def get_job(request: ApiRequest, job_id: int) -> dict[str, Any]:
    return job_out(jobs.job(request.auth, job_id))


@router.post("/jobs/{int:job_id}/cancel", auth=EDIT, response=JobOut)
def cancel_job(request: ApiRequest, job_id: int) -> dict[str, Any]:
    return job_out(job_cancel(actor=request.auth, job=jobs.job(request.auth, job_id)))
