from typing import Any

from django import forms

from dashboard.forms.base import Form
from dashboard.forms.providers import PROVIDERS
from dashboard.forms.versions import VersionedForm
from playbooks.domain.programs import ConnectionKind
from playbooks.programs.connections import ConnectionDetails

_ONLY_FOR = {
    **dict.fromkeys(
        ("model", "temperature", "max_tokens", "prompt_price", "completion_price", "cached_price"),
        (ConnectionKind.CHAT,),
    ),
    "auth_header": (ConnectionKind.AGENT, ConnectionKind.METRIC),
    "retry": (ConnectionKind.AGENT,),
}
_ESSENTIAL = ("slug", "base_url", "model", "api_key", "forget_key", "auth_header")
_URL_HINTS = {
    ConnectionKind.AGENT: "We post {rollout_id, inputs, playbook, target, evaluation} to it.",
    ConnectionKind.METRIC: "We post {inputs, expected, alternatives, output}; it answers {score}.",
}


class BaseConnectionForm(Form):
    providers = PROVIDERS

    base_url = forms.CharField(
        label="Base URL",
        max_length=2000,
        help_text="Of any server that speaks OpenAI's chat API. It usually ends in /v1.",
    )
    model = forms.CharField(
        max_length=200, help_text="As the server names it. On Azure, the deployment's name."
    )
    api_key = forms.CharField(
        label="API key",
        required=False,
        # It is never sent back, so after a refusal the browser keeps the field that it had.
        widget=forms.PasswordInput({"autocomplete": "new-password", "hx-preserve": True}),
        help_text="Stored encrypted, and never shown again. A local server may need none.",
    )
    auth_header = forms.CharField(
        label="Header for the key",
        initial=ConnectionDetails.auth_header,
        help_text="In Authorization, a bare key is sent as a bearer token.",
    )
    temperature = forms.FloatField(
        required=False, min_value=0, max_value=2, help_text="Left empty, the server decides."
    )
    max_tokens = forms.IntegerField(
        label="Most tokens in a reply",
        required=False,
        min_value=1,
        max_value=10_000_000,
        help_text="Optional. It stops a model that rambles, and lets a job budget tokens or money.",
    )
    timeout = forms.FloatField(
        label="Timeout in seconds", initial=ConnectionDetails.timeout, min_value=1, max_value=600
    )
    concurrency = forms.IntegerField(
        label="Most calls at a time",
        required=False,
        initial=ConnectionDetails.concurrency,
        min_value=1,
        max_value=1000,
        help_text="Over all jobs together. It is halved for a while after a 429.",
    )
    prompt_price = forms.FloatField(
        label="Price of a million prompt tokens", required=False, min_value=0, max_value=1e9
    )
    completion_price = forms.FloatField(
        label="Price of a million reply tokens", required=False, min_value=0, max_value=1e9
    )
    cached_price = forms.FloatField(
        label="Price of a million cached prompt tokens",
        required=False,
        min_value=0,
        max_value=1e9,
        help_text="Left empty, they cost what other prompt tokens do.",
    )
    retry = forms.BooleanField(
        label="Retry a call that fails",
        required=False,
        help_text="Only if the agent does nothing twice for one rollout_id.",
    )

    def __init__(self, *args: Any, kind: ConnectionKind, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name, kinds in _ONLY_FOR.items():
            if kind not in kinds:
                del self.fields[name]
        if hint := _URL_HINTS.get(kind):
            self.fields["base_url"].label, self.fields["base_url"].help_text = "URL", hint
        if "timeout" in self.initial:
            self.initial["timeout"] = f"{self.initial['timeout']:g}"

    def essential(self) -> list[forms.BoundField]:
        return [field for field in self if field.name in _ESSENTIAL]

    def advanced(self) -> list[forms.BoundField]:
        return [field for field in self if field.name not in _ESSENTIAL]

    def details(self) -> ConnectionDetails:
        data = self.cleaned_data
        key = "" if data.get("forget_key") else data["api_key"] or None
        names = data.keys() - {"slug", "forget_key", "api_key"}
        return ConnectionDetails(api_key=key, **{n: data[n] for n in names if data[n] is not None})


class ConnectionForm(BaseConnectionForm):
    slug = forms.CharField(help_text="Its name here and in the API, without spaces: support-model.")
    field_order = ["slug"]


class ConnectionEditForm(BaseConnectionForm, VersionedForm):
    forget_key = forms.BooleanField(label="Remove the stored key", required=False)
    field_order = ["base_url", "model", "api_key", "forget_key"]
