"""Tidy: measuring each bullet's effect, and proposing removals and merges."""

import math
from typing import Any

from playbooks.adapters.embeddings import embedder
from playbooks.domain.estimates import CallPlan, JobSize, most_calls, too_small
from playbooks.domain.job_options import MOST_PROPOSALS, JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.engine.tidy.by_votes import tidy_by_votes
from playbooks.engine.tidy.candidates import TidyInput
from playbooks.engine.tidy.job import Tidy
from playbooks.engine.tidy.twins import TwinCheck, most_twin_calls
from playbooks.jobs.kinds.base import LIMITS, FormLayout, JobKind, train_inputs
from playbooks.jobs.result_rows import effect_rows
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.selectors import effects
from playbooks.jobs.selectors.estimates import job_size
from playbooks.models import BulletEffectRow, Job, Playbook

FEWEST_PASSES = 40


class TidyKind(JobKind):
    name = "tidy"
    template = "jobs/kinds/tidy.html"
    form = FormLayout(
        "Bullets are left out to measure the effect of each. Harmful, idle and useless ones are "
        "proposed for removal and near twins for merging, each checked on top of the earlier "
        "ones. Pinned bullets stay, and so do those that no example is about.",
        plain=("max_calls", "runs_per_task"),
        advanced=("idle_days", "epsilon", *LIMITS[1:], "remove_unexercised"),
        template="jobs/_tidy_more.html",
    )
    suggests_repeats = True
    needs_dataset = False

    def defaults(self, config: ProgramConfig) -> dict[str, Any]:
        return super().defaults(config) | {"max_proposals": MOST_PROPOSALS}

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        revision, _ = super().prepare(actor, playbook, options)
        return revision, JobInput(excluded_ids=effects.defended_ids(playbook))

    def models_called(
        self, config: ProgramConfig, job_input: JobInput, *, has_dataset: bool = True
    ) -> list[ModelChoice]:
        choices = super().models_called(config, job_input, has_dataset=has_dataset)
        return choices if config.teacher.is_builtin else [*choices, config.teacher]

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        """Return its budget as its plan: by default, a third of leaving out each bullet in turn."""
        usual = max(size.bullets * size.gated // 3, FEWEST_PASSES * size.total)
        teacher_calls = 0 if size.teacher_is_builtin else most_twin_calls(size.bullets)
        given = math.ceil(((options.max_calls or 0) - teacher_calls) / size.calls_each(options))
        return CallPlan(max(usual, given), teacher_calls, on_size=too_small(size))

    def run(self, context: RunContext) -> JobOutput:
        job, options, snapshot = context.job, context.options, context.snapshot()
        given = TidyInput(snapshot, job.input.excluded_ids, job.created_at, options)
        twins = TwinCheck(None if job.config.teacher.is_builtin else context.teacher)
        if job.dataset is None:
            return tidy_by_votes(given, embedder(), twins, context.calls.progress)
        size = job_size(job.config, job.dataset, len(snapshot.content.bullets))
        planned = most_calls(self.plan(options, size), options, judged=size.judged)
        context.calls.budget.max_calls = options.max_calls or sum(planned.values())
        tidy = Tidy(given, context.examples(), context.rollouts(), twins)
        output = tidy.run()
        context.findings[BulletEffectRow] = effect_rows(job, tidy.effects)
        return output

    def inputs_shown(self, job: Job) -> set[str]:
        """Add all train inputs, since it picked its suspects by them."""
        return super().inputs_shown(job) | train_inputs(job)

    def outcome(self, job: Job) -> str:
        return counted(job.result.kept, "change")
