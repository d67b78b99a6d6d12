from typing import Any

from django import forms
from django.contrib.auth import forms as auth_forms
from django.http import HttpResponse, QueryDict

from dashboard.forms.base import Form
from playbooks.accounts.passwords import password_is_right
from playbooks.domain.limits import RateLimited
from playbooks.domain.roles import MEMBER_ROLES, TOKEN_ROLES, Role
from playbooks.models import User

_NEW_PASSWORD = forms.PasswordInput({"autocomplete": "new-password"})
_PASSWORD_RULES = "At least 8 characters. Not a common one, your name, or only digits."

ROLE_MEANINGS = {
    Role.APP: "reads playbooks, votes, reports runs and proposes changes",
    Role.LABELER: "only labels runs, and sees nothing else",
    Role.VIEWER: "reads everything",
    Role.EDITOR: "also edits bullets, uploads and runs jobs",
    Role.REVIEWER: "also decides changes, restores and releases",
    Role.ADMIN: "also manages members, tokens, connections and policy",
}


class TokenForm(Form):
    name = forms.CharField(max_length=100, help_text="What will use it. The audit shows this name.")
    role = forms.TypedChoiceField(
        choices=[(role.value, f"{role}: {ROLE_MEANINGS[role]}") for role in TOKEN_ROLES],
        coerce=Role,
    )


class RoleForm(Form):
    role = forms.TypedChoiceField(
        choices=[(role.value, f"{role}: {ROLE_MEANINGS[role]}") for role in MEMBER_ROLES],
        coerce=Role,
        initial=Role.VIEWER.value,
    )


class NewPasswordForm(Form):
    password = forms.CharField(strip=False, widget=_NEW_PASSWORD, help_text=_PASSWORD_RULES)
    again = forms.CharField(label="Password again", strip=False, widget=_NEW_PASSWORD)

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class JoinForm(NewPasswordForm):
    """A new member's name and password. It has no fields for someone who is signed in."""

    field_order = ["username"]
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autofocus": True}))

    def __init__(self, data: QueryDict | None, *, has_account: bool) -> None:
        super().__init__(data)
        if has_account:
            self.fields.clear()

    def account(self) -> dict[str, str]:
        return {name: value for name, value in self.cleaned_data.items() if name != "again"}


class SignInForm(auth_forms.AuthenticationForm, Form):
    pass


class ProvingForm(Form):
    """Asks someone who is signed in for their password, which may not be guessed at here."""

    user: User
    retry_after: int | None = None

    def prove(self, password: str) -> str:
        try:
            if password_is_right(self.user, password):
                return password
        except RateLimited as error:
            self.retry_after = error.retry_after
            raise forms.ValidationError(str(error)) from error
        raise forms.ValidationError("That is not this account's password.")

    def limiting(self, response: HttpResponse) -> HttpResponse:
        """The form's page, as a 429 if the password was not even tried."""
        if self.retry_after is not None:
            response.status_code, response["Retry-After"] = 429, self.retry_after
        return response


class PasswordForm(auth_forms.PasswordChangeForm, ProvingForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.fields["new_password1"].help_text = _PASSWORD_RULES

    def clean_old_password(self) -> str:
        return self.prove(self.cleaned_data["old_password"])


class LinkForm(ProvingForm):
    """Asks for the password before single sign-on is linked, since a link outlasts a session."""

    password = forms.CharField(
        label="Your password here",
        strip=False,
        widget=forms.PasswordInput({"autocomplete": "current-password", "autofocus": True}),
    )

    def __init__(self, data: QueryDict | None, *, user: User) -> None:
        super().__init__(data)
        self.user = user

    def clean_password(self) -> str:
        return self.prove(self.cleaned_data["password"])
