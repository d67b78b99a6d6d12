from django.db import models

from playbooks.domain.doubts import DoubtStatus
from playbooks.models.common import choices
from playbooks.models.datasets import ExampleRow
from playbooks.models.jobs import Job

DECISIONS = (DoubtStatus.CORRECTED, DoubtStatus.KEPT)


class LabelDoubt(models.Model):
    """One job's doubt of an example's expected answer, and what a person decided."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="doubts", db_index=False)
    # In the job's version, which never changes. Its position finds it in later versions.
    example = models.ForeignKey(ExampleRow, models.CASCADE, related_name="+")
    reason = models.TextField()
    suggested = models.TextField(blank=True)  # as the teacher wrote it
    decision = models.CharField(max_length=16, choices=choices(DECISIONS), blank=True)
    corrected_to = models.TextField(blank=True)
    decided_by = models.CharField(max_length=200, blank=True)
    decided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["job", "example"], name="doubt_once")]

    def __str__(self) -> str:
        return f"doubt {self.pk}"

    @property
    def label_key(self) -> tuple[int, str]:
        """Equal for doubts of one answer to one example, from any job on any version."""
        return self.example.position, self.example.expected
