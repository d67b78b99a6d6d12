"""What a job measured, in the shape in which it is stored and shown."""

from enum import StrEnum
from statistics import fmean

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    """Stored as JSON, so a new field needs a default for the rows written before it."""

    model_config = ConfigDict(frozen=True)


class Verdict(StrEnum):
    VERIFIED = "verified"
    WEAK = "weak"
    REJECTED = "rejected"
    UNVERIFIED = "unverified"


class Score(Record):
    """`points` of `count` examples; `runs` holds the points of each separate run."""

    points: float
    count: int
    runs: tuple[float, ...] = ()

    @property
    def mean(self) -> float | None:
        return self.points / self.count if self.count else None


class Scores(Record):
    train: Score
    validation: Score
    test: Score | None = None


class Answer(Record):
    output: str
    score: float


class Case(Record):
    """One example whose score the bullet moved, with each run's answer before and after."""

    line: int
    split: str
    input: str
    expected: str
    before: tuple[Answer, ...]
    after: tuple[Answer, ...]
    fixed: bool
    shown_to_teacher: bool

    @property
    def mean_before(self) -> float:
        return fmean(answer.score for answer in self.before)

    @property
    def mean_after(self) -> float:
        return fmean(answer.score for answer in self.after)


class Assumptions(Record):
    """What the bullet was measured on top of."""

    revision: int = 0
    student: str = ""
    setup: str = ""  # a digest of the instruction, student, metric and serving mode
    builtin: bool = False
    earlier: tuple[int, ...] = ()  # positions of the ops kept before it in the same proposal


class Evidence(Record):
    """The counts are of distinct inputs that the teacher was never shown."""

    verdict: Verdict
    quotes: tuple[str, ...] = ()
    fixed: int = 0
    broke: int = 0
    unchanged: int = 0
    p_value: float | None = None
    shown_fixed: int = 0
    shown_broke: int = 0
    before: Scores | None = None
    after: Scores | None = None
    cases: tuple[Case, ...] = ()
    refusal: str = ""  # why the gate did not keep it
    examples_needed: int | None = None  # set when no bullet could have been verified
    assumed: Assumptions = Assumptions()
