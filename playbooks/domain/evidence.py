"""What a job measured, in the shape in which it is stored and shown."""

from collections.abc import Mapping
from enum import StrEnum
from statistics import fmean
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from playbooks.domain.errors import Invalid, InvalidOption

_FAULTS = {
    "greater_than_equal": "must be at least {ge:,.10g}",
    "greater_than": "must be above {gt:,.10g}",
    "less_than_equal": "must be at most {le:,.10g}",
    "less_than": "must be below {lt:,.10g}",
    "string_too_long": "can have at most {max_length:,} characters",
    "too_long": "can have at most {max_length:,} items",
    "enum": "must be {expected}",
    "string_type": "must be text",
    "tuple_type": "must be a list",
    **dict.fromkeys(("int_type", "int_parsing", "int_from_float"), "must be a whole number"),
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), "must be a number"),
    **dict.fromkeys(("bool_type", "bool_parsing"), "must be true or false"),
}


class Record(BaseModel):
    """A frozen value that is stored as JSON, so a new field needs a default for old rows."""

    model_config = ConfigDict(frozen=True)


class Options(Record):
    """Settings that a user gives by name, where a misspelt one must not pass unnoticed."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @classmethod
    def parse(cls, options: Mapping[str, Any]) -> Self:
        try:
            return cls.model_validate({k: v for k, v in options.items() if v is not None})
        except ValidationError as error:
            first = error.errors()[0]
            name = str(first["loc"][0])
            if first["type"] == "extra_forbidden":
                known = ", ".join(cls.model_fields)
                raise Invalid(f"There is no option “{name}”. Choose from: {known}.") from error
            raise InvalidOption(name, _fault(first)) from error


def _fault(error: ErrorDetails) -> str:
    if wording := _FAULTS.get(error["type"]):
        return wording.format(**error.get("ctx", {}))
    return f"cannot be used: {error['msg']}"


class Verdict(StrEnum):
    VERIFIED = "verified"
    WEAK = "weak"
    REJECTED = "rejected"
    UNVERIFIED = "unverified"


class FieldScore(Record):
    """How often one field of a JSON answer was right, of the examples that expect it."""

    name: str
    points: float
    count: int

    @property
    def mean(self) -> float:
        return self.points / self.count


class Score(Record):
    """`points` of `count` examples; `runs` holds the points of each separate run."""

    points: float
    count: int
    runs: tuple[float, ...] = ()
    fields: tuple[FieldScore, ...] = ()  # for JSON answers
    wholly_right: float | None = None  # for JSON answers: the examples with no wrong field
    unread: int = 0  # replies in which the metric could make out no answer

    @property
    def mean(self) -> float | None:
        return self.points / self.count if self.count else None

    @property
    def wholly_right_share(self) -> float | None:
        if self.wholly_right is None or not self.count:
            return None
        return self.wholly_right / self.count


class Scores(Record):
    train: Score
    validation: Score
    test: Score | None = None

    @property
    def unread(self) -> int:
        return sum(score.unread for _, score in self if score)


class ScoreChange(Record):
    """The mean change in the score of `count` distinct inputs, and its 95% interval."""

    mean: float
    low: float
    high: float
    count: int

    @property
    def could_be_chance(self) -> bool:
        return self.low <= 0 <= self.high


class Answer(Record):
    output: str
    score: float
    note: str = ""  # why it scored so
    failed: bool  # it scored under the metric's threshold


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
    key: str  # of its input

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
    alongside: tuple[int, ...] = ()  # positions of the ops that shared its check, itself too
    beside: tuple[int, ...] = ()  # positions of the ops that stayed in while it was left out
    together: tuple[int, ...] = ()  # ids of all the ops that were measured as one change
    dataset: str = ""
    job: int | None = None


class EarlierCheck(Record):
    """What an op's evidence said before it was verified again."""

    job: int | None = None
    dataset: str = ""
    verdict: Verdict
    fixed: int = 0
    broke: int = 0
    p_value: float | None = None


class Evidence(Record):
    """What was measured of one op. The counts are of distinct inputs that no teacher saw."""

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
    unrun: int = 0  # examples left out once the gate could not be passed; they count as unchanged
    had_to_gain: bool = True  # a change that adds no words need only do no harm
    left_out: bool = False  # `before` is its proposal without it, and `after` the whole proposal
    is_sample: bool = False  # not every example that moved was traced: the counts are at least so
    comparisons: int = 1  # the ops that shared its job's 5% of false discoveries
    earlier_checks: tuple[EarlierCheck, ...] = ()  # oldest first
    assumed: Assumptions = Assumptions()


class ProposalEvidence(Record):
    """All of a proposal's ops as one change, on the distinct inputs that its author never saw."""

    verdict: Verdict
    fixed: int
    broke: int
    p_value: float
    change: ScoreChange
    before: Score
    after: Score
    cases: tuple[Case, ...] = ()
    # If not 0, all but the test examples were scored by drafts from so many folds. That measures
    # the way of learning, and not these very words.
    folds: int = 0
    assumed: Assumptions = Assumptions()
