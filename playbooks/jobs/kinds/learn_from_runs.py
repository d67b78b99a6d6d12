"""Learn from runs: one proposal from many runs that went badly, with no dataset and no metric."""

from playbooks.domain.bullets import Source
from playbooks.domain.errors import Invalid
from playbooks.domain.estimates import CallPlan, JobSize
from playbooks.domain.job_options import MOST_RUNS, JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.learning import NEEDS_A_TEACHER
from playbooks.domain.roles import Actor
from playbooks.domain.runs import FAILED_BELOW
from playbooks.domain.text import counted
from playbooks.engine.bad_runs import BadRuns
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.kinds.update import input_keys
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.selectors import interactions
from playbooks.models import Job, Playbook
from playbooks.programs import selectors as program_selectors


class LearnFromRunsKind(JobKind):
    name = "learn_from_runs"
    template = "jobs/kinds/learn_from_runs.html"
    needs_dataset = False
    calls_teacher = True
    source = Source.REFLECTOR

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        """Copy the chosen runs into the job, or without a choice, the worst of the latest."""
        if program_selectors.program(playbook).config.teacher.is_builtin:
            raise Invalid(NEEDS_A_TEACHER)
        if options.runs:
            rows = list(playbook.runs.filter(pk__in=options.runs).order_by("pk"))
        else:
            failed = playbook.runs.filter(outcome__lt=FAILED_BELOW)
            rows = list(failed.order_by("outcome", "-pk")[:MOST_RUNS])
        if missing := set(options.runs) - {row.pk for row in rows}:
            raise Invalid(f"There is no run {min(missing)}. It may be past its time.", field="runs")
        found = [
            one for one in interactions.interactions(playbook, rows) if one.input or one.signals
        ]
        if not found:
            raise Invalid("There is no bad run with an input to learn from.", field="runs")
        return super().prepare(actor, playbook, options)[0], JobInput(interactions=tuple(found))

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        return CallPlan(answers=0, teacher_calls=2)

    def run(self, context: RunContext) -> JobOutput:
        learning = BadRuns(
            context.snapshot(), context.teacher(), context.calls.progress, context.options
        )
        return learning.run(context.job.input.interactions)

    def inputs_shown(self, job: Job) -> set[str]:
        return {key for run in job.input.interactions for key in input_keys(run)}

    def outcome(self, job: Job) -> str:
        return f"Proposed {counted(job.result.kept, 'change')}"
