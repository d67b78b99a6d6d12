"""The routes that belong to no team."""

import contextlib

from django.contrib.auth import login
from django.contrib.auth import views as auth_views
from django.contrib.auth.decorators import login_required
from django.contrib.messages.views import SuccessMessageMixin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET, require_safe

from dashboard.auth.sign_in import SignInTokens, ThrottledLoginView
from dashboard.errors import error_response
from dashboard.forms.teams import NewPasswordForm, PasswordForm, SignInForm
from dashboard.views.common import posted
from playbooks.accounts.passwords import password_link_use
from playbooks.accounts.selectors import memberships_of, password_link_for_secret
from playbooks.domain.errors import Forbidden, NotFound
from playbooks.models import User


@login_required
def index(request: HttpRequest) -> HttpResponse:
    assert isinstance(request.user, User)
    if membership := memberships_of(request.user).first():
        return redirect("home", membership.team.slug)
    return error_response(request, Forbidden("You are in no team yet. Ask an admin to add you."))


class SignIn(ThrottledLoginView):
    template_name = "account/login.html"
    form_class = SignInForm


class ChangePassword(SuccessMessageMixin, auth_views.PasswordChangeView):  # type: ignore[type-arg]
    template_name = "account/password.html"
    form_class = PasswordForm
    success_url = reverse_lazy("index")
    success_message = "Your password was changed."

    def form_invalid(self, form: PasswordForm) -> HttpResponse:  # type: ignore[override]
        return form.limiting(super().form_invalid(form))


@never_cache
def set_password(request: HttpRequest, secret: str) -> HttpResponse:
    link, form = password_link_for_secret(secret), NewPasswordForm(posted(request))
    if link and form.is_valid():
        with contextlib.suppress(NotFound), form.showing_refusals():
            login(request, password_link_use(link=link, password=form.cleaned_data["password"]))
            return redirect("index")
        link = password_link_for_secret(secret)  # it may have been used meanwhile
    context = {"link": link, "form": form}
    return render(request, "account/reset.html", context, status=200 if link else 404)


@require_GET
def sign_in_by_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if SignInTokens().check_token(user, token):
        login(request, user)
    elif not request.user.is_authenticated:
        context = {"form": SignInForm(), "notice": "That link has been used, or has expired."}
        return render(request, "account/login.html", context)
    return redirect("index")


@require_safe
def api_docs(request: HttpRequest) -> HttpResponse:
    """Show the API's reference. It is open to all, as it holds nothing of any team's."""
    return render(request, "api_docs.html")
