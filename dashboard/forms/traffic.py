from typing import Any

from django import forms

from dashboard.forms.base import Form
from playbooks.formats.trace_files import Choices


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
