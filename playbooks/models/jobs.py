"""Jobs, and the trials, snapshot and results that they store."""

from functools import cached_property

from django.db import models
from django.utils import timezone

from playbooks.domain import jobs
from playbooks.domain.evidence import Answer
from playbooks.domain.job_options import JobInput, JobOptions
from playbooks.domain.programs import ProgramConfig
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.datasets import Dataset, ExampleRow


class Job(models.Model):
    """A job and all its state. Celery only wakes a worker, which then claims this row."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="jobs")
    dataset = models.ForeignKey(Dataset, models.PROTECT, null=True, related_name="jobs")
    kind = models.CharField(max_length=32)
    revision = models.PositiveIntegerField()
    config_data = models.JSONField()
    options_data = models.JSONField()
    input_data = models.JSONField(default=dict)
    started_by = models.CharField(max_length=200)

    status = models.CharField(
        max_length=16, choices=choices(jobs.JobStatus), default=jobs.JobStatus.QUEUED, db_index=True
    )
    attempt = models.PositiveIntegerField(default=0)  # fences the writes of a replaced worker
    lease_until = models.DateTimeField()  # past this, the sweeper wakes a worker again
    progress_data = models.JSONField(default=dict)
    usage_data = models.JSONField(default=dict)
    result_data = models.JSONField(default=dict)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    queued_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    calls_pruned = models.BooleanField(default=False)

    class Meta:
        indexes = [
            models.Index(
                fields=["finished_at"], condition=models.Q(calls_pruned=False), name="jobs_to_prune"
            )
        ]

    def __str__(self) -> str:
        return f"job {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in jobs.ACTIVE

    @property
    def is_cut_short(self) -> bool:
        return self.status in (jobs.JobStatus.FAILED, jobs.JobStatus.CANCELLED)

    @property
    def seconds(self) -> float | None:
        if self.started_at and self.finished_at:
            return (self.finished_at - self.started_at).total_seconds()
        return None

    @property
    def seconds_left(self) -> float | None:
        """Return the time left at the pace so far, or None until enough is done to tell."""
        share = self.progress.share
        if not self.started_at or share < 0.05 or self.status != jobs.JobStatus.RUNNING:
            return None
        began = max(self.started_at, self.queued_at)
        return (timezone.now() - began).total_seconds() * (1 - share) / share

    @property
    def config(self) -> ProgramConfig:
        return ProgramConfig.model_validate(self.config_data)

    @property
    def options(self) -> JobOptions:
        return JobOptions.model_validate(self.options_data)

    @property
    def input(self) -> JobInput:
        return JobInput.model_validate(self.input_data)

    @property
    def progress(self) -> jobs.Progress:
        """Return its progress, without any note of a retry once it has stopped running."""
        stopped = {} if self.status == jobs.JobStatus.RUNNING else {"retrying": ""}
        return jobs.Progress.model_validate(self.progress_data | stopped)

    @property
    def usage(self) -> jobs.Usage:
        return jobs.Usage.model_validate(self.usage_data)

    @property
    def result(self) -> jobs.JobResult:
        return jobs.JobResult.model_validate(self.result_data)


class TrialRow(models.Model):
    """One op that a job weighed, kept or not."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="trials", db_index=False)
    number = models.PositiveIntegerField()
    data = models.JSONField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="trial_number")]
        db_table = "playbooks_trial"

    def __str__(self) -> str:
        return f"trial {self.number} of {self.job}"

    @cached_property
    def record(self) -> jobs.Trial:
        return jobs.Trial.model_validate(self.data)


class JobSnapshot(models.Model):
    """What could change under an unfinished job, as its first attempt found it."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="snapshot")
    data = models.JSONField()

    def __str__(self) -> str:
        return f"snapshot of {self.job}"


class ExampleResult(models.Model):
    """How one example fared in an Evaluate job, on side A and perhaps on side B."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="example_results")
    example = models.ForeignKey(ExampleRow, models.PROTECT, related_name="+")
    a_data = models.JSONField()
    a_score = models.FloatField()
    a_label = models.TextField(blank=True)
    b_data = models.JSONField()
    b_score = models.FloatField()
    b_label = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"result of {self.example}"

    @property
    def a(self) -> list[Answer]:
        return [Answer.model_validate(answer) for answer in self.a_data]

    @property
    def b(self) -> list[Answer]:
        return [Answer.model_validate(answer) for answer in self.b_data]
