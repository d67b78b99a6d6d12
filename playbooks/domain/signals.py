"""What an agent reports of its own failures, and when two reports are the same failure."""

import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from typing import Any

from playbooks.domain.evidence import Record
from playbooks.domain.text import clip, fold, one_line

SIGNATURE_CHARS = 160


class SignalKind(StrEnum):
    ERROR_TURN = "error_turn"
    DEAD_END = "dead_end"
    RESOLVED_ERROR = "resolved_error"
    TOOL_ERROR = "tool_error"


_NAMES = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_NAME = rf"(?:{_NAMES})(?:[a-z]*day|uary|ruary|ch|il|e|y|ust|[a-z]*ber)?"
_DATE_WORD = re.compile(rf"\b{_NAME},? (?=#)|(?<=#) {_NAME}\b")
_WORD = re.compile(r"[#@]?[\w@+-]+(?:[.:,][\w@+-]+)*", re.ASCII)
_STATUS = re.compile(r"\b(http|status|status code|error code):? ([1-5]\d\d)\b")
_EXCEPTION = re.compile(r"^[\w.]*(?:Error|Exception)\b.*", re.MULTILINE)


class Signal(Record):
    kind: SignalKind
    tool: str = ""
    message: str

    def __str__(self) -> str:
        return f"{self.tool}: {self.message}" if self.tool else self.message

    @property
    def signature(self) -> str:
        """The tool and the gist of the message, without its ids, numbers and times."""
        gist = self.message
        if "Traceback (most recent call last)" in gist:  # its opening is the same for every error
            gist = (_EXCEPTION.findall(gist) or [gist])[-1]
        gist = clip(_with_status(gist[:2000]), SIGNATURE_CHARS)
        return f"{clip(one_line(self.tool), 80)}: {gist}" if self.tool.strip() else gist


def by_signature(reported: Iterable[Mapping[str, Any]]) -> dict[str, Signal]:
    """The first signal of each signature, in the order of the run."""
    signals: dict[str, Signal] = {}
    for one in reported:
        signal = Signal(kind=one["kind"], tool=one.get("tool") or "", message=one["message"])
        signals.setdefault(signal.signature, signal)
    return signals


def masked(message: str) -> str:
    """The message as a signature has it: folded, with # for each id, number and time."""
    text = _WORD.sub(lambda word: "#" if re.search(r"[\d@]", word[0]) else word[0], fold(message))
    for _ in ("day", "month"):
        text = _DATE_WORD.sub("", text)
    return re.sub(r"#(?:[ ,/]+#)+", "#", text)


def _with_status(message: str) -> str:
    statuses = [f"({name} {code})" for name, code in _STATUS.findall(fold(message))]
    return " ".join([masked(message), *statuses[:1]])  # 404 is not 500
