"""What load balancers and Prometheus ask."""

from django.conf import settings
from django.db import DatabaseError, connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from dashboard.deployment import metrics, readiness
from dashboard.errors import json_error, unauthorized
from dashboard.middleware import Handler


@require_safe
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        with connection.cursor() as cursor:
            cursor.execute("SELECT 1")
    except DatabaseError:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ok"})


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
        return unauthorized("Send the server's Prometheus token.")
    return HttpResponse(metrics.exposition(), content_type=CONTENT_TYPE_PLAIN_0_0_4)


PROBES = {"/healthz": healthz, "/readyz": readyz, "/metrics": scrape}


def answer_probes(get_response: Handler) -> Handler:
    """Answer probes before the checks of host and HTTPS, since they call an IP address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        return PROBES.get(request.path, get_response)(request)

    return middleware
