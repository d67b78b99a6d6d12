from asgiref.sync import async_to_sync
from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseNotAllowed, JsonResponse
from django.views.decorators.csrf import csrf_exempt

from dashboard.api.common import SERVE, BodyParser
from dashboard.errors import json_error, unauthorized
from dashboard.mcp.calls import Caller
from playbooks.domain.errors import Invalid

_PARSE_ERROR = -32700  # of JSON-RPC


@csrf_exempt  # no cookie is read
def endpoint(request: HttpRequest) -> HttpResponse:
    """Streamable HTTP without sessions or streams: each POST gets one JSON answer."""
    if not _is_from_our_origin(request):
        return json_error(403, "forbidden", "A web page on another origin may not use /mcp.")
    if (actor := SERVE(request)) is None:
        return unauthorized()
    if request.method != "POST":
        return HttpResponseNotAllowed(["POST"])
    try:
        BodyParser().parse_body(request)  # holds it to the API's limits
    except Invalid as error:
        fault = {"code": _PARSE_ERROR, "message": str(error)}
        return JsonResponse({"jsonrpc": "2.0", "id": None, "error": fault}, status=400)

    from dashboard.mcp.server import exchange  # the SDK is slow to import, and commands load URLs

    caller = Caller(actor, tuple(request.GET.getlist("playbook")), request.GET.get("label") or None)
    headers = {
        name: value
        for name, value in request.headers.items()
        if name.lower().startswith(("accept", "content-type", "mcp-")) and value.isascii()
    }
    answer = async_to_sync(exchange)(caller, headers, request.body)
    return HttpResponse(answer.content, "application/json", status=answer.status_code)


def _is_from_our_origin(request: HttpRequest) -> bool:
    """Whether Origin is ours or absent. The protocol requires this, against DNS rebinding."""
    ours = (settings.PUBLIC_URL, f"{request.scheme}://{request.get_host()}")
    return (origin := request.headers.get("Origin")) is None or origin.lower() in filter(None, ours)
