"""What a job reports."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum

from playbooks.domain.evidence import (
    Case,
    Evidence,
    ProposalEvidence,
    Record,
    Score,
    ScoreChange,
    Scores,
)
from playbooks.domain.ops import OpType


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


ACTIVE = (JobStatus.QUEUED, JobStatus.RUNNING)


class Usage(Record):
    student_calls: int = 0
    teacher_calls: int = 0
    judge_calls: int = 0
    reused: int = 0  # student answers that cost no call
    skipped: int = 0  # student answers not asked for, since the gate was already lost
    reused_earlier: int = 0  # distinct answers taken from earlier jobs
    oldest_reused: datetime | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float = 0  # by the connections' prices

    @property
    def calls(self) -> int:
        return self.student_calls + self.teacher_calls + self.judge_calls

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Progress(Record):
    step: str = ""
    done: int = 0
    total: int = 0
    share: float = 0  # of the whole job that is done, roughly
    retrying: str = ""  # the cause, while a model is failing and being retried


class ClusterSummary(Record):
    title: str
    size: int
    sample: str


class Outcome(StrEnum):
    KEPT = "kept"
    REFUSED = "refused"  # measured, and the gate said no
    DROPPED = "dropped"  # never measured: the teacher's reply was unusable


class Trial(Record):
    """One op that a job weighed, and what became of it."""

    number: int
    outcome: Outcome
    reason: str
    type: OpType | None = OpType.ADD  # None: the reply held no op that could be read
    bullet_ids: tuple[str, ...] = ()
    section: str = ""
    content: str = ""
    weakness: str = ""  # the teacher's reason for it
    caution: str = ""  # why a person must decide it, whatever the playbook's rule
    cluster: ClusterSummary | None = None
    shown: tuple[str, ...] = ()  # keys of the inputs that its author saw, beyond earlier trials'
    times: int = 1  # how often the same op was dropped for the same reason
    evidence: Evidence | None = None


class Stop(StrEnum):
    FINISHED = "finished"
    MAX_PROPOSALS = "max_proposals"
    NO_FAILURES = "no_failures"
    NO_CLUSTERS = "no_clusters"
    BUDGET = "budget"
    NO_GAIN = "no_gain"  # another round brought nothing
    MAX_ROUNDS = "max_rounds"
    TEACHER = "teacher"  # it could not answer in form


class Epoch(Record):
    number: int
    examples: int  # fewer than all of train, if the budget cut it short
    score: Score  # on validation; on train if there is none
    ops: int
    tokens: int


class Round(Record):
    """One draft of a verified evolve, tried as a whole. These scores guided the job."""

    number: int
    ops: int
    scores: Scores | None = None  # None: it fixed nothing, so it was not run in full
    kept: bool = True


class DoubtedLabel(Record):
    """An example whose expected answer the teacher takes for a mistake."""

    line: int
    input: str
    expected: str
    reason: str
    suggested: str = ""  # what the teacher would expect instead, if it said


class AlikeBullets(Record):
    """Two bullets that look alike, and why they were not merged."""

    bullet_ids: tuple[str, ...]
    contents: tuple[str, ...]
    reason: str

    @property
    def bullets(self) -> list[tuple[str, str]]:
        return list(zip(self.bullet_ids, self.contents, strict=True))


class CheckResult(Record):
    """A playbook file against what is live. The counts are of distinct inputs."""

    passed: bool | None  # None: it could not tell
    fixed: int
    broke: int
    p_value: float  # the chance of losing so much by luck
    before: Score
    after: Score
    cases: tuple[Case, ...] = ()


class Ruling(Record):
    """A judge's score of one of the job's interactions."""

    score: float
    reason: str = ""


class JobResult(Record):
    """Filled in as the job goes: `before` and `clusters` first, `after` and `stop` last."""

    before: Scores | None = None
    after: Scores | None = None
    change: ScoreChange | None = None  # on the test split; for Evaluate, on all that it ran
    tokens: tuple[int, int] | None = None  # the playbook's size, before and after
    clusters: tuple[ClusterSummary, ...] = ()
    epochs: tuple[Epoch, ...] = ()
    rounds: tuple[Round, ...] = ()
    doubted_labels: tuple[DoubtedLabel, ...] = ()
    alike: tuple[AlikeBullets, ...] = ()
    check: CheckResult | None = None
    rulings: tuple[Ruling, ...] = ()
    best_epoch: int | None = None  # 0: the playbook as it was
    proposals_tried: int = 0
    kept: int = 0
    best_score: float | None = None  # the highest validation score of any step that was kept
    stop: Stop | None = None
    summary: str = ""  # how it ended, in a sentence or two: "succeeded" would hide too much
    advice: str = ""  # if it kept nothing: what to do about that

    @property
    def passed(self) -> bool | None:
        return self.check.passed if self.check else None

    @property
    def unread(self) -> int:
        """The replies with no readable answer, before or after, whichever had more."""
        return max((scores.unread for scores in (self.before, self.after) if scores), default=0)


@dataclass(frozen=True)
class JobOutput:
    """What a job returns. The kept trials are its proposal, in order."""

    result: JobResult
    trials: tuple[Trial, ...] = ()
    evidence: ProposalEvidence | None = None

    @property
    def kept(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.outcome is Outcome.KEPT]
