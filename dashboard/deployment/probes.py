"""What load balancers and Prometheus ask."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dashboard.deployment import metrics, readiness
from dashboard.errors import json_error
from dashboard.middleware import Handler
from dashboard.views.entry import healthz


@require_safe
def readyz(request: HttpRequest) -> HttpResponse:
    status = readiness.status()
    return JsonResponse({"status": status}, status=200 if status == "ok" else 503)


@require_safe
def scrape(request: HttpRequest) -> HttpResponse:
    if not settings.PROMETHEUS_TOKEN:
        return json_error(404, "not_found", "There is nothing at this address.")
    sent = request.headers.get("Authorization", "")
    if not constant_time_compare(sent, f"Bearer {settings.PROMETHEUS_TOKEN}"):
        response = json_error(401, "unauthorized", "Send the server's Prometheus token.")
        response["WWW-Authenticate"] = "Bearer"
        return response
    return HttpResponse(metrics.exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


def answer_probes(get_response: Handler) -> Handler:
    """Ahead of the checks of host and HTTPS, since a probe calls each server by its IP address."""
    views = {"/healthz": healthz, "/readyz": readyz, "/metrics": scrape}

    def middleware(request: HttpRequest) -> HttpResponse:
        return views.get(request.path, get_response)(request)

    return middleware
