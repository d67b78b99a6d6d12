"""The sessions and tasks through which a worker calls a client's functions."""

import uuid

from django.db import models
from django.db.models.functions import Now

from playbooks.models.jobs import Job


class ClientSession(models.Model):
    """Where a job's worker meets the client that runs its student and its metric."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    job = models.OneToOneField(Job, models.CASCADE, related_name="session")
    holder = models.CharField(max_length=200)  # the key of the one actor who may answer
    seen_at = models.DateTimeField(db_default=Now())

    def __str__(self) -> str:
        return f"session of {self.job}"


class ClientTask(models.Model):
    """One call in flight. The row goes when the worker has its answer."""

    session = models.ForeignKey(ClientSession, models.CASCADE, related_name="tasks")
    request = models.JSONField()
    answer = models.JSONField(null=True)

    def __str__(self) -> str:
        return f"task {self.pk}"
