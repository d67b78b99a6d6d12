"""Where a playbook stands, and what to do with it next."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import StrEnum

from playbooks.domain.jobs import JobStatus
from playbooks.models import Experiment, Job, Label, Playbook
from playbooks.models.experiments import RUNNING


class NextStep(StrEnum):
    REVIEW = "review"
    REVIEW_INSTRUCTION = "review_instruction"
    EXPERIMENT = "experiment"
    WAIT = "wait"  # for a job
    START = "start"
    RELEASE = "release"
    CONNECT = "connect"
    IMPROVE = "improve"


@dataclass(frozen=True)
class Overview:
    releases: list[Label]
    experiments: list[Experiment]  # that run
    instruction_edits: int  # that wait for review
    active_job: Job | None
    scored_job: Job | None  # the latest that has a test score
    next_step: NextStep


def overview(playbook: Playbook, *, waiting: int, hidden_kinds: Collection[str]) -> Overview:
    """Return the playbook's state and next step. `waiting` counts its pending ops."""
    jobs = playbook.jobs.exclude(kind__in=hidden_kinds).select_related("dataset").order_by("-pk")
    active = jobs.filter(status__in=[JobStatus.QUEUED, JobStatus.RUNNING]).first()
    scored = jobs.filter(status=JobStatus.SUCCEEDED, result_data__after__test__count__gt=0).first()
    releases = list(playbook.labels.order_by("name"))
    experiments = list(playbook.experiments.filter(RUNNING).order_by("pk"))
    edits = playbook.instruction_edits.count()
    if waiting:
        step = NextStep.REVIEW
    elif edits:
        step = NextStep.REVIEW_INSTRUCTION
    elif experiments:
        step = NextStep.EXPERIMENT
    elif active:
        step = NextStep.WAIT
    elif not playbook.bullet_count:
        step = NextStep.START
    elif releases and all(release.revision < playbook.revision for release in releases):
        step = NextStep.RELEASE
    elif not playbook.runs.exists():
        step = NextStep.CONNECT
    else:
        step = NextStep.IMPROVE
    return Overview(releases, experiments, edits, active, scored, step)


def datasets_used(playbook: Playbook) -> dict[str, Job]:
    """The latest job of the playbook on each dataset, by the dataset's slug."""
    jobs = playbook.jobs.exclude(dataset=None).select_related("dataset")
    latest = jobs.order_by("dataset__slug", "-pk").distinct("dataset__slug")
    return {job.dataset.slug: job for job in latest if job.dataset}
