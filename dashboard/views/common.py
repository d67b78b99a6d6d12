from collections.abc import Sequence
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from dashboard.auth.access import TeamRequest, go
from dashboard.errors import came_from
from playbooks.models import Proposal


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


def page_of(
    request: HttpRequest, rows: QuerySet[Any] | Sequence[Any], size: int = 50
) -> "Page[Any]":
    return Paginator(rows, size).get_page(request.GET.get("page"))


def page_by_ids(request: HttpRequest, rows: QuerySet[Any], size: int) -> "Page[Any]":
    """Return a page by listing the ids first, so that a costly filter runs only once."""
    page = page_of(request, list(rows.values_list("pk", flat=True)), size)
    page.object_list = list(rows.filter(pk__in=list(page)))
    return page


def page_size(request: HttpRequest, usual: int, *, most: int) -> int:
    """`most` where the address asks for all, as `shared/_ticking.html` does."""
    return most if request.GET.get("size") == "all" else usual


def number(data: QueryDict, name: str) -> int | None:
    text = data.get(name, "")
    return int(text[:18]) if text.isdecimal() else None


def go_back(request: TeamRequest, name: str, *args: object) -> HttpResponse:
    """Redirect to the page that the form was on, or failing that to the named one."""
    page = came_from(request)
    return redirect(page) if page else go(request, name, *args)


def leave_for(request: TeamRequest, name: str, *args: object) -> HttpResponse:
    """Redirect the whole page, even from a form that htmx sent."""
    response = go(request, name, *args)
    return HttpResponseClientRedirect(response["Location"]) if request.htmx else response


def tell_outcome(request: HttpRequest, outcome: object, done: str) -> None:
    """Show `done`, or that the edit waits for review if its outcome is a proposal."""
    waits = "Sent for review. Nothing changes until it is accepted."
    messages.success(request, waits if isinstance(outcome, Proposal) else done)
