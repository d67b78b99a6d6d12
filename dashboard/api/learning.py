"""How a playbook learns from live traffic, and what became of that traffic."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import ADMINISTER, PROPOSE, READ, ApiRequest, Listing, Paging, Versioned
from dashboard.api.jobs import JobOut, job_out
from playbooks.content.selectors import playbooks
from playbooks.domain.job_options import Interaction
from playbooks.domain.learning import Prompted, UpdateStatus
from playbooks.domain.runs import as_text
from playbooks.models import Playbook, Signature, Update
from playbooks.traffic.selectors import learning, live_items
from playbooks.traffic.selectors.learning import UpdateOutcome
from playbooks.traffic.updates import learning_set, update_start

router = Router(tags=["learning"])


class UpdateIn(Schema):
    """Each of `example`, `prediction`, `feedback` and `expected` is text or JSON."""

    example: Any
    prediction: Any
    feedback: Any
    expected: Any = None
    score: float | None = Field(None, ge=0, le=1)
    bullet_ids: list[str] | None = Field(None, max_length=10_000)
    key: str | None = None

    def interaction(self) -> Interaction:
        return Interaction(
            input=as_text(self.example),
            output=as_text(self.prediction),
            feedback=as_text(self.feedback),
            expected=as_text(self.expected),
            score=self.score,
            bullet_ids=tuple(self.bullet_ids or ()),
        )


class LearningIn(Versioned):
    from_failures: bool | None = None
    min_signals: int | None = None
    dedupe: bool | None = None
    daily_calls: int | None = None
    max_section_size: int | None = None
    calls_today: int | None = None  # ignored, so that an answer can be edited and sent back


class LearningOut(Schema):
    from_failures: bool
    min_signals: int
    dedupe: bool
    daily_calls: int
    max_section_size: int
    calls_today: int


class UpdateOutcomeOut(Schema):
    job: int | None = None
    standing: UpdateStatus | None = None
    operations: list[int] = []
    why: str = ""


class SignatureOut(UpdateOutcomeOut):
    id: int
    signature: str
    runs: int
    first_at: datetime
    last_at: datetime


class UpdateOut(UpdateOutcomeOut):
    at: datetime
    prompted_by: Prompted
    run: int | None
    interaction: Interaction


@router.get("/playbooks/{slug}/learning", auth=READ, response=LearningOut)
def get_learning(request: ApiRequest, slug: str) -> dict[str, Any]:
    return _learning_out(playbooks.playbook(request.auth, slug))


@router.put("/playbooks/{slug}/learning", auth=ADMINISTER, response=LearningOut)
def set_learning(request: ApiRequest, slug: str, body: LearningIn) -> dict[str, Any]:
    """Change the settings for learning. What is left out stays."""
    playbook = playbooks.playbook(request.auth, slug)
    changes = body.model_dump(exclude={"calls_today", "version"})
    learning_set(actor=request.auth, playbook=playbook, changes=changes, version=body.version)
    return _learning_out(playbook)


@router.get("/playbooks/{slug}/signatures", auth=READ, response=Listing[SignatureOut])
def list_signatures(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    def described(rows: list[Signature]) -> list[dict[str, Any]]:
        outcomes = learning.update_outcomes(row.update for row in rows)
        return [
            vars(row)
            | {"signature": row.text, "runs": row.times}
            | _outcome_out(row.update_id, outcomes)
            for row in rows
        ]

    return paging.of(live_items.signatures(playbooks.playbook(request.auth, slug)), described)


@router.post("/playbooks/{slug}/updates", auth=PROPOSE, response={202: JobOut})
def start_update(request: ApiRequest, slug: str, body: UpdateIn) -> Status[dict[str, Any]]:
    """Reflect on one interaction. A repeated `key` answers with the first job."""
    update = update_start(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        interaction=body.interaction(),
        key=body.key or "",
    )
    return Status(202, job_out(update.job))


@router.get("/playbooks/{slug}/updates", auth=READ, response=Listing[UpdateOut])
def list_updates(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    def described(rows: list[Update]) -> list[dict[str, Any]]:
        outcomes = learning.update_outcomes(rows)
        return [
            vars(row)
            | {"run": row.run_id, "interaction": row.interaction}
            | _outcome_out(row.pk, outcomes)
            for row in rows
        ]

    return paging.of(learning.updates(playbooks.playbook(request.auth, slug)), described)


def _learning_out(playbook: Playbook) -> dict[str, Any]:
    settings = learning.settings_of(playbook)
    return settings.model_dump() | {"calls_today": learning.calls_today(playbook)}


def _outcome_out(update_id: int | None, outcomes: dict[int, UpdateOutcome]) -> dict[str, Any]:
    if update_id is None:
        return {}
    outcome = outcomes[update_id]
    return {
        "job": update_id,
        "standing": outcome.status,
        "why": outcome.why,
        "operations": [op.pk for op in outcome.ops],
    }
