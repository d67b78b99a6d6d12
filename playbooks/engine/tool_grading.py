"""Scoring tool calls by their names and arguments."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from playbooks.domain.answers import json_values
from playbooks.domain.text import clip, make_storable
from playbooks.domain.tool_calls import ToolCall, calls_in, split_calls
from playbooks.engine.grading import NOTE_CHARS, Grader, Submission
from playbooks.engine.metrics import Grade, is_same_value, mismatch


@dataclass(frozen=True)
class ToolCallsFirst:
    """Grades the answers where a call is expected or made, and leaves the others to `rest`."""

    rest: Grader

    @property
    def calls_each(self) -> int:
        return self.rest.calls_each

    def grade(self, batch: Sequence[Submission]) -> list[Grade]:
        grades = [_by_calls(item) for item in batch]
        others = [item for item, grade in zip(batch, grades, strict=True) if grade is None]
        graded = iter(self.rest.grade(others))
        return [grade or next(graded) for grade in grades]


def _by_calls(item: Submission) -> Grade | None:
    example = item.example
    if not example.expects_calls and not example.tools:
        return None
    wanted = [split_calls(right)[1] for right in (example.expected, *example.alternatives)]
    given = split_calls(item.output)[1] or _written_calls(item.output)
    if example.checks or not (given or all(wanted)):
        return None
    return max((_compare(given, calls) for calls in wanted), key=lambda grade: grade.score)


def _written_calls(output: str) -> list[ToolCall]:
    """The calls in a reply's text, where an agent or a server without tool calling puts them."""
    return [call for value in json_values(output) for call in calls_in(value)]


def _compare(given: Sequence[ToolCall], wanted: Sequence[ToolCall]) -> Grade:
    """1 for the same calls in any order, and otherwise 0."""
    if (called := _names(given)) != (expected := _names(wanted)):
        return _wrong(f"Expected {expected}, got {called}")
    left = list(given)
    for call in wanted:
        namesakes = (other for other in left if other.name == call.name)
        closest = min(namesakes, key=lambda other: len(_differences(other, call)))
        left.remove(closest)
        if wrong := _differences(closest, call):
            note = " ".join(f"{call.name}, {name}: {fault}." for name, fault in wrong.items())
            return _wrong(f"Wrong {', '.join(wrong)} for {call.name}", note)
    return Grade(Fraction(1))


def _wrong(flaw: str, note: str = "") -> Grade:
    flaw, note = (make_storable(clip(text, NOTE_CHARS)) for text in (flaw, note or f"{flaw}."))
    return Grade(Fraction(0), note, flaw=flaw)


def _names(calls: Sequence[ToolCall]) -> str:
    return ", ".join(sorted(call.name for call in calls)) or "no tool call"


def _differences(given: ToolCall, wanted: ToolCall) -> dict[str, str]:
    """Each argument that is wrong, missing or unasked for. One that is null counts as left out."""
    mine, theirs = _arguments(given), _arguments(wanted)
    return {
        name: mismatch(theirs.get(name), mine.get(name), missing=None)
        for name in theirs | mine
        if not is_same_value(mine.get(name), theirs.get(name))
    }


def _arguments(call: ToolCall) -> dict[str, Any]:
    return call.arguments if isinstance(call.arguments, dict) else {"arguments": call.arguments}
