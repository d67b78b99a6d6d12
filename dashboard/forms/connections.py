from django import forms

from dashboard.forms.base import Form
from playbooks.services.connections import ConnectionDetails


class ConnectionFields(Form):
    base_url = forms.CharField(
        label="Base URL",
        max_length=2000,
        help_text="Such as https://api.openai.com/v1, or http://localhost:11434/v1 for Ollama.",
    )
    model = forms.CharField(max_length=200)
    api_key = forms.CharField(
        label="API key",
        required=False,
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="Left empty, the server decides."
    )
    timeout = forms.FloatField(
        label="Timeout in seconds", initial=ConnectionDetails.timeout, min_value=1, max_value=600
    )

    def details(self) -> ConnectionDetails:
        data = self.cleaned_data
        key = "" if data.get("forget_key") else data["api_key"] or None
        return ConnectionDetails(
            data["base_url"], data["model"], key, data["temperature"], data["timeout"]
        )


class ConnectionForm(ConnectionFields):
    slug = forms.CharField(help_text="The connection's name, here and in the API.")
    field_order = ["slug"]


class ConnectionEditForm(ConnectionFields):
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)
    field_order = ["base_url", "model", "api_key", "forget_key"]
