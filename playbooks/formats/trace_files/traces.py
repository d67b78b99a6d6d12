"""What every trace file is read into."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from playbooks.domain.answers import parsed
from playbooks.domain.errors import Invalid
from playbooks.domain.runs import LONGEST_COMMENT, RunReport, ScoreReport, ScoreSource, as_text
from playbooks.domain.signals import SignalKind
from playbooks.domain.text import clip, listed
from playbooks.formats.example_files.table import Notes

MADE_UP_KEY = "row-"  # starts the key of a row that has none; a digest of the row follows
Record = tuple[int, dict[str, Any]]  # with its line

_WORDS = {
    **dict.fromkeys(("true", "yes", "good", "up", "pass", "correct", "👍"), 1.0),
    **dict.fromkeys(("false", "no", "bad", "down", "fail", "incorrect", "👎"), 0.0),
}
_HIGH_IS_BAD = re.compile(r"halluc|toxic|harm|malic|bias|error|refus|latency|cost", re.IGNORECASE)


@dataclass(frozen=True)
class Choices:
    """What the user said about a file. Whatever is left empty is worked out."""

    inputs: tuple[str, ...] = ()  # columns of a plain file, as is `output`
    output: str = ""
    score: str = ""  # a column, or the name of a Langfuse score or an evaluation


@dataclass(frozen=True)
class NamedScore:
    line: int
    name: str
    run_key: str
    value: Any
    comment: Any = None
    expected: Any = None
    source: ScoreSource = ScoreSource.APP


@dataclass
class Traces:
    format: str = ""
    runs: list[RunReport] = field(default_factory=list)
    scores: list[ScoreReport] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)
    named_scores: list[NamedScore] = field(default_factory=list)  # of which one name is taken

    def add(self, line: int, **fields: Any) -> bool:
        """Add a run from its fields, unless it has no input. Raises Invalid, naming the line."""
        if fields["input"] in (None, "", [], {}):
            self.notes.add("Left out what has no input", line)
            return False
        try:
            self.runs.append(RunReport(**{n: v for n, v in fields.items() if v not in (None, "")}))
        except Invalid as error:
            raise Invalid(f"Line {line}: {error}", field="file") from error
        return True

    def time(self, line: int, value: Any) -> datetime | None:
        """Read ISO 8601, or a Unix time in seconds down to nanoseconds."""
        if not (text := as_text(value).strip()):
            return None
        with suppress(ValueError, OverflowError, OSError):
            if re.fullmatch(r"\d{10,19}(?:\.\d+)?", text):
                scale = 1000 ** ((len(text.partition(".")[0]) - 10) // 3)
                return datetime.fromtimestamp(float(text) / scale, UTC)
            if (at := datetime.fromisoformat(text.removesuffix(" UTC"))).year >= 1970:
                return at
        self.notes.add("A time not written like 2026-01-31T09:30:00Z was taken as now", line)
        return None

    def take_scores(self, wanted: str) -> None:
        """Keep the scores of one name: that which is wanted, or else the only one that fits."""
        by_name = defaultdict(list)
        for score in self.named_scores:
            if _number(score.value) is None:
                self.notes.add("Left out a score that is no number", score.line)
            else:
                by_name[score.name].append(score)
        names = listed([f"“{clip(name, 60)}”" for name in by_name]) or "none"
        if wanted and wanted not in by_name:
            raise Invalid(f"There is no score “{wanted}”. The file has {names}.", field="score")
        odd = {
            name: next((one for one in scores if not 0 <= (_number(one.value) or 0) <= 1), None)
            for name, scores in by_name.items()
        }
        if wanted and (bad := odd[wanted]):
            raise Invalid(f"{_out_of_range(bad)}.", field="score")
        fitting = [name for name in by_name if not (odd[name] or _HIGH_IS_BAD.search(name))]
        if name := wanted or (fitting[0] if len(fitting) == 1 else ""):
            self.scores = [_report(score) for score in by_name[name]]
            if len(by_name) > 1 and not wanted:
                self.notes.add(f"Of the scores {names}, “{clip(name, 60)}” was taken.")
        elif len(by_name) == 1 and (bad := next(iter(odd.values()))):
            self.notes.add(f"{_out_of_range(bad)}, so no score was taken.")
        elif by_name:
            self.notes.add(
                f"No score was taken. The file has {names}: import it again, and name as the "
                "score one in which 1 is good and 0 is bad."
            )


def mapping(value: Any) -> dict[str, Any]:
    return inner if isinstance(inner := parsed(value), dict) else {}


def objects(value: Any) -> list[dict[str, Any]]:
    items = parsed(value)
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def filled(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "", [], {})}


def failure(message: Any) -> dict[str, str]:
    return {"kind": SignalKind.ERROR_TURN.value, "message": as_text(message) or "It failed."}


def _number(value: Any) -> float | None:
    text = as_text(value).strip().casefold()
    try:
        number = _WORDS[text] if text in _WORDS else float(re.sub(r"^0,", "0.", text))
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _out_of_range(score: NamedScore) -> str:
    value = clip(as_text(score.value), 40)
    return f"Line {score.line}: “{clip(score.name, 60)}” is {value}, which is not from 0 to 1"


def _report(score: NamedScore) -> ScoreReport:
    try:
        return ScoreReport(
            run_key=score.run_key,
            score=_number(score.value) or 0.0,
            comment=clip(as_text(score.comment), LONGEST_COMMENT),
            expected=score.expected,
            source=score.source,
        )
    except Invalid as error:
        raise Invalid(f"Line {score.line}: {error}", field="file") from error
