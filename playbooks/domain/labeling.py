"""The labeling queue's rules: what comes first, which inputs count as one, and what is a label."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from datetime import timedelta
from enum import IntEnum, StrEnum

from playbooks.domain.answers import as_json
from playbooks.domain.audit import digest
from playbooks.domain.examples import ROWS_PER_LABEL, Example
from playbooks.domain.text import fold

ENOUGH_EXAMPLES = 30  # new ones, for a job
HELD_FOR = timedelta(minutes=20)
LONGEST_LABEL = 80
COMPARED_CHARS = 2000  # from the end of an input, where a chat has its question

# Amounts and other short numbers stay, since they can decide an answer.
_ID = re.compile(
    r"#\s?\d+|\b(?:order|ticket|parcel|invoice|account|case|ref|id)(?: number| no\.?|:)? \d+"
    r"|\b(?=[a-z-]{1,12}\d{3})[a-z\d-]{6,64}\b|\b[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}\b"
    r"|\b[\w.+-]{1,64}@[\w.-]+"
)
_PUNCTUATION = re.compile(r"[.,!?;:…。、！？]++(?!\d)|[\"'’“”]")
_WORD = re.compile(r"[\u2e80-\u9fff\u0e00-\u0eff]|[^\W\u2e80-\u9fff\u0e00-\u0eff]+")


class Reason(IntEnum):
    """Why an item waits. The lowest comes first."""

    CHOSEN = 0
    DOUBTED = 1
    FAILED = 2
    VOTED_DOWN = 3
    NEW = 4

    @property
    def described(self) -> str:
        return {
            Reason.CHOSEN: "Someone chose it",
            Reason.DOUBTED: "A teacher doubts this label",
            Reason.FAILED: "It went badly",
            Reason.VOTED_DOWN: "It was voted down",
            Reason.NEW: "No example covers it",
        }[self]


class Decision(StrEnum):
    RIGHT = "right"
    CORRECTED = "corrected"
    WRITTEN = "written"  # for a run that had no output
    CLOSED = "closed"  # a doubt that was settled elsewhere


def input_fingerprint(inputs: Mapping[str, str]) -> str:
    """Return a digest that is equal for inputs that differ only in case, punctuation and ids."""
    texts = (_PUNCTUATION.sub("", _ID.sub("#", fold(inputs[name]))) for name in sorted(inputs))
    return digest("\n".join(fold(text) for text in texts))


def words_of(inputs: Mapping[str, str]) -> frozenset[str]:
    text = " ".join(value[-COMPARED_CHARS:] for value in inputs.values())
    return frozenset(_WORD.findall(text.casefold()))


def likeness(words: frozenset[str], examples: Iterable[frozenset[str]]) -> float:
    """Return the share of words that an input has in common with its nearest example."""
    shared = ((len(words & other), len(other)) for other in examples)
    return max((both / (len(words) + size - both) for both, size in shared if both), default=0)


def labels_among(answers: Sequence[str]) -> set[str]:
    """Return the answers that are labels, or none if they look like free text or JSON."""
    short = Counter(answer for answer in answers if _could_be_label(answer))
    are_few = len(short) > 1 and short.total() >= ROWS_PER_LABEL * len(short)
    return set(short) if are_few and short.total() >= 0.9 * len(answers) else set()


def fitted(inputs: Mapping[str, str], columns: Sequence[str]) -> dict[str, str]:
    """Return a run's inputs in the shape of a dataset with these columns, as far as they can be."""
    if columns and inputs.keys() >= set(columns):
        return {name: inputs[name] for name in columns}
    if len(columns) == 1 and len(inputs) > 1:
        return {"input": Example(0, dict(inputs), "").input_text}
    if inputs.keys() < set(columns):
        return {name: inputs.get(name, "") for name in columns}
    return dict(inputs)


def _could_be_label(answer: str) -> bool:
    return 0 < len(answer) <= LONGEST_LABEL and "\n" not in answer and as_json(answer) is None
