"""The effects that tidy jobs measured, and their schedules."""

from django.db import models

from playbooks.domain.effects import EffectFinding
from playbooks.models.common import choices
from playbooks.models.content import BulletVersion, Playbook
from playbooks.models.jobs import Job


class BulletEffectRow(models.Model):
    """What a tidy job measured of one bullet, in examples: those it wins less those it loses."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="effects")
    version = models.ForeignKey(BulletVersion, models.PROTECT, related_name="effects")
    finding = models.CharField(max_length=16, choices=choices(EffectFinding))
    examples = models.PositiveIntegerField(default=0)  # that the effect was measured on
    effect = models.FloatField(null=True)
    low = models.FloatField(null=True)
    high = models.FloatField(null=True)

    class Meta:
        db_table = "playbooks_bulleteffect"

    def __str__(self) -> str:
        return f"effect of {self.version}"

    @property
    def described(self) -> str:
        return EffectFinding(self.finding).described


class TidySchedule(models.Model):
    playbook = models.OneToOneField(Playbook, models.CASCADE, related_name="tidy_schedule")
    every_days = models.PositiveIntegerField()
    dataset = models.SlugField(max_length=64, blank=True)  # each run takes its latest version
    max_calls = models.PositiveIntegerField(null=True)
    next_at = models.DateTimeField(db_index=True)
    skipped = models.TextField(blank=True)  # why the last turn started no job

    def __str__(self) -> str:
        return f"tidy schedule of {self.playbook}"
