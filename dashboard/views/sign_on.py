"""Signing in through the OpenID Connect provider, and tying an existing account to it."""

from datetime import timedelta
from typing import Any
from urllib.parse import parse_qs, urlsplit

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_http_methods

from dashboard.auth import openid
from dashboard.errors import error_response
from dashboard.forms.teams import LinkForm, SignInForm
from dashboard.views.common import posted
from playbooks.accounts import selectors as account_selectors
from playbooks.accounts.sign_on import identity_link, person_admit
from playbooks.domain.errors import DeskError
from playbooks.domain.sign_on import SignOnProvider
from playbooks.models import User

# So that a role which the provider takes away ends within a day.
SESSION_LASTS = timedelta(hours=12)
_NEXT, _LINKING = "sign_on_next", "sign_on_linking"


@require_GET
@never_cache
def authorize(request: HttpRequest) -> HttpResponse:
    provider, wanted = _provider(), request.GET.get("next", "")
    is_ours = wanted.startswith("/") and url_has_allowed_host_and_scheme(wanted, None)
    request.session[_NEXT] = wanted if is_ours else "/"
    try:
        return redirect(openid.authorize(request, provider))
    except DeskError as error:
        return _refused(request, error)


@require_GET
@never_cache
def callback(request: HttpRequest) -> HttpResponse:
    provider = _provider()
    is_link = request.session.pop(_LINKING, None) == request.GET.get("state", "")
    try:
        person = openid.callback(request, provider)
        if is_link and isinstance(request.user, User):
            identity_link(user=request.user, person=person)
            messages.success(request, f"You can now sign in with {provider.name}.")
            return redirect("index")
        user = person_admit(person=person, rules=provider.rules)
    except DeskError as error:
        return _refused(request, error)
    wanted = request.session.pop(_NEXT, "/")
    login(request, user)
    request.session.set_expiry(timezone.now() + SESSION_LASTS)
    return redirect(wanted)


@require_http_methods(["GET", "POST"])
@never_cache
@login_required
def link(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    provider, form = _provider(), LinkForm(posted(request), user=request.user)
    is_linked = account_selectors.is_linked(request.user, provider.issuer)
    if is_linked or not form.is_valid():
        context = {"form": form, "is_linked": is_linked}
        return form.limiting(render(request, "account/link.html", context))
    try:
        onward = openid.authorize(request, provider)
    except DeskError as error:
        return _refused(request, error)
    request.session[_LINKING] = parse_qs(urlsplit(onward).query)["state"][0]
    # A page with a link, since the content policy lets no form be redirected to another host.
    return render(request, "account/link.html", {"onward": onward})


def template_context(request: HttpRequest) -> dict[str, Any]:
    return {"sign_on_name": settings.SIGN_ON.name if settings.SIGN_ON else ""}


def _provider() -> SignOnProvider:
    if settings.SIGN_ON is None:
        raise Http404
    return settings.SIGN_ON


def _refused(request: HttpRequest, error: DeskError) -> HttpResponse:
    if request.user.is_authenticated:
        return error_response(request, error)
    context = {"form": SignInForm(), "notice": error}
    return render(request, "account/login.html", context, status=403)
