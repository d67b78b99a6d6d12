from functools import cached_property

from django.db import models

from playbooks.domain import jobs
from playbooks.domain.programs import Setup
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.datasets import Dataset
from playbooks.models.teams import Team


class Job(models.Model):
    """This row is the truth about a job. Celery only wakes a worker, which then claims it."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="jobs")
    dataset = models.ForeignKey(Dataset, models.PROTECT, related_name="jobs")
    kind = models.CharField(max_length=32, choices=choices(jobs.JobKind))
    revision = models.PositiveIntegerField()
    setup_data = models.JSONField()
    options_data = models.JSONField()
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
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"job {self.pk}"

    @property
    def is_active(self) -> bool:
        return self.status in jobs.ACTIVE

    @property
    def seconds(self) -> float | None:
        if self.started_at and self.finished_at:
            return (self.finished_at - self.started_at).total_seconds()
        return None

    @property
    def setup(self) -> Setup:
        return Setup.model_validate(self.setup_data)

    @property
    def options(self) -> jobs.JobOptions:
        return jobs.JobOptions.model_validate(self.options_data)

    @property
    def progress(self) -> jobs.Progress:
        return jobs.Progress.model_validate(self.progress_data)

    @property
    def usage(self) -> jobs.Usage:
        return jobs.Usage.model_validate(self.usage_data)

    @property
    def result(self) -> jobs.JobResult:
        return jobs.JobResult.model_validate(self.result_data)


class Trial(models.Model):
    """One bullet that a job tried, kept or not."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="trials", db_index=False)
    number = models.PositiveIntegerField()
    data = models.JSONField()

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["job", "number"], name="trial_number")]

    def __str__(self) -> str:
        return f"trial {self.number} of {self.job}"

    @cached_property
    def record(self) -> jobs.Trial:
        return jobs.Trial.model_validate(self.data)


class Rollout(models.Model):
    """A student's output for one exact prompt. It holds no score, so any metric can reuse it."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    job = models.ForeignKey(Job, models.CASCADE, related_name="rollouts")
    key = models.CharField(max_length=64)
    output = models.TextField(blank=True)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "job"], name="rollout_once")]

    def __str__(self) -> str:
        return self.key
