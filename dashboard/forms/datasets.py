from collections import Counter
from typing import Any

from django import forms
from django.http import QueryDict

from dashboard.forms.answers import MOST_ANSWERS_LISTED, AnswerForm
from dashboard.forms.base import Form, text_area
from dashboard.forms.versions import VersionedForm
from playbooks.datasets.edits import example_version
from playbooks.domain.examples import Example, Split
from playbooks.domain.text import clip
from playbooks.formats import example_files
from playbooks.formats.decoding import ENCODINGS
from playbooks.formats.example_files import Columns, DatasetDraft, Lists, ReadOptions, Table
from playbooks.models import Dataset

PREVIEW_ROWS = 8
_FOUND = ("", "Find it out")


class UploadForm(Form):
    file = forms.FileField(
        label="File of examples",
        help_text="CSV, TSV, xlsx, JSON or JSONL, with an input and an expected answer in each "
        "row. Files from OpenAI fine-tuning and evals, promptfoo and Langfuse work as they are.",
    )


class ReadingForm(Form):
    """What has to be known before a file has any columns. It lives in the preview's address."""

    sheet = forms.CharField(required=False, strip=False, widget=forms.Select)
    header = forms.IntegerField(label="Header line (0 for none)", required=False, min_value=0)
    separator = forms.ChoiceField(
        required=False,
        choices=[_FOUND, (",", "Comma"), (";", "Semicolon"), ("\t", "Tab"), ("|", "Bar")],
    )
    encoding = forms.ChoiceField(
        required=False,
        choices=[_FOUND, *ENCODINGS.items()],
        widget=forms.Select({"data-keeps-choices": True}),
    )

    def options(self) -> ReadOptions:
        self.is_valid()
        return ReadOptions(**self.cleaned_data)

    def fit(self, table: Table | None, sheets: list[str]) -> None:
        """Keep the fields that apply to this file."""
        first = table.sheet if table else "Choose a sheet"
        self.fields["sheet"].widget.choices = [("", first), *((name, name) for name in sheets)]
        if table and self.data.get("sheet"):
            self.fields["sheet"].widget.choices.pop(0)
        if table and table.header:
            self.fields["header"].widget.attrs["placeholder"] = table.header
        unwanted = {"separator", "encoding"} if sheets else set()
        unwanted |= {"sheet"} if len(sheets) < 2 else set()
        unwanted |= {"header", "separator"} if table and table.header is None else set()
        for name in unwanted:
            del self.fields[name]


class ColumnsForm(Form):
    """How to use an upload. It is always bound: at first, to the columns that seem plain."""

    input = forms.MultipleChoiceField(
        label="Input columns", required=False, widget=forms.CheckboxSelectMultiple
    )
    expected = forms.MultipleChoiceField(
        label="Expected answer",
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="Several columns become one JSON answer, with a field for each.",
    )
    lists = forms.ChoiceField(
        label="Lists of answers",
        required=False,
        choices=[
            ("", "Decide from the column"),
            (Lists.ANY.value, "Any one item is right"),
            (Lists.WHOLE.value, "The whole list is the answer"),
        ],
    )
    split = forms.ChoiceField(required=False)
    kind = forms.ChoiceField(
        required=False,
        choices=[("", "Decide from the answers"), ("labels", "Labels"), ("text", "Free text")],
        help_text="In a label task the student is given the list of labels.",
    )
    only = forms.MultipleChoiceField(
        label="Keep only these answers", required=False, widget=forms.CheckboxSelectMultiple
    )

    def __init__(self, data: QueryDict, table: Table, joins: Dataset | None = None) -> None:
        ticked = data.getlist("expected")
        self.answers_of = expected = ticked[0] if len(ticked) == 1 else ""
        answers = Counter(answer for row in table.rows if (answer := row.cells.get(expected)))
        data = data.copy()
        # Ticks that were made for another column mean nothing now.
        data.setlist("only", [answer for answer in data.getlist("only") if answer in answers])
        super().__init__(data)
        self._table, self._joins = table, joins
        columns = [(name, clip(name, 80)) for name in table.columns]
        self.offer("input", columns)
        self.offer("expected", columns)
        self.offer("split", [("", "60/20/20, the same every time"), *columns])
        listed = sorted(answers, key=str.casefold) if len(answers) <= MOST_ANSWERS_LISTED else []
        self.offer("only", ((a, f"{clip(a, 80)} ({answers[a]:,})") for a in listed))
        if joins:
            del self.fields["kind"]
        cells = (cell for row in table.rows for cell in row.cells.values())
        if not any(cell.startswith("[") and not cell.startswith("[{") for cell in cells):
            del self.fields["lists"]

    def add_error(self, field: str | None, error: Any) -> None:
        """Make errors about columns form-wide: beside a field, they would outlive the preview."""
        super().add_error(None if field in ("input", "expected", "split") else field, error)

    def columns(self) -> Columns:
        data = self.cleaned_data
        expected = tuple(name for name in self._table.columns if name in data.get("expected", ()))
        return Columns(tuple(data.get("input", ())), expected, data.get("split", ""))

    def unused(self) -> list[str]:
        return example_files.unused(self._table, self.columns())

    def first_rows(self) -> list[list[str]]:
        rows = self._table.rows[:PREVIEW_ROWS]
        return [[row.cells.get(name, "") for name in self._table.columns] for row in rows]

    def draft(self) -> DatasetDraft:
        data = self.cleaned_data
        return example_files.draft(
            self._table,
            self.columns(),
            label_task={"labels": True, "text": False}.get(data.get("kind", "")),
            only_answers=set(data.get("only", ())),
            lists=Lists(data["lists"]) if data.get("lists") else None,
            instruction=self._joins.instruction if self._joins else None,
        )


