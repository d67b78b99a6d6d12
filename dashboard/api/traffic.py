"""Scores that arrive apart from their runs."""

from datetime import datetime
from typing import Any

from ninja import Router, Schema

from dashboard.api.common import PROPOSE, ApiRequest, Report
from playbooks.domain.runs import ScoreReport, ScoreSource
from playbooks.selectors import playbooks, runs
from playbooks.traffic.scores import score_record

router = Router(tags=["traffic"])


class ScoreIn(Report):
    run_key: str
    score: float
    comment: str | None = None
    expected: Any = None
    source: ScoreSource | None = None


class ScoreOut(Schema):
    id: int
    run_key: str
    run_id: int | None
    score: float
    comment: str
    expected: Any
    source: str
    at: datetime
    ignored: list[str]


@router.post("/playbooks/{slug}/scores", auth=PROPOSE, response=ScoreOut)
def report_score(request: ApiRequest, slug: str, body: ScoreIn) -> dict[str, Any]:
    """Score a run by its key, before or after it is reported. The latest score stands."""
    playbook = playbooks.playbook(request.auth, slug)
    score = score_record(actor=request.auth, playbook=playbook, report=ScoreReport(**body.given()))
    run_id = runs.ids_by_key(playbook, [score.run_key]).get(score.run_key)
    return vars(score) | {"run_id": run_id, "ignored": body.ignored}
