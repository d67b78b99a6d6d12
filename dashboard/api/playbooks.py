from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import EDIT, SERVE, ApiRequest, Listing, Window
from playbooks.models import Playbook
from playbooks.selectors import content, playbooks
from playbooks.services.playbooks import playbook_create

router = Router(tags=["playbooks"])


class PlaybookIn(Schema):
    slug: str
    name: str
    description: str | None = None


class Stats(Schema):
    bullets: int
    helpful: int
    harmful: int


class PlaybookSummary(Schema):
    slug: str
    name: str
    revision: int
    created_at: datetime


class PlaybookOut(PlaybookSummary):
    description: str
    stats: Stats


def playbook_out(playbook: Playbook) -> PlaybookOut:
    return PlaybookOut(
        **PlaybookSummary.from_orm(playbook).model_dump(),
        description=content.description(playbook, playbook.revision),
        stats=Stats(**playbooks.stats(playbook)),
    )


@router.get("/playbooks", auth=SERVE, response=Listing[PlaybookSummary])
def list_playbooks(request: ApiRequest, window: Query[Window]) -> dict[str, Any]:
    return window.of(playbooks.playbooks(request.auth), list)


@router.post("/playbooks", auth=EDIT, response={201: PlaybookOut})
def create_playbook(request: ApiRequest, body: PlaybookIn) -> Status[PlaybookOut]:
    playbook = playbook_create(
        actor=request.auth, slug=body.slug, name=body.name, description=body.description or ""
    )
    return Status(201, playbook_out(playbook))


@router.get("/playbooks/{slug}", auth=SERVE, response=PlaybookOut)
def get_playbook(request: ApiRequest, slug: str) -> PlaybookOut:
    return playbook_out(playbooks.playbook(request.auth, slug))
