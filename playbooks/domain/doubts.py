"""Doubted labels: what has become of one, and which answers may take its place."""

import json
from collections.abc import Sequence
from enum import StrEnum

from playbooks.domain.answers import as_json, bare, is_number, label_finder
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example, clean_value
from playbooks.domain.text import clip

QUOTED_CHARS = 200


class DoubtStatus(StrEnum):
    OPEN = "open"
    CORRECTED = "corrected"
    KEPT = "kept"
    OUTDATED = "outdated"  # its example has since been edited or deleted


def what_changed(doubted: Example, now: Example | None) -> str:
    """How the example differs from the one that was doubted. Its split does not matter."""
    if now is None:
        return "The example has since been deleted."
    changes = []
    if now.input_text != doubted.input_text:
        changes.append(f"its input is now “{clip(now.input_text, QUOTED_CHARS)}”")
    if now.expected != doubted.expected:
        changes.append(f"its answer is now “{clip(now.expected, QUOTED_CHARS)}”")
    if now.alternatives != doubted.alternatives:
        others = clip(", ".join(f"“{text}”" for text in now.alternatives), QUOTED_CHARS)
        changes.append(f"its other right answers are now {others or 'none'}")
    return f"The example has since been edited: {', and '.join(changes)}." if changes else ""


def correction(text: str, example: Example, labels: Sequence[str]) -> str:
    """The text as the example's new answer. Raises Invalid if the dataset could not use it."""
    if example.checks:
        raise Invalid("This example has checks. Edit it to change them.", field="expected")
    if not (answer := clean_value(text)):
        raise Invalid("Give the right answer.", field="expected")
    if labels and answer not in labels:
        if (label := label_finder(tuple(labels))[0].get(bare(answer))) is None:
            raise Invalid(
                f"“{clip(answer, 80)}” is not one of the dataset's labels. To give it a new one, "
                "edit the example.",
                field="expected",
            )
        answer = label
    old, new = as_json(example.expected), as_json(answer)
    if old is not None and type(new) is not type(old):
        shape = "object" if isinstance(old, dict) else "list"
        raise Invalid(f"The answer must be a JSON {shape}, as it is now.", field="expected")
    if answer == example.expected or (old is not None and new == old):
        raise Invalid("That is the answer that it has. Change it, or keep it.", field="expected")
    return answer


def usable_suggestion(text: str, example: Example, labels: Sequence[str]) -> str:
    """A teacher's suggestion as a whole answer in the form of the old one, or else nothing.

    One that names only some of a JSON answer's fields leaves the others as they are.
    """
    old, new = as_json(example.expected), as_json(text)
    if isinstance(old, dict) and isinstance(new, dict):
        if new.keys() - old.keys():
            return ""
        text = json.dumps(old | new, ensure_ascii=False)
    elif not labels and is_number(example.expected) and not is_number(text):
        return ""
    try:
        return correction(text, example, labels)
    except Invalid:
        return ""
