from django import forms
from django.contrib.auth import forms as auth_forms

from dashboard.forms.base import Form
from playbooks.domain.roles import Role

ROLE_MEANINGS = {
    Role.APP: "reads playbooks and proposes ops",
    Role.VIEWER: "reads everything",
    Role.EDITOR: "also edits bullets, uploads and runs jobs",
    Role.REVIEWER: "also decides ops",
    Role.ADMIN: "also manages tokens and connections",
}


class TokenForm(Form):
    name = forms.CharField(max_length=100, help_text="What will use it. The audit shows this name.")
    role = forms.TypedChoiceField(
        choices=[(role.value, f"{role}: {meaning}") for role, meaning in ROLE_MEANINGS.items()],
        coerce=Role,
    )


class SignInForm(auth_forms.AuthenticationForm, Form):
    pass


class PasswordForm(auth_forms.PasswordChangeForm, Form):
    pass
