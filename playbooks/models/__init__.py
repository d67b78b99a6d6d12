"""What is stored. Rules live in the domain, and only services write."""

from playbooks.models.audit import AuditEvent, AuditHead, AuditPayload
from playbooks.models.connections import Connection, Program
from playbooks.models.content import (
    Bullet,
    BulletVersion,
    DescriptionVersion,
    Playbook,
    Revision,
    Section,
    SectionVersion,
)
from playbooks.models.datasets import Dataset, Example, Upload
from playbooks.models.jobs import Job, Rollout, Trial
from playbooks.models.proposals import Operation, OperationTarget, OpStatus, Proposal
from playbooks.models.teams import Membership, Team, Token, User
from playbooks.models.votes import Vote, VoteDay, VoteKind

__all__ = [
    "AuditEvent",
    "AuditHead",
    "AuditPayload",
    "Bullet",
    "BulletVersion",
    "Connection",
    "Dataset",
    "DescriptionVersion",
    "Example",
    "Job",
    "Membership",
    "OpStatus",
    "Operation",
    "OperationTarget",
    "Playbook",
    "Program",
    "Proposal",
    "Revision",
    "Rollout",
    "Section",
    "SectionVersion",
    "Team",
    "Token",
    "Trial",
    "Upload",
    "User",
    "Vote",
    "VoteDay",
    "VoteKind",
]
