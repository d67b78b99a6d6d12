from django import forms
from django.http import QueryDict

from dashboard.forms.teams import ProvingForm
from playbooks.models import User


class LinkForm(ProvingForm):
    """A link outlasts any session, so a browser that was left open is not enough to make one."""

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
