"""A check for regressions: whether a candidate is worse than what is live, beyond noise."""

from collections.abc import Sequence

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.domain.jobs import CheckResult, JobResult, Stop
from playbooks.domain.statistics import FEWEST_FIXES, sign_flip_test
from playbooks.domain.text import counted
from playbooks.engine.gate import UnseenResults
from playbooks.engine.measuring import Measurer
from playbooks.engine.results import change, scores
from playbooks.engine.rollouts import Rollouts

FAILS_AT = 0.035  # well within 5% of false alarms, and five broken with none fixed still fail


def check_regression(
    rollouts: Rollouts, examples: Sequence[Example], live: Content, candidate: Content
) -> JobResult:
    """Score both playbooks, and fail the candidate if it is worse beyond noise.

    Each distinct input counts once, however often it was drawn: a mere change of order can move
    a few answers for good, as likely up as down.
    """
    results = UnseenResults([Measurer(rollouts, examples).compare(live, candidate)], exposed=())
    before, after = results.before, results.after
    p_value = sign_flip_test([-float(move.change) for move in results.moves])
    scored_nothing = not any(result.mean for result in (*before, *after))
    passed = None if scored_nothing else p_value > FAILS_AT
    found = CheckResult(passed=passed, p_value=p_value, **results.fields())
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
