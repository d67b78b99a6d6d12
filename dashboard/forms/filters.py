"""Filters that live in a page's address. A value that makes no sense is taken as not given."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import Any

from django import forms
from django.http import QueryDict
from django.utils import timezone

from dashboard.forms.base import Form
from playbooks.content.selectors.browsing import BulletFilter
from playbooks.domain.audit import Action
from playbooks.domain.bullets import Source
from playbooks.domain.evidence import Verdict
from playbooks.domain.ops import OpType
from playbooks.traffic.selectors.run_lists import OutcomeFilter

MOST_DAYS = 3660


def _choice(label: str, nothing: str, choices: Iterable[tuple[str, str]] = ()) -> forms.ChoiceField:
    widget = forms.Select({"aria-label": label})
    return forms.ChoiceField(required=False, choices=[("", nothing), *choices], widget=widget)


def _search(label: str) -> forms.CharField:
    widget = forms.SearchInput({"aria-label": label, "placeholder": label})
    return forms.CharField(required=False, max_length=2000, widget=widget)


def _day(label: str) -> forms.DateField:
    return forms.DateField(
        required=False, widget=forms.DateInput({"type": "date", "aria-label": label})
    )


def _plain(values: Iterable[str]) -> list[tuple[str, str]]:
    return [(str(value), str(value)) for value in values]


class FilterForm(Form):
    def __init__(self, data: QueryDict, **offers: Iterable[str]) -> None:
        super().__init__(data)
        for name, values in offers.items():
            nothing = next(iter(self.fields[name].widget.choices))
            self.offer(name, [nothing, *_plain(values)])
        self.is_valid()

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class SearchForm(FilterForm):
    q = _search("Search bullets")
    by = _choice("Search by", "by words", [("meaning", "by meaning")])


class BulletFilterForm(SearchForm):
    section = forms.CharField(required=False, widget=forms.HiddenInput)
    show = _choice(
        "Show", "All bullets", [(show.value, show.capitalize()) for show in BulletFilter]
    )
    source = _choice("Source", "Any source", _plain(Source))
    tag = _choice("Tag", "Any tag")
    sort = _choice(
        "Order",
        "Prompt order",
        {
            "helpful": "Most helpful",
            "harmful": "Most harmful",
            "best": "Highest utility",
            "worst": "Lowest utility",
            "edited": "Last edited",
            "longest": "Longest",
        }.items(),
    )


class InboxFilterForm(FilterForm):
    q = _search("Search changes")
    playbook = _choice("Playbook", "All playbooks")
    type = _choice("Type", "Any type", [(kind.value, kind.title()) for kind in OpType])
    verdict = _choice(
        "Verdict",
        "Any verdict",
        {
            Verdict.VERIFIED.value: "Verified",
            Verdict.WEAK.value: "Weak",
            Verdict.UNVERIFIED.value: "Not verified",
            Verdict.REJECTED.value: "Failed the gate",
        }.items(),
    )


class AuditFilterForm(FilterForm):
    actor = _search("Who")
    playbook = _choice("Playbook", "All playbooks")
    action = _choice(
        "Action",
        "Any action",
        _plain(sorted({*Action, *(action.partition(".")[0] for action in Action)})),
    )
    since = _day("From")
    until = _day("To")


class TrendForm(FilterForm):
    section = _choice("Section", "Whole playbook")
    counts = _choice("Counts", "Per day", [("total", "Running total")])
    since = _day("From")
    until = _day("To")

    def __init__(self, data: QueryDict, **offers: Iterable[str]) -> None:
        today = timezone.now().date()
        data = data.copy()
        data["until"] = data.get("until") or today.isoformat()
        data["since"] = data.get("since") or (today - timedelta(days=29)).isoformat()
        super().__init__(data, **offers)

    @property
    def range(self) -> tuple[date, date]:
        today = timezone.now().date()
        start, end = sorted(self.given.get(name, today) for name in ("since", "until"))
        return date.fromordinal(max(start.toordinal(), end.toordinal() - MOST_DAYS)), end


class RunFilterForm(FilterForm):
    q = _search("Search runs")
    show = _choice(
        "Outcome",
        "All runs",
        [
            (OutcomeFilter.FAILED.value, "Bad runs"),
            (OutcomeFilter.GOOD.value, "Good runs"),
            (OutcomeFilter.UNKNOWN.value, "Outcome unknown"),
            (OutcomeFilter.LABELED.value, "Labeled"),
        ],
    )
    order = _choice("Order", "Latest first", [("worst", "Worst first")])
    revision = forms.IntegerField(
        required=False,
        min_value=0,
        widget=forms.NumberInput({"aria-label": "Revision", "placeholder": "Revision"}),
    )
    unit = forms.CharField(required=False, strip=False, widget=forms.HiddenInput)
