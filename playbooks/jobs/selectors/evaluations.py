"""An Evaluate job's results: example by example, and as a confusion matrix."""

import math
from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

from django.db.models import Count, F, Q, QuerySet

from playbooks.models import ExampleResult, Job

LABELS_SHOWN = 20
SHADES = 4


class ResultFilter(StrEnum):
    ALL = ""
    WRONG = "wrong"
    FIXED = "fixed"
    BROKEN = "broken"


def example_results(job: Job, show: str = ResultFilter.ALL) -> QuerySet[ExampleResult]:
    threshold = float(job.config.passes_at)
    wanted = {
        ResultFilter.WRONG.value: Q(a_score__lt=threshold) | Q(b_score__lt=threshold),
        ResultFilter.FIXED.value: Q(b_score__gt=F("a_score")),
        ResultFilter.BROKEN.value: Q(b_score__lt=F("a_score")),
    }.get(show, Q())
    return job.example_results.filter(wanted).select_related("example__dataset").order_by("pk")


def in_cell(
    rows: QuerySet[ExampleResult], side: str, expected: str, answered: str
) -> QuerySet[ExampleResult]:
    label = Q(b_label=answered) if side == "b" else Q(a_label=answered)
    return rows.filter(label, example__expected=expected)


@dataclass(frozen=True)
class Cell:
    answered: str  # empty for an answer that is no label
    count: int
    shade: int  # by its share of the row, from 0 to SHADES
    is_right: bool


@dataclass(frozen=True)
class Matrix:
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    left_out: int  # labels, if there were too many to show


def confusion(job: Job, side: str) -> Matrix:
    """Return one side's confusion matrix. Of many labels, it keeps the most confused."""
    pairs = job.example_results.values_list(
        "example__expected", "b_label" if side == "b" else "a_label"
    )
    counts = Counter({(row, column): n for row, column, n in pairs.annotate(n=Count("pk"))})
    by_trouble = sorted(counts, key=lambda pair: (pair[0] == pair[1], -counts[pair], pair))
    labels = list(dict.fromkeys(label for pair in by_trouble for label in pair if label))
    shown = sorted(labels[:LABELS_SHOWN])
    columns = [*shown, ""] if any(counts[label, ""] for label in shown) else shown
    totals: Counter[str] = Counter()
    for (row, _), count in counts.items():
        totals[row] += count

    def cell(row: str, column: str) -> Cell:
        count = counts[row, column]
        return Cell(column, count, math.ceil(SHADES * count / max(totals[row], 1)), row == column)

    rows = [(row, [cell(row, column) for column in columns]) for row in shown]
    return Matrix(columns, rows, len(labels) - len(shown))
