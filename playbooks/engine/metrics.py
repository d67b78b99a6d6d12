"""The metrics that need no model: each scores an output against one expected answer."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from playbooks.domain import patterns
from playbooks.domain.answers import UNSPACED, as_json, bare, json_values
from playbooks.domain.cell_values import matches_cell
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example
from playbooks.domain.metrics import Metric, MetricOptions
from playbooks.domain.reply_labels import label_in, with_rivals
from playbooks.domain.reply_numbers import number_in
from playbooks.domain.text import clip, fold

# Chinese, Japanese and Thai put no spaces between words, so each character is a token.
_TOKEN = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")
_MISSING = object()


@dataclass(frozen=True, slots=True)
class Grade:
    """One answer's score, an exact fraction from 0 to 1, so that rounding decides no case."""

    score: Fraction
    note: str = ""  # why, for a person and for the teacher
    is_unread: bool = False  # no answer could be made out in the output
    label: str = ""  # the label that the output was taken for
    flaw: str = ""  # equal for answers that are wrong in the same way
    fields: tuple[tuple[str, str], ...] = ()  # of a JSON answer: each, with its fault if it has one


Compare = Callable[[str, str], Grade]


def exact_match(output: str, expected: str) -> Grade:
    return Grade(Fraction(_canonical(output) == _canonical(expected)))


def _canonical(answer: str) -> str:
    """The bare answer. JSON loses its layout and the order of its keys."""
    text = bare(answer)
    return text if (value := as_json(text)) is None else json.dumps(value, sort_keys=True)


def label(output: str, expected: str, labels: tuple[str, ...]) -> Grade:
    if (named := label_in(output, labels or with_rivals(expected))) is None:
        return Grade(Fraction(0), "It gives no one label as its answer.", is_unread=True)
    return Grade(Fraction(bare(named) == bare(expected)), label=named)


def number(output: str, expected: str, options: MetricOptions) -> Grade:
    wanted, given = number_in(expected), number_in(output)
    if wanted is None or given is None:
        note = "It gives no one number as its answer."
        return Grade(Fraction(0), note, is_unread=True, flaw="No number in the answer")
    allowed = Fraction(str(options.tolerance)) * (abs(wanted) if options.relative else 1)
    return Grade(Fraction(abs(given - wanted) <= allowed))


def json_fields(output: str, expected: str, fields: Sequence[str] = ()) -> Grade:
    """Score the share of the expected fields that are right. Further fields cost nothing."""
    wanted = as_json(expected)
    given = _json_answer(output, wanted)
    leaves = _compared(wanted, fields)
    if given is None:
        note, flaw = "It holds no whole JSON value.", "No JSON in the answer"
        missing = tuple((path, flaw) for path in leaves)
        return Grade(Fraction(0), note, is_unread=True, flaw=flaw, fields=missing)
    found = dict(_leaves(given))
    faults = {
        path: f"{path}: {mismatch(value, found.get(path, _MISSING))}."
        for path, value in leaves.items()
        if not is_same_value(found.get(path, _MISSING), value)
    }
    return Grade(
        1 - Fraction(len(faults), len(leaves) or 1),
        " ".join([*faults.values()][:5]),
        flaw=f"Wrong {', '.join([*faults][:5])}" if faults else "",
        fields=tuple((path, faults.get(path, "")) for path in leaves),
    )


def _json_answer(output: str, wanted: Any) -> Any:
    """The first list, or the last of the objects that have the most of the expected fields."""
    values = [value for value in json_values(output) if type(value) is type(wanted)]
    if isinstance(wanted, dict):
        return max(reversed(values), key=lambda value: len(wanted.keys() & value), default=None)
    return next(iter(values), None)


def _compared(wanted: Any, fields: Sequence[str]) -> dict[str, Any]:
    return {
        path: value
        for path, value in _leaves(wanted)
        if not fields or any(path == name or path.startswith(f"{name}.") for name in fields)
    }


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if not (isinstance(value, dict) and value):
        yield path or "value", value
        return
    for name, inner in value.items():
        yield from _leaves(inner, f"{path}.{name}" if path else name)


def is_same_value(given: Any, wanted: Any) -> bool:
    """Compare JSON values. Expected text may be an untyped cell; 2 is 2.0, but not "2" or true."""
    if isinstance(wanted, str):
        return matches_cell(given, wanted)
    if isinstance(given, list) and isinstance(wanted, list):
        return len(given) == len(wanted) and all(map(is_same_value, given, wanted))
    if isinstance(given, dict) and isinstance(wanted, dict):
        return given.keys() == wanted.keys() and all(
            is_same_value(given[k], wanted[k]) for k in wanted
        )
    return isinstance(given, bool) == isinstance(wanted, bool) and bool(given == wanted)


def mismatch(wanted: Any, given: Any, missing: object = _MISSING) -> str:
    """Say what was expected and what was given. `missing` stands for no value."""
    first, second = (
        "nothing" if value is missing else clip(json.dumps(value, ensure_ascii=False), 80)
        for value in (wanted, given)
    )
    return f"expected {first}, got {second}"


def token_f1(output: str, expected: str) -> Grade:
    given, wanted = (Counter(_TOKEN.findall(fold(text))) for text in (output, expected))
    if not wanted:
        return exact_match(output, expected)
    return Grade(Fraction(2 * (given & wanted).total(), given.total() + wanted.total()))


def regex(output: str, expected: str, pattern: str = "") -> Grade:
    """Match the pattern. If it has a group, the first must equal the expected answer."""
    if (found := patterns.search(pattern or expected, output)) is None:
        return Grade(Fraction(0), "The pattern does not match.")
    return (
        exact_match(found[1] or "", expected) if pattern and found.groups() else Grade(Fraction(1))
    )


def comparison(metric: Metric, options: MetricOptions, labels: tuple[str, ...]) -> Compare:
    comparisons: dict[Metric, Compare] = {
        Metric.EXACT_MATCH: exact_match,
        Metric.LABEL: partial(label, labels=labels),
        Metric.NUMBER: partial(number, options=options),
        Metric.JSON_FIELDS: partial(json_fields, fields=options.fields),
        Metric.TOKEN_F1: token_f1,
        Metric.REGEX: partial(regex, pattern=options.pattern),
    }
    return comparisons[metric]


def check_gradable(metric: str, options: MetricOptions, example: Example) -> None:
    """Refuse, before any call is paid for, an expected answer that no output could meet."""
    try:
        if metric != Metric.JUDGE and any(check.needs_judge for check in example.checks):
            raise Invalid("it has an llm-rubric, which only the metric judge can grade.")
        if example.checks or example.expects_calls:
            return
        if metric == Metric.NUMBER and number_in(example.expected) is None:
            raise Invalid("its answer holds no number, or several.")
        if metric == Metric.JSON_FIELDS:
            if (wanted := as_json(example.expected)) is None:
                raise Invalid("its answer is not a JSON object or list.")
            if not _compared(wanted, options.fields):
                raise Invalid(f"its answer has none of the fields {', '.join(options.fields)}.")
        if metric == Metric.REGEX and not options.pattern:
            patterns.compiled(example.expected)
    except Invalid as error:
        which = f"line {example.line}" if example.line else "this example"
        message = f"The metric {metric} cannot score {which}: {error}"
        raise Invalid(message, field="metric") from error
