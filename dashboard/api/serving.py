"""What an app puts in its prompt."""

from collections.abc import Sequence
from typing import Any, Literal

from django.http import HttpResponse, HttpResponseBase, JsonResponse
from django.utils.cache import get_conditional_response
from ninja import Field, Router, Schema

from dashboard.api.bullets import BulletOut, bullet_out
from dashboard.api.common import SERVE, ApiRequest, Utf8Renderer
from playbooks.domain.instructions import filled, require_inputs
from playbooks.serving.context import context_for
from playbooks.serving.selectors import serving

router = Router(tags=["serving"])

RETRACTIONS = "X-Playbook-Retractions"  # when it changes, a client must drop its older copies
_CONTENT_TYPES = {"text": "text/plain; charset=utf-8", "json": "application/json"}


class TaskIn(Schema):
    query: str = Field(min_length=1, max_length=100_000)
    k: int | None = Field(None, ge=1, le=1000)
    max_tokens: int | None = Field(None, ge=1)
    label: str | None = None
    unit: str | None = None


class ContextIn(TaskIn):
    revision: int | None = None


class JointContextIn(TaskIn):
    playbooks: list[str] | None = Field(None, min_length=1, max_length=1000)
    revision: int | dict[str, int] | None = None


class PromptIn(Schema):
    inputs: dict[str, str] = Field(default_factory=dict)
    revision: int | None = None
    label: str | None = None
    unit: str | None = None


class PromptOut(Schema):
    text: str
    revision: int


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


class AllocationOut(Schema):
    id: int
    baseline: int
    revision: int
    share: float


class ContextOut(ServedOut):
    revision: int
    instruction: str
    experiment: AllocationOut | None


class JointContextOut(ServedOut):
    revisions: dict[str, int]


@router.get("/playbooks/{slug}/render", auth=SERVE)
def render_playbook(
    request: ApiRequest,
    slug: str,
    revision: int | None = None,
    label: str | None = None,
    unit: str | None = None,
    format: Literal["text", "json"] = "text",  # noqa: A002 (the query's name for it)
) -> HttpResponseBase:
    """Every bullet, as text. The header `X-Playbook-Revision` names the revision.

    With `format=json`, the text comes with its revision's instruction.
    """
    resolved = serving.resolve(request.auth, slug, revision=revision, label=label, unit=unit)
    text, etag = (serving.rendering_as_json if format == "json" else serving.rendering)(resolved)
    response = get_conditional_response(request, etag=etag) or HttpResponse(
        text, content_type=_CONTENT_TYPES[format]
    )
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    response["X-Playbook-Revision"] = resolved.revision
    response[RETRACTIONS] = resolved.retractions
    return response


@router.post("/playbooks/{slug}/prompt", auth=SERVE, response=PromptOut)
def get_prompt(request: ApiRequest, slug: str, body: PromptIn) -> dict[str, Any]:
    """The instruction with its variables filled in, then every bullet."""
    resolved = serving.resolve(request.auth, slug, **body.model_dump(exclude={"inputs"}))
    instruction = serving.instruction(resolved)
    require_inputs(instruction, body.inputs, field="inputs")
    parts = (filled(instruction, body.inputs), serving.rendering(resolved).text)
    return {"text": "\n\n".join(filter(None, parts)), "revision": resolved.revision}


@router.post("/playbooks/{slug}/context", auth=SERVE, response=ContextOut)
def get_context(request: ApiRequest, slug: str, body: ContextIn) -> JsonResponse:
    """The pinned bullets and the best k for a task, best first."""
    resolved = serving.resolve(
        request.auth, slug, revision=body.revision, label=body.label, unit=body.unit
    )
    response = _served(
        [resolved],
        body,
        revision=resolved.revision,
        instruction=serving.instruction(resolved),
        experiment=resolved.experiment and resolved.experiment._asdict(),
    )
    response[RETRACTIONS] = resolved.retractions
    return response


@router.post("/context", auth=SERVE, response=JointContextOut)
def get_joint_context(request: ApiRequest, body: JointContextIn) -> JsonResponse:
    """The best bullets for a task across playbooks: by default, all that are not archived."""
    resolved = serving.resolve_all(
        request.auth, body.playbooks, revision=body.revision, label=body.label, unit=body.unit
    )
    return _served(resolved, body, revisions={one.playbook.slug: one.revision for one in resolved})


def _served(
    resolved: Sequence[serving.ResolvedRevision], task: TaskIn, **answer: Any
) -> JsonResponse:
    """Rank the bullets and write the JSON directly: the schemas would double the time."""
    context = context_for(resolved, task.query, k=task.k, max_tokens=task.max_tokens)
    names = list(RankedOut.model_fields)
    bullets = (bullet_out(item.bullet) | vars(item) for item in context.bullets)
    answer |= {
        "text": context.text,
        "bullets": [{name: bullet[name] for name in names} for bullet in bullets],
        "tokens": context.tokens,
        "unindexed": context.unindexed,
    }
    return JsonResponse(answer, json_dumps_params=Utf8Renderer.json_dumps_params)
