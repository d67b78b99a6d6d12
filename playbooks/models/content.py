"""Playbooks and their history.

A revision stores only what changed. Each part of a playbook has versions, and a version holds from
revision `valid_from` up to, but not including, `valid_to`. The live one has no `valid_to`.
"""

from django.db import models
from django.db.models import Q

from playbooks.domain import bullets
from playbooks.domain.quality import Lengths
from playbooks.models.common import append_only, choices
from playbooks.models.teams import Team

LIVE = Q(valid_to__isnull=True)


def valid_at(revision: int) -> Q:
    return Q(valid_from__lte=revision) & (LIVE | Q(valid_to__gt=revision))


class Playbook(models.Model):
    """Its row is the lock that every write to it takes first."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="playbooks")
    slug = models.SlugField(max_length=64)
    name = models.CharField(max_length=200)
    revision = models.PositiveIntegerField(default=0)
    bullet_count = models.PositiveIntegerField(default=0)
    shortest_bullet = models.PositiveIntegerField(default=Lengths.shortest)
    longest_bullet = models.PositiveIntegerField(default=Lengths.longest)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="playbook_slug")]

    def __str__(self) -> str:
        return self.name

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.shortest_bullet, self.longest_bullet)


class Revision(models.Model):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.CharField(max_length=200)
    summary = models.CharField(max_length=300)
    undoes = models.PositiveIntegerField(null=True)  # the number of the revision that it reverses
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook", "number"], name="revision_number")
        ]
        triggers = append_only()

    def __str__(self) -> str:
        return f"revision {self.number}"


class Version(models.Model):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+")
    valid_from = models.PositiveIntegerField()
    valid_to = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True


class DescriptionVersion(Version):
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook"], condition=LIVE, name="one_description")
        ]

    def __str__(self) -> str:
        return f"description from revision {self.valid_from}"


class Section(models.Model):
    """What stays the same through a rename, so that a rename rewrites no bullet."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="sections")
    name = models.TextField()  # that of its latest version

    def __str__(self) -> str:
        return self.name


class SectionVersion(Version):
    section = models.ForeignKey(Section, models.PROTECT, related_name="versions")
    name = models.TextField()
    position = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["section"], condition=LIVE, name="one_live_section"),
            models.UniqueConstraint(
                fields=["playbook", "name"], condition=LIVE, name="live_section_name"
            ),
        ]

    def __str__(self) -> str:
        return self.name


class Bullet(models.Model):
    """A bullet's identity and counts. It outlives deletion, so its id never passes to another."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="bullets")
    key = models.TextField()  # the id that people and prompts see
    source = models.CharField(max_length=16, choices=choices(bullets.Source))
    helpful = models.BigIntegerField(default=0)  # the sum of its ledger rows
    harmful = models.BigIntegerField(default=0)
    last_version = models.PositiveIntegerField(default=0)
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="merged_from")
    created_at = models.DateTimeField(auto_now_add=True)
    touched_at = models.DateTimeField()  # the last edit or helpful vote

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playbook", "key"], name="bullet_key")]

    def __str__(self) -> str:
        return self.key


class BulletVersion(Version):
    bullet = models.ForeignKey(Bullet, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    section = models.ForeignKey(Section, models.PROTECT, related_name="+")
    position = models.BigIntegerField()
    content = models.TextField()
    fingerprint = models.CharField(max_length=64)
    tags = models.JSONField(default=list)
    pinned = models.BooleanField(default=False)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["bullet", "number"], name="bullet_version_number"),
            models.UniqueConstraint(fields=["bullet"], condition=LIVE, name="one_live_bullet"),
        ]
        indexes = [
            models.Index(fields=["playbook", "fingerprint"], condition=LIVE, name="live_text"),
            models.Index(fields=["section", "position"], condition=LIVE, name="live_order"),
            models.Index(fields=["playbook", "valid_from"], name="opened_by_revision"),
            models.Index(fields=["playbook", "valid_to"], name="closed_by_revision"),
        ]

    def __str__(self) -> str:
        return f"{self.bullet} version {self.number}"

    def as_value(self, section_name: str | None = None) -> bullets.Bullet:
        """Needs `bullet` loaded, and `section` too unless its name is given."""
        return bullets.Bullet(
            id=self.bullet.key,
            section=section_name or self.section.name,
            content=self.content,
            source=bullets.Source(self.bullet.source),
            tags=tuple(self.tags),
            pinned=self.pinned,
            helpful=self.bullet.helpful,
            harmful=self.bullet.harmful,
            version=self.number,
            position=self.position,
            touched_at=self.bullet.touched_at,
        )
