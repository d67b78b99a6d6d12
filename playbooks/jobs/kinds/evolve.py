"""Evolve: reflecting on each train example in turn, and proposing the best epoch's net change."""

from playbooks.content.selectors import content
from playbooks.domain.bullets import Source
from playbooks.domain.errors import Invalid
from playbooks.domain.estimates import CallPlan, JobSize, too_small, unscored
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.engine.evolve import Evolve
from playbooks.jobs.kinds.base import LIMITS, FormLayout, JobKind, train_inputs
from playbooks.jobs.run_context import RunContext
from playbooks.models import Job, Playbook


class EvolveKind(JobKind):
    name = "evolve"
    template = "jobs/kinds/evolve.html"
    form = FormLayout(
        "After each train example the teacher reflects, and adds, rewords, merges or removes "
        "bullets. The net change of the best epoch waits for review. Its changes are measured "
        "together, not one by one.",
        plain=("max_epochs", "runs_per_task"),
        advanced=("max_reflector_rounds", "max_section_size", *LIMITS, "keep_sections"),
    )
    presets = {
        "quick": {"max_reflector_rounds": 1, "runs_per_task": 1},
        "normal": {},
        "thorough": {"max_epochs": 3, "max_reflector_rounds": 3, "runs_per_task": 3},
    }
    suggests_repeats = True
    calls_teacher = True
    evolves = True
    source = Source.REFLECTOR

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        revision, job_input = super().prepare(actor, playbook, options)
        if not (options.allow_dynamic_sections or content.sections_at(playbook, revision)):
            raise Invalid(
                "This playbook has no section to keep to. Add one, or allow new sections."
            )
        return revision, job_input

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        scored, steps = size.validation or size.train, options.max_epochs * size.train
        return CallPlan(
            answers=2 * size.total - scored + steps + options.max_epochs * scored,
            teacher_calls=steps * (options.max_reflector_rounds + 3),
            bullets_added=min(steps, 2 * options.max_section_size),
            on_budget=unscored(options, size) or _on_budget(options, size),
            on_size=too_small(size),
        )

    def run(self, context: RunContext) -> JobOutput:
        snapshot, examples = context.snapshot(), context.examples()
        rollouts, teacher = context.rollouts(), context.teacher()
        return Evolve(snapshot, examples, rollouts, teacher, context.options).run()

    def inputs_shown(self, job: Job) -> set[str]:
        return train_inputs(job)


def _on_budget(options: JobOptions, size: JobSize) -> str:
    each = size.calls_each(options)
    step = each + options.max_reflector_rounds + 1
    examples = max((options.max_calls or 0) - 2 * size.total * each, 0) // step
    return f"may leave only enough to learn from {counted(examples, 'example')}."
