"""Evaluate: scoring a playbook, or two side by side."""

from collections.abc import Sequence
from dataclasses import dataclass

from playbooks.domain.bullets import Content
from playbooks.domain.examples import Example
from playbooks.domain.job_options import JobKind
from playbooks.domain.jobs import JobResult, Stop
from playbooks.domain.text import counted
from playbooks.engine.results import Result, change, mean, scores
from playbooks.engine.rollouts import Rollouts


@dataclass(frozen=True)
class Side:
    rollouts: Rollouts
    content: Content


def evaluate(
    sides: Sequence[Side], examples: Sequence[Example]
) -> tuple[JobResult, list[list[Result]]]:
    """One side or two, with each one's results. With one, `after` is `before`."""
    names = ["the playbook"] if len(sides) == 1 else ["side A", "side B"]
    results: list[list[Result]] = []
    for side, name in zip(sides, names, strict=True):
        side.rollouts.progress.enter(len(results), len(sides))
        results.append(side.rollouts.baseline(side.content, examples, step=f"Scoring {name}"))
    sides[0].rollouts.progress.begin("Done")
    first, last = results[0], results[-1]
    size = counted(len(examples), "example")
    summary = f"It scores {float(mean(first)):.1%} on {size}."
    if len(sides) > 1:
        summary = f"A scores {float(mean(first)):.1%} and B {float(mean(last)):.1%} on {size}."
    ends = scores(first), scores(last)
    held_out = [end.validation.mean for end in ends if end.validation.mean is not None]
    result = JobResult(
        kind=JobKind.EVALUATE,
        before=ends[0],
        after=ends[1],
        change=change(first, last) if len(sides) > 1 else None,
        best_score=max(held_out, default=None),
        stop=Stop.FINISHED,
        summary=summary,
    )
    return result, results
