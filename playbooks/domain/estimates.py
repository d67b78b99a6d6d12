"""The most that a job can spend, and how much its dataset can prove, known before it starts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from playbooks.domain.calls import ModelRole
from playbooks.domain.examples import Split
from playbooks.domain.job_options import JobKind, JobOptions
from playbooks.domain.programs import Price
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.domain.text import counted

FAILURES_SHOWN = 8  # to the teacher, of each cluster
LARGE_FIX = 0.25  # of the examples; a set that could not verify even this is called small
FEWEST_TIDY_PASSES = 40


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


def most_calls(
    kind: JobKind, options: JobOptions, splits: Mapping[str, int], *, judged: bool, bullets: int = 0
) -> dict[ModelRole, int]:
    """With nothing reused and nothing stopped early, and every teacher's reply needing a repair.

    Tidy has no fixed plan, so its figure is its budget. Unless one is given, that is a third of
    leaving out each bullet in turn.
    """
    train, validation, test = (splits[split] for split in Split)
    everything, gated = train + validation + test, train + validation
    match kind:
        case JobKind.VERIFIED_EVOLVE:
            checks = options.max_proposals * gated + test if options.verify else everything
            answers, teacher = everything + checks, 2 * options.max_proposals
        case JobKind.EVOLVE:
            scored = validation or train
            answers = 2 * everything - scored + options.max_epochs * (train + scored)
            teacher = options.max_epochs * train * (options.max_reflector_rounds + 3)
        case JobKind.EVALUATE:
            size = splits[options.split] if options.split else everything
            answers, teacher = size * (1 + options.compares), 0
        case JobKind.TIDY:
            answers, teacher = max(bullets * gated // 3, FEWEST_TIDY_PASSES * everything), 0
            given = (options.max_calls or 0) / options.runs_per_task / (1 + judged)
            answers = max(answers, math.ceil(given))
        case _:
            answers, teacher = 2 * gated, 0
    answers *= options.runs_per_task
    return {
        ModelRole.STUDENT: answers,
        ModelRole.TEACHER: teacher,
        ModelRole.JUDGE: answers * judged,
    }


def estimate(
    kind: JobKind,
    options: JobOptions,
    splits: Mapping[str, int],
    sizes: Mapping[ModelRole, CallSize],
    bullets: int = 0,
) -> Estimate:
    calls = most_calls(kind, options, splits, judged=ModelRole.JUDGE in sizes, bullets=bullets)
    calls = {part: count for part, count in calls.items() if count}
    total = sum(calls.values())
    share = min(options.max_calls or total, total) / max(total, 1)
    tokens = share * sum(n * (sizes[p].prompt + sizes[p].completion) for p, n in calls.items())
    costs = [
        share * count * price.of(sizes[part].prompt, sizes[part].completion)
        for part, count in calls.items()
        if (price := sizes[part].price)
    ]
    warnings = (
        _on_budget(kind, options, splits, total, ModelRole.JUDGE in sizes),
        _on_size(kind, splits),
    )
    return Estimate(
        calls=calls,
        total=round(share * total),
        tokens=min(math.ceil(tokens), options.max_tokens or math.ceil(tokens)),
        cost=min(sum(costs), options.max_cost or math.inf) if len(costs) == len(calls) else None,
        warnings=tuple(filter(None, warnings)),
    )


def _on_budget(
    kind: JobKind, options: JobOptions, splits: Mapping[str, int], total: int, judged: bool
) -> str:
    if not options.max_calls or options.max_calls >= total:
        return ""
    budget = f"A budget of {counted(options.max_calls, 'call')}"
    if kind not in (JobKind.VERIFIED_EVOLVE, JobKind.EVOLVE):
        return f"{budget} may not let it finish: that can take {total:,}."
    each = options.runs_per_task * (1 + judged)
    baseline = sum(splits.values()) * each
    if options.max_calls < baseline:
        return f"{budget} does not cover scoring the playbook once, which takes {baseline:,}."
    if kind is JobKind.EVOLVE:
        step = each + options.max_reflector_rounds + 1
        examples = max(options.max_calls - 2 * baseline, 0) // step
        return f"{budget} may leave only enough to learn from {counted(examples, 'example')}."
    closing = splits[Split.TEST] * each if options.verify else baseline
    step = 1 + (splits[Split.TRAIN] + splits[Split.VALIDATION]) * each * options.verify
    proposals = max(options.max_calls - baseline - closing, 0) // step
    buys = counted(proposals, "proposal") if proposals else "no proposal"
    return (
        f"{budget} may buy {buys}: scoring the playbook before and after takes "
        f"{baseline + closing:,}, and each proposal up to {step:,}."
    )


def _on_size(kind: JobKind, splits: Mapping[str, int]) -> str:
    gated, test = splits[Split.TRAIN] + splits[Split.VALIDATION], splits[Split.TEST]
    needed = FEWEST_FIXES + FAILURES_SHOWN
    if kind is JobKind.EVALUATE or gated * LARGE_FIX >= needed:
        return ""
    said = "This dataset is too small to prove much."
    if test:
        said += f" One of its {counted(test, 'test example')} is worth {100 / test:.0f} points."
    if kind is JobKind.VERIFIED_EVOLVE:
        said += (
            f" To be verified, a bullet must fix {FEWEST_FIXES} examples besides the up to "
            f"{FAILURES_SHOWN} that the teacher is shown, and there are {gated:,} to check on."
        )
    return said
