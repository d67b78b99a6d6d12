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
    last_vote = models.BigIntegerField()  # the highest id in the ledger
    at = models.DateTimeField(auto_now=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["playbook", "revision", "last_vote"], name="one_export")
        ]

    def __str__(self) -> str:
        return f"export of revision {self.revision}"
