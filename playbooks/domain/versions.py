"""Holding a decision to the version of what its maker saw.

Ops and bullets count their versions. For anything else, the version is a digest of what is shown.
A service takes the version that was seen, and calls `require_version` once it holds its lock.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.audit import canonical, digest
from playbooks.domain.errors import Conflict
from playbooks.domain.word_diff import Span, word_diff

Version = int | str


@dataclass(frozen=True)
class Change:
    """One thing that reads otherwise than when it was shown."""

    label: str
    before: str
    after: str
    note: str = ""

    @property
    def spans(self) -> list[Span]:
        return word_diff(self.before, self.after)


class Outdated(Conflict):
    """What a decision was about has another version by now."""

    def __init__(self, message: str, changes: Sequence[Change] = ()) -> None:
        super().__init__(message)
        self.changes = changes


def version_of(shown: object) -> str:
    """Return the version of a JSON value."""
    return digest(canonical(shown))[:16]


def is_outdated(seen: Version | None, current: Version) -> bool:
    """Whether the version seen is not the current one. None names no version, and never is."""
    return seen is not None and str(seen) != str(current)


def require_version(seen: Version | None, current: Version, subject: str, now: str = "") -> None:
    """Raise Outdated unless `seen` is current. `now` is a sentence on how the subject stands."""
    if is_outdated(seen, current):
        raise Outdated(f"{subject} has changed since you saw it. {now}".strip())
