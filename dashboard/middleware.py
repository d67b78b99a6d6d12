from collections.abc import Callable
from urllib.parse import unquote

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from dashboard.errors import error_response, json_error
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import MB

Handler = Callable[[HttpRequest], HttpResponse]


def refuse_unreadable_requests(get_response: Handler) -> Handler:
    """Answer at once, before any of it is read, a request that could never be stored."""

    def middleware(request: HttpRequest) -> HttpResponse:
        if "\0" in request.path or "\0" in unquote(request.META.get("QUERY_STRING", "")):
            return error_response(request, Invalid("The address holds a NUL character."))
        is_upload = request.content_type == "multipart/form-data"
        limit = settings.LIMITS.upload_bytes if is_upload else settings.LIMITS.json_body_bytes
        length = request.headers.get("Content-Length", "")
        # An upload's other fields get some room; its reader holds the file to the exact limit.
        if length.isdecimal() and int(length) > limit + (MB if is_upload else 0):
            what = "An upload" if is_upload else "A request's body"
            return error_response(request, TooLarge(f"{what} holds at most {limit / MB:g} MB."))
        return get_response(request)

    return middleware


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
