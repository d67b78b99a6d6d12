"""What an app puts in its prompt."""

from typing import Any

from django.http import HttpResponse, HttpResponseBase
from django.utils.cache import get_conditional_response
from ninja import Field, Router, Schema

from dashboard.api.bullets import BulletOut, bullet_out
from dashboard.api.common import SERVE, ApiRequest
from playbooks.domain.errors import Invalid
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.models import Playbook
from playbooks.selectors import content, playbooks
from playbooks.selectors.context import context_for

router = Router(tags=["serving"])


class ContextIn(Schema):
    query: str = Field(min_length=1, max_length=100_000)
    k: int | None = Field(None, ge=1, le=1000)
    max_tokens: int | None = Field(None, ge=1)
    revision: int | None = None
    label: str | None = None


class RankedOut(BulletOut):
    score: float
    relevance: float
    utility: float
    recency: float


class ContextOut(Schema):
    revision: int
    text: str
    bullets: list[RankedOut]


@router.get("/playbooks/{slug}/render", auth=SERVE)
def render_playbook(
    request: ApiRequest, slug: str, revision: int | None = None, label: str | None = None
) -> HttpResponseBase:
    playbook = playbooks.playbook(request.auth, slug)
    number = _revision(playbook, revision, label)
    etag = f'"{playbook.pk}-{number}-{playbook.withdrawals if label else 0}"'
    response = get_conditional_response(request, etag=etag) or HttpResponse(
        content.rendered(playbook, number, hide_withdrawn=bool(label)),
        content_type="text/plain; charset=utf-8",
    )
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    return response


@router.post("/playbooks/{slug}/context", auth=SERVE, response=ContextOut)
def get_context(request: ApiRequest, slug: str, body: ContextIn) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    number = _revision(playbook, body.revision, body.label)
    usual = playbooks.program(playbook).setup.serving
    serving = Serving(ServingMode.TOP_K, body.k or usual.k, body.max_tokens or usual.max_tokens)
    served = content.content_at(playbook, number, hide_withdrawn=bool(body.label))
    text, ranked = context_for(served, body.query, serving)
    bullets = [bullet_out(item.bullet) | vars(item) for item in ranked]
    return {"revision": number, "text": text, "bullets": bullets}


def _revision(playbook: Playbook, revision: int | None, label: str | None) -> int:
    if label and revision is not None:
        raise Invalid("Ask for a revision or for a label, not for both.")
    return (
        content.label(playbook, label).revision
        if label
        else content.revision_number(playbook, revision)
    )
