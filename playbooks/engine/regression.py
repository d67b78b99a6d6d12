"""A check for regressions: whether a candidate is worse than what is live, beyond noise."""

from collections.abc import Sequence

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.domain.jobs import CheckResult, JobResult, Stop
from playbooks.domain.statistics import FEWEST_FIXES, sign_flip_test
from playbooks.domain.text import counted
from playbooks.engine.gate import cases_of, moves_in, unseen_counts
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import change, score, scores
from playbooks.engine.rollouts import Rollouts

FAILS_AT = 0.035  # well within 5% of false alarms, and five broken with none fixed still fail


def check_regression(
    rollouts: Rollouts, examples: Sequence[Example], live: Content, candidate: Content
) -> JobResult:
    """Scores come from each example's first draw, and the verdict from the moves that held.

    Each distinct input counts once, however often it was drawn: a mere change of order can move
    a few answers for good, as likely up as down.
    """
    comparison = Measurer(rollouts, examples).compare(live, candidate)
    before = [draws[0][0] for draws in comparison.draws.values()]
    after = [draws[0][1] for draws in comparison.draws.values()]
    moves = moves_in(comparison.pairs.values(), exposed=())
    fixed, broke = unseen_counts(moves)
    p_value = sign_flip_test([-float(move.change) for move in moves])
    is_blind = not any(result.mean for result in (*before, *after))
    found = CheckResult(
        passed=None if is_blind else p_value > FAILS_AT,
        fixed=fixed,
        broke=broke,
        p_value=p_value,
        before=score(before),
        after=score(after),
        cases=cases_of(moves),
    )
    rollouts.progress.begin("Done")
    return JobResult(
        before=scores(before),
        after=scores(after),
        change=change(before, after),
        check=found,
        stop=Stop.FINISHED,
        summary=_summary(found),
    )


def _summary(found: CheckResult) -> str:
    size = counted(found.before.count, "example")
    if found.passed is None:
        return f"Both sides scored nothing on all {size}, so no harm could show. Check the metric."
    if not (found.broke or found.fixed):
        return f"The file broke none and fixed none of {size}."
    told = f"The file broke {found.broke:,} and fixed {found.fixed:,} of {size}."
    if not found.passed:
        return f"{told} It is worse beyond noise."
    if found.broke <= found.fixed:
        return told
    if found.broke < FEWEST_FIXES:
        return f"{told} Fewer than {FEWEST_FIXES} could be chance, so read them."
    return f"{told} That could be chance."
