from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import EDIT, SERVE, ApiRequest, Listing, Paging
from dashboard.api.operations import ProposalOut, proposal_out
from playbooks.content.selectors import browsing, playbooks
from playbooks.content.selectors.browsing import BulletFilter, Filters
from playbooks.domain.bullets import Bullet, Source
from playbooks.models import Proposal
from playbooks.review import bullet_edits
from playbooks.serving import search

router = Router(tags=["bullets"])


class BulletIn(Schema):
    section: str
    content: str
    pinned: bool = False
    tags: list[str] | None = None
    override_reason: str | None = None


class BulletPatch(Schema):
    version: int
    content: str | None = None
    section: str | None = None
    pinned: bool | None = None
    tags: list[str] | None = None
    override_reason: str | None = None


class BulletFilters(Schema):
    section: str = ""
    q: str = ""
    tag: str = ""
    source: Source | None = None
    show: BulletFilter | None = None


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


class ListedBullet(BulletOut):
    flags: list[str]


class WrittenBullet(BulletOut):
    warnings: list[str]


def bullet_out(bullet: Bullet) -> dict[str, Any]:
    return vars(bullet) | {
        "helpful_count": bullet.helpful,
        "harmful_count": bullet.harmful,
        "utility_score": bullet.utility,
    }


@router.get("/playbooks/{slug}/bullets", auth=SERVE, response=Listing[ListedBullet])
def list_bullets(
    request: ApiRequest, slug: str, paging: Query[Paging], filters: Query[BulletFilters]
) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    found = browsing.bullets(playbook, Filters(**filters.model_dump(exclude_none=True)))
    return paging.of(
        found,
        lambda versions: [
            bullet_out(row.bullet) | {"flags": row.flags}
            for row in browsing.rows_of(playbook, versions)
        ],
    )


# Where a playbook's policy makes edits wait for review, each write answers 202 with the proposal.
@router.post(
    "/playbooks/{slug}/bullets", auth=EDIT, response={201: WrittenBullet, 202: ProposalOut}
)
def add_bullet(request: ApiRequest, slug: str, body: BulletIn) -> Status[dict[str, Any]]:
    playbook = playbooks.playbook(request.auth, slug)
    outcome = bullet_edits.bullet_add(
        actor=request.auth, playbook=playbook, **body.model_dump(exclude_none=True)
    )
    return _written(request, slug, outcome, 201)


@router.patch(
    "/playbooks/{slug}/bullets/{path:bullet_id}",
    auth=EDIT,
    response={200: WrittenBullet, 202: ProposalOut},
)
def edit_bullet(
    request: ApiRequest, slug: str, bullet_id: str, body: BulletPatch
) -> Status[dict[str, Any]]:
    playbook = playbooks.playbook(request.auth, slug)
    changes = body.model_dump(exclude_none=True)
    outcome = bullet_edits.bullet_edit(
        actor=request.auth, playbook=playbook, bullet_id=bullet_id, **changes
    )
    return _written(request, slug, outcome, 200)


@router.delete(
    "/playbooks/{slug}/bullets/{path:bullet_id}", auth=EDIT, response={204: None, 202: ProposalOut}
)
def delete_bullet(
    request: ApiRequest, slug: str, bullet_id: str, version: int | None = None
) -> Status[dict[str, Any] | None]:
    playbook = playbooks.playbook(request.auth, slug)
    waiting = bullet_edits.bullet_delete(
        actor=request.auth, playbook=playbook, bullet_id=bullet_id, version=version
    )
    return Status(202, proposal_out(request.auth, waiting)) if waiting else Status(204, None)


def _written(
    request: ApiRequest, slug: str, outcome: Bullet | Proposal, status: int
) -> Status[dict[str, Any]]:
    if isinstance(outcome, Proposal):
        return Status(202, proposal_out(request.auth, outcome))
    playbook = playbooks.playbook(request.auth, slug)
    near = search.neighbours_of(playbook, outcome.content, ignoring=[outcome.id])
    return Status(
        status, bullet_out(outcome) | {"warnings": [str(neighbour) for neighbour in near]}
    )