class DatasetForm(ColumnsForm):
    slug = forms.CharField(help_text="The dataset's name, here and in the API.")
    note = forms.CharField(
        required=False, help_text="Optional: where it came from, and who labelled it."
    )


def suggested_columns(table: Table, like: Columns | None = None) -> QueryDict:
    """What a `ColumnsForm` is bound to before anyone has chosen."""
    plain = example_files.suggest(table, Columns(), like=like)
    data = QueryDict(mutable=True)
    data.setlist("input", list(plain.inputs))
    data.setlist("expected", list(plain.expected))
    data["split"] = plain.split
    return data


class ExampleForm(AnswerForm, VersionedForm):
    """A box for each input and each answer or check, and an empty one for another."""

    def __init__(self, data: QueryDict | None, dataset: Dataset, old: Example | None) -> None:
        super().__init__(data, version=example_version(old) if old else "")
        self._names: list[str] = dataset.input_columns
        self._old = old
        for number, name in enumerate(self._names):
            self._box(f"input_{number}", name, old.inputs[name] if old else "")
        self.fields["input_0"].widget.attrs["autofocus"] = True
        if old and old.checks:
            self._boxes("check", "Check", "Another check", [str(check) for check in old.checks])
            self._box("expected", "Expected answer", "", "Fill it in to use it in place of checks.")
        else:
            self._box("expected", "Expected answer", old.expected if old else "")
        self.offer_labels(dataset.labels)
        if old is None:
            return
        if not old.checks:
            self._boxes("also", "Also right", "Another right answer", list(old.alternatives))
        self.fields["split"] = forms.ChoiceField(
            choices=[(split.value, split.capitalize()) for split in Split],
            initial=old.split.value,
            help_text="Examples with an equal input move along.",
        )

    def inputs(self) -> dict[str, str]:
        return dict(zip(self._names, self._typed("input"), strict=True))

    def changes(self) -> dict[str, Any]:
        data = self.cleaned_data
        changes = {"inputs": self.inputs(), "split": Split(data["split"]), "version": self.version}
        if self._old and self._old.checks and not data["expected"]:
            return changes | {"checks": self._typed("check")}
        return changes | {"expected": data["expected"], "alternatives": self._typed("also")}

    def _typed(self, kind: str) -> list[str]:
        return [text for name, text in self.cleaned_data.items() if name.startswith(f"{kind}_")]

    def _boxes(self, kind: str, label: str, another: str, texts: list[str]) -> None:
        posted = sum(name.startswith(f"{kind}_") for name in self.data)
        shown = [*texts, *[""] * max(posted - len(texts), 1)]  # no typed box goes missing
        for number, text in enumerate(shown):
            self._box(f"{kind}_{number}", label if text else another, text)

    def _box(self, name: str, label: str, text: str, hint: str = "") -> None:
        self.fields[name] = forms.CharField(
            label=label, required=False, initial=text, help_text=hint, widget=text_area(2)
        )
