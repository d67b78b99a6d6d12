"""A judge's rulings beside people's labels of the same answers."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.evidence import Score
from playbooks.domain.job_options import Interaction


@dataclass(frozen=True)
class JudgedCase:
    run: Interaction  # its `expected` is the person's answer
    is_right: bool  # says the person
    score: float
    passes: bool  # says the judge
    reason: str = ""
    run_id: int | None = None


@dataclass(frozen=True)
class Agreement:
    cases: Sequence[JudgedCase]

    @property
    def overall(self) -> Score:
        return _agreed(self.cases)

    @property
    def on_right(self) -> Score:
        return _agreed([case for case in self.cases if case.is_right])

    @property
    def on_wrong(self) -> Score:
        return _agreed([case for case in self.cases if not case.is_right])

    @property
    def differing(self) -> list[JudgedCase]:
        """The cases where they disagree. Wrong answers that passed come first."""
        return sorted((c for c in self.cases if c.passes != c.is_right), key=lambda c: c.is_right)

    @property
    def kappa(self) -> float | None:
        """Cohen's: 1 if they always agree, 0 at chance. None unless people found both kinds."""
        count, right = len(self.cases), self.on_right.count
        if not 0 < right < count:
            return None
        passed = sum(case.passes for case in self.cases)
        chance = (right * passed + (count - right) * (count - passed)) / count**2
        return (self.overall.points / count - chance) / (1 - chance)


def _agreed(cases: Sequence[JudgedCase]) -> Score:
    return Score(points=sum(case.passes == case.is_right for case in cases), count=len(cases))
