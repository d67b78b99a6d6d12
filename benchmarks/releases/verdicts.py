"""Simulated experiments that are looked at after every run.

    .venv/bin/python -m benchmarks.releases.verdicts [--first-seed N]

numpy gives the totals after each run, and the product's own interval judges them all at once. One
experiment of each world also goes run by run through the product's tally, which must agree. It
exits 1 if a target is missed.
"""

import argparse
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import numpy as np

from benchmarks.support.harness import Checks
from playbooks.domain.confidence_sequences import EffectEstimate, Totals, difference
from playbooks.domain.experiments import ExperimentResult, Period, RunChange, Tally, UnitTotals

EXPERIMENTS, RUNS = 1000, 20_000
MOST_FALSE, MOST_UNITS = 0.05, 400


@dataclass(frozen=True)
class Scenario:
    name: str
    rates: tuple[float, float] = (0.8, 0.8)
    share: float = 0.1
    heavy: int = 0  # units that make nine runs in ten between them
    population: int = 0  # of the other units; 0 gives each run a new one


EQUAL = (
    Scenario("A new unit for each run, 10% share"),
    Scenario("A new unit for each run, 50% share", share=0.5),
    Scenario("Outcomes of 50%, 10% share", rates=(0.5, 0.5)),
    Scenario("Outcomes of 99%, 10% share", rates=(0.99, 0.99)),
    Scenario("10 units make 90% of the runs, 10% share", heavy=10),
    Scenario("10 units make 90% of the runs, 50% share", heavy=10, share=0.5),
    Scenario("The same 300 units return, 10% share", population=300),
    Scenario("The same 3,000 units return, 50% share", population=3000, share=0.5),
)
HARMFUL = (
    Scenario("80% to 70%, a new unit for each run", rates=(0.8, 0.7)),
    Scenario("80% to 70%, the same 5,000 units return", rates=(0.8, 0.7), population=5000),
    Scenario("80% to 50%, a new unit for each run", rates=(0.8, 0.5)),
)


def draw(world: Scenario, seed: int) -> tuple[Any, Any, Any]:
    """Return each run's unit, side and outcome. Units differ widely in their own success rates."""
    random = np.random.default_rng(seed)
    units = random.integers(world.population, size=RUNS) if world.population else np.arange(RUNS)
    if world.heavy:
        units = np.where(
            random.random(RUNS) < 0.9, RUNS + random.integers(world.heavy, size=RUNS), units
        )
    sides = random.random(RUNS + world.heavy) < world.share
    means = np.where(sides, world.rates[1], world.rates[0])
    rates = random.beta(2 * means, 2 * (1 - means))
    return units, sides[units], (random.random(RUNS) < rates[units]).astype(float)


def after_every_run(units: Any, sides: Any, outcomes: Any) -> tuple[EffectEstimate, Any]:
    """Return the interval after each run, and the units that the new side has by then."""
    order = np.argsort(units, kind="stable")
    places, ordered = np.arange(RUNS), outcomes[order]
    is_first = np.r_[True, np.diff(units[order]) != 0]
    start = np.maximum.accumulate(np.where(is_first, places, 0))
    sums = np.cumsum(ordered)
    mean = (sums - sums[start] + ordered[start]) / (places - start + 1)
    before = np.where(is_first, 0, np.roll(mean, 1))
    steps = np.empty((3, RUNS))
    steps[:, order] = is_first, mean - before, mean**2 - before**2
    old, new = (Totals(*np.cumsum(steps * side, axis=1)) for side in (~sides, sides))
    return difference([(old, new)]), new.units


def agrees_with_the_tally(world: Scenario, seed: int) -> bool:
    runs, now = draw(world, seed), datetime.now(UTC)
    expected, _ = after_every_run(*runs)
    tally, seen = Tally([Period(now, world.share)]), dict[int, UnitTotals]()
    for unit, side, outcome in zip(*(column.tolist() for column in runs), strict=True):
        seen[unit] = tally.add(seen.get(unit), RunChange(side, now, 1, 1, outcome))
    found = ExperimentResult(tally).change
    return found is not None and np.allclose(found, [column[-1] for column in expected])


def first_verdict(world: Scenario, seed: int) -> tuple[int, float]:
    """Return 1 for better, -1 for worse or 0 for none, and the new side's units at that look."""
    change, new_units = after_every_run(*draw(world, seed))
    verdicts = (change.low > 0).astype(int) - (change.high < 0)
    look = np.argmax(verdicts != 0)
    return int(verdicts[look]), float(new_units[look]) if verdicts[look] else np.inf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first-seed", type=int, default=0)
    first = parser.parse_args().first_seed
    checks, seeds = Checks(), range(first, first + EXPERIMENTS)
    checks.that(
        "numpy agrees with the tally", all(agrees_with_the_tally(w, first) for w in EQUAL + HARMFUL)
    )
    for world in EQUAL:
        false = np.mean([first_verdict(world, seed)[0] != 0 for seed in seeds])
        checks.that(f"{world.name}: a verdict in {false:.1%}", false <= MOST_FALSE)
    for world in HARMFUL:
        found = [first_verdict(world, seed) for seed in seeds]
        units = [count if verdict < 0 else np.inf for verdict, count in found]
        median, late = np.quantile(units, [0.5, 0.9], method="higher")
        told = f"{np.isfinite(units).mean():.1%} rolled back, median {median:.0f} units"
        told += f", 90% by {late:.0f}"
        checks.that(f"{world.name}: {told}", median <= MOST_UNITS)
    checks.exit()


if __name__ == "__main__":
    main()
