from datetime import datetime
from typing import Any

from ninja import Field, Query, Router, Schema, Status

from dashboard.api.common import (
    ADMINISTER,
    EDIT,
    READ,
    REVIEW,
    SERVE,
    ApiRequest,
    Listing,
    Paging,
    Versioned,
)
from playbooks.content.playbooks import (
    playbook_archive,
    playbook_create,
    playbook_update,
    policy_set,
)
from playbooks.content.selectors import content, playbooks
from playbooks.content.selectors.versions import (
    details,
    head_version,
    labels_version,
    policy,
    tidy_schedule,
)
from playbooks.domain.policy import Rule
from playbooks.domain.quality import Lengths
from playbooks.domain.versions import version_of
from playbooks.jobs.selectors import effects
from playbooks.models import Playbook
from playbooks.programs import selectors as program_selectors
from playbooks.traffic.selectors import learning

router = Router(tags=["playbooks"])


class PlaybookIn(Schema):
    slug: str
    name: str
    description: str | None = None
    instruction: str | None = None


class PlaybookPatch(Versioned):
    name: str | None = None
    description: str | None = None
    token_budget: int | None = Field(None, ge=1, le=10**9)


class Policy(Schema):
    edits_wait: bool = False
    second_reviewer: bool = False
    rule: Rule = Rule.NOTHING
    shortest_bullet: int = Lengths.shortest
    longest_bullet: int = Lengths.longest


class PolicyIn(Policy, Versioned):
    pass


class VersionsOut(Schema):
    head: str
    details: str
    policy: str
    program: str
    learning: str
    labels: str
    tidy_schedule: str


class Stats(Schema):
    bullets: int
    helpful: int
    harmful: int


class PlaybookSummary(Schema):
    slug: str
    name: str
    revision: int
    created_at: datetime
    archived_at: datetime | None


class PlaybookOut(PlaybookSummary):
    description: str
    stats: Stats
    tokens: int
    token_budget: int
    policy: Policy


def playbook_out(playbook: Playbook) -> PlaybookOut:
    return PlaybookOut(
        **PlaybookSummary.from_orm(playbook).model_dump(),
        description=content.description(playbook, playbook.revision),
        tokens=playbook.tokens,
        token_budget=playbook.token_budget,
        policy=Policy.from_orm(playbook),
        stats=Stats(**playbooks.stats(playbook)),
    )


@router.get("/playbooks", auth=SERVE, response=Listing[PlaybookSummary])
def list_playbooks(request: ApiRequest, paging: Query[Paging]) -> dict[str, Any]:
    return paging.of(playbooks.playbooks(request.auth), list)


@router.post("/playbooks", auth=EDIT, response={201: PlaybookOut})
def create_playbook(request: ApiRequest, body: PlaybookIn) -> Status[PlaybookOut]:
    playbook = playbook_create(
        actor=request.auth,
        slug=body.slug,
        name=body.name,
        description=body.description or "",
        instruction=body.instruction or "",
    )
    return Status(201, playbook_out(playbook))


@router.get("/playbooks/{slug}", auth=SERVE, response=PlaybookOut)
def get_playbook(request: ApiRequest, slug: str) -> PlaybookOut:
    return playbook_out(playbooks.playbook(request.auth, slug))


@router.get("/playbooks/{slug}/versions", auth=READ, response=VersionsOut)
def get_versions(request: ApiRequest, slug: str) -> dict[str, str]:
    """Get each part's version. Read it before the part, and send it with a change."""
    return of_parts(playbooks.playbook(request.auth, slug))


@router.patch("/playbooks/{slug}", auth=EDIT, response=PlaybookOut)
def update_playbook(request: ApiRequest, slug: str, body: PlaybookPatch) -> PlaybookOut:
    playbook = playbooks.playbook(request.auth, slug)
    return playbook_out(playbook_update(actor=request.auth, playbook=playbook, **body.model_dump()))


@router.post("/playbooks/{slug}/archive", auth=REVIEW, response=PlaybookOut)
def archive_playbook(request: ApiRequest, slug: str) -> PlaybookOut:
    """Make the playbook read-only. Apps are still served it."""
    playbook = playbooks.playbook(request.auth, slug)
    playbook_archive(actor=request.auth, playbook=playbook, archived=True)
    return get_playbook(request, slug)


@router.post("/playbooks/{slug}/unarchive", auth=REVIEW, response=PlaybookOut)
def unarchive_playbook(request: ApiRequest, slug: str) -> PlaybookOut:
    playbook = playbooks.playbook(request.auth, slug)
    playbook_archive(actor=request.auth, playbook=playbook, archived=False)
    return get_playbook(request, slug)


@router.put("/playbooks/{slug}/policy", auth=ADMINISTER, response=Policy)
def set_policy(request: ApiRequest, slug: str, body: PolicyIn) -> Playbook:
    playbook = playbooks.playbook(request.auth, slug)
    policy = Policy.from_orm(playbook).model_dump() | body.model_dump(exclude_unset=True)
    return policy_set(actor=request.auth, playbook=playbook, **policy)


def of_parts(playbook: Playbook) -> dict[str, str]:
    """The current version of each part of a playbook that is changed as a whole."""
    return {
        "head": head_version(playbook),
        "details": version_of(details(playbook)),
        "policy": version_of(policy(playbook)),
        "program": program_selectors.program(playbook).config.version,
        "learning": version_of(learning.settings_of(playbook).model_dump()),
        "labels": labels_version(playbook),
        "tidy_schedule": version_of(tidy_schedule(effects.tidy_schedule(playbook))),
    }
