from django.db import models
from django.db.models import Q

from playbooks.models.common import append_only
from playbooks.models.content import Bullet, Playbook


class VoteKind(models.TextChoices):
    VOTE = "vote"
    IMPORT = "import"
    TRANSFER = "transfer"
    REVERSAL = "reversal"


class Vote(models.Model):
    """A signed row of the ledger. A bullet's counts are the sum of its rows."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+", db_index=False)
    bullet = models.ForeignKey(Bullet, models.PROTECT, related_name="votes")
    kind = models.CharField(max_length=16, choices=VoteKind)
    helpful = models.BigIntegerField()
    harmful = models.BigIntegerField()
    origin = models.CharField(max_length=200)
    key = models.CharField(max_length=200, blank=True)  # a repeated key counts nothing
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "key", "bullet"], condition=~Q(key=""), name="vote_once"
            )
        ]
        triggers = append_only()

    def __str__(self) -> str:
        return f"{self.kind} {self.helpful:+}/{self.harmful:+}"


class VoteDay(models.Model):
    """The ledger summed by bullet and UTC day, for trends."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+", db_index=False)
    bullet = models.ForeignKey(Bullet, models.PROTECT, related_name="days", db_index=False)
    day = models.DateField()
    helpful = models.BigIntegerField(default=0)
    harmful = models.BigIntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bullet", "day"], name="one_vote_day")]
        indexes = [models.Index(fields=["playbook", "day"], name="votes_by_day")]

    def __str__(self) -> str:
        return f"{self.bullet} on {self.day}"
