"""What a running job is given: its playbook, examples and models, each loaded when asked for."""

from dataclasses import dataclass, field

from django.db.models import Model

from playbooks.datasets.selectors import datasets
from playbooks.domain.examples import Example, Split
from playbooks.domain.job_options import JobOptions
from playbooks.domain.programs import ModelChoice
from playbooks.engine.calls import Calls
from playbooks.engine.metrics import check_gradable
from playbooks.engine.rollouts import Rollouts
from playbooks.engine.teacher import PlaybookSnapshot, Teacher
from playbooks.jobs.result_rows import Row
from playbooks.jobs.snapshots import snapshot_of
from playbooks.models import Dataset, Job
from playbooks.programs.model_factory import ModelFactory


@dataclass(frozen=True)
class RunContext:
    job: Job
    factory: ModelFactory
    calls: Calls
    findings: dict[type[Model], list[Row]] = field(default_factory=dict)  # stored if it succeeds

    @property
    def options(self) -> JobOptions:
        return self.job.options

    @property
    def dataset(self) -> Dataset:
        assert self.job.dataset is not None
        return self.job.dataset

    def snapshot(self, revision: int | None = None) -> PlaybookSnapshot:
        return snapshot_of(self.job, revision)

    def examples(self) -> list[Example]:
        return list(self.examples_by_position().values())

    def examples_by_position(self, split: Split | None = None) -> dict[int, Example]:
        """Return the examples, or refuse the job if its metric cannot score one of them."""
        every, config = datasets.example_values(self.dataset), self.factory.config
        examples = {place: one for place, one in every.items() if split in (None, one.split)}
        for example in examples.values():
            check_gradable(config.metric, config.metric_options, example)
        return examples

    def rollouts(self, student: ModelChoice | None = None) -> Rollouts:
        runs = self.options.runs_per_task
        return self.factory.rollouts(self.calls, self.job.created_at, runs=runs, student=student)

    def teacher(self) -> Teacher:
        return self.factory.teacher(self.calls)
