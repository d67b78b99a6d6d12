"""Playbooks and their history.

A revision stores only what changed. Each part of a playbook has versions, and a version holds from
revision `valid_from` up to, but not including, `valid_to`. The live one has no `valid_to`.
"""

import pgtrigger
from django.db import models
from django.db.models import F, Q
from django.db.models.functions import Lower

from playbooks.domain import bullets
from playbooks.domain.policy import Rule
from playbooks.domain.quality import Lengths
from playbooks.domain.roles import Actor
from playbooks.models.common import append_only, choices
from playbooks.models.teams import Team

LIVE = Q(valid_to__isnull=True)


def valid_at(revision: int) -> Q:
    return Q(valid_from__lte=revision) & (LIVE | Q(valid_to__gt=revision))


class Playbook(models.Model):
    """A playbook's settings and head. Its row is the lock that every write to it takes first."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="playbooks")
    slug = models.SlugField(max_length=64)
    name = models.CharField(max_length=200)
    revision = models.PositiveIntegerField(default=0)
    bullet_count = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)  # of its live bullets' lines
    token_budget = models.PositiveIntegerField(default=8000)  # past this, pages warn
    withdrawals = models.PositiveIntegerField(default=0)  # rises when what labels hide changes
    erasures = models.PositiveIntegerField(db_default=0, default=0)  # outdates copies of its text
    edits_wait = models.BooleanField(default=False)
    second_reviewer = models.BooleanField(default=False)  # nobody accepts their own proposal
    rule = models.CharField(max_length=16, choices=choices(Rule), default=Rule.NOTHING)
    extras = models.JSONField(default=dict)  # what imported files held beside their bullets
    imported_description = models.CharField(max_length=16, blank=True)  # its mark
    imported_instruction = models.CharField(max_length=16, blank=True, db_default="")
    labeling_dataset = models.CharField(max_length=64, blank=True, db_default="")  # its slug
    has_sample_votes = models.BooleanField(default=False)
    archived_at = models.DateTimeField(null=True)
    shortest_bullet = models.PositiveIntegerField(default=Lengths.shortest)
    longest_bullet = models.PositiveIntegerField(default=Lengths.longest)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["team", "slug"], name="playbook_slug")]

    def __str__(self) -> str:
        return self.name

    def bars(self, actor: Actor, author_key: str) -> bool:
        """Whether the policy keeps this actor from accepting what that author proposed."""
        return self.second_reviewer and author_key == actor.key

    @property
    def lengths(self) -> Lengths:
        return Lengths(self.shortest_bullet, self.longest_bullet)


class Revision(models.Model):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    author = models.CharField(max_length=200)
    summary = models.CharField(max_length=300)
    bullet_count = models.PositiveIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)
    undoes = models.PositiveIntegerField(null=True)  # the number of the revision that it reverses
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook", "number"], name="revision_number")
        ]
        triggers = append_only()

    def __str__(self) -> str:
        return f"revision {self.number}"


class Label(models.Model):
    """A name such as `production` for a revision. Withdrawn bullets are hidden under it."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="labels")
    name = models.SlugField(max_length=64)
    revision = models.PositiveIntegerField()
    moved_by = models.CharField(max_length=200)
    moved_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["playbook", "name"], name="label_name")]

    def __str__(self) -> str:
        return self.name


class Version(models.Model):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+")
    valid_from = models.PositiveIntegerField()
    valid_to = models.PositiveIntegerField(null=True)

    class Meta:
        abstract = True

    def is_valid_at(self, revision: int) -> bool:
        return self.valid_from <= revision and (self.valid_to is None or revision < self.valid_to)


class DescriptionVersion(Version):
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook"], condition=LIVE, name="one_description")
        ]

    def __str__(self) -> str:
        return f"description from revision {self.valid_from}"


class InstructionVersion(Version):
    text = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook"], condition=LIVE, name="one_instruction")
        ]

    def __str__(self) -> str:
        return f"instruction from revision {self.valid_from}"


