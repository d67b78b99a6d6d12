"""What an app reports back: votes and runs."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema
from pydantic import BaseModel, ConfigDict

from dashboard.api import batches
from dashboard.api.batches import RefusedOut, Reports
from dashboard.api.common import PROPOSE, READ, ApiRequest, Listing, Paging, Report
from dashboard.api.jobs import JobOut, job_out
from playbooks.content.selectors import playbooks
from playbooks.domain.learning import Learning
from playbooks.domain.runs import RunReport
from playbooks.domain.signals import SignalKind
from playbooks.models import Run, Update
from playbooks.traffic.feedback import (
    FeedbackReport,
    Receipt,
    feedback_record,
    feedback_record_many,
)
from playbooks.traffic.runs import check_revision, run_record, runs_record
from playbooks.traffic.selectors import runs

router = Router(tags=["feedback"])


class FeedbackIn(Report):
    key: str | None = None
    helpful: list[str] | None = None
    harmful: list[str] | None = None
    run_key: str | None = None
    comment: str | None = None


class FeedbackOut(Schema):
    counted: int
    unknown: list[str]
    repeated: bool
    ignored: list[str]


class FeedbackBatchIn(Report):
    feedback: Reports[FeedbackIn]


class FeedbackBatchOut(Schema):
    items: list[FeedbackOut | RefusedOut]
    ignored: list[str]


class SignalIn(BaseModel):
    model_config = ConfigDict(extra="allow")

    kind: SignalKind
    tool: str | None = None
    message: str


class RunIn(Report):
    signals: list[SignalIn] | None = Field(None, max_length=1000)
    key: str | None = None
    target: str | None = None
    input: Any = None
    output: Any = None
    score: float | None = None
    revision: int | None = None
    label: str | None = None
    bullet_ids: list[str] | None = Field(None, max_length=10_000)
    model: str | None = None
    trace_url: str | None = None
    unit: str | int | None = None
    at: datetime | None = None
    metadata: dict[str, Any] | None = None

    def report(self) -> RunReport:
        given = self.given()
        given["unit"] = str(given.get("unit", ""))
        given["signals"] = [
            s.model_dump(mode="json", exclude_unset=True) for s in self.signals or ()
        ]
        return RunReport(**given)


class RunRecordedOut(Schema):
    id: int
    job: JobOut | None
    learning: str
    note: str
    ignored: list[str]


class RunBatchIn(Report):
    runs: Reports[RunIn]


class RunBatchOut(Schema):
    items: list[RunRecordedOut | RefusedOut]
    ignored: list[str]


class RunOut(Schema):
    id: int
    at: datetime
    key: str
    signals: list[dict[str, Any]]
    target: str
    input: Any
    output: Any
    score: float | None
    outcome: float | None
    unit: str
    metadata: dict[str, Any]
    revision: int | None
    label: str | None
    bullet_ids: list[str]
    model: str
    trace_url: str
    learning: str


@router.post("/playbooks/{slug}/feedback", auth=PROPOSE, response=FeedbackOut)
def send_feedback(request: ApiRequest, slug: str, body: FeedbackIn) -> dict[str, Any]:
    """Vote on bullets. A repeated `key` counts nothing."""
    playbook = playbooks.playbook_to_report_on(request.auth, slug)
    receipt = feedback_record(actor=request.auth, playbook=playbook, **body.given())
    return _receipt_out(receipt) | {"ignored": body.ignored}


@router.post("/playbooks/{slug}/feedback/batch", auth=PROPOSE, response=FeedbackBatchOut)
def send_feedback_batch(request: ApiRequest, slug: str, body: FeedbackBatchIn) -> dict[str, Any]:
    """Send up to 1,000 reports of votes. Each item answers one of them, or holds its `error`."""
    playbook = playbooks.playbook_to_report_on(request.auth, slug)

    def store(reports: list[FeedbackReport]) -> list[dict[str, Any]]:
        receipts = feedback_record_many(actor=request.auth, playbook=playbook, reports=reports)
        return [_receipt_out(receipt) for receipt in receipts]

    return batches.answer(body, body.feedback, lambda sent: FeedbackReport(**sent.given()), store)


def _receipt_out(receipt: Receipt) -> dict[str, Any]:
    return {"counted": receipt.counted, "unknown": receipt.unknown, "repeated": not receipt.is_new}


@router.post("/playbooks/{slug}/runs", auth=PROPOSE, response=RunRecordedOut)
def report_run(request: ApiRequest, slug: str, body: RunIn) -> dict[str, Any]:
    """Report how a run went. New failures start an update, which is the answer's `job`."""
    playbook = playbooks.playbook_to_report_on(request.auth, slug)
    run, _ = run_record(actor=request.auth, playbook=playbook, report=body.report())
    return _recorded_out([run])[0] | {"ignored": body.ignored}


@router.post("/playbooks/{slug}/runs/batch", auth=PROPOSE, response=RunBatchOut)
def report_runs(request: ApiRequest, slug: str, body: RunBatchIn) -> dict[str, Any]:
    """Report up to 1,000 runs. Each item answers one of them, or holds its `error`."""
    playbook = playbooks.playbook_to_report_on(request.auth, slug)

    def check(sent: RunIn) -> RunReport:
        check_revision(playbook, report := sent.report())
        return report

    def store(reports: list[RunReport]) -> list[dict[str, Any]]:
        stored = runs_record(actor=request.auth, playbook=playbook, reports=reports)
        return _recorded_out([run for run, _ in stored])

    return batches.answer(body, body.runs, check, store)


def _recorded_out(stored: list[Run]) -> list[dict[str, Any]]:
    started = [run.pk for run in stored if run.learning == Learning.STARTED]
    first = {}
    if started:
        updates = Update.objects.filter(run__in=started).select_related("job").order_by("-pk")
        first = {update.run_id: update for update in updates}
    return [
        {
            "id": run.pk,
            "job": job_out(first[run.pk].job) if run.pk in first else None,
            "learning": run.learning,
            "note": run.learning_described,
        }
        for run in stored
    ]


@router.get("/playbooks/{slug}/runs", auth=READ, response=Listing[RunOut])
def list_runs(
    request: ApiRequest,
    slug: str,
    paging: Query[Paging],
    revision: int | None = None,
    failed: bool = False,
) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    return paging.of(runs.runs(playbook, revision=revision, failed=failed), list)
