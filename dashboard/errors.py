"""A refusal as an HTTP response: JSON under /api/, a page elsewhere."""

from http import HTTPStatus

from django.conf import settings
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.http import url_has_allowed_host_and_scheme
from pydantic import ValidationError

from dashboard.ui.unsaved import form_read, typed_texts
from playbooks.domain import errors
from playbooks.domain.limits import MB, RateLimited, SenderStalled

_STATUS = (
    (errors.TooLarge, 413),
    (errors.Invalid, 422),
    (errors.Conflict, 409),
    (errors.Forbidden, 403),
    (errors.NotFound, 404),
    (errors.OverBudget, 429),
    (RateLimited, 429),
    (SenderStalled, 408),
    (errors.ModelUnavailable, 503),
)


def came_from(request: HttpRequest) -> str:
    """The page of ours that the request was sent from, if the browser or a confirmation says."""
    page = form_read(request).get("came_from") or request.headers.get("Referer", "")
    return page if url_has_allowed_host_and_scheme(page, {request.get_host()}) else ""


def json_error(status: int, code: str, message: str) -> HttpResponse:
    return JsonResponse({"error": {"code": code, "message": message}}, status=status)


def unauthorized(
    message: str = "Send a token that has not been revoked, as “Authorization: Bearer TOKEN”.",
) -> HttpResponse:
    response = json_error(401, "unauthorized", message)
    response["WWW-Authenticate"] = "Bearer"
    return response


def invalid_fields(error: ValidationError, whole: str) -> errors.Invalid:
    """Name the first few faults by their fields. `whole` names the value itself."""
    faults = ((".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()[:5])
    return errors.Invalid(" ".join(f"{place or whole}: {message}." for place, message in faults))


def error_response(request: HttpRequest, error: errors.DeskError) -> HttpResponse:
    response = _explained(request, error)
    if isinstance(error, RateLimited):
        response["Retry-After"] = error.retry_after
    return response


def past_a_limit(error: BaseException | None) -> errors.TooLarge | None:
    """Return Django's own refusal of a body as a TooLarge, or None for any other error."""
    match error:
        case RequestDataTooBig():
            most = f"{settings.LIMITS.json_body_bytes / MB:g} MB besides its files"
        case TooManyFieldsSent():
            most = f"{settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields"
        case TooManyFilesSent():
            most = f"{settings.DATA_UPLOAD_MAX_NUMBER_FILES:,} files"
        case _:
            return None
    return errors.TooLarge(f"A request holds at most {most}.")


def _explained(request: HttpRequest, error: errors.DeskError) -> HttpResponse:
    status = next(status for kind, status in _STATUS if isinstance(error, kind))
    if request.path.startswith(("/api/", "/mcp")):
        return json_error(status, error.code, str(error))
    if "HX-Request" in request.headers:  # the page shows it in its banner
        return HttpResponse(str(error), status=status, content_type="text/plain; charset=utf-8")
    context = {
        "title": HTTPStatus(status).phrase,
        "message": error,
        "came_from": came_from(request),
        "typed": typed_texts(request),
        "messages": (),  # kept for the next page, since a script may have asked for this one
    }
    return render(request, "error.html", context, status=status)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return error_response(request, errors.NotFound("There is nothing at this address."))


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if refusal := past_a_limit(exception):
        return error_response(request, refusal)
    message = "The request could not be read, or names a host that this server does not answer to."
    return _bare(request, 400, "bad_request", message)


def server_error(request: HttpRequest) -> HttpResponse:
    return _bare(request, 500, "server_error", "Something broke on the server. Its log says what.")


def _bare(request: HttpRequest, status: int, code: str, message: str) -> HttpResponse:
    """Render an error without the request, since reading its session may be what failed."""
    if request.path.startswith(("/api/", "/mcp")):
        return json_error(status, code, message)
    context = {
        "title": HTTPStatus(status).phrase,
        "message": message,
        "typed": typed_texts(request),
    }
    return HttpResponse(render_to_string("error.html", context), status=status)
