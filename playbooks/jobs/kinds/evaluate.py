"""Evaluate: scoring a revision, or two revisions or students side by side."""

from typing import Any

from playbooks.content.selectors import content
from playbooks.domain.errors import Invalid
from playbooks.domain.estimates import CallPlan, JobSize
from playbooks.domain.examples import Split
from playbooks.domain.field_scores import FieldTable, field_table
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.engine.draft import Draft
from playbooks.engine.evaluate import Side, evaluate
from playbooks.jobs.kinds.base import LIMITS, FormLayout, JobKind
from playbooks.jobs.preconditions import measurable_ops
from playbooks.jobs.result_rows import example_result_rows
from playbooks.jobs.run_context import RunContext
from playbooks.models import ExampleResult, Job, Playbook
from playbooks.programs.programs import STUDENT_KINDS, connection_for


class EvaluateKind(JobKind):
    name = "evaluate"
    template = "jobs/kinds/evaluate.html"
    form = FormLayout(
        "Score a revision, or put two revisions or two students side by side, example by "
        "example. Nothing is proposed.",
        plain=("revision", "split", "compare_revision", "compare_student", "with_waiting"),
        advanced=("runs_per_task", *LIMITS),
    )
    suggests_repeats = True

    def defaults(self, config: ProgramConfig) -> dict[str, Any]:
        """Reuse no earlier job's answers, since it asks how things stand now."""
        return {"fresh": True}

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        revision, _ = super().prepare(actor, playbook, options)
        rows = measurable_ops(actor, playbook, options.ops)
        if accepted := next((row for row in rows if row.revision), None):
            message = f"{accepted} is accepted already. Compare revisions instead."
            raise Invalid(message, field="ops")
        content.revision_number(playbook, options.compare_revision)
        rival = None
        if options.compare_student:
            connection = connection_for(actor, options.compare_student, "student", STUDENT_KINDS)
            rival = connection.choice if connection else ModelChoice()
        return revision, JobInput(ops={row.pk: row.as_value() for row in rows}, rival=rival)

    def required_split(self, options: JobOptions) -> Split | None:
        return options.split

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        examples = getattr(size, options.split) if options.split else size.total
        return CallPlan(answers=2 * examples if options.compares else examples)

    def run(self, context: RunContext) -> JobOutput:
        job, options = context.job, context.options
        examples = context.examples_by_position(options.split)
        sides = [Side(context.rollouts(), context.snapshot().content)]
        if options.compares:
            job_input = job.input
            draft = Draft.of(context.snapshot(options.compare_revision))
            ops = [op for _, op in sorted(job_input.ops.items())]
            sides.append(Side(context.rollouts(job_input.rival), draft.after_ops(ops).content))
        result, results = evaluate(sides, list(examples.values()))
        labels = sides[0].rollouts.prompter.answers.labels
        context.findings[ExampleResult] = example_result_rows(job, list(examples), results, labels)
        return JobOutput(result)

    def field_scores(self, job: Job) -> FieldTable | None:
        """Return the scores by field on all the examples that it ran."""
        result = job.result
        sides = {"A": result.before, "B": result.after}
        if not job.options.compares:
            sides = {"Right": result.before}
        columns = {name: [one for _, one in side if one] for name, side in sides.items() if side}
        count = sum(score.count for score in next(iter(columns.values()), []))
        return field_table(counted(count, "example"), columns)

    def outcome(self, job: Job) -> str:
        return "Compared" if job.options.compares else "Scored"
