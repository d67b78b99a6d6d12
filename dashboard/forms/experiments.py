from collections.abc import Sequence
from typing import Any

from django import forms

from dashboard.forms.base import Form
from playbooks.models import Label


class ShareForm(Form):
    percent = forms.FloatField(label="Share, in %", min_value=0, max_value=100, initial=10)

    @property
    def share(self) -> float:
        return round(float(self.cleaned_data["percent"]) / 100, 8)


class ExperimentForm(ShareForm):
    label = forms.ChoiceField(label="Release")
    revision = forms.IntegerField()
    roll_back = forms.BooleanField(
        label="Roll it back if it is shown to be worse", required=False, initial=True
    )

    def __init__(self, *args: Any, labels: Sequence[Label], head: int, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.offer("label", [(one.name, f"{one} (revision {one.revision})") for one in labels])
        self.fields["revision"] = forms.IntegerField(
            label="New revision", min_value=0, max_value=head
        )
