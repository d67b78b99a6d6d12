"""Learning from live traffic: its settings, updates, failure signatures and endorsements."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from playbooks.domain.job_options import Interaction
from playbooks.domain.learning import Prompted
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.jobs import Job
from playbooks.models.proposals import Operation
from playbooks.models.runs import Run


class LearningPolicy(models.Model):
    """A playbook's `LearningSettings`. Without a row, it has the defaults."""

    playbook = models.OneToOneField(Playbook, models.CASCADE, primary_key=True, related_name="+")
    data = models.JSONField()

    def __str__(self) -> str:
        return f"learning settings of {self.playbook}"


class Update(models.Model):
    """Where an update job came from. The interaction itself is in the job's input."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="update")
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="updates", db_index=False)
    prompted_by = models.CharField(max_length=16, choices=choices(Prompted))
    key = models.CharField(max_length=200, blank=True)  # a repeated key starts nothing
    run = models.ForeignKey(Run, models.SET_NULL, null=True, related_name="updates")
    was_retried = models.BooleanField(default=False)  # by a person, as a new update
    example_in = models.CharField(max_length=64, blank=True)  # the slug of a dataset
    example_position = models.PositiveIntegerField(null=True)  # the example's id there
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "key"], condition=~Q(key=""), name="update_once"
            )
        ]
        indexes = [models.Index(fields=["playbook", "at"], name="updates_by_time")]

    def __str__(self) -> str:
        return f"update {self.pk}"

    @cached_property
    def interaction(self) -> Interaction:
        return self.job.input.interaction or Interaction()

    @property
    def input_text(self) -> str:
        return self.interaction.input


class Signature(models.Model):
    """One way of failing. Its row is the lock that makes equal failures start one update."""

    playbook = models.ForeignKey(
        Playbook, models.PROTECT, related_name="signatures", db_index=False
    )
    text = models.TextField()
    times = models.PositiveBigIntegerField(default=0)  # runs, including those since deleted
    first_at = models.DateTimeField()
    last_at = models.DateTimeField(db_index=True)
    runs = models.ManyToManyField(Run, related_name="signatures")
    update = models.ForeignKey(Update, models.SET_NULL, null=True, related_name="signatures")
    retries = models.PositiveIntegerField(default=0)  # failed updates in a row before that one

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playbook", "text"], name="signature_once")]

    def __str__(self) -> str:
        return self.text


class Endorsement(models.Model):
    """An update or an agent arrived at the lesson of an op that was already waiting."""

    operation = models.ForeignKey(Operation, models.CASCADE, related_name="endorsements")
    update = models.ForeignKey(Update, models.CASCADE, null=True, related_name="endorsements")
    origin = models.CharField(max_length=200)
    at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"endorsement of {self.operation}"
