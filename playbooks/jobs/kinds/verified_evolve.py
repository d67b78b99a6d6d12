"""Verified evolve: the teacher drafts changes, and those that measurably help are proposed."""

import math

from playbooks.domain.estimates import (
    FAILURES_SHOWN,
    LARGE_FIX,
    CallPlan,
    JobSize,
    too_small,
    unscored,
)
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.domain.text import counted
from playbooks.engine import plans
from playbooks.engine.verified_evolve import VerifiedEvolve
from playbooks.jobs.kinds.base import LIMITS, FormLayout, JobKind
from playbooks.jobs.run_context import RunContext

USUAL_PASSES = {False: 7, True: 28}  # over the dataset, by whether it uses folds
FEWEST_FOR_FOLDS = FEWEST_FIXES / LARGE_FIX  # examples; with folds, each of them is unseen


class VerifiedEvolveKind(JobKind):
    name = "verified_evolve"
    template = "jobs/kinds/verified_evolve.html"
    form = FormLayout(
        "The student answers your examples, and the teacher drafts changes from its failures. "
        "Those that measurably help wait for review. The playbook does not change until you "
        "accept them.",
        plain=("max_proposals", "max_rounds"),
        advanced=(
            *("proposals_per_round", "runs_per_task", "min_held_in_gain", "epsilon"),
            *(*LIMITS, "verify"),
        ),
    )
    presets = {
        "quick": {"max_rounds": 1},
        "normal": {},
        "thorough": {"max_rounds": 5, "runs_per_task": 3},
    }
    calls_teacher = True
    evolves = True

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        if plans.is_one_by_one(options, teacher_is_builtin=size.teacher_is_builtin):
            return _plan_one_by_one(options, size)
        return _plan_rounds(options, size)

    def run(self, context: RunContext) -> JobOutput:
        return VerifiedEvolve(
            context.snapshot(),
            context.examples(),
            context.rollouts(),
            context.teacher(),
            context.options,
            has_own_splits=context.dataset.has_own_splits,
        ).run()


def _plan_rounds(options: JobOptions, size: JobSize) -> CallPlan:
    folds = plans.uses_folds(options, size.splits, has_own_splits=size.has_own_splits)
    # A teacher that cannot manage a list is asked for one bullet at a time, after two tries.
    requests = max(plans.rounds_requests(options, folds=folds), 2 * options.max_proposals + 2)
    read = 2 * plans.drafts(options, folds=folds) * (size.gated if folds else size.train)
    usual = USUAL_PASSES[folds] * size.total * size.calls_each(options)
    is_tight = options.verify and (options.max_calls or usual) < usual
    return CallPlan(
        answers=plans.rounds_answers(options, size.splits, folds=folds),
        teacher_calls=requests,
        bullets_added=options.max_proposals,
        examples_shown=math.ceil(read / requests),
        on_budget=unscored(options, size)
        or (f"may not confirm every change: that often takes {usual:,}." if is_tight else ""),
        on_size="" if folds and size.gated >= FEWEST_FOR_FOLDS else too_small(size),
    )


def _plan_one_by_one(options: JobOptions, size: JobSize) -> CallPlan:
    return CallPlan(
        answers=plans.one_by_one_answers(options, size.splits),
        teacher_calls=2 * options.max_proposals,
        bullets_added=options.max_proposals,
        examples_shown=FAILURES_SHOWN,
        on_budget=unscored(options, size) or _proposals_bought(options, size),
        on_size=_too_small_for_a_bullet(size),
    )


def _proposals_bought(options: JobOptions, size: JobSize) -> str:
    each = size.calls_each(options)
    baseline = size.total * each
    closing = (size.test + 2 * size.validation) * each if options.verify else baseline
    step = 1 + (size.gated * each if options.verify else 0)
    proposals = max((options.max_calls or 0) - baseline - closing, 0) // step
    buys = counted(proposals, "proposal") if proposals else "no proposal"
    return (
        f"may buy {buys}: scoring the playbook before and after takes "
        f"{baseline + closing:,}, and each proposal about {step:,}."
    )


def _too_small_for_a_bullet(size: JobSize) -> str:
    if not (said := too_small(size)):
        return ""
    return (
        f"{said} To be verified, a bullet must fix {FEWEST_FIXES} examples besides the up to "
        f"{FAILURES_SHOWN} that the teacher is shown, and there are {size.gated:,} to check on."
    )
