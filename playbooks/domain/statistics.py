"""How far a measurement on few examples can be trusted. Intervals are at 95%."""

import math
from collections.abc import Sequence
from statistics import NormalDist

from playbooks.domain.evidence import Change, Score

SIGNIFICANCE = 0.05
FEWEST_FIXES = math.ceil(-math.log2(SIGNIFICANCE))  # five fixed and none broken: p = 1/32
_Z = NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)


def sign_test(fixed: int, broke: int) -> float:
    """The chance of doing at least this well if the change only flipped coins."""
    from scipy.special import bdtr  # few processes need it, and scipy.stats takes a second more

    return float(bdtr(broke, fixed + broke, 0.5)) if fixed else 1.0


def discovery_level(p_values: Sequence[float], comparisons: int) -> float:
    """The largest p-value that counts, with false discoveries held to 5% (Benjamini-Hochberg)."""
    step = SIGNIFICANCE / max(comparisons, len(p_values), 1)
    ranks = [rank for rank, p in enumerate(sorted(p_values), 1) if p <= rank * step]
    return max(ranks, default=1) * step


def score_interval(score: Score) -> tuple[float, float]:
    """Wilson's. Partial credit varies less than right-or-wrong, so for it this errs wide."""
    if score.mean is None:
        return 0, 1
    pull = _Z**2 / score.count
    centre = (score.mean + pull / 2) / (1 + pull)
    reach = math.sqrt(pull * score.mean * (1 - score.mean) + pull**2 / 4) / (1 + pull)
    return max(centre - reach, 0), min(centre + reach, 1)


def paired_change(changes: Sequence[float]) -> Change | None:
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
    return Change(
        mean=sum(changes) / count,
        low=max(centre - reach, -1),
        high=min(centre + reach, 1),
        count=count,
    )
