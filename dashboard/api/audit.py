from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema

from dashboard.api.common import READ, ApiRequest, Listing, Paging
from playbooks.audit import selectors as audit_selectors
from playbooks.content.selectors import playbooks

router = Router(tags=["audit"])


class EventOut(Schema):
    sequence: int
    at: datetime
    actor: str
    action: str
    subject: str
    before: dict[str, Any] | None
    after: dict[str, Any] | None
    playbook: str
    revision: int | None
    proposal_id: int | None
    job_id: int | None
    hash: str


@router.get("/audit", auth=READ, response=Listing[EventOut])
def list_events(request: ApiRequest, paging: Query[Paging], playbook: str = "") -> dict[str, Any]:
    slug = playbook and playbooks.playbook(request.auth, playbook).slug
    rows = audit_selectors.events(request.auth, audit_selectors.EventFilters(playbook=slug))
    return paging.of(rows, lambda events: [vars(event) | event.payload.data for event in events])
