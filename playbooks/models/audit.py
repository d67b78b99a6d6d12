"""The audit's hash chain: events, their erasable payloads, and each team's head."""

import json
from datetime import UTC
from functools import cached_property
from typing import Any

from django.db import models

from playbooks.domain.audit import GENESIS, canonical, digest
from playbooks.models.common import append_only
from playbooks.models.teams import Team


class AuditEvent(models.Model):
    """A link in a team's hash chain. It names things rather than pointing at them, to outlive them.

    Users' text belongs in the payload alone, which is chained by its digest and so can be erased
    without breaking the chain: the erasure's own event then vouches for the new digest.
    """

    team = models.ForeignKey(Team, models.PROTECT, related_name="+", db_index=False)
    sequence = models.PositiveBigIntegerField()
    at = models.DateTimeField()
    actor = models.CharField(max_length=200)
    actor_key = models.CharField(max_length=64)
    action = models.CharField(max_length=64)
    subject = models.TextField()
    playbook = models.CharField(max_length=64, blank=True)
    revision = models.PositiveIntegerField(null=True)
    proposal_id = models.BigIntegerField(null=True)
    job_id = models.BigIntegerField(null=True)
    payload_digest = models.CharField(max_length=64)
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "sequence"], name="audit_sequence")]
        indexes = [models.Index(fields=["team", "playbook", "sequence"], name="audit_by_playbook")]
        triggers = append_only()

    def __str__(self) -> str:
        return f"event {self.sequence} ({self.action}, {self.subject})"

    def computed_hash(self) -> str:
        """Return the event's hash. Stored chains depend on these fields and on their order."""
        at = self.at.astimezone(UTC).isoformat(timespec="microseconds")
        who = [self.team_id, self.sequence, at, self.actor, self.actor_key]
        what = [self.action, self.subject, self.playbook, self.revision, self.proposal_id]
        return digest(
            canonical([*who, *what, self.job_id, self.payload_digest, self.previous_hash])
        )


class AuditPayload(models.Model):
    event = models.OneToOneField(
        AuditEvent, models.PROTECT, primary_key=True, related_name="payload"
    )
    body = models.TextField()  # canonical JSON as text: jsonb would not give the same bytes back

    class Meta:
        triggers = append_only()

    def __str__(self) -> str:
        return f"payload of {self.event}"

    @cached_property
    def data(self) -> dict[str, Any]:
        return dict(json.loads(self.body))


class AuditHead(models.Model):
    """The end of a team's chain: the lock for appending, and the proof that no tail was cut off."""

    team = models.OneToOneField(Team, models.PROTECT, primary_key=True, related_name="audit_head")
    sequence = models.PositiveBigIntegerField(default=0)
    hash = models.CharField(max_length=64, default=GENESIS)

    def __str__(self) -> str:
        return f"head at event {self.sequence}"
