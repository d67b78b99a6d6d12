"""Verified evolve: the teacher drafts changes, and those that measurably help are proposed."""

from playbooks.domain.estimates import FAILURES_SHOWN, JobSize, Plan, too_small, unscored
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.statistics import FEWEST_FIXES
from playbooks.domain.text import counted
from playbooks.engine.verified_evolve import VerifiedEvolve
from playbooks.services.running.kinds.base import LIMITS, FormLayout, JobKind
from playbooks.services.running.run_context import RunContext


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

    def plan(self, options: JobOptions, size: JobSize) -> Plan:
        checks = options.max_proposals * size.gated + size.test if options.verify else size.total
        return Plan(
            answers=size.total + checks,
            teacher_calls=2 * options.max_proposals,
            bullets_added=options.max_proposals,
            examples_shown=FAILURES_SHOWN,
            on_budget=unscored(options, size) or _on_budget(options, size),
            on_size=_on_size(size),
        )

    def run(self, context: RunContext) -> JobOutput:
        return VerifiedEvolve(
            context.snapshot(),
            context.examples(),
            context.rollouts(),
            context.teacher(),
            context.options,
            has_own_splits=context.dataset.has_own_splits,
        ).run()


def _on_budget(options: JobOptions, size: JobSize) -> str:
    each = size.calls_each(options)
    baseline = size.total * each
    closing = size.test * each if options.verify else baseline
    step = 1 + (size.gated * each if options.verify else 0)
    proposals = max((options.max_calls or 0) - baseline - closing, 0) // step
    buys = counted(proposals, "proposal") if proposals else "no proposal"
    return (
        f"may buy {buys}: scoring the playbook before and after takes "
        f"{baseline + closing:,}, and each proposal up to {step:,}."
    )


def _on_size(size: JobSize) -> str:
    if not (said := too_small(size)):
        return ""
    return (
        f"{said} To be verified, a bullet must fix {FEWEST_FIXES} examples besides the up to "
        f"{FAILURES_SHOWN} that the teacher is shown, and there are {size.gated:,} to check on."
    )
