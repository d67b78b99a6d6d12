from typing import Any

from django import forms

from dashboard.forms.base import Form
from dashboard.forms.filters import FilterForm
from playbooks.formats.trace_files import Choices
from playbooks.traffic.selectors.run_lists import OutcomeFilter


class RunFilterForm(FilterForm):
    q = forms.CharField(
        required=False,
        max_length=2000,
        widget=forms.SearchInput({"aria-label": "Search runs", "placeholder": "Search runs"}),
    )
    show = forms.ChoiceField(
        required=False,
        choices=[
            ("", "All runs"),
            (OutcomeFilter.FAILED.value, "Bad runs"),
            (OutcomeFilter.GOOD.value, "Good runs"),
            (OutcomeFilter.UNKNOWN.value, "Outcome unknown"),
            (OutcomeFilter.LABELED.value, "Labeled"),
        ],
        widget=forms.Select({"aria-label": "Outcome"}),
    )
    order = forms.ChoiceField(
        required=False,
        choices=[("", "Latest first"), ("worst", "Worst first")],
        widget=forms.Select({"aria-label": "Order"}),
    )
    revision = forms.IntegerField(
        required=False,
        min_value=0,
        widget=forms.NumberInput({"aria-label": "Revision", "placeholder": "Revision"}),
    )
    unit = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)


class TraceFileForm(Form):
    file = forms.FileField(
        label="Trace file",
        help_text="A Langfuse export, OpenTelemetry GenAI spans as JSON, or plain CSV or JSONL. "
        "Outputs and scores are optional.",
    )
    input = forms.CharField(
        label="Input columns", required=False, help_text="Of a plain file, parted by commas."
    )
    output = forms.CharField(label="Output column", required=False)
    score = forms.CharField(
        required=False, help_text="A column, or a score's name. 1 must be good and 0 bad."
    )

    @property
    def choices(self) -> Choices:
        said: dict[str, Any] = self.cleaned_data
        inputs = tuple(filter(None, map(str.strip, said["input"].split(","))))
        return Choices(inputs, said["output"], said["score"])
