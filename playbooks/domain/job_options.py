"""What a job is asked to do."""

from typing import Annotated

from pydantic import Field

from playbooks.domain.bullets import Content
from playbooks.domain.evidence import Evidence, Options, Record
from playbooks.domain.examples import Split
from playbooks.domain.ops import Op
from playbooks.domain.programs import ModelChoice
from playbooks.domain.signals import Signal

Number = Annotated[int, Field(ge=0, lt=2**31)]
MOST_PROPOSALS = 1000
MOST_RUNS = 200  # that one job reads


class JobOptions(Options):
    """The options of every job kind, each of which ignores those that are not about it."""

    verify: bool = True
    max_proposals: int = Field(default=32, ge=1, le=MOST_PROPOSALS)
    proposals_per_round: int | None = Field(default=None, ge=1, le=MOST_PROPOSALS)
    max_rounds: int = Field(default=3, ge=1, le=20)
    min_held_in_gain: float | None = Field(default=None, ge=0, le=1)
    epsilon: float | None = Field(default=None, ge=0, le=1)
    runs_per_task: int = Field(default=1, ge=1, le=20)
    max_epochs: int = Field(default=1, ge=1, le=100)
    max_reflector_rounds: int = Field(default=2, ge=1, le=5)
    max_section_size: int = Field(default=25, ge=1, le=100_000)
    allow_dynamic_sections: bool = True
    max_calls: int | None = Field(default=None, ge=1)
    max_tokens: int | None = Field(default=None, ge=1)
    max_cost: float | None = Field(default=None, gt=0)
    concurrency: int = Field(default=16, ge=1, le=64)
    seed: Number | None = None
    fresh: bool = False
    stop_early: bool = True
    idle_days: int = Field(default=90, ge=1, le=36_500)
    remove_unexercised: bool = False
    revision: Number | None = None
    split: Split | None = None
    compare_revision: Number | None = None
    compare_student: str | None = Field(default=None, max_length=64)
    ops: tuple[Number, ...] = Field(default=(), max_length=1000)
    runs: tuple[Annotated[int, Field(ge=0, lt=2**63)], ...] = Field(
        default=(), max_length=MOST_RUNS
    )

    @property
    def compares(self) -> bool:
        """Whether an Evaluate job has a side B."""
        return self.compare_revision is not None or bool(self.compare_student or self.ops)


class Interaction(Record):
    """One run to reflect on: of an example in a job, or of an app in production."""

    input: str = ""
    output: str = ""
    expected: str = ""
    score: float | None = None
    feedback: str = ""
    signals: tuple[Signal, ...] = ()
    trace: str = ""
    bullet_ids: tuple[str, ...] = ()  # those that were served, as far as is known


class CheckedFile(Record):
    """A playbook file to compare with what is live."""

    name: str
    content: Content
    label: str = ""  # whose revision is the live one, if not the head
    withdrawn: tuple[str, ...] = ()  # the bullets of that revision that the label does not serve
    warnings: tuple[str, ...] = ()


class JobInput(Record):
    """What a job works on besides its revision and dataset, as it stood at the start."""

    ops: dict[int, Op] = {}
    earlier: tuple[Evidence, ...] = ()  # what those ops had, without its cases
    excluded_ids: tuple[str, ...] = ()  # bullets that a tidy job leaves alone
    rival: ModelChoice | None = None
    file: CheckedFile | None = None
    interaction: Interaction | None = None
    interactions: tuple[Interaction, ...] = ()  # for a job that reads many runs
    section: str = ""  # where an update's new bullets go, if not where the curator likes
