import operator
from typing import Any

from django.http import HttpResponse
from django.urls import reverse
from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import EDIT, READ, SERVE, ApiRequest, Listing, Paging
from dashboard.deployment.proxies import public_url
from dashboard.downloads import report_download
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.calls import ModelRole
from playbooks.domain.errors import Invalid
from playbooks.domain.evidence import Answer, Case, Score, ScoreChange, Scores
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import (
    AlikeBullets,
    CheckResult,
    DoubtedLabel,
    JobStatus,
    Progress,
    Stop,
    Usage,
)
from playbooks.domain.roles import Ability
from playbooks.domain.signals import Signal
from playbooks.jobs.kinds import startable_kind, traffic_kinds
from playbooks.jobs.lifecycle import job_cancel, job_resume, job_start
from playbooks.jobs.selectors import calls, evaluations, jobs
from playbooks.models import ExampleResult, Job, ModelCall
from playbooks.programs import selectors as program_selectors

router = Router(tags=["jobs"])


class JobIn(Schema):
    kind: str
    dataset: str | None = None  # only tidy can do without
    options: dict[str, Any] | None = None


class FieldsOut(Schema):
    """For JSON answers: how often each field was right, and how often all were, from 0 to 1."""

    fields: dict[str, float]
    wholly_right: float | None


class ScoresOut(Schema):
    """From 0 to 1, or null for a split without examples."""

    train: float | None
    validation: float | None
    test: float | None
    by_field: dict[str, FieldsOut] = Field({}, exclude_if=operator.not_)  # by split, for JSON


class RoundOut(Schema):
    number: int
    ops: int
    scores: ScoresOut | None
    kept: bool


class CheckOut(Schema):
    fixed: int
    broke: int
    p_value: float
    before: float | None  # the mean score of what is live, on all the examples
    after: float | None
    builtin: bool  # the student is no language model
    cases: list[Case]


class ResultOut(Schema):
    passed: bool | None  # of a check; null until it ends, or if it could not tell
    check: CheckOut | None
    best_score: float | None
    proposals_tried: int
    kept: int
    stop: Stop | None
    summary: str
    advice: str
    unread_replies: int  # that gave no one answer and scored 0, before or after: the larger count
    before: ScoresOut | None
    after: ScoresOut | None
    change: ScoreChange | None
    best_epoch: int | None
    tokens: tuple[int, int] | None  # the playbook's, before and after
    rounds: list[RoundOut]
    doubted_labels: list[DoubtedLabel]
    alike: list[AlikeBullets]  # that a tidy did not merge


class JobOut(Schema):
    id: int
    kind: str
    status: JobStatus
    error: str | None
    playbook: str
    dataset: str | None
    revision: int
    options: JobOptions
    progress: Progress
    usage: Usage
    result: ResultOut
    proposal: int | None


class EstimateOut(Schema):
    calls: dict[ModelRole, int]
    total: int
    tokens: int
    cost: float | None
    warnings: list[str]


class CallOut(Schema):
    id: int
    part: ModelRole
    system: str
    input: str
    output: str
    fault: str | None
    signals: list[Signal]
    trace: str
    note: str
    prompt_tokens: int
    completion_tokens: int
    seconds: float


class ExampleResultOut(Schema):
    """Each run's answer on side A and on side B, which are equal if nothing was compared."""

    inputs: dict[str, str]
    expected: str
    split: str
    a: list[Answer]
    b: list[Answer]


def job_out(job: Job) -> dict[str, Any]:
    result = job.result
    return {
        "id": job.pk,
        "kind": job.kind,
        "status": job.status,
        "error": job.error or None,
        "playbook": job.playbook.slug,
        "dataset": job.dataset and job.dataset.slug,
        "revision": job.revision,
        "options": job.options,
        "progress": job.progress,
        "usage": job.usage,
        "result": {
            "passed": result.passed,
            "check": _check(result.check, job) if result.check else None,
            "best_score": result.best_score,
            "proposals_tried": result.proposals_tried,
            "kept": result.kept,
            "stop": result.stop,
            "summary": result.summary,
            "advice": result.advice,
            "unread_replies": result.unread,
            "before": _means(result.before),
            "after": _means(result.after),
            "change": result.change,
            "best_epoch": result.best_epoch,
            "tokens": result.tokens,
            "rounds": [dict(one) | {"scores": _means(one.scores)} for one in result.rounds],
            "doubted_labels": result.doubted_labels,
            "alike": result.alike,
        },
        "proposal": job.proposal.pk if hasattr(job, "proposal") else None,
    }


