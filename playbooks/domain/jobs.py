"""What a job is asked to do, and what it reports."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any

from pydantic import ConfigDict, Field, ValidationError

from playbooks.domain.errors import Invalid
from playbooks.domain.evidence import Evidence, Record, Scores
from playbooks.domain.text import counted


class JobKind(StrEnum):
    VERIFIED_EVOLVE = "verified_evolve"


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (JobStatus.QUEUED, JobStatus.RUNNING)


class JobOptions(Record):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    verify: bool = True
    max_proposals: int = Field(default=4, ge=1, le=1000)
    min_held_in_gain: float | None = Field(
        default=None, ge=0, le=1
    )  # None: min(0.05, 2 / train size)
    epsilon: float = Field(default=0.01, ge=0, le=1)
    runs_per_task: int = Field(default=1, ge=1, le=20)
    max_epochs: int = Field(
        default=1, ge=1, le=100
    )  # verified evolve has no epochs, and ignores it
    max_calls: int | None = Field(default=None, ge=1)
    concurrency: int = Field(default=8, ge=1, le=64)
    seed: int | None = Field(default=None, ge=0, lt=2**31)
    fresh: bool = False

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> "JobOptions":
        try:
            return cls.model_validate({k: v for k, v in options.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields)
                raise Invalid(f"This job has no option “{name}”. It takes: {known}.") from error
            raise Invalid(f"Option {name}: {first['msg']}.", field=name) from error


class Usage(Record):
    student_calls: int = 0
    teacher_calls: int = 0
    reused: int = 0


class Progress(Record):
    step: str = ""
    done: int = 0
    total: int = 0


class ClusterSummary(Record):
    title: str
    size: int
    sample: str


class Outcome(StrEnum):
    KEPT = "kept"
    REFUSED = "refused"  # measured, and the gate said no
    DROPPED = "dropped"  # never measured: the teacher's reply was unusable


class Trial(Record):
    """One cluster put to the teacher, and what became of the reply."""

    number: int
    cluster: ClusterSummary
    outcome: Outcome
    reason: str
    weakness: str = ""
    section: str = ""
    content: str = ""
    evidence: Evidence | None = None


class Stop(StrEnum):
    MAX_PROPOSALS = "max_proposals"
    NO_FAILURES = "no_failures"
    NO_CLUSTERS = "no_clusters"
    BUDGET = "budget"


class JobResult(Record):
    """Filled in as the job goes: `before` and `clusters` first, `after` and `stop` last."""

    before: Scores | None = None
    after: Scores | None = None
    clusters: tuple[ClusterSummary, ...] = ()
    proposals_tried: int = 0
    kept: int = 0
    best_score: float | None = None  # the highest validation score of any step that was kept
    stop: Stop | None = None

    @property
    def summary(self) -> str:
        """How the job ended, in a sentence or two. "Succeeded" alone would hide too much."""
        if self.stop is None:
            return ""
        if self.before is None:
            return "The budget of model calls does not cover scoring the playbook once."
        tried = counted(self.proposals_tried, "proposal")
        if self.stop is Stop.NO_FAILURES and not self.proposals_tried:
            return "The playbook already gets every train example right: there is nothing to learn."
        if not self.proposals_tried:
            return "The budget of model calls ran out before any proposal could be checked."
        outcome = f"Kept {self.kept} of {tried}." if self.kept else f"Kept none of {tried}."
        why = {
            Stop.MAX_PROPOSALS: "",
            Stop.NO_FAILURES: " It ended early because no train example fails any more.",
            Stop.NO_CLUSTERS: " It ended early because every cluster of failures had been tried.",
            Stop.BUDGET: f" The budget of model calls stopped it after {tried}.",
        }
        return outcome + why[self.stop]
