from collections.abc import Iterable
from typing import Any

from django import forms

from dashboard.forms.base import Form
from playbooks.domain.jobs import JobOptions
from playbooks.domain.text import counted
from playbooks.models import Dataset

_DEFAULTS = JobOptions()


class JobForm(Form):
    """The ranges are JobOptions', which the service checks."""

    dataset = forms.ChoiceField()
    max_proposals = forms.IntegerField(
        label="Proposals to try",
        initial=_DEFAULTS.max_proposals,
        help_text="One bullet for each cluster of failures, largest first.",
    )
    verify = forms.BooleanField(
        label="Verify each bullet on the examples", required=False, initial=_DEFAULTS.verify
    )
    runs_per_task = forms.IntegerField(
        label="Runs per example",
        initial=_DEFAULTS.runs_per_task,
        help_text="More runs average out a model that answers differently each time.",
    )
    min_held_in_gain = forms.FloatField(
        label="Least gain on train",
        required=False,
        help_text="From 0 to 1. Left empty: 0.05, or two examples if that is less.",
    )
    epsilon = forms.FloatField(
        label="Most loss on validation",
        initial=_DEFAULTS.epsilon,
        help_text="From 0 to 1, against both the last step and the job's start.",
    )
    max_calls = forms.IntegerField(
        label="Budget of model calls",
        required=False,
        help_text="Optional. At its budget the job stops, and proposes what it has kept.",
    )
    concurrency = forms.IntegerField(label="Calls at a time", initial=_DEFAULTS.concurrency)
    fresh = forms.BooleanField(label="Fresh: reuse no answers from earlier jobs", required=False)

    def __init__(self, *args: Any, datasets: Iterable[Dataset], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("dataset", ((d.slug, f"{d} ({counted(d.count, 'example')})") for d in datasets))

    def advanced(self) -> list[forms.BoundField]:
        return list(self)[3:]

    def options(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if name != "dataset"}
