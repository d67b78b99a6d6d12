"""Refusing requests that are too large, malformed or sent with the wrong method."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import unquote
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.exceptions import BadRequest, RequestDataTooBig, SuspiciousOperation
from django.core.files.uploadhandler import FileUploadHandler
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
    """Strip odd charsets from Content-Type: Django fails on some before any middleware."""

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
        if refusal := request.META.get(REFUSAL):
            if request.content_type == "application/x-www-form-urlencoded":
                with suppress(SuspiciousOperation, BadRequest):
                    request.POST.keys()  # so that the error page shows what was typed
            return error_response(request, refusal)
        if "\0" in request.path or "\0" in unquote(request.META.get("QUERY_STRING", "")):
            return error_response(request, Invalid("The address holds a NUL character."))
        is_upload = request.content_type == "multipart/form-data"
        limit, most = body_limits(request.path, is_upload=is_upload)
        length = str(request.META.get("CONTENT_LENGTH", ""))
        if length.isdecimal() and float(length) > most:  # int() refuses thousands of digits
            what = "An upload" if is_upload else "A request's body"
            return error_response(request, TooLarge(f"{what} holds at most {limit / MB:g} MB."))
        return get_response(request)

    return middleware


class FormSizeLimit(FileUploadHandler):
    """Holds a multipart form, apart from its files, to the limit of an ordinary body."""

    def handle_raw_input(self, *args: Any, **kwargs: Any) -> None:
        self._other_bytes = args[2]  # the body's length

    def receive_data_chunk(self, raw_data: bytes, start: int) -> bytes:
        self._other_bytes -= len(raw_data)
        return raw_data

    def file_complete(self, file_size: int) -> None:
        return None  # the next handler makes the file

    def upload_complete(self) -> None:
        if self._other_bytes > settings.LIMITS.json_body_bytes:
            raise RequestDataTooBig


def explain_wrong_api_methods(get_response: Handler) -> Handler:
    """Turn Ninja's plain-text 405 into our JSON error."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if response.status_code == 405 and request.path.startswith("/api/"):
            allowed = response["Allow"]
            response = json_error(405, "method_not_allowed", f"This route takes {allowed}.")
            response["Allow"] = allowed
        return response

    return middleware
