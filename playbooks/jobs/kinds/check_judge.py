"""Check the judge: it grades the outputs that people have labeled, and the two are compared."""

from typing import Any

from playbooks.domain.agreement import Agreement, JudgedCase
from playbooks.domain.errors import Invalid
from playbooks.domain.estimates import CallPlan, JobSize
from playbooks.domain.examples import Example
from playbooks.domain.job_options import MOST_RUNS, JobInput, JobOptions
from playbooks.domain.jobs import JobOutput, JobResult, Ruling, Stop
from playbooks.domain.labeling import Decision
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.domain.roles import Actor
from playbooks.engine.grading import Submission
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.selectors import interactions
from playbooks.models import Job, Playbook
from playbooks.programs import selectors as program_selectors


class CheckJudgeKind(JobKind):
    name = "check_judge"
    template = "jobs/kinds/check_judge.html"
    needs_dataset = False

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        """Copy the latest labeled runs into the job, with each person's verdict as the score."""
        if not is_judged(program_selectors.program(playbook).config):
            raise Invalid("This playbook's metric is not a judge, so there is none to check.")
        found = [
            interactions.interaction_of(
                item.run, expected=item.answer, score=float(item.decision == Decision.RIGHT)
            )
            for item in interactions.labeled(playbook)[:MOST_RUNS]
            if item.run
        ]
        if not found:
            raise Invalid("Nobody has labeled a run with an output yet. Label some first.")
        return playbook.revision, JobInput(interactions=tuple(found))

    def models_called(
        self, config: ProgramConfig, job_input: JobInput, *, has_dataset: bool = True
    ) -> list[ModelChoice]:
        return [config.judge] if config.judge else []

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        return CallPlan(answers=0)

    def run(self, context: RunContext) -> JobOutput:
        labeled, progress = context.job.input.interactions, context.calls.progress
        progress.begin("Asking the judge", len(labeled))
        batch = [Submission(Example(0, {"input": r.input}, r.expected), r.output) for r in labeled]
        grades = context.factory.grader(context.calls).grade(batch)
        progress.begin("Done")
        rulings = tuple(Ruling(score=float(grade.score), reason=grade.note) for grade in grades)
        agreed = _agreement(context.job, rulings).overall
        summary = f"The judge agreed with people on {agreed.points:g} of {agreed.count:,} answers."
        return JobOutput(JobResult(rulings=rulings, stop=Stop.FINISHED, summary=summary))

    def page_context(self, job: Job) -> dict[str, Any]:
        return {"agreement": _agreement(job, job.result.rulings)}

    def outcome(self, job: Job) -> str:
        agreed = _agreement(job, job.result.rulings).overall
        return f"Agreed on {agreed.points:g} of {agreed.count:,}"


def is_judged(config: ProgramConfig) -> bool:
    """Whether a model or an endpoint scores the playbook's jobs."""
    return config.judge is not None and not config.judge.is_client


def _agreement(job: Job, rulings: tuple[Ruling, ...]) -> Agreement:
    passes_at = float(job.config.passes_at)
    return Agreement(
        [
            JudgedCase(run, bool(run.score), ruling.score, ruling.score >= passes_at, ruling.reason)
            for run, ruling in zip(job.input.interactions, rulings, strict=False)
        ]
    )
