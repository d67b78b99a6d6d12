"""Experiments, and the running sums that their pages read in place of runs."""

from functools import cached_property

from django.db import models
from django.db.models import Q
from pydantic import TypeAdapter

from playbooks.domain.experiments import ExperimentResult, ExperimentStatus, Tally
from playbooks.domain.versions import version_of
from playbooks.models.common import choices
from playbooks.models.content import Playbook

RUNNING = Q(status=ExperimentStatus.RUNNING.value)
_TALLY = TypeAdapter(Tally)


class Experiment(models.Model):
    """A revision that is served to a share of a label's units, beside the label's own."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="experiments")
    label = models.SlugField(max_length=64, db_index=False)
    baseline = models.PositiveIntegerField()  # the label's revision
    revision = models.PositiveIntegerField()  # the candidate
    share = models.FloatField()
    roll_back = models.BooleanField(default=True)  # by rule, once the candidate is shown worse
    status = models.CharField(
        max_length=16, choices=choices(ExperimentStatus), default=ExperimentStatus.RUNNING.value
    )
    tally_data = models.JSONField()
    started_by = models.CharField(max_length=200)
    started_at = models.DateTimeField()
    ended_by = models.CharField(max_length=200, blank=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "label"], condition=RUNNING, name="one_running_experiment"
            )
        ]

    def __str__(self) -> str:
        return f"experiment {self.pk}"

    @property
    def is_running(self) -> bool:
        return self.status == ExperimentStatus.RUNNING

    @property
    def tally(self) -> Tally:
        """Return a copy of the running sums. Assign it back to keep a change."""
        return _TALLY.validate_python(self.tally_data)

    @tally.setter
    def tally(self, tally: Tally) -> None:
        self.tally_data = _TALLY.dump_python(tally, mode="json")
        vars(self).pop("result", None)

    @cached_property
    def result(self) -> ExperimentResult:
        return ExperimentResult(self.tally)

    @property
    def version(self) -> str:
        """Return a version of its status, share and verdict. More runs alone do not change it."""
        return version_of([self.status, self.share, self.result.verdict])


class UncountedRun(models.Model):
    """A run or a new outcome that its experiment has yet to count.

    The trigger `queue_for_experiments` on `Run` adds it, so that no way of storing a run or a
    score can miss it. A migration holds its SQL.
    """

    experiment = models.ForeignKey(
        Experiment, models.PROTECT, related_name="uncounted", db_index=False
    )
    unit = models.CharField(max_length=200)
    is_candidate = models.BooleanField()
    at = models.DateTimeField()
    runs = models.SmallIntegerField()
    scored = models.SmallIntegerField()
    total = models.FloatField()

    class Meta:
        indexes = [models.Index(fields=["experiment", "id"], name="uncounted_in_order")]

    def __str__(self) -> str:
        return f"uncounted run {self.pk}"


class ExperimentUnit(models.Model):
    """One unit's sums. They outlive its runs, and are deleted when the experiment has ended."""

    experiment = models.ForeignKey(Experiment, models.PROTECT, related_name="units", db_index=False)
    unit = models.CharField(max_length=200)
    period = models.PositiveIntegerField()
    is_candidate = models.BooleanField()
    runs = models.BigIntegerField()
    scored = models.BigIntegerField()
    total = models.FloatField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["experiment", "unit"], name="unit_once")]

    def __str__(self) -> str:
        return f"unit {self.pk} of {self.experiment}"
