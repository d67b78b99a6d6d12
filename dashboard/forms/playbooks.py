from collections.abc import Iterable
from typing import Any

from django import forms
from django.utils.text import slugify

from dashboard.forms.base import Form, text_area
from playbooks.domain.programs import BUILTIN
from playbooks.domain.quality import GateFailed
from playbooks.domain.ranking import Serving, ServingMode
from playbooks.engine.metrics import METRICS
from playbooks.models import Connection


class PlaybookForm(Form):
    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    slug = forms.CharField(
        required=False, help_text="Its name in URLs and the API. Left empty, it follows the name."
    )
    description = forms.CharField(
        required=False,
        widget=text_area(2),
        help_text="Optional. It goes into the prompt, above the sections.",
    )

    def clean_slug(self) -> str:
        return str(self.cleaned_data["slug"] or slugify(self.cleaned_data.get("name", ""))[:64])


class BulletTextForm(Form):
    """The field for overriding the quality gates appears once one of them has refused."""

    content = forms.CharField(label="Bullet", widget=text_area(3, autofocus=True))
    override_reason = forms.CharField(
        label="Reason to override the quality gates",
        required=False,
        help_text="Give one to save the text as it is. The audit keeps it.",
    )

    @property
    def can_override(self) -> bool:
        return isinstance(self.refusal, GateFailed) or bool(self["override_reason"].value())


class BulletForm(BulletTextForm):
    section = forms.CharField(widget=forms.TextInput({"list": "sections", "autocomplete": "off"}))
    pinned = forms.BooleanField(required=False, label="Pinned: always served")


class BulletEditForm(BulletForm):
    version = forms.IntegerField(widget=forms.HiddenInput)


class ProgramForm(Form):
    instruction = forms.CharField(
        required=False,
        widget=text_area(4),
        help_text="What the student is told to do. The playbook follows it in the prompt.",
    )
    student = forms.ChoiceField(help_text="Answers the examples. Use the model that your app uses.")
    teacher = forms.ChoiceField(help_text="Reads the student's failures and proposes bullets.")
    metric = forms.ChoiceField(
        choices=[(name, name.replace("_", " ").capitalize()) for name in METRICS],
        help_text="Exact match ignores case, spacing, surrounding quotes and a closing full stop.",
    )
    mode = forms.ChoiceField(
        label="Serving",
        choices=[
            (ServingMode.FULL.value, "Full: every bullet, in every prompt"),
            (ServingMode.TOP_K.value, "Top k: the pinned bullets, and those nearest the input"),
        ],
    )
    k = forms.IntegerField(label="Bullets to serve (k)", min_value=1, max_value=1000)
    max_tokens = forms.IntegerField(
        label="Token budget",
        required=False,
        min_value=1,
        max_value=10_000_000,
        help_text="Optional. Bullets that would pass it are left out whole.",
    )

    def __init__(self, *args: Any, connections: Iterable[Connection], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        choices = [(BUILTIN, "builtin (no language model; label tasks only)")]
        choices += [(connection.slug, str(connection.choice)) for connection in connections]
        self.offer("student", choices)
        self.offer("teacher", choices)

    def program(self) -> dict[str, Any]:
        data = dict(self.cleaned_data)
        serving = Serving(ServingMode(data.pop("mode")), data.pop("k"), data.pop("max_tokens"))
        return data | {"serving": serving}