class InstructionEdit(models.Model):
    """A new instruction that waits for a reviewer. Its decision deletes it, and is audited."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="instruction_edits")
    text = models.TextField()
    revision = models.PositiveIntegerField()  # the head that its author saw
    author = models.CharField(max_length=200)
    author_key = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"instruction edit {self.pk}"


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


class BulletRow(models.Model):
    """A bullet's identity and counts. It outlives deletion, so its id never passes to another."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="bullets")
    key = models.TextField()  # the id that people and prompts see
    source = models.CharField(max_length=16, choices=choices(bullets.Source))
    helpful = models.BigIntegerField(default=0)  # the sum of its ledger rows
    harmful = models.BigIntegerField(default=0)
    last_version = models.PositiveIntegerField(default=0)
    # What took its place. It says something only while the bullet is not live.
    merged_into = models.ForeignKey("self", models.PROTECT, null=True, related_name="merged_from")
    created_at = models.DateTimeField()
    touched_at = models.DateTimeField()  # its making, or its last helpful vote
    withdrawn_at = models.DateTimeField(null=True)
    withdrawn_reason = models.TextField(blank=True)
    # The transaction that last updated the row, by which each process finds what it has not seen.
    changed_in = models.BigIntegerField(db_default=0)

    class Meta:
        db_table = "playbooks_bullet"
        constraints = [models.UniqueConstraint(fields=["playbook", "key"], name="bullet_key")]
        indexes = [
            models.Index(
                fields=["playbook"], condition=Q(withdrawn_at__isnull=False), name="withdrawn"
            ),
            models.Index(fields=["playbook", "changed_in"], name="changed_bullets"),
            models.Index(F("playbook"), Lower("key"), name="cited_bullets"),
        ]
        triggers = [
            pgtrigger.Trigger(
                name="note_transaction",
                when=pgtrigger.Before,
                operation=pgtrigger.Update,
                func="NEW.changed_in = pg_current_xact_id()::text::bigint; RETURN NEW;",
            )
        ]

    def __str__(self) -> str:
        return self.key


class ImportRecord(models.Model):
    """What the file last said of a bullet, so that a new import applies only the file's edits."""

    bullet = models.OneToOneField(
        BulletRow, models.CASCADE, primary_key=True, related_name="imported"
    )
    marks = models.JSONField()
    dropped_version = models.PositiveIntegerField(null=True)  # the one that an import removed
    extras = models.JSONField()
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"import of {self.bullet}"


class BulletVersion(Version):
    bullet = models.ForeignKey(BulletRow, models.PROTECT, related_name="versions")
    number = models.PositiveIntegerField()
    section = models.ForeignKey(Section, models.PROTECT, related_name="+")
    position = models.BigIntegerField()
    content = models.TextField()
    fingerprint = models.CharField(max_length=64)
    digest = models.CharField(max_length=64)  # of the exact text: the key of its embedding
    tokens = models.PositiveIntegerField()
    length = models.PositiveIntegerField()
    flags = models.CharField(max_length=100, blank=True)  # the wording gates that it fails
    tags = models.JSONField(default=list)
    pinned = models.BooleanField(default=False)
    # When an edit gave it this text. Kept here, so that an edit refreshes no older revision.
    reworded_at = models.DateTimeField(null=True)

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
        """Return it as a `Bullet`. Load `bullet` first, and `section` unless its name is given."""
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
            touched_at=max(self.bullet.touched_at, self.reworded_at or self.bullet.touched_at),
        )


class Merge(models.Model):
    """One bullet was made from another, and has its votes. It stays so if the merge is undone."""

    source = models.ForeignKey(BulletRow, models.PROTECT, related_name="+", db_index=False)
    result = models.ForeignKey(BulletRow, models.PROTECT, related_name="+")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "result"], name="merged_once")]

    def __str__(self) -> str:
        return f"{self.source} into {self.result}"


class Ban(models.Model):
    """Withdrawing `bullet` banned the text of `version`, which may be another bullet's."""

    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="+")
    bullet = models.ForeignKey(BulletRow, models.PROTECT, related_name="+", db_index=False)
    version = models.ForeignKey(BulletVersion, models.PROTECT, related_name="bans")
    was_live = models.BooleanField()  # so reinstating returns it to the head

    class Meta:
        constraints = [models.UniqueConstraint(fields=["bullet", "version"], name="banned_once")]

    def __str__(self) -> str:
        return f"ban of {self.version}"


class Embedding(models.Model):
    """A text's vector under one model. It is a cache: any row can be made again."""

    model = models.CharField(max_length=500)
    digest = models.CharField(max_length=64)
    vector = models.BinaryField()  # float32

    class Meta:
        constraints = [models.UniqueConstraint(fields=["digest", "model"], name="one_embedding")]

    def __str__(self) -> str:
        return self.digest
