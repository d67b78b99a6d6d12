"""The choice of a metric: its settings, and which one suits a dataset."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from pydantic import Field

from playbooks.domain.answers import as_json, is_number
from playbooks.domain.evidence import Options
from playbooks.domain.examples import Example
from playbooks.domain.reply_labels import is_option
from playbooks.domain.reply_numbers import number_in
from playbooks.domain.stated_answers import stated_answer

OWN_PREFIX = "python:"  # then a name from the METRICS setting
LONG_ANSWER_WORDS = 4
_TAGS = re.compile(r"[\w/.+-]+(?: ?[,;] ?[\w/.+-]+)+")


class Metric(StrEnum):
    EXACT_MATCH = "exact_match"
    LABEL = "label"
    NUMBER = "number"
    JSON_FIELDS = "json_fields"
    TOKEN_F1 = "token_f1"
    REGEX = "regex"
    JUDGE = "judge"
    ENDPOINT = "endpoint"


class MetricOptions(Options):
    threshold: float = Field(default=0.7, gt=0, le=1)  # an example fails below it
    tolerance: float = Field(default=0, ge=0)
    relative: bool = False  # the tolerance is a share of the expected number
    fields: tuple[str, ...] = ()  # none: every field of the expected object
    pattern: str = ""  # none: each expected answer is a pattern
    rubric: str = Field(default="", max_length=20_000)


@dataclass(frozen=True)
class Suggestion:
    metric: Metric
    why: str


def suggest(examples: Sequence[Example], *, is_label_task: bool) -> Suggestion:
    """Return the metric under which the answers, as a model would put them, score 1."""
    if any(check.needs_judge for example in examples for check in example.checks):
        return Suggestion(Metric.JUDGE, "the rows bring rubrics for a judge")
    answers = [e.expected for e in examples if not (e.checks or e.expects_calls)]
    if not answers:
        return Suggestion(
            Metric.EXACT_MATCH, "every row brings its own checks or expects a tool call"
        )
    if all(as_json(answer) is not None for answer in answers):
        return Suggestion(Metric.JSON_FIELDS, "the answers are JSON")
    # As labels, 1.1 and 1.10 are two.
    if all(map(is_number, answers)) and not (is_label_task and _has_equal_values(set(answers))):
        return Suggestion(Metric.NUMBER, "the answers are numbers")
    if not all(map(is_number, answers)) and all(map(_states_a_number, answers)):
        return Suggestion(Metric.NUMBER, "the answers are worked out to a number")
    if is_label_task or all(map(is_option, answers)):
        return Suggestion(Metric.LABEL, "the answers are a fixed set of labels")
    if _most(answers, _TAGS.fullmatch):
        return Suggestion(Metric.EXACT_MATCH, "the answers are lists of tags")
    if _most(answers, _is_long):
        return Suggestion(Metric.JUDGE, "the answers are free text, which has many right wordings")
    inputs = [example.input_text for example in examples]
    if _most(inputs, re.compile("[?？]").search) and not _most(answers, _is_code):
        return Suggestion(Metric.JUDGE, "a model answers such questions in a sentence")
    return Suggestion(Metric.EXACT_MATCH, "the answers are short")


def _most(texts: Sequence[str], holds: Callable[[str], object]) -> bool:
    return sum(bool(holds(text)) for text in texts) * 2 >= len(texts)


def _has_equal_values(numbers: set[str]) -> bool:
    return len(set(map(number_in, numbers))) < len(numbers)


def _states_a_number(answer: str) -> bool:
    is_stated = is_number(answer) or stated_answer(answer) is not None
    return is_stated and number_in(answer) is not None


def _is_code(answer: str) -> bool:
    """Whether it is a code such as 007 or card_arrival, which a model copies as it is."""
    return " " not in answer and not is_number(answer) and bool(re.search(r"[\d_]", answer))


def _is_long(answer: str) -> bool:
    """Whether it has several words. Scripts without spaces are measured in bytes."""
    return len(answer.split()) >= LONG_ANSWER_WORDS or (
        not answer.isascii() and len(answer.encode()) >= 40
    )
