"""Typing an expected answer: the labels are offered, and an unusual answer is asked about."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from django import forms
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from dashboard.forms.base import Form
from playbooks.domain.audit import digest
from playbooks.domain.fitting import UnusualAnswer

MOST_ANSWERS_LISTED = 500


def offered_labels(labels: Sequence[str]) -> Sequence[str]:
    """The labels, if a list under a one-line field can hold them."""
    fits = len(labels) <= MOST_ANSWERS_LISTED and not any("\n" in label for label in labels)
    return labels if fits else ()


class LabelInput(forms.TextInput):
    def __init__(self, labels: Sequence[str], **attributes: Any) -> None:
        super().__init__({"list": "labels", "autocomplete": "off", **attributes})
        self._labels = labels

    def render(self, *args: Any, **kwargs: Any) -> SafeString:
        options = format_html_join("", '<option value="{}">', ((label,) for label in self._labels))
        field = super().render(*args, **kwargs)
        return format_html('{}<datalist id="labels">{}</datalist>', field, options)


class AnswerForm(Form):
    """Has a field `expected`. Once that is refused as unusual, a box can say that it is meant."""

    def offer_labels(self, labels: Sequence[str]) -> None:
        field = self.fields["expected"]
        if offered_labels(labels) and "\n" not in (self["expected"].value() or ""):
            field.widget = LabelInput(labels, autofocus=field.widget.attrs.get("autofocus", False))

    @property
    def is_meant(self) -> bool:
        """Whether the box was ticked for this very answer. Another one is checked anew."""
        return bool(self.data.get("meant") == digest(self.cleaned_data["expected"]))

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        answer = self.cleaned_data["expected"]
        with super().showing_refusals():
            yield
        if isinstance(self.refusal, UnusualAnswer):
            names = list(self.fields)
            box = forms.CheckboxInput({"value": digest(answer)}, check_test=lambda _: False)
            self.fields["meant"] = forms.BooleanField(
                label="I mean this answer: save it all the same", required=False, widget=box
            )
            self.order_fields([*names[: names.index("expected") + 1], "meant"])
