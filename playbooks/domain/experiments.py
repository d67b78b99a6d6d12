"""Which side of an experiment a unit is on, how its runs count, and what they show."""

import bisect
import hashlib
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple

from playbooks.domain.confidence_sequences import (
    EffectEstimate,
    Sides,
    Totals,
    difference,
    pooled,
    weight_needed,
)
from playbooks.domain.runs import LONGEST_NAME

SMALLEST_GAP = 0.02  # that an estimate of the runs still needed is made for
UNEVEN_RATIO = 1.5  # between the shares of each side's runs that are scored
LOOK_GROWTH = 1.04  # in units, from one point of the chart to the next


class ExperimentStatus(StrEnum):
    RUNNING = "running"
    PROMOTED = "promoted"
    ROLLED_BACK = "rolled_back"
    STOPPED = "stopped"


class ExperimentVerdict(StrEnum):
    UNDECIDED = "undecided"
    BETTER = "better"
    WORSE = "worse"


class Allocation(NamedTuple):
    """All that serving needs of a running experiment."""

    id: int
    baseline: int  # the label's own revision
    revision: int  # the candidate
    share: float

    def takes(self, unit: str | None) -> bool:
        """Whether the unit gets the candidate. It still does at any larger share."""
        if not unit:
            return False
        if len(unit) > LONGEST_NAME:  # too long for a run, so the client goes by its digest
            unit = hashlib.sha256(unit.encode()).hexdigest()
        digest = hashlib.sha256(f"{self.id}:{unit}".encode()).digest()
        return int.from_bytes(digest[:4]) < self.share * 2**32


class RunChange(NamedTuple):
    """What a new run, or a new score for one, adds to its unit's sums."""

    is_candidate: bool
    at: datetime  # the run's time
    runs: int
    scored: int
    total: float


@dataclass
class UnitTotals:
    period: int  # in which it first ran
    is_candidate: bool
    runs: int = 0
    scored: int = 0
    total: float = 0


@dataclass
class Period:
    """A time with one share, and the totals of the units that first ran in it."""

    at: datetime
    share: float
    sides: Sides = field(default_factory=lambda: (Totals(), Totals()))


class Look(NamedTuple):
    """A point of the chart. `low` and `high` bound the change."""

    units: int
    baseline: float
    candidate: float
    low: float
    high: float


@dataclass
class Tally:
    """An experiment's sums, which take the same room however many runs they cover."""

    periods: list[Period]
    looks: list[Look] = field(default_factory=list)

    def add(self, unit: UnitTotals | None, change: RunChange) -> UnitTotals:
        """Count a change, and return its unit's new totals.

        A unit stays on the side where it began. Moving those that return after the share was
        raised would put the most active users on one side. But one that gets the candidate in its
        first period belongs there: its app had not yet heard of the experiment.
        """
        period = max(bisect.bisect_right(self.periods, change.at, key=lambda p: p.at) - 1, 0)
        unit = unit or UnitTotals(period, change.is_candidate)
        moves = change.is_candidate and change.runs and period == unit.period
        if change.is_candidate != unit.is_candidate and not moves:
            return unit
        self._count(unit, -1)
        if change.is_candidate != unit.is_candidate:
            unit = UnitTotals(period, is_candidate=True)
        unit.runs += change.runs
        unit.scored += change.scored
        unit.total += change.total
        self._count(unit, 1)
        self._look()
        return unit

    def _count(self, unit: UnitTotals, sign: int) -> None:
        side = self.periods[unit.period].sides[unit.is_candidate]
        side.runs += sign * unit.runs
        side.scored += sign * unit.scored
        if unit.scored > 0:
            mean = min(max(unit.total / unit.scored, 0), 1)
            side.units += sign
            side.total += sign * mean
            side.squares += sign * mean**2

    def _look(self) -> None:
        units = sum(side.units for period in self.periods for side in period.sides)
        is_due = not self.looks or units > self.looks[-1].units * LOOK_GROWTH
        if is_due and (look := ExperimentResult(self).look):
            self.looks.append(look)


@dataclass(frozen=True)
class ExperimentResult:
    """What a tally shows now."""

    tally: Tally

    @cached_property
    def sides(self) -> Sides:
        return pooled([period.sides for period in self.tally.periods])

    @property
    def runs(self) -> int:
        return sum(side.runs for side in self.sides)

    @cached_property
    def change(self) -> EffectEstimate | None:
        """None until both sides have a scored unit in one period."""
        strata = [period.sides for period in self.tally.periods]
        if not any(old.units and new.units for old, new in strata):
            return None
        return EffectEstimate(*map(float, difference(strata)))

    @property
    def verdict(self) -> ExperimentVerdict:
        if self.change and self.change.low > 0:
            return ExperimentVerdict.BETTER
        if self.change and self.change.high < 0:
            return ExperimentVerdict.WORSE
        return ExperimentVerdict.UNDECIDED

    @property
    def look(self) -> Look | None:
        if self.change is None:
            return None
        old, new = self.sides
        numbers = (old.mean or 0, new.mean or 0, self.change.low, self.change.high)
        return Look(old.units + new.units, *(round(number, 4) for number in numbers))

    @property
    def looks(self) -> list[Look]:
        """The stored points, then the present one."""
        if (now := self.look) is None:
            return []
        return [*(look for look in self.tally.looks if look.units < now.units), now]

    @property
    def gap(self) -> float:
        """The difference that `runs_needed` is reckoned for."""
        return max(abs(self.change.mean) if self.change else 0, SMALLEST_GAP)

    @property
    def runs_needed(self) -> int | None:
        """About how many more runs would show `gap`, if new units come at the same rate."""
        share = self.tally.periods[-1].share
        if not (self.change and 0 < share < 1) or self.verdict is not ExperimentVerdict.UNDECIDED:
            return None
        missing = weight_needed(self.gap, self.change.variance) - self.change.weight
        if missing <= 0 and abs(self.change.mean) < SMALLEST_GAP:
            return None
        units = sum(side.units for side in self.sides)
        runs = missing / (share * (1 - share)) * max(self.runs / units, 1)
        return max(int(float(f"{runs:.2g}")), 10)

    @property
    def is_scored_unevenly(self) -> bool:
        """Whether one side's runs are scored far more often, and by three standard errors."""
        old, new = self.sides
        if min(old.runs, new.runs) <= 0:
            return False
        less, more = sorted(side.scored / side.runs for side in self.sides)
        rate = (old.scored + new.scored) / self.runs
        variance = rate * (1 - rate) * (1 / old.runs + 1 / new.runs)
        return more > UNEVEN_RATIO * less and (more - less) ** 2 > 9 * variance
