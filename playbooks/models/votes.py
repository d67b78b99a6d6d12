"""The vote ledger, apps' reports of votes, and the daily totals for trends."""

from django.db import models
from django.db.models import Q

from playbooks.models.common import append_only
from playbooks.models.content import BulletRow, Playbook, Section


class VoteKind(models.TextChoices):
    VOTE = "vote"
    IMPORT = "import"
    TRANSFER = "transfer"  # a merged bullet's copy of its sources' votes
    REVERSAL = "reversal"


class Feedback(models.Model):
    """One report of votes from an app. Its key is spent even if none of its ids was known."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="feedback")
    key = models.CharField(max_length=200, blank=True)
    run_key = models.CharField(max_length=200, blank=True)  # the run may come later, or never
    comment = models.TextField(blank=True)
    unknown = models.JSONField(default=list)  # ids, as they were sent
    origin = models.CharField(max_length=200)
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "key"], condition=~Q(key=""), name="feedback_once"
            )
        ]
        indexes = [models.Index(fields=["playbook", "run_key"], name="feedback_by_run")]

    def __str__(self) -> str:
        return f"feedback {self.pk}"


class Vote(models.Model):
    """A signed row of the ledger. A bullet's counts are the sum of its rows."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+", db_index=False)
    bullet = models.ForeignKey(BulletRow, models.PROTECT, related_name="votes")
    kind = models.CharField(max_length=16, choices=VoteKind)
    helpful = models.BigIntegerField()
    harmful = models.BigIntegerField()
    origin = models.CharField(max_length=200)
    key = models.CharField(max_length=200, blank=True)  # a repeated key counts nothing
    revision = models.PositiveIntegerField(null=True)  # the merge that copied these counts
    feedback = models.ForeignKey(Feedback, models.PROTECT, null=True, related_name="votes")
    at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["playbook", "key", "bullet"], condition=~Q(key=""), name="vote_once"
            )
        ]
        indexes = [
            models.Index(
                fields=["playbook", "revision"],
                condition=Q(revision__isnull=False),
                name="transfers",
            ),
            models.Index(fields=["playbook"], condition=Q(kind="import"), name="imported_counts"),
        ]
        triggers = append_only()

    def __str__(self) -> str:
        return f"{self.kind} {self.helpful:+}/{self.harmful:+}"


class DayTotal(models.Model):
    """The votes cast on one UTC day, for trends. Imported ones were cast on no day."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+", db_index=False)
    day = models.DateField()
    helpful = models.BigIntegerField(default=0)
    harmful = models.BigIntegerField(default=0)

    class Meta:
        abstract = True


class VoteDay(DayTotal):
    """A day's votes for one bullet, with those of any that it was merged from."""

    bullet = models.ForeignKey(BulletRow, models.PROTECT, related_name="days", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bullet", "day"], name="one_vote_day")]
        indexes = [
            models.Index(
                fields=["playbook", "day"],
                include=["bullet", "helpful", "harmful"],
                name="votes_by_day",
            )
        ]

    def __str__(self) -> str:
        return f"{self.bullet} on {self.day}"


class SectionDay(DayTotal):
    """A day's votes for the bullets that were in one section, so that a chart reads few rows."""

    section = models.ForeignKey(Section, models.PROTECT, related_name="days", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["section", "day"], name="one_section_day")]
        indexes = [models.Index(fields=["playbook", "day"], name="sections_by_day")]

    def __str__(self) -> str:
        return f"{self.section} on {self.day}"
