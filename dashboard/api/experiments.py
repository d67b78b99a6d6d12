"""Releasing a revision to a share of a label's traffic."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import READ, REVIEW, ApiRequest, Listing, Paging, Versioned
from playbooks.content.selectors import playbooks
from playbooks.domain.experiments import ExperimentStatus, ExperimentVerdict
from playbooks.models import Experiment
from playbooks.releases import wording
from playbooks.releases.counting import experiment_refresh
from playbooks.releases.experiments import (
    experiment_promote,
    experiment_set_share,
    experiment_start,
    experiment_stop,
)
from playbooks.releases.selectors import experiments

router = Router(tags=["experiments"])


class ShareIn(Versioned):
    share: float


class ExperimentIn(ShareIn):
    label: str
    revision: int
    roll_back: bool = True


class ArmOut(Schema):
    revision: int
    units: int = Field(description="Those with a scored run.")
    mean: float | None
    runs: int
    scored: int


class DifferenceOut(Schema):
    mean: float | None
    low: float
    high: float


class ExperimentOut(Schema):
    id: int
    playbook: str
    label: str
    revision: int
    share: float
    roll_back: bool
    status: ExperimentStatus
    verdict: ExperimentVerdict
    arms: list[ArmOut] = Field(description="The label's own revision, then the new one.")
    change: DifferenceOut = Field(description="The second arm's mean less the first's.")
    summary: str
    runs_needed: int | None
    scored_unevenly: bool
    started_by: str
    started_at: datetime
    ended_by: str
    ended_at: datetime | None
    version: str


def experiment_out(experiment: Experiment) -> dict[str, Any]:
    result, revisions = experiment.result, (experiment.baseline, experiment.revision)
    return vars(experiment) | {
        "playbook": experiment.playbook.slug,
        "verdict": result.verdict,
        "arms": [
            vars(side) | {"revision": revision, "mean": side.mean}
            for revision, side in zip(revisions, result.sides, strict=True)
        ],
        "change": result.change or {"mean": None, "low": -1, "high": 1},
        "summary": f"{wording.finding(experiment)} {wording.outlook(experiment)}".strip(),
        "runs_needed": result.runs_needed if experiment.is_running else None,
        "scored_unevenly": result.is_scored_unevenly,
        "version": experiment.version,
    }


@router.get("/playbooks/{slug}/experiments", auth=READ, response=Listing[ExperimentOut])
def list_experiments(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    for experiment in experiments.running(playbook):
        experiment_refresh(experiment)
    rows = experiments.experiments(request.auth).filter(playbook=playbook)
    return paging.of(rows, lambda page: [*map(experiment_out, page)])


@router.post("/playbooks/{slug}/experiments", auth=REVIEW, response={201: ExperimentOut})
def start_experiment(request: ApiRequest, slug: str, body: ExperimentIn) -> Status[dict[str, Any]]:
    playbook = playbooks.playbook(request.auth, slug)
    made = experiment_start(actor=request.auth, playbook=playbook, **body.model_dump())
    return Status(201, experiment_out(made))


@router.get("/experiments/{int:experiment_id}", auth=READ, response=ExperimentOut)
def get_experiment(request: ApiRequest, experiment_id: int) -> dict[str, Any]:
    return experiment_out(experiment_refresh(experiments.experiment(request.auth, experiment_id)))


@router.patch("/experiments/{int:experiment_id}", auth=REVIEW, response=ExperimentOut)
def set_experiment_share(request: ApiRequest, experiment_id: int, body: ShareIn) -> dict[str, Any]:
    return experiment_out(experiment_set_share(**_decision(request, experiment_id, body)))


@router.post("/experiments/{int:experiment_id}/promote", auth=REVIEW, response=ExperimentOut)
def promote_experiment(
    request: ApiRequest, experiment_id: int, body: Versioned | None = None
) -> dict[str, Any]:
    """Moves the label to the experiment's revision."""
    return experiment_out(experiment_promote(**_decision(request, experiment_id, body)))


@router.post("/experiments/{int:experiment_id}/stop", auth=REVIEW, response=ExperimentOut)
def stop_experiment(
    request: ApiRequest, experiment_id: int, body: Versioned | None = None
) -> dict[str, Any]:
    return experiment_out(experiment_stop(**_decision(request, experiment_id, body)))


def _decision(request: ApiRequest, experiment_id: int, body: Versioned | None) -> dict[str, Any]:
    experiment = experiments.experiment(request.auth, experiment_id)
    return {"actor": request.auth, "experiment": experiment, **(body.model_dump() if body else {})}
