from typing import Any

from django import forms

from dashboard.forms.base import Form
from dashboard.forms.versions import VersionedForm
from playbooks.content.selectors import playbooks
from playbooks.domain.roles import Actor
from playbooks.domain.webhooks import SUBSCRIBABLE, Preset
from playbooks.webhooks.endpoints import WebhookDetails


def _event_name(event: str) -> str:
    said = event.replace("ops.", "changes.").replace("label.", "release.")
    return said.replace(".", " ").capitalize()


class WebhookForm(Form):
    name = forms.CharField(max_length=200)
    url = forms.CharField(
        label="URL",
        max_length=2000,
        widget=forms.TextInput({"autocomplete": "off", "inputmode": "url"}),
        help_text="Stored encrypted. Only its host is shown again.",
    )
    preset = forms.ChoiceField(
        label="Format", choices=[(Preset.JSON, "JSON"), (Preset.SLACK, "Slack message")]
    )
    playbook = forms.ChoiceField(required=False)
    events = forms.MultipleChoiceField(
        choices=[(event, _event_name(event)) for event in SUBSCRIBABLE],
        initial=SUBSCRIBABLE,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose at least one event."},
    )

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        named = playbooks.playbooks(actor).values_list("slug", "name")
        self.offer("playbook", [("", "Every playbook"), *named])

    def details(self) -> WebhookDetails:
        data: dict[str, Any] = {**self.cleaned_data, "url": self.cleaned_data["url"] or None}
        return WebhookDetails(**data)


class WebhookEditForm(WebhookForm, VersionedForm):
    active = forms.BooleanField(required=False, help_text="A paused webhook misses what happens.")

    def __init__(self, actor: Actor, *args: Any, **kwargs: Any) -> None:
        super().__init__(actor, *args, **kwargs)
        self.fields["url"].required = False
        self.fields["url"].help_text = "Leave this empty to keep the stored URL."
