from django import forms

from dashboard.forms.answers import AnswerForm
from dashboard.forms.base import text_area
from dashboard.forms.versions import VersionedForm
from playbooks.domain.learning import FEWEST_CALLS, MOST_CALLS


class LearningForm(VersionedForm):
    from_failures = forms.BooleanField(
        label="Learn from the failures that runs report", required=False
    )
    dedupe = forms.BooleanField(
        label="Skip failures that an earlier update covers",
        required=False,
        help_text="Without this, every failing run costs model calls.",
    )
    min_signals = forms.IntegerField(
        label="New signatures that a run needs",
        min_value=1,
        help_text="A run with fewer starts no update.",
    )
    daily_calls = forms.IntegerField(
        label="Model calls a day",
        min_value=0,
        help_text=f"For all updates, from midnight UTC. One takes {FEWEST_CALLS} as a rule, and "
        f"{MOST_CALLS} at most. 0 stops them.",
    )
    max_section_size = forms.IntegerField(
        label="Bullets in a section",
        min_value=1,
        help_text="An update adds to a section this large only beside a merge or a removal.",
    )


class LiveExampleForm(AnswerForm):
    inputs = forms.CharField(
        label="Input",
        widget=text_area(3),
        help_text="Text, or a JSON object with a field for each input of the dataset.",
    )
    expected = forms.CharField(label="Expected answer", widget=text_area(2, autofocus=True))
    slug = forms.CharField(
        label="Dataset",
        widget=forms.TextInput({"list": "dataset-slugs", "autocomplete": "off"}),
        help_text="A new slug makes a new dataset.",
    )
