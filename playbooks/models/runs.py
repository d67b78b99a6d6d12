"""The runs and scores that apps report."""

from django.db import models
from django.db.models import Q
from django.db.models.functions import Now

from playbooks.domain.learning import Learning
from playbooks.domain.runs import FAILED_BELOW, ScoreSource, as_text
from playbooks.models.common import choices
from playbooks.models.content import Playbook


class Run(models.Model):
    """One run of an app, as it reported it. It is kept for `settings.RUN_DAYS`."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="runs", db_index=False)
    key = models.CharField(max_length=200, blank=True)  # a repeated key stores nothing
    signals = models.JSONField(default=list)
    target = models.CharField(max_length=200, blank=True)
    input = models.JSONField(null=True)
    output = models.JSONField(null=True)
    score = models.FloatField(null=True)  # the latest: its own, or that of a `RunScore`
    outcome = models.FloatField(null=True)  # the score; else 0 for a failure signal; else unknown
    unit = models.CharField(max_length=200, blank=True, db_default="")  # a user or conversation
    metadata = models.JSONField(db_default={})
    revision = models.PositiveIntegerField(null=True)  # that the app was served
    # That the app asked for. Empty if it asked for none, and null if it does not say.
    label = models.CharField(max_length=200, null=True)  # noqa: DJ001
    bullet_ids = models.JSONField(default=list)
    model = models.CharField(max_length=200, blank=True)
    trace_url = models.TextField(blank=True)
    learning = models.CharField(max_length=16, choices=choices(Learning), blank=True)
    example_in = models.CharField(max_length=64, blank=True)  # the slug of a dataset
    example_position = models.PositiveIntegerField(null=True)  # the example's id there
    is_triaged = models.BooleanField(db_default=False)  # by the queue, since its last score
    origin = models.CharField(max_length=200)
    at = models.DateTimeField(db_index=True)  # when it ran, as the app says
    stored_at = models.DateTimeField(db_default=Now(), db_index=True)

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
                fields=["playbook", "outcome", "-id"],
                condition=Q(outcome__isnull=False),
                name="runs_worst_first",
            ),
            models.Index(
                fields=["playbook", "outcome", "-id"],
                condition=Q(is_triaged=False),
                name="runs_to_triage",
            ),
            models.Index(
                fields=["playbook", "revision"], include=["outcome"], name="outcomes_by_revision"
            ),
        ]

    def __str__(self) -> str:
        return f"run {self.pk}"

    @property
    def has_failed(self) -> bool:
        return self.outcome is not None and self.outcome < FAILED_BELOW

    @property
    def input_text(self) -> str:
        return as_text(self.input)

    @property
    def learning_described(self) -> str:
        return Learning(self.learning).described if self.learning else ""


class RunScore(models.Model):
    """A score that was sent apart from its run. The run may come later, or never."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="scores", db_index=False)
    run_key = models.CharField(max_length=200)
    score = models.FloatField()
    comment = models.TextField(blank=True)
    expected = models.JSONField(null=True)
    source = models.CharField(max_length=16, choices=choices(ScoreSource))
    origin = models.CharField(max_length=200)
    at = models.DateTimeField(db_index=True)  # when it was given

    class Meta:
        indexes = [models.Index(fields=["playbook", "run_key"], name="scores_by_run")]

    def __str__(self) -> str:
        return f"score {self.pk}"
