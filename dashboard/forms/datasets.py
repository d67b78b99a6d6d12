from collections import Counter
from typing import Any

from django import forms
from django.http import QueryDict

from dashboard.forms.base import Form
from playbooks.formats import examples
from playbooks.formats.columns import Columns
from playbooks.formats.table import Table

MOST_ANSWERS_LISTED = 500


class UploadForm(Form):
    file = forms.FileField(
        label="File of examples",
        help_text="CSV, TSV or JSONL, with an input and an expected answer in each row.",
    )


class ColumnsForm(Form):
    """How to read an upload. It is always bound: at first, to the columns that seem plain."""

    input = forms.MultipleChoiceField(
        label="Input columns", required=False, widget=forms.CheckboxSelectMultiple
    )
    expected = forms.ChoiceField(label="Expected answer", required=False)
    split = forms.ChoiceField(required=False)
    kind = forms.ChoiceField(
        required=False,
        choices=[("", "Decide from the answers"), ("labels", "Labels"), ("text", "Free text")],
        help_text="In a label task the student is given the list of labels.",
    )
    only = forms.MultipleChoiceField(
        label="Keep only these answers", required=False, widget=forms.CheckboxSelectMultiple
    )
    slug = forms.CharField(help_text="The dataset's name, here and in the API.")
    note = forms.CharField(
        required=False, help_text="Optional: where it came from, and who labelled it."
    )

    def __init__(self, data: QueryDict, table: Table) -> None:
        expected = data.get("expected", "")
        answers = Counter(answer for row in table.rows if (answer := row.cells.get(expected)))
        data = data.copy()
        # Ticks that were made for another column mean nothing now.
        data.setlist("only", [answer for answer in data.getlist("only") if answer in answers])
        super().__init__(data)
        self._table = table
        columns = [(name, name) for name in table.columns]
        self.offer("input", columns)
        self.offer("expected", [("", "Choose a column"), *columns])
        self.offer("split", [("", "60/20/20, the same every time"), *columns])
        listed = sorted(answers, key=str.casefold) if len(answers) <= MOST_ANSWERS_LISTED else []
        self.offer("only", ((answer, f"{answer} ({answers[answer]:,})") for answer in listed))

    def add_error(self, field: str | None, error: Any) -> None:
        """The preview shows these. Beside their fields, they would outlive its next update."""
        super().add_error(None if field in ("input", "expected", "split") else field, error)

    def draft(self) -> examples.Draft:
        data = self.cleaned_data
        return examples.draft(
            self._table,
            Columns(tuple(data.get("input", ())), data.get("expected", ""), data.get("split", "")),
            label_task={"labels": True, "text": False}.get(data.get("kind", "")),
            only_answers=set(data.get("only", ())),
        )
