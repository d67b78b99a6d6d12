"""Scores that arrive apart from their runs, trace files, and the labeling queue's answers."""

from datetime import datetime
from typing import Any

from ninja import File, Form, Query, Router, Schema, UploadedFile

from dashboard.api import batches
from dashboard.api.batches import RefusedOut, Reports
from dashboard.api.common import EDIT, PROPOSE, READ, ApiRequest, Listing, Paging, Report
from playbooks.content.selectors import playbooks
from playbooks.domain.runs import ScoreReport, ScoreSource
from playbooks.formats.trace_files import Choices
from playbooks.models import Playbook, RunScore
from playbooks.traffic.imports import Imported, runs_import
from playbooks.traffic.scores import scores_record
from playbooks.traffic.selectors import queue_items, runs

router = Router(tags=["traffic"])


class ScoreIn(Report):
    run_key: str
    score: float
    comment: str | None = None
    expected: Any = None
    source: ScoreSource | None = None
    at: datetime | None = None


class ScoreOut(Schema):
    id: int
    run_key: str
    run_id: int | None
    score: float
    comment: str
    expected: Any
    source: str
    at: datetime


class ScoreRecordedOut(ScoreOut):
    ignored: list[str]


class QueueAnswerOut(Schema):
    run_id: int | None
    doubt_id: int | None
    decision: str
    answer: str
    decided_by: str
    decided_at: datetime
    example_in: str
    example_position: int | None


class ScoreBatchIn(Report):
    scores: Reports[ScoreIn]


class ScoreBatchOut(Schema):
    items: list[ScoreRecordedOut | RefusedOut]
    ignored: list[str]


class RunImportIn(Schema):
    input: list[str] = []
    output: str = ""
    score: str = ""


class RunImportOut(Schema):
    format: str
    added: int
    repeated: int
    scores: int
    warnings: list[str]


@router.post("/playbooks/{slug}/scores", auth=PROPOSE, response=ScoreRecordedOut)
def report_score(request: ApiRequest, slug: str, body: ScoreIn) -> dict[str, Any]:
    """Score a run by its key, before or after it is reported. The latest score stands."""
    playbook = playbooks.playbook(request.auth, slug)
    return _stored(request, playbook, [ScoreReport(**body.given())])[0] | {"ignored": body.ignored}


@router.post("/playbooks/{slug}/scores/batch", auth=PROPOSE, response=ScoreBatchOut)
def report_scores(request: ApiRequest, slug: str, body: ScoreBatchIn) -> dict[str, Any]:
    """Send up to 1,000 scores. Each item answers one of them, or holds its `error`."""
    playbook = playbooks.playbook(request.auth, slug)
    return batches.answer(
        body,
        body.scores,
        lambda sent: ScoreReport(**sent.given()),
        lambda reports: _stored(request, playbook, reports),
    )


def _stored(
    request: ApiRequest, playbook: Playbook, reports: list[ScoreReport]
) -> list[dict[str, Any]]:
    return _scores_out(
        playbook, scores_record(actor=request.auth, playbook=playbook, reports=reports)
    )


@router.get("/playbooks/{slug}/scores", auth=READ, response=Listing[ScoreOut])
def list_scores(
    request: ApiRequest, slug: str, paging: Query[Paging], run_key: str = ""
) -> dict[str, Any]:
    """List the scores, the latest stored first, also those that a later one has replaced."""
    playbook = playbooks.playbook(request.auth, slug)
    rows = playbook.scores.filter(run_key=run_key) if run_key else playbook.scores.all()
    return paging.of(rows.order_by("-pk"), lambda scores: _scores_out(playbook, scores))


def _scores_out(playbook: Playbook, scores: list[RunScore]) -> list[dict[str, Any]]:
    ids = runs.ids_by_key(playbook, [score.run_key for score in scores])
    return [vars(score) | {"run_id": ids.get(score.run_key)} for score in scores]


@router.post("/playbooks/{slug}/runs/import", auth=EDIT, response=RunImportOut)
def import_runs(
    request: ApiRequest, slug: str, body: Form[RunImportIn], file: File[UploadedFile]
) -> Imported:
    """Import a Langfuse export, OpenTelemetry GenAI spans, or plain CSV or JSONL."""
    playbook = playbooks.playbook(request.auth, slug)
    choices = Choices(tuple(body.input), body.output, body.score)
    return runs_import(actor=request.auth, playbook=playbook, data=file.read(), choices=choices)


@router.get("/playbooks/{slug}/labeling", auth=READ, response=Listing[QueueAnswerOut])
def list_queue_answers(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    """What people have answered in the labeling queue, the latest first."""
    return paging.of(queue_items.answered(playbooks.playbook(request.auth, slug)), list)
