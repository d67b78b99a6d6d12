"""Evaluate: scoring a playbook, or two side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.domain.jobs import JobResult, Stop
from playbooks.domain.text import counted
from playbooks.engine.budget import BudgetSpent
from playbooks.engine.results import Result, change, mean, scores
from playbooks.engine.rollouts import Rollouts


@dataclass(frozen=True)
class Side:
    rollouts: Rollouts
    content: Content


def evaluate(
    sides: Sequence[Side], examples: Sequence[Example]
) -> tuple[JobResult, list[list[Result]]]:
    """Score one side or two, and return the results of each that the budget paid for.

    With one side, `after` is `before`. If the budget ran out on side B, there is no `after`.
    """
    names = ["the playbook"] if len(sides) == 1 else ["side A", "side B"]
    results: list[list[Result]] = []
    for side, name in zip(sides, names, strict=True):
        side.rollouts.progress.enter(len(results), len(sides))
        try:
            step = f"Scoring {name}"
            results.append(
                side.rollouts.baseline(side.content, examples, step=step, may_borrow=True)
            )
        except BudgetSpent:
            if not results:
                raise
    sides[0].rollouts.progress.begin("Done")
    first, last = results[0], results[-1]
    size = counted(len(examples), "example")
    if len(results) < len(sides):
        needed = sum(side.rollouts.most_calls(len(examples)) for side in sides)
        return JobResult(
            before=scores(first),
            best_score=scores(first).validation.mean,
            stop=Stop.BUDGET,
            summary=f"A scores {float(mean(first)):.1%} on {size}. The budget ran out before B "
            "was scored, so nothing was compared.",
            advice=f"Start it again with a larger budget: both sides take up to {needed:,} calls.",
        ), results
    summary = f"It scores {float(mean(first)):.1%} on {size}."
    if len(sides) > 1:
        summary = f"A scores {float(mean(first)):.1%} and B {float(mean(last)):.1%} on {size}."
    ends = scores(first), scores(last)
    held_out = [end.validation.mean for end in ends if end.validation.mean is not None]
    result = JobResult(
        before=ends[0],
        after=ends[1],
        change=change(first, last) if len(sides) > 1 else None,
        best_score=max(held_out, default=None),
        stop=Stop.FINISHED,
        summary=summary,
    )
    return result, results
