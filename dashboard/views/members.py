"""A team's members, and the links that let people in."""

import contextlib
from typing import Any

from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.core import signing
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache

from dashboard.auth.access import TeamRequest, go, team_page
from dashboard.errors import error_response
from dashboard.forms.teams import JoinForm, RoleForm
from dashboard.forms.versions import posted_version
from dashboard.ui import questions
from dashboard.ui.confirmations import ask
from dashboard.views.common import posted
from playbooks.accounts import members, passwords
from playbooks.accounts import selectors as account_selectors
from playbooks.domain.errors import Conflict, DeskError, Forbidden, Invalid
from playbooks.domain.roles import MEMBER_ROLES, Ability
from playbooks.models import User

_NEW_LINK = "desk_new_link"  # a cookie
_NEW_LINK_SECONDS = 60


@team_page(get=Ability.READ, post=Ability.ADMINISTER)
def index(request: TeamRequest) -> HttpResponse:
    form = RoleForm(posted(request))
    if not form.is_valid():
        response = _page(request, **_new_link(request))
        response.delete_cookie(_NEW_LINK, request.path)
        return response
    role = form.cleaned_data["role"]
    secret = members.invitation_create(actor=request.actor, role=role)
    told = f"It admits one person as {role}, within {members.INVITATION_DAYS} days."
    return _show_once(request, reverse("join", args=[secret]), told)


@team_page(post=Ability.ADMINISTER)
def change(request: TeamRequest, member_id: int) -> HttpResponse:
    member, form = account_selectors.member(request.actor, member_id), RoleForm(request.POST)
    try:
        match request.POST.get("action"):
            case "reset":
                passwords.check_resettable(request.actor, member)
                if question := ask(request, questions.reset_password(member)):
                    return question
                secret = passwords.password_reset(actor=request.actor, member=member)
                told = (
                    f"With it, {member.user.username} can set a new password, once, within "
                    f"{passwords.LINK_DAYS} days."
                )
                return _show_once(request, reverse("password-reset", args=[secret]), told)
            case "remove":
                if question := ask(request, questions.remove_member(member)):
                    return question
                members.member_remove(actor=request.actor, member=member)
                messages.success(request, f"Removed {member.user.username}.")
                return redirect("index") if member.user == request.user else go(request, "team")
            case _ if form.is_valid():
                members.member_set_role(
                    actor=request.actor,
                    member=member,
                    version=posted_version(request.POST),
                    **form.cleaned_data,
                )
                messages.success(request, "Role changed.")
    except (Conflict, Forbidden, Invalid) as error:
        if request.htmx:
            raise  # for the page's banner
        return _page(request, error=error)
    return go(request, "team")


@team_page(post=Ability.ADMINISTER)
def revoke_invitation(request: TeamRequest, invitation_id: int) -> HttpResponse:
    invitation = account_selectors.invitation(request.actor, invitation_id)
    members.invitation_revoke(actor=request.actor, invitation=invitation)
    messages.success(request, "Invitation revoked.")
    return go(request, "team")


@team_page(post=Ability.ADMINISTER)
def revoke_password_link(request: TeamRequest, link_id: int) -> HttpResponse:
    link = account_selectors.password_link(request.actor, link_id)
    passwords.password_link_revoke(actor=request.actor, link=link)
    messages.success(request, "Link revoked. Reset the password again for a new one.")
    return go(request, "team")


@never_cache
def join(request: HttpRequest, secret: str) -> HttpResponse:
    user = request.user if isinstance(request.user, User) else None
    form = JoinForm(posted(request), has_account=user is not None)
    try:
        invitation = account_selectors.invitation_for_secret(secret)
        if form.is_valid():
            with form.showing_refusals():
                member = members.invitation_accept(
                    invitation=invitation, user=user, **form.account()
                )
                login(request, member.user)
                return redirect("home", invitation.team.slug)
    except DeskError as error:
        return error_response(request, error)
    return render(request, "account/join.html", {"invitation": invitation, "form": form})


def _show_once(request: TeamRequest, path: str, told: str) -> HttpResponse:
    """Redirect to the page, so that reloading makes no second link.

    The link travels in a cookie, since a session would store its secret on the server.
    """
    response = go(request, "team")
    shown = {"link": request.build_absolute_uri(path), "told": told}
    response.set_cookie(
        _NEW_LINK,
        signing.dumps(shown, salt=f"{_NEW_LINK}:{request.actor.key}"),
        max_age=_NEW_LINK_SECONDS,
        path=response["Location"],
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def _new_link(request: TeamRequest) -> dict[str, str]:
    signed, salt = request.COOKIES.get(_NEW_LINK, ""), f"{_NEW_LINK}:{request.actor.key}"
    with contextlib.suppress(signing.BadSignature):
        return dict(signing.loads(signed, salt=salt, max_age=_NEW_LINK_SECONDS))
    return {}


def _page(request: TeamRequest, **context: Any) -> HttpResponse:
    context |= {
        "members": account_selectors.members(request.actor),
        "invitations": account_selectors.invitations(request.actor),
        "password_links": account_selectors.password_links(request.actor),
        "roles": MEMBER_ROLES,
        "form": RoleForm(initial={"role": "reviewer"}),
    }
    return render(request, "team/members.html", context)
