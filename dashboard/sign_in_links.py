"""The link by which the first start signs its admin in."""

from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.urls import reverse

from playbooks.models import User


class SignInTokens(PasswordResetTokenGenerator):
    """A token covers the time of the user's last sign-in, so it works once."""

    key_salt = "dashboard.sign_in_links"


def sign_in_path(user: User) -> str:
    return reverse("login-link", args=[user.pk, SignInTokens().make_token(user)])
