from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import EDIT, SERVE, ApiRequest, Listing, Window
from playbooks.domain.bullets import Bullet, Source
from playbooks.selectors import content, playbooks
from playbooks.services import bullets

router = Router(tags=["bullets"])


class BulletIn(Schema):
    section: str
    content: str
    pinned: bool = False
    override_reason: str | None = None


class BulletPatch(Schema):
    version: int
    content: str | None = None
    section: str | None = None
    pinned: bool | None = None
    override_reason: str | None = None


class BulletOut(Schema):
    id: str
    section: str
    content: str
    helpful_count: int
    harmful_count: int
    utility_score: float
    source: Source
    version: int
    pinned: bool
    tags: list[str]


def bullet_out(bullet: Bullet) -> dict[str, Any]:
    return vars(bullet) | {
        "helpful_count": bullet.helpful,
        "harmful_count": bullet.harmful,
        "utility_score": bullet.utility,
    }


@router.get("/playbooks/{slug}/bullets", auth=SERVE, response=Listing[BulletOut])
def list_bullets(
    request: ApiRequest, slug: str, window: Query[Window], section: str = "", q: str = ""
) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    rows = content.bullets_in_order(playbook, section=section, words=q)
    return window.of(rows, lambda versions: [bullet_out(v.as_value()) for v in versions])


@router.post("/playbooks/{slug}/bullets", auth=EDIT, response={201: BulletOut})
def add_bullet(request: ApiRequest, slug: str, body: BulletIn) -> Status[dict[str, Any]]:
    playbook = playbooks.playbook(request.auth, slug)
    bullet = bullets.bullet_add(
        actor=request.auth, playbook=playbook, **body.model_dump(exclude_none=True)
    )
    return Status(201, bullet_out(bullet))


@router.patch("/playbooks/{slug}/bullets/{path:bullet_id}", auth=EDIT, response=BulletOut)
def edit_bullet(
    request: ApiRequest, slug: str, bullet_id: str, body: BulletPatch
) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    changes = body.model_dump(exclude_none=True)
    return bullet_out(
        bullets.bullet_edit(actor=request.auth, playbook=playbook, bullet_id=bullet_id, **changes)
    )


@router.delete("/playbooks/{slug}/bullets/{path:bullet_id}", auth=EDIT, response={204: None})
def delete_bullet(request: ApiRequest, slug: str, bullet_id: str) -> Status[None]:
    playbook = playbooks.playbook(request.auth, slug)
    bullets.bullet_delete(actor=request.auth, playbook=playbook, bullet_id=bullet_id)
    return Status(204, None)
