from django.db import models
from django.db.models import Q
from django.utils import timezone

from playbooks.domain.webhooks import DeliveryStatus, Event, Preset, sentence
from playbooks.models.common import choices
from playbooks.models.content import Playbook
from playbooks.models.teams import Team


class Webhook(models.Model):
    """A receiver of a team's events, or of one playbook's."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="webhooks")
    playbook = models.ForeignKey(Playbook, models.PROTECT, null=True, related_name="+")
    name = models.CharField(max_length=200)
    events = models.JSONField()
    preset = models.CharField(max_length=16, choices=choices(Preset))
    active = models.BooleanField(default=True)
    origin = models.TextField()  # all of the URL that may be shown: the rest is often a secret
    encrypted_url = models.TextField()
    encrypted_secret = models.TextField()
    busy_until = models.DateTimeField(default=timezone.now)  # the lease of its one sender
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"webhook {self.name}"


class Delivery(models.Model):
    """One event for one webhook: the outbox while it is pending, and then the log."""

    # With a constraint, deleting a webhook could fail a change that was announcing itself to it.
    webhook = models.ForeignKey(
        Webhook, models.CASCADE, related_name="deliveries", db_constraint=False
    )
    message_id = models.CharField(max_length=64)  # a redelivery repeats it
    event = models.CharField(max_length=32, choices=choices(Event))
    payload = models.JSONField()
    status = models.CharField(
        max_length=16, choices=choices(DeliveryStatus), default=DeliveryStatus.PENDING
    )
    attempts = models.PositiveSmallIntegerField(default=0)
    next_attempt_at = models.DateTimeField(null=True, default=timezone.now)  # only while pending
    last_attempt_at = models.DateTimeField(null=True)
    response_status = models.PositiveSmallIntegerField(null=True)
    error = models.TextField(blank=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["next_attempt_at"],
                condition=Q(next_attempt_at__isnull=False),
                name="deliveries_due",
            )
        ]

    def __str__(self) -> str:
        return f"delivery {self.pk}"

    @property
    def is_draft(self) -> bool:
        """Whether its waiting ops are yet to be counted, which is done just before sending."""
        return self.event == Event.OPS_WAITING and "count" not in self.payload["data"]

    @property
    def sentence(self) -> str:
        return sentence(self.payload)
