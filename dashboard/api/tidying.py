"""What a tidy job measured, and the schedule for it."""

from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import EDIT, READ, ApiRequest, Listing, Paging, Versioned
from playbooks.content.selectors import playbooks
from playbooks.datasets.selectors import datasets
from playbooks.domain.effects import EffectFinding
from playbooks.jobs.selectors import effects, jobs
from playbooks.jobs.tidy_schedules import tidy_schedule_set
from playbooks.models import TidySchedule

router = Router(tags=["jobs"])


class BulletEffectOut(Schema):
    """`effect` is the examples won less those lost, of `examples` run, with its 95% interval."""

    id: str = Field(alias="version.bullet.key")
    content: str = Field(alias="version.content")
    tokens: int = Field(alias="version.tokens")
    finding: EffectFinding
    examples: int
    effect: float | None
    low: float | None
    high: float | None


class ScheduleIn(Versioned):
    every_days: int
    dataset: str | None = None
    max_calls: int | None = None


class ScheduleOut(Schema):
    """All null where there is no schedule."""

    every_days: int | None
    dataset: str | None
    max_calls: int | None
    next_at: datetime | None
    skipped: str | None


def _out(schedule: TidySchedule | None) -> dict[str, Any]:
    return {name: getattr(schedule, name, None) or None for name in ScheduleOut.model_fields}


@router.get("/jobs/{int:job_id}/bullets", auth=READ, response=Listing[BulletEffectOut])
def list_effects(
    request: ApiRequest, job_id: int, paging: Query[Paging], finding: EffectFinding | None = None
) -> dict[str, Any]:
    return paging.of(effects.effects(jobs.job(request.auth, job_id), finding or ""), list)


@router.get("/playbooks/{slug}/tidy-schedule", auth=READ, response=ScheduleOut)
def get_tidy_schedule(request: ApiRequest, slug: str) -> dict[str, Any]:
    return _out(effects.tidy_schedule(playbooks.playbook(request.auth, slug)))


@router.put("/playbooks/{slug}/tidy-schedule", auth=EDIT, response=ScheduleOut)
def set_tidy_schedule(request: ApiRequest, slug: str, body: ScheduleIn) -> dict[str, Any]:
    schedule = tidy_schedule_set(
        actor=request.auth,
        playbook=playbooks.playbook(request.auth, slug),
        every_days=body.every_days,
        dataset=datasets.dataset(request.auth, body.dataset) if body.dataset else None,
        max_calls=body.max_calls,
        version=body.version,
    )
    return _out(schedule)


@router.delete("/playbooks/{slug}/tidy-schedule", auth=EDIT, response={204: None})
def delete_tidy_schedule(request: ApiRequest, slug: str) -> Status[None]:
    playbook = playbooks.playbook(request.auth, slug)
    tidy_schedule_set(actor=request.auth, playbook=playbook, every_days=None)
    return Status(204, None)
