"""The product's routes, a view that does nothing, and one that checks a token and reads a row."""

from django.http import HttpRequest, HttpResponse
from django.urls import path
from ninja import NinjaAPI

from dashboard import urls
from dashboard.api.common import SERVE, ApiRequest
from playbooks.models import Team

baseline = NinjaAPI(urls_namespace="baseline", docs_url=None)


@baseline.get("/row", auth=SERVE)
def one_row(request: ApiRequest) -> dict[str, str]:
    return {"name": Team.objects.get(pk=request.auth.team_id).name}


def nothing(request: HttpRequest) -> HttpResponse:
    return HttpResponse()


# `nothing` comes first, so that it pays for no other route.
urlpatterns = [path("nothing", nothing), *urls.urlpatterns, path("api/v1/baseline/", baseline.urls)]
