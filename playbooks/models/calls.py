"""A job's model calls, their shared prompt parts, and its share of a connection."""

from django.db import models

from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.signals import Signal
from playbooks.models.common import choices
from playbooks.models.connections import Connection
from playbooks.models.jobs import Job
from playbooks.models.teams import Team


class ModelCall(models.Model):
    """One model call, as a log and a checkpoint. It holds no score, so any metric reuses it."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    job = models.ForeignKey(Job, models.CASCADE, related_name="model_calls")
    key = models.CharField(max_length=64)
    part = models.CharField(max_length=16, choices=choices(ModelRole), default=ModelRole.STUDENT)
    # The system message is these two PromptParts of the job, by their digests.
    preamble = models.CharField(max_length=64, blank=True)
    playbook = models.CharField(max_length=64, blank=True)
    input = models.TextField(blank=True)
    output = models.TextField(blank=True)
    fault = models.CharField(max_length=16, choices=choices(Fault), blank=True)
    signals_data = models.JSONField(null=True)
    trace = models.TextField(blank=True)
    note = models.TextField(blank=True)
    prompt_tokens = models.PositiveIntegerField(default=0)
    completion_tokens = models.PositiveIntegerField(default=0)
    cost = models.FloatField(default=0)
    seconds = models.FloatField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["key", "job"], name="model_call_once")]

    def __str__(self) -> str:
        return self.key

    @property
    def signals(self) -> tuple[Signal, ...]:
        return tuple(map(Signal.model_validate, self.signals_data or ()))

    @property
    def fault_described(self) -> str:
        return Fault(self.fault).described if self.fault else ""


class PromptPart(models.Model):
    """A part of a system message, kept once for the thousands of a job's calls that share it."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="prompt_parts", db_index=False)
    digest = models.CharField(max_length=64)
    text = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "digest"], name="prompt_part_once")]

    def __str__(self) -> str:
        return self.digest


class ConnectionShare(models.Model):
    """How many of a connection's simultaneous calls a job holds. A dead worker's share expires."""

    connection = models.ForeignKey(
        Connection, models.CASCADE, related_name="shares", db_index=False
    )
    job = models.ForeignKey(Job, models.CASCADE, related_name="+")
    calls = models.PositiveIntegerField()
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["connection", "job"], name="share_once")]

    def __str__(self) -> str:
        return f"share of {self.connection} for {self.job}"
