import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.exceptions import BadRequest, SuspiciousOperation
from django.core.handlers.wsgi import LimitedStream
from django.http import HttpRequest, HttpResponse

from dashboard.errors import error_response, json_error
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import MB

Handler = Callable[[HttpRequest], HttpResponse]

REFUSAL = "playbook_desk.refusal"  # in the environ: an error to answer with, from `intake`
_BATCH = re.compile(r"/api/v1/playbooks/[^/]+/(?:runs|scores|feedback)/batch")
_ODD_PARAMETER = re.compile(
    r""";\s*+(?:[^=;]*\*\s*=|charset\s*=(?!\s*"?(?:utf-?8|iso-8859-\d+)"?\s*(?:;|$)))[^;]*""",
    re.IGNORECASE,
)


def without_odd_charsets(application: WSGIApplication) -> WSGIApplication:
    """Django uses whatever codec a Content-Type names, and fails on some before any middleware."""

    def cleaned(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if content_type := environ.get("CONTENT_TYPE"):
            environ["CONTENT_TYPE"] = _ODD_PARAMETER.sub("", content_type)
        return application(environ, start_response)

    return cleaned


def body_limits(path: str, *, is_upload: bool) -> tuple[int, int]:
    """Return the limit that a refusal names, and the most bytes that are read."""
    limits = settings.LIMITS
    if is_upload:  # its other fields get some room; its reader holds the file to the exact limit
        return limits.upload_bytes, limits.upload_bytes + MB
    most = limits.batch_bytes if _BATCH.fullmatch(path) else limits.json_body_bytes
    return most, most


def refuse_unreadable_requests(get_response: Handler) -> Handler:
    """Answer at once, before any of it is parsed, a request that could never be stored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = answer(request)
        if response.status_code >= 400:
            vars(response)["_resource_closers"].append(lambda: _discard_body(request))
        return response

    def answer(request: HttpRequest) -> HttpResponse:
        if refusal := request.META.get(REFUSAL):
            if request.content_type == "application/x-www-form-urlencoded":
                with suppress(SuspiciousOperation, BadRequest):
                    request.POST.keys()  # so that the error page shows what was typed
            return error_response(request, refusal)
        if "\0" in request.path or "\0" in unquote(request.META.get("QUERY_STRING", "")):
            return error_response(request, Invalid("The address holds a NUL character."))
        is_upload = request.content_type == "multipart/form-data"
        limit, most = body_limits(request.path, is_upload=is_upload)
        if _is_chunked(request):
            try:
                _take_in(request, most + 1)
            except Exception:  # each server has errors of its own
                return error_response(request, Invalid("The body's chunks are cut off or damaged."))
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and float(length) > most:  # int() refuses thousands of digits
            what = "An upload" if is_upload else "A request's body"
            return error_response(request, TooLarge(f"{what} holds at most {limit / MB:g} MB."))
        return get_response(request)

    return middleware


def _discard_body(request: HttpRequest) -> None:
    """After a refusal is sent. Over an unread body the server would hang up without notice.

    A browser would then show a broken connection, and a program would lose its next request.
    """
    for _ in range(2 * settings.LIMITS.upload_bytes // MB):
        if not request.read(MB):
            return


def _is_chunked(request: HttpRequest) -> bool:
    """True if the body states no length, and the server will say where it ends."""
    meta = request.META
    return "HTTP_TRANSFER_ENCODING" in meta and bool(meta.get("wsgi.input_terminated"))


def _take_in(request: HttpRequest, most: int) -> None:
    """Measure a body by reading it. Without a length, Django would take it for an empty one."""
    body: Any = SpooledTemporaryFile(MB)  # noqa: SIM115 (it goes with the request)
    while chunk := request.META["wsgi.input"].read(min(most - body.tell(), 64 * 1024)):
        body.write(chunk)
    length = body.tell()
    body.seek(0)
    request.META["CONTENT_LENGTH"] = str(length)
    vars(request)["_stream"] = LimitedStream(body, length)


def explain_wrong_api_methods(get_response: Handler) -> Handler:
    """Ninja answers these itself, in plain text, where clients expect our error shape."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.path.startswith("/api/"):
            allowed = response["Allow"]
            response = json_error(405, "method_not_allowed", f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return middleware
