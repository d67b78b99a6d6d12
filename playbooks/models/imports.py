"""Playbook files on their way in, and the record of those that went out and came back."""

import uuid

from django.db import models

from playbooks.models.content import Playbook
from playbooks.models.teams import Team


class StagedImport(models.Model):
    """A playbook file between its upload and its being applied.

    Without a `playbook`, each file in it goes to the playbook of its own name.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    team = models.ForeignKey(Team, models.CASCADE, related_name="+")
    playbook = models.ForeignKey(Playbook, models.CASCADE, null=True, related_name="+")
    name = models.CharField(max_length=255)
    data = models.BinaryField()
    encoding = models.CharField(max_length=20, blank=True, db_default="", default="")  # if named
    mirror = models.BooleanField(default=False)
    counts_from = models.JSONField(db_default={}, default=dict)  # the choices made, by slug
    author = models.CharField(max_length=200)
    author_key = models.CharField(max_length=64)
    waiting = models.BooleanField(default=False)  # for a reviewer, under the playbook's policy
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.name


class Export(models.Model):
    """The state that a file went out in, so that on its return only its own edits are applied."""

    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="exports", db_index=False)
    revision = models.PositiveIntegerField()
    format = models.CharField(max_length=16, blank=True)  # unknown, for the first release's
    digest = models.CharField(max_length=16)  # of its format, revision and counts
    counts = models.JSONField()  # helpful and harmful, of the bullets with votes
    at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["playbook", "digest"], name="exported_once")]

    def __str__(self) -> str:
        return f"export of revision {self.revision}"


class ImportedCopy(models.Model):
    """A file that gains votes elsewhere, as it was last imported. See `domain.counting`."""

    playbook = models.ForeignKey(Playbook, models.CASCADE, related_name="imported_copies")
    export = models.ForeignKey(Export, models.CASCADE, null=True, related_name="copies")
    number = models.PositiveIntegerField()
    counts = models.JSONField()
    digests = models.JSONField()
    at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return f"copy {self.number} of {self.export or 'a file'}"
