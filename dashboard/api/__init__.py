"""The REST API under /api/v1. Each route translates HTTP and calls one service or selector."""

from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError

from dashboard.api import (
    audit,
    bullets,
    checks,
    client_jobs,
    datasets,
    doubts,
    erasures,
    experiments,
    feedback,
    files,
    history,
    instructions,
    jobs,
    learning,
    models,
    operations,
    playbooks,
    serving,
    tidying,
    traffic,
    webhooks,
)
from dashboard.api.common import BodyParser, Utf8Renderer
from dashboard.api.unknown_fields import refuse_unknown_fields
from dashboard.errors import error_response, past_a_limit, unauthorized
from playbooks.domain.errors import DeskError, Invalid

api = NinjaAPI(
    title="Playbook Desk",
    version="1",
    urls_namespace="api",
    docs_url=None,
    parser=BodyParser(),
    renderer=Utf8Renderer(),
)
# `history` comes before `bullets`, whose id would otherwise swallow "/withdraw".
for module in (
    playbooks,
    history,
    bullets,
    instructions,
    experiments,
    files,
    serving,
    feedback,
    traffic,
    learning,
    operations,
    datasets,
    doubts,
    models,
    jobs,
    tidying,
    checks,
    client_jobs,
    webhooks,
    audit,
    erasures,
):
    if module is not serving:  # whose POSTs are reads
        refuse_unknown_fields(module.router)
    api.add_router("", module.router)


@api.exception_handler(DeskError)
def _refused(request: HttpRequest, error: DeskError) -> HttpResponse:
    return error_response(request, error)


@api.exception_handler(AuthenticationError)
def _unauthenticated(request: HttpRequest, error: AuthenticationError) -> HttpResponse:
    return unauthorized()


@api.exception_handler(ValidationError)
def _malformed(request: HttpRequest, error: ValidationError) -> HttpResponse:
    def place(location: tuple[str | int, ...]) -> str:
        return ".".join(str(part) for part in location[1:] if part != "body") or str(location[0])

    faults = [f"{place(fault['loc'])}: {fault['msg']}." for fault in error.errors[:5]]
    return error_response(request, Invalid(" ".join(faults)))


@api.exception_handler(HttpError)
def _unreadable(request: HttpRequest, error: HttpError) -> HttpResponse:
    """Answer with the body parser's own error, which Ninja has wrapped."""
    cause = past_a_limit(error.__cause__) or error.__cause__
    return error_response(request, cause if isinstance(cause, DeskError) else Invalid(str(error)))
