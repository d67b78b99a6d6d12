from django.db import models
from django.db.models import Q

from playbooks.domain.learning import Learning
from playbooks.domain.runs import FAILED_BELOW, as_text
from playbooks.models.common import choices
from playbooks.models.content import Playbook


class Run(models.Model):
    """One run of an app, as it reported it. It is deleted after `settings.RUN_DAYS`."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="runs", db_index=False)
    key = models.CharField(max_length=200, blank=True)  # a repeated key stores nothing
    signals = models.JSONField(default=list)
    target = models.CharField(max_length=200, blank=True)
    input = models.JSONField(null=True)
    output = models.JSONField(null=True)
    score = models.FloatField(null=True)
    outcome = models.FloatField()  # the score, or else what the signals say
    revision = models.PositiveIntegerField(null=True)  # that the app was served
    bullet_ids = models.JSONField(default=list)
    model = models.CharField(max_length=200, blank=True)
    trace_url = models.TextField(blank=True)
    learning = models.CharField(max_length=16, choices=choices(Learning), blank=True)
    example_in = models.CharField(max_length=64, blank=True)  # the slug of a dataset
    example_position = models.PositiveIntegerField(null=True)  # the example's id there
    origin = models.CharField(max_length=200)
    at = models.DateTimeField(db_index=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "key"], condition=~Q(key=""), name="run_once"
            )
        ]
        indexes = [
            models.Index(fields=["example_in"], condition=~Q(example_in=""), name="labeled_runs"),
            models.Index(fields=["playbook", "id"], name="runs_in_order"),
            models.Index(
                fields=["playbook", "revision"], include=["outcome"], name="outcomes_by_revision"
            ),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def has_failed(self) -> bool:
        return self.outcome < FAILED_BELOW

    @property
    def input_text(self) -> str:
        return as_text(self.input)

    @property
    def learning_described(self) -> str:
        return Learning(self.learning).described if self.learning else ""
