"""What an app reports of one run, and how well runs went."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any
from urllib.parse import urlsplit

from playbooks.domain.errors import Invalid
from playbooks.domain.evidence import Score
from playbooks.domain.limits import check_fraction
from playbooks.domain.signals import SignalKind
from playbooks.domain.statistics import score_interval
from playbooks.domain.text import check_length, is_storable

LONGEST_NAME = 200  # of a key, a unit, a model or a target
LONGEST_URL = 2000
LONGEST_COMMENT = 10_000
FAILED_BELOW = 0.5  # an outcome


@dataclass(frozen=True, kw_only=True)
class RunReport:
    """One run as an app reports it. Raises Invalid, naming a field that is not safe to store."""

    signals: Sequence[Mapping[str, Any]] = ()  # each with `kind`, `message` and perhaps `tool`
    key: str = ""
    target: str = ""
    input: Any = None  # text or JSON, as is `output`
    output: Any = None
    score: float | None = None
    revision: int | None = None
    label: str | None = None  # that the app asked for; empty if it asked for none
    bullet_ids: Sequence[str] = ()
    model: str = ""
    trace_url: str = ""
    unit: str = ""  # the user or conversation
    at: datetime | None = None  # when it ran; UTC if it names no zone
    metadata: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "at":
                check_storable(value, name)
        for name in ("key", "unit", "target", "model"):
            check_length(getattr(self, name), name, LONGEST_NAME)
        check_length(self.label or "", "label", LONGEST_NAME)
        if self.score is not None:
            check_fraction("score", self.score)
        _check_time(self.at)
        for place, signal in enumerate(self.signals):
            if signal.get("kind") not in list(SignalKind):
                kinds = ", ".join(SignalKind)
                raise Invalid(f"signals.{place}.kind must be one of {kinds}.", field="signals")
            if not isinstance(signal.get("message"), str):
                raise Invalid(f"signals.{place}.message must be text.", field="signals")
            if not isinstance(signal.get("tool") or "", str):
                raise Invalid(f"signals.{place}.tool must be text.", field="signals")
        check_length(self.trace_url, "trace_url", LONGEST_URL)
        if self.trace_url and not _is_web_link(self.trace_url):
            raise Invalid(
                "The trace_url must start with http:// or https://, name a host and hold no space.",
                field="trace_url",
            )

    @property
    def outcome(self) -> float | None:
        """The score. Without one: 0 if a signal tells of an unresolved failure, or else unknown."""
        if self.score is not None:
            return self.score
        has_failed = any(signal["kind"] != SignalKind.RESOLVED_ERROR for signal in self.signals)
        return 0.0 if has_failed else None

    def time(self, now: datetime) -> datetime:
        return _no_later(self.at, now)


class ScoreSource(StrEnum):
    APP = "app"  # the app's code, or its user
    JUDGE = "judge"  # a model


@dataclass(frozen=True, kw_only=True)
class ScoreReport:
    """A score for the run with this key. Raises Invalid, naming the field."""

    run_key: str
    score: float
    comment: str = ""
    expected: Any = None  # the right output, as text or JSON
    source: ScoreSource = ScoreSource.APP
    at: datetime | None = None  # when it was given

    def __post_init__(self) -> None:
        for name in ("run_key", "score", "comment", "expected"):
            check_storable(getattr(self, name), name)
        _check_time(self.at)
        if not self.run_key:
            raise Invalid("The run_key is empty. Give the key of the run.", field="run_key")
        check_length(self.run_key, "run_key", LONGEST_NAME)
        check_length(self.comment, "comment", LONGEST_COMMENT)
        check_fraction("score", self.score)

    def time(self, now: datetime) -> datetime:
        return _no_later(self.at, now)


@dataclass(frozen=True)
class Rate:
    """A mean outcome with Wilson's 95% interval, which errs wide for scores between 0 and 1."""

    runs: int
    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, total: float, runs: int) -> "Rate":
        return cls(runs, total / runs, *score_interval(Score(points=total, count=runs)))


def as_text(value: Any, indent: int | None = None) -> str:
    """What an app sent as text or as JSON."""
    if value is None or isinstance(value, str):
        return value or ""
    return json.dumps(value, ensure_ascii=False, indent=indent)


def check_storable(value: Any, field: str) -> None:
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise Invalid(f"The {field} is not JSON: {error}.", field=field) from error
    if not is_storable(text) or "\\u0000" in text.replace("\\\\", ""):
        raise Invalid(f"The {field} holds NUL or half a character, which text cannot.", field=field)


def _check_time(at: datetime | None) -> None:
    if at and at.year < 1970:
        raise Invalid(f"The at is in the year {at.year}; it must be from 1970 on.", field="at")


def _no_later(at: datetime | None, now: datetime) -> datetime:
    """Return the time that an app gave, or `now` if it gave none or its clock is ahead."""
    if at is None:
        return now
    return min(at if at.tzinfo else at.replace(tzinfo=UTC), now)


def _is_web_link(url: str) -> bool:
    if " " in url or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname)
