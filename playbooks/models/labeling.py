from django.db import models
from django.db.models import Q

from playbooks.domain.labeling import Decision, Reason
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.doubts import LabelDoubt
from playbooks.models.runs import Run


class QueueItem(models.Model):
    """A run or a doubted label in the labeling queue, and then who answered it.

    It outlives its run for as long as its example stays.
    """

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="queue", db_index=False)
    run = models.OneToOneField(Run, models.SET_NULL, null=True, related_name="queue_item")
    doubt = models.OneToOneField(LabelDoubt, models.CASCADE, null=True, related_name="queue_item")
    reason = models.SmallIntegerField()  # a `Reason`
    fingerprint = models.CharField(max_length=64, blank=True)  # of its input, while it waits
    likeness = models.FloatField(default=0)  # to the nearest example, when last compared
    held_by = models.CharField(max_length=64, blank=True)  # an actor's key
    held_until = models.DateTimeField(null=True)
    skipped_by = models.JSONField(default=list)  # actors' keys
    decision = models.CharField(max_length=16, choices=choices(Decision), blank=True)
    answer = models.TextField(blank=True)
    # These three also tell of the latest skip, so that it can be undone.
    decided_by = models.CharField(max_length=200, blank=True)
    decided_by_key = models.CharField(max_length=64, blank=True)
    decided_at = models.DateTimeField(null=True)
    example_in = models.CharField(max_length=64, blank=True)  # the slug of a dataset
    example_position = models.PositiveIntegerField(null=True)
    made_example = models.BooleanField(default=False)  # rather than finding it there

    class Meta:
        indexes = [
            models.Index(fields=["playbook", "decision"], name="queue_by_decision"),
            models.Index(
                fields=["example_in", "example_position"],
                condition=~Q(example_in=""),
                name="queue_by_example",
            ),
        ]

    def __str__(self) -> str:
        return f"queue item {self.pk}"

    @property
    def why(self) -> str:
        return Reason(self.reason).described
