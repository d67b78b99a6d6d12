"""The most that a job can spend, and how much its dataset can prove, known before it starts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from playbooks.domain.calls import ModelRole
from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.programs import Price
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.domain.text import counted

FAILURES_SHOWN = 8  # of a cluster, to a teacher that writes one bullet at a time
LARGE_FIX = 0.25  # of the examples; a set that could not verify even this is called small


@dataclass(frozen=True)
class JobSize:
    """The examples in each split, and what else decides how many calls a job makes."""

    train: int
    validation: int
    test: int
    has_own_splits: bool = True
    bullets: int = 0
    judged: bool = False
    teacher_is_builtin: bool = False

    @property
    def splits(self) -> dict[str, int]:
        return dict(zip(Split, (self.train, self.validation, self.test), strict=True))

    @property
    def gated(self) -> int:
        return self.train + self.validation

    @property
    def total(self) -> int:
        return self.gated + self.test

    def calls_each(self, options: JobOptions) -> int:
        """Return the calls that it takes to score one example."""
        return options.runs_per_task * (2 if self.judged else 1)


@dataclass(frozen=True)
class CallPlan:
    """The most that a job asks for: nothing is reused, and each teacher's reply needs a repair."""

    answers: int  # examples scored, each of them `runs_per_task` times
    teacher_calls: int = 0
    bullets_added: int = 0
    examples_shown: int = 1  # in a request to the teacher, on average
    on_budget: str = ""  # ends "A budget of 70 calls …", for one that is less than the plan
    on_size: str = ""  # a warning, if the dataset can prove little


@dataclass(frozen=True)
class CallSize:
    """The tokens of one call, and their price if it is known."""

    prompt: int
    completion: int
    price: Price | None


@dataclass(frozen=True)
class Estimate:
    calls: Mapping[ModelRole, int]
    total: int  # no more than the budget
    tokens: int
    cost: float | None
    warnings: tuple[str, ...]


def most_calls(plan: CallPlan, options: JobOptions, *, judged: bool) -> dict[ModelRole, int]:
    answers = plan.answers * options.runs_per_task
    return {
        ModelRole.STUDENT: answers,
        ModelRole.TEACHER: plan.teacher_calls,
        ModelRole.JUDGE: answers if judged else 0,
    }


def estimate(plan: CallPlan, options: JobOptions, sizes: Mapping[ModelRole, CallSize]) -> Estimate:
    calls = most_calls(plan, options, judged=ModelRole.JUDGE in sizes)
    calls = {part: count for part, count in calls.items() if count}
    total = sum(calls.values())
    share = min(options.max_calls or total, total) / max(total, 1)
    tokens = share * sum(n * (sizes[p].prompt + sizes[p].completion) for p, n in calls.items())
    costs = [
        share * count * price.of(sizes[part].prompt, sizes[part].completion)
        for part, count in calls.items()
        if (price := sizes[part].price)
    ]
    warnings = []
    if options.max_calls and options.max_calls < total:
        buys = plan.on_budget or f"may not let it finish: that can take {total:,}."
        warnings.append(f"A budget of {counted(options.max_calls, 'call')} {buys}")
    if plan.on_size:
        warnings.append(plan.on_size)
    return Estimate(
        calls=calls,
        total=round(share * total),
        tokens=min(math.ceil(tokens), options.max_tokens or math.ceil(tokens)),
        cost=min(sum(costs), options.max_cost or math.inf) if len(costs) == len(calls) else None,
        warnings=tuple(warnings),
    )


def unscored(options: JobOptions, size: JobSize) -> str:
    """Return a plan's `on_budget`, if the budget cannot pay for one pass over the examples."""
    baseline = size.total * size.calls_each(options)
    if options.max_calls and options.max_calls < baseline:
        return f"does not cover scoring the playbook once, which takes {baseline:,}."
    return ""


def too_small(size: JobSize) -> str:
    """Return a plan's `on_size`, if the dataset could not verify even a large fix."""
    if size.gated * LARGE_FIX >= FEWEST_FIXES + FAILURES_SHOWN:
        return ""
    said = "This dataset is too small to prove much."
    if test := size.test:
        said += f" One of its {counted(test, 'test example')} is worth {100 / test:.0f} points."
    return said
