from collections.abc import Iterable

from django import forms
from django.http import QueryDict

from dashboard.forms.base import Form, text_area


class TaskForm(Form):
    query = forms.CharField(
        label="Task",
        max_length=100_000,
        widget=text_area(2, placeholder="What a user might ask your app", autofocus=True),
    )
    label = forms.ChoiceField(label="Release", required=False)
    revision = forms.IntegerField(label="Or revision", required=False, min_value=0)
    k = forms.IntegerField(label="Bullets (k)", required=False, min_value=1, max_value=1000)
    max_tokens = forms.IntegerField(label="Token budget", required=False, min_value=1)
    everywhere = forms.BooleanField(label="Across all playbooks", required=False)

    def __init__(self, data: QueryDict | None, *, labels: Iterable[str]) -> None:
        super().__init__(data)
        self.offer("label", [("", "None: the latest"), *((name, name) for name in labels)])
