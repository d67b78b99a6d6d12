"""The base class of job kinds, with the defaults that a kind can override."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from playbooks.content.selectors import content
from playbooks.datasets.selectors import datasets
from playbooks.domain.bullets import Source
from playbooks.domain.capacity import Lane
from playbooks.domain.estimates import CallPlan, Estimate, JobSize, estimate
from playbooks.domain.examples import Split
from playbooks.domain.field_scores import FieldTable, field_table
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.programs import ModelChoice, ProgramConfig
from playbooks.domain.roles import Actor
from playbooks.domain.text import counted
from playbooks.jobs.proposing import proposal_record
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.selectors.estimates import call_sizes, job_size
from playbooks.models import Dataset, Job, Playbook

LIMITS = ("max_calls", "max_tokens", "max_cost", "concurrency", "fresh")
FEW_EXAMPLES = 100


@dataclass(frozen=True)
class FormLayout:
    """What the form that starts a job says, and the names of its fields."""

    description: str
    plain: tuple[str, ...]
    advanced: tuple[str, ...]  # under "More options"
    template: str = ""  # of what else stands above it


class JobKind(ABC):
    name: str
    template: str  # of the job's page; it extends jobs/_job.html
    form: FormLayout | None = None  # None: the Jobs tab does not offer it
    presets: Mapping[str, Mapping[str, int]] = {}

    suggests_repeats = False  # of each example, on a small dataset, where one answer can decide
    needs_dataset = True
    needs_file = False  # it measures a playbook file, and no revision
    calls_teacher = False
    evolves = False  # it grows a playbook from examples, and a client may be its student
    # Apps start it as they run. It is short, has workers of its own, and is not audited,
    # announced, listed or resumed.
    is_traffic = False
    lane = Lane.JOBS  # whose slots it takes in a worker
    source = Source.LEARNED  # of the bullets that its ops write

    # Before it starts

    def defaults(self, config: ProgramConfig) -> dict[str, Any]:
        """Return the options that differ from JobOptions' own.

        An agent's earlier answers are not reused, since it can change behind its URL.
        """
        return {"fresh": config.student.is_agent}

    def suggestions(self, config: ProgramConfig, dataset: Dataset) -> dict[str, Any]:
        """Return the options that a fresh form shows."""
        if not self.suggests_repeats:
            return self.defaults(config)
        is_noisy = dataset.count < FEW_EXAMPLES and not config.student.is_builtin
        return self.defaults(config) | {"runs_per_task": 3 if is_noisy else 1}

    def options(self, config: ProgramConfig, given: Mapping[str, Any] | None) -> JobOptions:
        stated = {name: value for name, value in (given or {}).items() if value is not None}
        return JobOptions.parse(self.defaults(config) | stated)

    def prepare(
        self, actor: Actor, playbook: Playbook, options: JobOptions
    ) -> tuple[int, JobInput]:
        """Return the revision to start from and what else to work on, or refuse the job."""
        return content.revision_number(playbook, options.revision), JobInput()

    def required_split(self, options: JobOptions) -> Split | None:
        """Return the split that must have examples. None: any will do."""
        return Split.TRAIN

    def models_called(
        self, config: ProgramConfig, job_input: JobInput, *, has_dataset: bool = True
    ) -> list[ModelChoice]:
        """Return the models that it calls, apart from a client's own functions."""
        choices = [config.student, config.judge, job_input.rival] if has_dataset else []
        if self.calls_teacher:
            choices.append(config.teacher)
        return [choice for choice in choices if choice and not choice.is_client]

    @abstractmethod
    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        """Return the most that it asks of the models."""

    def estimate(
        self, playbook: Playbook, config: ProgramConfig, dataset: Dataset, options: JobOptions
    ) -> Estimate:
        plan = self.plan(options, job_size(config, dataset, playbook.bullet_count))
        return estimate(plan, options, call_sizes(playbook, config, dataset, plan))

    # In the worker

    @abstractmethod
    def run(self, context: RunContext) -> JobOutput:
        """Do the work. Each attempt starts here, and finds the calls of those before it."""

    def record(self, job: Job, output: JobOutput) -> None:
        """Store what the job leaves behind, inside the transaction that ends it."""
        proposal_record(job, output.kept, self.source, output.evidence)

    # Afterwards

    def inputs_shown(self, job: Job) -> set[str]:
        """Return the keys of the inputs that had a part in choosing the job's ops."""
        return {key for row in job.trials.all() for key in row.record.shown}

    def field_scores(self, job: Job) -> FieldTable | None:
        """Return the scores by field, on the examples that had the least part in the job."""
        if hasattr(job, "proposal") and (whole := job.proposal.evidence) and whole.after.fields:
            examples = f"{counted(whole.after.count, 'example')} that the teacher never saw"
            return field_table(examples, {"Before": [whole.before], "After": [whole.after]})
        before, after = job.result.before, job.result.after
        for split in reversed(Split):
            if before and (score := getattr(before, split)) and score.count:
                columns = {"Before": [score]}
                if after and after != before and getattr(after, split):
                    columns["After"] = [getattr(after, split)]
                return field_table(counted(score.count, f"{split} example"), columns)
        return None

    def page_context(self, job: Job) -> dict[str, Any]:
        """Return what its template needs beyond what every job's page has."""
        return {}

    def outcome(self, job: Job) -> str:
        """Return how a job that ran to its end came out, in a few words for a list."""
        return f"Kept {job.result.kept} of {job.result.proposals_tried}"


def train_inputs(job: Job) -> set[str]:
    if job.dataset is None:
        return set()
    return {row.as_value().input_key for row in datasets.examples(job.dataset, split=Split.TRAIN)}
