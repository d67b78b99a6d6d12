"""Signing in: by a link that works once, or by a password under a rate limit."""

import ipaddress
import secrets
import unicodedata
from typing import Any

from django.conf import settings
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.auth.views import LoginView
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils.crypto import salted_hmac

from playbooks.domain.limits import SIGN_IN_PERIOD, RateLimit, RateLimited
from playbooks.models import User
from playbooks.rate_limits import buckets_give_back, buckets_take

COOKIE = "desk_browser"
COOKIE_SECONDS = 365 * 24 * 3600
_SALT = "dashboard.sign_in_throttle"  # another would void the cookies that browsers hold


class SignInTokens(PasswordResetTokenGenerator):
    """Tokens for sign-in links. One covers the time of the last sign-in, so it works once."""

    key_salt = "dashboard.sign_in_links"


def sign_in_path(user: User) -> str:
    return reverse("login-link", args=[user.pk, SignInTokens().make_token(user)])


class ThrottledLoginView(LoginView):
    """Slows down whoever guesses passwords, without letting them lock anyone out.

    Failures count against an address, never against an account. A browser that has signed in before
    has a rate limit of its own, so it gets in even from behind a guesser's address.
    """

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        typed = request.POST.get("username", "")
        name = _digest(unicodedata.normalize("NFKC", typed.strip()))
        rates = _rates(request, name)
        try:
            # Taken before the password is checked, or guesses sent together would all be tried.
            buckets_take(rates, "Too many sign-ins have failed.")
        except RateLimited as error:
            form = self.get_form_class()(request, initial={"username": typed})
            context = self.get_context_data(form=form, notice=str(error))
            headers = {"Retry-After": error.retry_after}
            return self.render_to_response(context, status=429, headers=headers)
        if not (form := self.get_form()).is_valid():
            return self.form_invalid(form)
        buckets_give_back(rates)
        response = self.form_valid(form)
        response.set_signed_cookie(
            COOKIE,
            secrets.token_hex(16),
            salt=name,
            max_age=COOKIE_SECONDS,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response


def _rates(request: HttpRequest, name: str) -> dict[str, RateLimit]:
    own = RateLimit(settings.LIMITS.sign_in_failures, SIGN_IN_PERIOD)
    if browser := request.get_signed_cookie(COOKIE, None, salt=name, max_age=COOKIE_SECONDS):
        return {f"browser:{browser}": own}
    address = _digest(_network(request.META.get("REMOTE_ADDR", "")))
    shared = RateLimit(settings.LIMITS.address_failures, SIGN_IN_PERIOD)
    return {f"address:{address}": shared, f"name:{address}:{name}": own}


def _network(address: str) -> str:
    """Return the address, or for IPv6 its /64, all of which one subscriber may use."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or int(parsed) >> 64)


def _digest(text: str) -> str:
    """Return a keyed hash to store instead: people type passwords into the name's field."""
    return salted_hmac(_SALT, text.encode(errors="replace"), algorithm="sha256").hexdigest()
