"""An interval for the difference of two sides' mean outcomes that holds at every look.

It is the normal-mixture confidence sequence (Robbins 1970) with an estimated variance
(Waudby-Smith et al. 2024). Totals may hold numpy arrays, to evaluate many looks at once.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# Below the 5% that is promised, since the variance is estimated and a unit's mean can still move.
ERROR_RATE = 0.04
# The mixture's prior weight, in effective units. It makes the interval tightest near 700 of them.
PRIOR_UNITS = 80


@dataclass
class Totals:
    """One side's sums. A unit counts once, by the mean outcome of its scored runs."""

    units: Any = 0  # that have a scored run
    total: Any = 0.0  # of the units' means
    squares: Any = 0.0
    runs: int = 0
    scored: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(**{name: value + vars(other)[name] for name, value in vars(self).items()})

    @property
    def mean(self) -> float | None:
        return min(max(self.total / self.units, 0), 1) if self.units else None

    @property
    def variance(self) -> Any:
        """With one success and one failure added, so that equal outcomes never claim certainty."""
        count = self.units + 2
        return (self.squares + 1) / count - ((self.total + 1) / count) ** 2


Sides = tuple[Totals, Totals]  # the baseline, then the candidate


class EffectEstimate(NamedTuple):
    """The candidate's mean less the baseline's. With a `weight` of 0 it says nothing."""

    mean: Any
    low: Any
    high: Any
    weight: Any  # effective units: n0 n1 / (n0 + n1)
    variance: Any  # of one unit


def pooled(strata: Sequence[Sides]) -> Sides:
    baseline, candidate = (sum(side, Totals()) for side in zip(*strata, strict=True))
    return baseline, candidate


def difference(strata: Sequence[Sides]) -> EffectEstimate:
    """Compare the sides within each stratum, and weigh those as Mantel and Haenszel do.

    A stratum is a period with one share. Pooling periods would take a drift for an effect.
    """
    weight = weighted = 0
    for old, new in strata:
        units = np.maximum(old.units + new.units, 1)
        weight = weight + old.units * new.units / units
        weighted = weighted + (new.total * old.units - old.total * new.units) / units
    old, new = pooled(strata)
    # The larger of the variances under "no difference" and as observed: either alone is too
    # small where failures are rare and one side is much the smaller.
    observed = new.variance * old.units + old.variance * new.units
    variance = np.maximum((old + new).variance, observed / np.maximum(old.units + new.units, 1))
    divisor = np.maximum(weight, 1e-9)
    mean, reach = weighted / divisor, radius(divisor, variance)
    return EffectEstimate(
        mean, np.maximum(mean - reach, -1), np.minimum(mean + reach, 1), weight, variance
    )


def radius(weight: Any, variance: Any) -> Any:
    widened = weight + PRIOR_UNITS
    return np.sqrt(variance * widened * np.log(widened / (PRIOR_UNITS * ERROR_RATE**2))) / weight


def weight_needed(gap: float, variance: float) -> float:
    """Return the effective units at which the interval about `gap` leaves out zero."""
    weights = np.geomspace(1, 1e9, 2000)
    return float(weights[np.argmax(radius(weights, variance) < gap)])
