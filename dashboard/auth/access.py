"""Who is behind a page request, and in which team."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate, ParamSpec

from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed
from django.shortcuts import redirect, render
from django.utils.cache import add_never_cache_headers
from django.views.decorators.cache import never_cache
from django_htmx.http import HttpResponseClientRefresh
from django_htmx.middleware import HtmxDetails

from dashboard.errors import error_response
from dashboard.ui.outdated import send_back, sent_back
from dashboard.ui.unsaved import fields_to_repeat, typed_texts
from playbooks.accounts.selectors import memberships_of
from playbooks.domain.errors import DeskError, Invalid, NotFound
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import is_storable
from playbooks.domain.versions import Outdated
from playbooks.models import Membership, Team, User

P = ParamSpec("P")
View = Callable[..., HttpResponseBase]


class TeamRequest(HttpRequest):
    """What a view under `team_page` receives."""

    actor: Actor
    team: Team
    memberships: list[Membership]
    htmx: HtmxDetails
    outdated: Outdated | None  # a decision made on this page, which has just been refused
    kept: dict[str, list[str]]  # what its form held


def team_page(
    *, get: Ability | None = None, post: Ability | None = None
) -> Callable[[Callable[Concatenate[TeamRequest, P], HttpResponseBase]], View]:
    """Admit the members of the URL's team who hold the ability named for the request's method.

    An outsider gets 404, a lesser role 403, and any refusal that the view lets pass its own page.
    """
    needs = {method: need for method, need in (("GET", get), ("HEAD", get), ("POST", post)) if need}

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: TeamRequest, team: str, **kwargs: Any) -> HttpResponseBase:
            if not isinstance(request.user, User):
                return _sign_in_first(request)
            try:
                _enter(request, request.user, team)
                if request.method not in needs:
                    return HttpResponseNotAllowed(needs)
                request.actor.require(needs[request.method])
                if not all(is_storable(v) for _, values in request.POST.lists() for v in values):
                    raise Invalid("The form holds a NUL character, which text cannot.")
                request.outdated, request.kept = sent_back(request)
                response = view(request, **kwargs)
            except Outdated as error:
                response = send_back(request, error) or error_response(request, error)
            except DeskError as error:
                response = error_response(request, error)
            add_never_cache_headers(response)  # or Back could show a fragment, or a secret
            return response

        return guarded

    return decorate


@never_cache
def _sign_in_first(request: HttpRequest) -> HttpResponse:
    """Answer someone whose session has ended, without losing what they typed."""
    if "Unsaved-Text" in request.headers:
        told = "Your session has ended. Sign in again, in a new tab, and then retry here."
        return HttpResponse(told, status=401, content_type="text/plain; charset=utf-8")
    if "HX-Request" in request.headers:  # a whole page must not be swapped into part of one
        return HttpResponseClientRefresh()
    if "unsaved" in request.POST:
        context = {"typed": typed_texts(request), "fields": fields_to_repeat(request)}
        return render(request, "account/session_ended.html", context, status=401)
    return redirect_to_login(request.get_full_path())


def _enter(request: TeamRequest, user: User, slug: str) -> None:
    request.memberships = list(memberships_of(user))
    membership = next((m for m in request.memberships if m.team.slug == slug), None)
    if membership is None:
        raise NotFound("There is nothing at this address.")
    request.actor, request.team = membership.actor, membership.team


def go(request: TeamRequest, name: str, *args: object) -> HttpResponse:
    """Redirect to a page of the request's team."""
    return redirect(name, request.team.slug, *args)


def template_context(request: HttpRequest) -> dict[str, Any]:
    """`team`, and `can.edit` and its kin, so that a page offers only what will be allowed."""
    actor: Actor | None = getattr(request, "actor", None)
    can = {ability.value: actor.can(ability) for ability in Ability} if actor else {}
    return {"team": getattr(request, "team", None), "can": can}
