"""Check: whether a playbook file is worse than what is live."""

from dataclasses import replace
from typing import Any

from playbooks.domain.bullets import Bullet, Content
from playbooks.domain.estimates import CallPlan, JobSize
from playbooks.domain.examples import Split
from playbooks.domain.field_scores import FieldTable, field_table
from playbooks.domain.job_options import JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.programs import ProgramConfig
from playbooks.domain.text import counted
from playbooks.engine.regression import check_regression
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.run_context import RunContext
from playbooks.models import Job

MOST_PASSES = 6  # three draws on each side, if every example moves


class FileCheckKind(JobKind):
    name = "check"
    template = "jobs/kinds/check.html"
    needs_file = True

    def defaults(self, config: ProgramConfig) -> dict[str, Any]:
        """Reuse no earlier job's answers, since a check asks how things stand now."""
        return {"fresh": True}

    def required_split(self, options: JobOptions) -> Split | None:
        return None

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        return CallPlan(answers=MOST_PASSES * size.total)

    def run(self, context: RunContext) -> JobOutput:
        file, live = context.job.input.file, context.snapshot().content
        assert file is not None
        candidate = _with_counts_of(live, file.content)
        live = live.without(bullet for bullet in live.bullets if bullet.id in file.withdrawn)
        return JobOutput(check_regression(context.rollouts(), context.examples(), live, candidate))

    def field_scores(self, job: Job) -> FieldTable | None:
        if (found := job.result.check) is None:
            return None
        columns = {"Live": [found.before], "File": [found.after]}
        return field_table(counted(found.before.count, "example"), columns)

    def outcome(self, job: Job) -> str:
        return {True: "Passed", False: "Worse", None: "Could not tell"}[job.result.passed]


def _with_counts_of(live: Content, candidate: Content) -> Content:
    """Give the bullets that both sides share the same votes and age, so that they rank alike."""
    shared = live.by_id()

    def counted_alike(bullet: Bullet) -> Bullet:
        if (was := shared.get(bullet.id)) is None:
            return bullet
        touched_at = was.touched_at if was.content == bullet.content else None
        return replace(bullet, helpful=was.helpful, harmful=was.harmful, touched_at=touched_at)

    return replace(candidate, bullets=tuple(map(counted_alike, candidate.bullets)))
