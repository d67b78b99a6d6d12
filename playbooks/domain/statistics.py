"""How far a measurement on few examples can be trusted. Intervals are at 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from playbooks.domain.evidence import Score, ScoreChange

SIGNIFICANCE = 0.05
FEWEST_FIXES = math.ceil(-math.log2(SIGNIFICANCE))  # five fixed and none broken: p = 1/32
_MOST_EXACT = 500  # changes; the normal curve does for more
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def sign_test(fixed: int, broke: int) -> float:
    """The chance of doing at least this well if the change only flipped coins."""
    from scipy.special import bdtr  # few processes need it, and scipy.stats takes a second more

    return float(bdtr(broke, fixed + broke, 0.5)) if fixed else 1.0


def sign_flip_test(changes: Sequence[float]) -> float:
    """The chance of gaining at least this much if each change could as well have been a loss.

    For changes of one size it is the sign test. Others weigh by their size, to a hundredth of the
    largest, so that a few wholly wrong answers are not outvoted by small gains.
    """
    if not (moved := [change for change in changes if change]):
        return 1.0
    largest = max(map(abs, moved))
    sizes = [max(round(100 * abs(change) / largest), 1) for change in moved]
    gained = [size for size, change in zip(sizes, moved, strict=True) if change > 0]
    if len(set(sizes)) == 1:
        return sign_test(len(gained), len(moved) - len(gained))
    if len(sizes) > _MOST_EXACT:
        return NormalDist(sum(sizes) / 2, math.hypot(*sizes) / 2).cdf(sum(sizes) - sum(gained))
    chances = np.ones(1)  # of each sum of the gains
    for size in sizes:
        chances = (np.pad(chances, (0, size)) + np.pad(chances, (size, 0))) / 2
    return min(float(chances[sum(gained) :].sum()), 1.0)


def discovery_level(p_values: Sequence[float], comparisons: int) -> float:
    """The largest p-value that counts, with false discoveries held to 5% (Benjamini-Hochberg)."""
    step = SIGNIFICANCE / max(comparisons, len(p_values), 1)
    ranks = [rank for rank, p in enumerate(sorted(p_values), 1) if p <= rank * step]
    return max(ranks, default=1) * step


def score_interval(score: Score) -> tuple[float, float]:
    """Return Wilson's interval, which errs wide for partial credit."""
    if score.mean is None:
        return 0, 1
    pull = _Z**2 / score.count
    centre = (score.mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * score.mean * (1 - score.mean) + pull**2 / 4) / (1 + pull)
    return max(centre - reach, 0), min(centre + reach, 1)


def paired_change(changes: Sequence[float]) -> ScoreChange | None:
    """The mean of each example's change, with Agresti and Min's interval.

    It adds half an example fixed, half a one broken and one unchanged. Without them, a few
    examples that all moved alike would claim an interval of no width.
    """
    from scipy.special import stdtrit

    if not (count := len(changes)):
        return None
    padded = count + 2
    centre = sum(changes) / padded
    variance = (sum(change**2 for change in changes) + 1) / padded - centre**2
    reach = float(stdtrit(padded - 1, 1 - SIGNIFICANCE / 2)) * math.sqrt(variance / padded)
    return ScoreChange(
        mean=sum(changes) / count,
        low=max(centre - reach, -1),
        high=min(centre + reach, 1),
        count=count,
    )
