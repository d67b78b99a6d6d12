from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import READ, REVIEW, SERVE, ApiRequest, Listing, Paging, Versioned
from dashboard.api.playbooks import PlaybookOut, playbook_out
from playbooks.content.history import playbook_revert
from playbooks.content.selectors import history, playbooks
from playbooks.content.withdrawals import bullet_withdraw
from playbooks.models import Label
from playbooks.releases.labels import label_delete, label_set

router = Router(tags=["history"])


class RevisionIn(Versioned):
    revision: int


class WithdrawIn(Schema):
    reason: str | None = None


class RevisionOut(Schema):
    number: int
    author: str
    summary: str
    bullet_count: int
    tokens: int
    created_at: datetime


class LabelOut(Schema):
    name: str
    revision: int
    moved_by: str
    moved_at: datetime


@router.get("/playbooks/{slug}/revisions", auth=READ, response=Listing[RevisionOut])
def list_revisions(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(history.revisions(playbooks.playbook(request.auth, slug)), list)


@router.post("/playbooks/{slug}/revert", auth=REVIEW, response=PlaybookOut)
def revert(request: ApiRequest, slug: str, body: RevisionIn) -> PlaybookOut:
    playbook = playbooks.playbook(request.auth, slug)
    return playbook_out(playbook_revert(actor=request.auth, playbook=playbook, **body.model_dump()))


@router.post(
    "/playbooks/{slug}/bullets/{path:bullet_id}/withdraw", auth=REVIEW, response=PlaybookOut
)
def withdraw(
    request: ApiRequest, slug: str, bullet_id: str, body: WithdrawIn | None = None
) -> PlaybookOut:
    playbook = playbooks.playbook(request.auth, slug)
    reason = (body.reason if body else "") or ""
    return playbook_out(
        bullet_withdraw(actor=request.auth, playbook=playbook, bullet_id=bullet_id, reason=reason)
    )


@router.get("/playbooks/{slug}/labels", auth=SERVE, response=Listing[LabelOut])
def list_labels(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(playbooks.playbook(request.auth, slug).labels.all(), list)


@router.put("/playbooks/{slug}/labels/{name}", auth=REVIEW, response=LabelOut)
def move_label(request: ApiRequest, slug: str, name: str, body: RevisionIn) -> Label:
    playbook = playbooks.playbook(request.auth, slug)
    return label_set(actor=request.auth, playbook=playbook, name=name, **body.model_dump())


@router.delete("/playbooks/{slug}/labels/{name}", auth=REVIEW, response={204: None})
def delete_label(
    request: ApiRequest, slug: str, name: str, version: str | None = None
) -> Status[None]:
    playbook = playbooks.playbook(request.auth, slug)
    label_delete(actor=request.auth, playbook=playbook, name=name, version=version)
    return Status(204, None)
