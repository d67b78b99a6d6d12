"""What a job asks of the client that runs it, and what the client answers."""

from enum import StrEnum

from pydantic import Field

from playbooks.domain.evidence import Record
from playbooks.domain.signals import Signal


class ClientTaskKind(StrEnum):
    RUN = "run"  # call the user's function
    SCORE = "score"  # call the user's metric


class ClientTaskAnswer(Record):
    output: str = ""
    signals: tuple[Signal, ...] = Field(default=(), max_length=50)
    trace: str = ""
    raised: bool = False  # the function did: the run scores 0, and the metric is not asked
    final: bool = False  # no outage caused this exception or blank, so it is scored without a retry
    score: float | None = None
    reason: str = ""
    stop: str = ""  # why there is no answer. This fails the job, and is never scored
