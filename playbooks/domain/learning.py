"""Learning from live traffic: its settings, and when a failure is worth a model call."""

from datetime import timedelta
from enum import StrEnum

from pydantic import Field

from playbooks.domain.evidence import Options

AVOIDANCE_SECTION = "failures_to_avoid"
FEWEST_CALLS = 2  # of one update: a reflection and a curation
MOST_CALLS = 5  # with a second try at each, and one for a prompt that was too long
LONGEST_PAUSE = timedelta(hours=1)
NEEDS_A_TEACHER = (
    "This playbook's teacher is builtin, which is no language model and cannot read feedback or "
    "errors. Choose a connection as the teacher in the playbook's program."
)


class LearningSettings(Options):
    from_failures: bool = True
    min_signals: int = Field(default=1, ge=1, le=1000)
    dedupe: bool = True
    daily_calls: int = Field(default=200, ge=0, le=1_000_000)
    max_section_size: int = Field(default=25, ge=1, le=100_000)


class Prompted(StrEnum):
    """What an update was started by."""

    FEEDBACK = "feedback"
    FAILURE = "failure"
    TASK = "task"


class Learning(StrEnum):
    """Whether a run started an update, or else why not."""

    STARTED = "started"
    CLEAN = "clean"
    OFF = "off"
    COVERED = "covered"
    TOO_FEW = "too_few"
    PAUSED = "paused"
    NO_TEACHER = "no_teacher"
    OVER_BUDGET = "over_budget"

    @property
    def described(self) -> str:
        return {
            Learning.STARTED: "An update was started.",
            Learning.CLEAN: "The run reported no failure signal.",
            Learning.OFF: "Learning from failures is off for this playbook.",
            Learning.COVERED: "Earlier updates cover these failures.",
            Learning.TOO_FEW: "The run had fewer new failure signatures than min_signals.",
            Learning.PAUSED: "Updates for this failure keep failing, so the next try waits.",
            Learning.NO_TEACHER: NEEDS_A_TEACHER,
            Learning.OVER_BUDGET: "The playbook's model calls for the day (UTC) were used up.",
        }[self]


class UpdateStatus(StrEnum):
    """What became of an update."""

    UNDER_WAY = "under_way"
    WAITING = "waiting"
    LIVE = "live"
    REJECTED = "rejected"  # or withdrawn
    NOTHING = "nothing_to_add"
    LAPSED = "lapsed"  # its bullets were accepted, and have since been deleted
    FAILED = "failed"

    @property
    def covers(self) -> bool:
        """Whether the same failure again is no reason for another update."""
        return self not in (UpdateStatus.LAPSED, UpdateStatus.FAILED)

    @property
    def may_retry(self) -> bool:
        return self is UpdateStatus.NOTHING or not self.covers


def pause_after(retries: int) -> timedelta:
    """Return the wait before a retry: none, then a minute, doubling, to spare the budget."""
    if not retries:
        return timedelta()
    return min(timedelta(minutes=1 << min(retries - 1, 10)), LONGEST_PAUSE)
