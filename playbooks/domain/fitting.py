"""Whether an answer that a person typed fits the dataset that it is to join."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from playbooks.domain.answers import as_json, bare, is_number
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example
from playbooks.domain.text import clip, fold, listed

QUOTED_CHARS = 80


class UnusualAnswer(Invalid):
    """Most likely a slip, but the person may say that it is meant."""

    def __init__(self, message: str) -> None:
        super().__init__(message, field="expected")


def fitting_answer(answer: str, held: Collection[Example], labels: Sequence[str]) -> str:
    """The answer, spelled as its label is. Raises UnusualAnswer if it is unlike those held."""
    answers = {example.expected for example in held if not example.checks}
    if not answers or answer in answers:
        return answer
    if as_json(next(iter(answers))) is not None and all(as_json(a) is not None for a in answers):
        _check_json(answer, answers)
    elif labels:
        return _label(answer, labels)
    elif not is_number(answer) and all(map(is_number, answers)):
        raise UnusualAnswer("The dataset's other answers are numbers, and this is not one.")
    return answer


def check_consistent(new: Example, held: Collection[Example]) -> None:
    """Refuse an example whose input the dataset has with another answer."""
    for old in held:
        right = (old.expected, *old.alternatives)
        if old.input_key == new.input_key and _meaning(new.expected) not in map(_meaning, right):
            raise Invalid(
                f"Line {old.line} has this input, with the answer {_quoted(old.expected)}. "
                "If that is wrong, edit it in the dataset.",
                field="expected",
            )


def _label(answer: str, labels: Sequence[str]) -> str:
    by_spelling = {bare(label): label for label in labels}
    if label := by_spelling.get(bare(answer)):
        return label
    if near := get_close_matches(bare(answer)[:200], by_spelling, n=1):
        hint = f"Did you mean {_quoted(by_spelling[near[0]])}?"
    else:
        hint = f"They are {listed([_quoted(label) for label in labels])}."
    raise UnusualAnswer(f"{_quoted(answer)} is not one of the dataset's labels. {hint}")


def _check_json(answer: str, others: Collection[str]) -> None:
    new, values = as_json(answer), [as_json(other) for other in others]
    if not any(type(value) is type(new) for value in values):
        raise UnusualAnswer(
            f"The dataset's other answers are JSON, such as {_quoted(min(others, key=len))}. "
            "Write this one the same way, or a job that compares fields will be refused."
        )
    known = {name for value in values if isinstance(value, dict) for name in value}
    if isinstance(new, dict) and (unknown := sorted(new.keys() - known)):
        raise UnusualAnswer(
            f"No other answer has the field {_quoted(unknown[0])}. "
            f"Theirs are {listed([_quoted(name) for name in sorted(known)])}."
        )


def _meaning(answer: str) -> object:
    value = as_json(answer)
    return fold(answer) if value is None else value


def _quoted(text: str) -> str:
    return f"“{clip(text, QUOTED_CHARS)}”"
