"""Update: reflecting on one interaction of an app in production."""

from dataclasses import replace

from django.db.models.functions import Length

from playbooks.content.revisions import playbook_lock
from playbooks.domain.answers import as_json
from playbooks.domain.bullets import Source
from playbooks.domain.capacity import Lane
from playbooks.domain.estimates import CallPlan, JobSize
from playbooks.domain.examples import Example
from playbooks.domain.job_options import Interaction, JobOptions
from playbooks.domain.jobs import JobOutput
from playbooks.domain.ops import OpType
from playbooks.engine.learner import update
from playbooks.jobs.kinds.base import JobKind
from playbooks.jobs.proposing import proposal_record
from playbooks.jobs.run_context import RunContext
from playbooks.jobs.snapshots import snapshot_of
from playbooks.models import (
    Job,
    Operation,
    OpStatus,
    Playbook,
)
from playbooks.review.repeats import repeats_fold

WAITING_SHOWN = 20


class UpdateKind(JobKind):
    name = "update"
    template = "jobs/kinds/update.html"
    needs_dataset = False
    calls_teacher = True
    is_traffic = True
    lane = Lane.TRAFFIC
    source = Source.REFLECTOR

    def plan(self, options: JobOptions, size: JobSize) -> CallPlan:
        return CallPlan(answers=0, teacher_calls=options.max_reflector_rounds + 3)

    def run(self, context: RunContext) -> JobOutput:
        job, progress = context.job, context.calls.progress
        snapshot = snapshot_of(job, store=False)  # it is over too soon to be worth storing
        snapshot = replace(snapshot, waiting=lessons_waiting(job.playbook))
        return update(snapshot, job.input, context.teacher(), progress, context.options)

    def record(self, job: Job, output: JobOutput) -> None:
        if output.kept:
            playbook_lock(job.playbook, even_archived=True)
            proposal_record(job, repeats_fold(job, output.kept), self.source)

    def inputs_shown(self, job: Job) -> set[str]:
        assert job.input.interaction is not None
        return input_keys(job.input.interaction)


def input_keys(interaction: Interaction) -> set[str]:
    """Return the keys that its input may have in a dataset: as one text, or as JSON's columns."""
    inputs = as_json(interaction.input)
    named = {k: str(v) for k, v in inputs.items()} if isinstance(inputs, dict) else {}
    return {Example(0, one, "").input_key for one in (named, {"": interaction.input})}


def lessons_waiting(playbook: Playbook) -> tuple[str, ...]:
    """Return the latest pending additions, so that the teacher can repeat one word for word."""
    ops = Operation.objects.filter(
        proposal__playbook=playbook, status=OpStatus.PENDING, type=OpType.ADD
    )
    fitting = ops.alias(length=Length("content")).filter(length__lte=playbook.longest_bullet)
    return tuple(fitting.order_by("-pk").values_list("content", flat=True)[:WAITING_SHOWN])
