"""Proposals and their ops, with each op's targets and comments."""

from functools import cached_property

from django.db import models
from django.db.models import Q

from playbooks.domain.bullets import Source
from playbooks.domain.evidence import Evidence, ProposalEvidence, Verdict
from playbooks.domain.ops import Op, OpType
from playbooks.models.common import choices
from playbooks.models.content import BulletRow, BulletVersion, Playbook
from playbooks.models.jobs import Job


class OpStatus(models.TextChoices):
    PENDING = "pending"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Proposal(models.Model):
    playbook = models.ForeignKey(Playbook, models.PROTECT, related_name="proposals")
    job = models.OneToOneField(Job, models.PROTECT, null=True, related_name="proposal")
    reason = models.TextField(blank=True)
    author = models.CharField(max_length=200)
    evidence_data = models.JSONField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"proposal {self.pk}"

    @cached_property
    def evidence(self) -> ProposalEvidence | None:
        return ProposalEvidence.model_validate(self.evidence_data) if self.evidence_data else None


class Operation(models.Model):
    proposal = models.ForeignKey(Proposal, models.PROTECT, related_name="operations")
    position = models.PositiveIntegerField()  # from a job, the number of the trial behind it
    type = models.CharField(max_length=8, choices=choices(OpType))
    section = models.TextField(blank=True)
    content = models.TextField(blank=True)
    pinned = models.BooleanField(null=True)
    tags = models.JSONField(null=True)
    author_key = models.CharField(max_length=64)
    needs_person = models.BooleanField(default=False)  # a manual edit, or undone: no rule takes it
    source = models.CharField(max_length=16, choices=choices(Source))
    reason = models.TextField(blank=True)
    version = models.PositiveIntegerField(default=1)  # rises when what it would do changes
    was_redone = models.BooleanField(default=False)
    evidence_data = models.JSONField(null=True)
    # The keys of the inputs that its editors saw, beyond those that its job was shown.
    exposed = models.JSONField(default=list)
    caution = models.TextField(blank=True)  # what a reviewer must know before accepting it
    measured_edit = models.TextField(blank=True)  # the edit that the evidence is about, if any
    verdict = models.CharField(max_length=16, choices=choices(Verdict), default=Verdict.UNVERIFIED)

    # The current decision. Undo clears it; the audit keeps every one.
    status = models.CharField(max_length=16, choices=OpStatus, default=OpStatus.PENDING)
    decided_by = models.CharField(max_length=200, blank=True)
    decided_by_key = models.CharField(max_length=64, blank=True)
    decided_at = models.DateTimeField(null=True)
    decision_id = models.UUIDField(null=True)  # shared by ops that were decided in one go
    decision_reason = models.TextField(blank=True)
    edited_content = models.TextField(blank=True)
    undone_edit = models.TextField(blank=True)  # where the next edit starts, after an undo
    revision = models.PositiveIntegerField(null=True)
    # The bullet that it made. Kept through an undo, so accepting again gives the same id.
    made = models.ForeignKey(BulletRow, models.PROTECT, null=True, related_name="made_by")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["proposal", "position"], name="op_position")]
        indexes = [
            models.Index(fields=["proposal"], condition=Q(status="pending"), name="ops_waiting")
        ]

    def __str__(self) -> str:
        return f"op {self.pk}"

    @property
    def final_content(self) -> str:
        return self.edited_content or self.content

    @property
    def final_verdict(self) -> Verdict:
        """Return the verdict, or UNVERIFIED if the text was edited after it was measured."""
        return Verdict.UNVERIFIED if self.was_edited_since else Verdict(self.verdict)

    @property
    def was_edited_since(self) -> bool:
        """Whether its text is other than the one that was last measured."""
        return self.edited_content != self.measured_edit

    @cached_property
    def evidence(self) -> Evidence | None:
        return Evidence.model_validate(self.evidence_data) if self.evidence_data else None

    def as_value(self) -> Op:
        return Op(
            type=OpType(self.type),
            seen=tuple(target.version.as_value() for target in self.targets.all()),
            section=self.section,
            content=self.final_content,
            pinned=self.pinned,
            tags=None if self.tags is None else tuple(self.tags),
            source=Source(self.source),
        )


class OperationTarget(models.Model):
    """A bullet that an op is about, at the version that the op's author saw."""

    operation = models.ForeignKey(Operation, models.CASCADE, related_name="targets")
    version = models.ForeignKey(BulletVersion, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"{self.operation} on {self.version}"


class Comment(models.Model):
    operation = models.ForeignKey(Operation, models.CASCADE, related_name="comments")
    author = models.CharField(max_length=200)
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"comment on {self.operation}"