def job_url(request: ApiRequest, job: Job) -> str:
    return public_url(request, reverse("job", args=[job.playbook.team.slug, job.pk]))


def _check(found: CheckResult, job: Job) -> dict[str, Any]:
    means = {"before": found.before.mean, "after": found.after.mean}
    return dict(found) | means | {"builtin": job.config.student.is_builtin}


def _means(scores: Scores | None) -> ScoresOut | None:
    if scores is None:
        return None
    test = scores.test.mean if scores.test else None
    by_field = {split: _by_field(score) for split, score in scores if score and score.fields}
    return ScoresOut(
        train=scores.train.mean, validation=scores.validation.mean, test=test, by_field=by_field
    )


def _by_field(score: Score) -> FieldsOut:
    fields = {field.name: field.mean for field in score.fields}
    return FieldsOut(fields=fields, wholly_right=score.wholly_right_share)


@router.post("/playbooks/{slug}/jobs", auth=EDIT, response={202: JobOut})
def start_job(request: ApiRequest, slug: str, body: JobIn) -> Status[dict[str, Any]]:
    job = job_start(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        dataset=datasets.dataset(request.auth, body.dataset) if body.dataset else None,
        kind=body.kind,
        options=body.options,
    )
    return Status(202, job_out(job))


@router.post("/playbooks/{slug}/jobs/estimate", auth=EDIT, response=EstimateOut)
def estimate_job(request: ApiRequest, slug: str, body: JobIn) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    if not body.dataset:
        raise Invalid("Name a dataset. A tidy without one makes no call.", field="dataset")
    config, dataset = (
        program_selectors.program(playbook).config,
        datasets.dataset(request.auth, body.dataset),
    )
    kind = startable_kind(body.kind)
    return vars(kind.estimate(playbook, config, dataset, kind.options(config, body.options)))


@router.get("/playbooks/{slug}/jobs", auth=READ, response=Listing[JobOut])
def list_jobs(
    request: ApiRequest, slug: str, paging: Query[Paging], updates: bool = False
) -> dict[str, Any]:
    rows = jobs.jobs(request.auth).filter(playbook=playbooks.playbook(request.auth, slug))
    rows = rows if updates else rows.exclude(kind__in=traffic_kinds())
    return paging.of(rows, lambda found: [*map(job_out, found)])


@router.get("/jobs/{int:job_id}", auth=SERVE, response=JobOut)
def get_job(request: ApiRequest, job_id: int) -> dict[str, Any]:
    """An app's token may follow the updates that apps start, and no other job."""
    job = jobs.job(request.auth, job_id)
    if job.kind not in traffic_kinds():
        request.auth.require(Ability.READ)
    return job_out(job)


@router.get("/jobs/{int:job_id}/report", auth=READ)
def get_report(request: ApiRequest, job_id: int) -> HttpResponse:
    return report_download(jobs.job(request.auth, job_id))


@router.get("/jobs/{int:job_id}/calls", auth=READ, response=Listing[CallOut])
def list_calls(
    request: ApiRequest, job_id: int, paging: Query[Paging], part: ModelRole | None = None
) -> dict[str, Any]:
    job = jobs.job(request.auth, job_id)

    def described(rows: list[ModelCall]) -> list[dict[str, Any]]:
        return [
            vars(row) | {"system": system, "signals": row.signals, "fault": row.fault or None}
            for row, system in zip(rows, calls.system_messages(job, rows), strict=True)
        ]

    return paging.of(calls.calls(job, part=part or ""), lambda rows: described(list(rows)))


@router.get("/jobs/{int:job_id}/examples", auth=READ, response=Listing[ExampleResultOut])
def list_example_results(
    request: ApiRequest,
    job_id: int,
    paging: Query[Paging],
    show: evaluations.ResultFilter | None = None,
) -> dict[str, Any]:
    def described(row: ExampleResult) -> dict[str, Any]:
        return vars(row.example.as_value()) | {"a": row.a, "b": row.b}

    rows = evaluations.example_results(jobs.job(request.auth, job_id), show or "")
    return paging.of(rows, lambda found: [*map(described, found)])


@router.post("/jobs/{int:job_id}/cancel", auth=EDIT, response=JobOut)
def cancel_job(request: ApiRequest, job_id: int) -> dict[str, Any]:
    return job_out(job_cancel(actor=request.auth, job=jobs.job(request.auth, job_id)))


@router.post("/jobs/{int:job_id}/resume", auth=EDIT, response=JobOut)
def resume_job(request: ApiRequest, job_id: int) -> dict[str, Any]:
    return job_out(job_resume(actor=request.auth, job=jobs.job(request.auth, job_id)))
