from collections.abc import Iterable

from django import forms
from django.http import QueryDict

from dashboard.forms.base import Form, text_area
from dashboard.forms.connections import BaseConnectionForm
from dashboard.forms.programs import metric_choices, model_choices
from playbooks.domain.metrics import Metric
from playbooks.domain.programs import ConnectionKind
from playbooks.models import Connection

IN_FORM = {"form": "improve"}  # for a control that stands outside the form's element


class ImproveForm(Form):
    """What is needed beside the examples. The services say what is still missing."""

    instruction = forms.CharField(
        required=False,
        widget=text_area(4, placeholder="Route the customer's message to the right team."),
        help_text="Your prompt as it is today. It is not rewritten: the playbook's bullets follow "
        "it. Leave it empty if the file brings its own.",
    )
    student = forms.ChoiceField(
        label="Model",
        required=False,
        help_text="It answers the examples, and then writes bullets about its mistakes.",
    )
    name = forms.CharField(
        label="Name of the playbook",
        required=False,
        max_length=200,
        widget=forms.TextInput(IN_FORM | {"placeholder": "That of the file"}),
    )
    metric = forms.ChoiceField(required=False, widget=forms.Select(IN_FORM))

    def __init__(
        self, data: QueryDict | None, connections: Iterable[Connection], *, student: str = ""
    ) -> None:
        super().__init__(data, initial={"student": student})
        builtin, *named = model_choices(connections, [ConnectionKind.CHAT])
        self.offer("student", [*(named or [("", "None yet")]), builtin])
        metrics = [choice for choice in metric_choices() if choice[0] != Metric.ENDPOINT]
        self.offer("metric", [("", "The suggested one"), *metrics])


class NewModelForm(BaseConnectionForm):
    def __init__(self, data: QueryDict | None) -> None:
        super().__init__(data, kind=ConnectionKind.CHAT, prefix="new")
        self.fields["model"].label = "Model's name"
        # The server never sends a key back, so the browser keeps this box as it is.
        self.fields["api_key"].widget.attrs["hx-preserve"] = self.is_bound
