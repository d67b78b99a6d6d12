"""The list of runs, a page at a time. No page counts the runs, or searches all of them."""

import re
from dataclasses import dataclass
from enum import StrEnum
from functools import reduce
from operator import or_

from django.db.models import Q, QuerySet

from playbooks.domain import word_search
from playbooks.domain.runs import FAILED_BELOW
from playbooks.models import Playbook, Run, Signature

PAGE_SIZE = 50
SCANNED = 5000  # runs that one request may look through

_CURSOR = re.compile(r"(\d{1,18})(?:_([01](?:\.\d+)?|\d(?:\.\d+)?e-\d+))?")


class OutcomeFilter(StrEnum):
    FAILED = "failed"
    GOOD = "good"
    UNKNOWN = "unknown"
    LABELED = "labeled"


_SHOWN = {
    OutcomeFilter.FAILED: Q(outcome__lt=FAILED_BELOW),
    OutcomeFilter.GOOD: Q(outcome__gte=FAILED_BELOW),
    OutcomeFilter.UNKNOWN: Q(outcome=None),
    OutcomeFilter.LABELED: ~Q(example_in=""),
}


@dataclass(frozen=True)
class RunFilters:
    q: str = ""  # a run's key, or words that must each be in its input, output, unit or metadata
    show: str = ""
    revision: int | None = None
    unit: str = ""
    signature: Signature | None = None
    worst_first: bool = False


@dataclass(frozen=True)
class RunPage:
    runs: list[Run]
    after: str  # the cursor to go on from; empty at the end


def run_page(
    playbook: Playbook, filters: RunFilters, after: str = "", size: int = PAGE_SIZE
) -> RunPage:
    """Return the matches among the next `SCANNED` runs, up to `size`. The latest come first."""
    if filters.q and (keyed := list(playbook.runs.exclude(key="").filter(key=filters.q))):
        return RunPage(keyed, "")
    order = ("outcome", "-pk") if filters.worst_first else ("-pk",)
    rows = playbook.runs.order_by(*order)
    if filters.worst_first:
        rows = rows.exclude(outcome=None)
    if cursor := _CURSOR.fullmatch(after):
        rows = rows.filter(_beyond(int(cursor[1]), float(cursor[2] or 0), filters.worst_first))
    ids: list[int] = []
    if condition := _condition(filters):
        # As a subquery, these would let Postgres walk through every other playbook's runs.
        ids = list(rows.values_list("pk", flat=True)[: SCANNED + 1])
        rows = Run.objects.filter(condition, pk__in=ids[:SCANNED]).order_by(*order)
    if len(found := list(rows[: size + 1])) > size:
        return RunPage(found[:size], _cursor(found[size - 1]))
    last = Run.objects.only("outcome").filter(pk=ids[-2]).first() if len(ids) > SCANNED else None
    return RunPage(found, _cursor(last) if last else "")


def failed_without_signals(playbook: Playbook) -> QuerySet[Run]:
    """Among the worst runs, those that only a score tells of."""
    worst = playbook.runs.filter(_SHOWN[OutcomeFilter.FAILED]).order_by("outcome", "-pk")
    return Run.objects.filter(pk__in=worst.values("pk")[:SCANNED], signals=[])


def _beyond(pk: int, outcome: float, worst_first: bool) -> Q:
    if worst_first:
        return Q(outcome__gte=outcome) & (Q(outcome__gt=outcome) | Q(pk__lt=pk))
    return Q(pk__lt=pk)


def _cursor(run: Run) -> str:
    return str(run.pk) if run.outcome is None else f"{run.pk}_{abs(run.outcome)!r}"


def _condition(filters: RunFilters) -> Q:
    found = _SHOWN[OutcomeFilter(filters.show)] if filters.show else Q()
    if filters.revision is not None:
        found &= Q(revision=filters.revision)
    if filters.unit:
        found &= Q(unit=filters.unit)
    if filters.signature:
        found &= Q(signatures=filters.signature)
    for term in word_search.terms(filters.q):
        pattern = word_search.pattern(term)
        places = ("input", "output", "unit", "metadata")
        found &= reduce(or_, (Q(**{f"{place}__iregex": pattern}) for place in places))
    return found
