"""What is stored. Rules live in the domain, and only services write."""

from playbooks.models.allowances import Allowance
from playbooks.models.audit import AuditEvent, AuditHead, AuditPayload
from playbooks.models.calls import ConnectionShare, Passage, Rollout
from playbooks.models.connections import Connection, Program
from playbooks.models.content import (
    Ban,
    Bullet,
    BulletVersion,
    DescriptionVersion,
    ImportRecord,
    InstructionEdit,
    InstructionVersion,
    Label,
    Merge,
    Playbook,
    Revision,
    Section,
    SectionVersion,
)
from playbooks.models.datasets import Dataset, Example, Upload
from playbooks.models.doubts import LabelDoubt
from playbooks.models.embeddings import Embedding
from playbooks.models.experiments import Experiment, ExperimentUnit, UncountedRun
from playbooks.models.identities import Identity
from playbooks.models.imports import Export, ImportedCopy, StagedImport
from playbooks.models.jobs import Job, JobSnapshot, Marks, Trial
from playbooks.models.labeling import QueueItem
from playbooks.models.learning import Backing, LearningPolicy, Signature, Update
from playbooks.models.mailboxes import Errand, Mailbox
from playbooks.models.proposals import Comment, Operation, OperationTarget, OpStatus, Proposal
from playbooks.models.runs import Run, RunScore
from playbooks.models.teams import Invitation, Membership, PasswordLink, Team, Token, User
from playbooks.models.tidying import BulletWorth, TidySchedule
from playbooks.models.votes import Feedback, SectionDay, Vote, VoteDay, VoteKind
from playbooks.models.webhooks import Delivery, Webhook

__all__ = [
    "Allowance",
    "AuditEvent",
    "AuditHead",
    "AuditPayload",
    "Backing",
    "Ban",
    "Bullet",
    "BulletVersion",
    "BulletWorth",
    "Comment",
    "Connection",
    "ConnectionShare",
    "Dataset",
    "Delivery",
    "DescriptionVersion",
    "Embedding",
    "Errand",
    "Example",
    "Experiment",
    "ExperimentUnit",
    "Export",
    "Feedback",
    "Identity",
    "ImportRecord",
    "ImportedCopy",
    "InstructionEdit",
    "InstructionVersion",
    "Invitation",
    "Job",
    "JobSnapshot",
    "Label",
    "LabelDoubt",
    "LearningPolicy",
    "Mailbox",
    "Marks",
    "Membership",
    "Merge",
    "OpStatus",
    "Operation",
    "OperationTarget",
    "Passage",
    "PasswordLink",
    "Playbook",
    "Program",
    "Proposal",
    "QueueItem",
    "Revision",
    "Rollout",
    "Run",
    "RunScore",
    "Section",
    "SectionDay",
    "SectionVersion",
    "Signature",
    "StagedImport",
    "Team",
    "TidySchedule",
    "Token",
    "Trial",
    "UncountedRun",
    "Update",
    "Upload",
    "User",
    "Vote",
    "VoteDay",
    "VoteKind",
    "Webhook",
]
