"""What an app puts in its prompt."""

from collections.abc import Sequence
from typing import Any

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.utils.cache import get_conditional_response
from ninja import Field, Router, Schema

from dashboard.api.bullets import BulletOut, bullet_out
from dashboard.api.common import SERVE, ApiRequest, Utf8Renderer
from playbooks.selectors import serving
from playbooks.services.search.context import context_for

router = Router(tags=["serving"])

RETRACTIONS = "X-Playbook-Retractions"  # when it changes, a client must drop its older copies


class TaskIn(Schema):
    query: str = Field(min_length=1, max_length=100_000)
    k: int | None = Field(None, ge=1, le=1000)
    max_tokens: int | None = Field(None, ge=1)
    label: str | None = None


class ContextIn(TaskIn):
    revision: int | None = None


class JointContextIn(TaskIn):
    playbooks: list[str] | None = Field(None, min_length=1, max_length=1000)
    revision: int | dict[str, int] | None = None


class RankedOut(BulletOut):
    playbook: str
    score: float
    relevance: float
    utility: float
    recency: float


class ServedOut(Schema):
    text: str
    bullets: list[RankedOut]
    tokens: int
    unindexed: int


class ContextOut(ServedOut):
    revision: int


class JointContextOut(ServedOut):
    revisions: dict[str, int]


@router.get("/playbooks/{slug}/render", auth=SERVE)
def render_playbook(
    request: ApiRequest, slug: str, revision: int | None = None, label: str | None = None
) -> HttpResponseBase:
    """Every bullet, as text. The header `X-Playbook-Revision` names the revision."""
    edition = serving.edition(request.auth, slug, revision=revision, label=label)
    text, etag = serving.rendering(edition)
    response = get_conditional_response(request, etag=etag) or HttpResponse(
        text, content_type="text/plain; charset=utf-8"
    )
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    response["X-Playbook-Revision"] = edition.revision
    response[RETRACTIONS] = edition.retractions
    return response


@router.post("/playbooks/{slug}/context", auth=SERVE, response=ContextOut)
def get_context(request: ApiRequest, slug: str, body: ContextIn) -> JsonResponse:
    """The pinned bullets and the best k for a task, best first."""
    edition = serving.edition(request.auth, slug, revision=body.revision, label=body.label)
    response = _served([edition], body, revision=edition.revision)
    response[RETRACTIONS] = edition.retractions
    return response


@router.post("/context", auth=SERVE, response=JointContextOut)
def get_joint_context(request: ApiRequest, body: JointContextIn) -> JsonResponse:
    """The same across several playbooks: by default, all that are not archived."""
    editions = serving.editions(
        request.auth, body.playbooks, revision=body.revision, label=body.label
    )
    return _served(editions, body, revisions={e.playbook.slug: e.revision for e in editions})


def _served(editions: Sequence[serving.Edition], task: TaskIn, **answer: Any) -> JsonResponse:
    """Written out here, since passing it through the schemas costs as much as the ranking."""
    context = context_for(editions, task.query, k=task.k, max_tokens=task.max_tokens)
    names = list(RankedOut.model_fields)
    bullets = (bullet_out(item.bullet) | vars(item) for item in context.bullets)
    answer |= {
        "text": context.text,
        "bullets": [{name: bullet[name] for name in names} for bullet in bullets],
        "tokens": context.tokens,
        "unindexed": context.unindexed,
    }
    return JsonResponse(answer, json_dumps_params=Utf8Renderer.json_dumps_params)
