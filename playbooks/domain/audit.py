"""The names of audited actions, and the bytes that the audit chain hashes."""

import hashlib
import json
from enum import StrEnum
from typing import Any

GENESIS = "0" * 64


class Action(StrEnum):
    TEAM_CREATED = "team.created"
    MEMBER_ADDED = "member.added"
    MEMBER_CHANGED = "member.changed"
    MEMBER_REMOVED = "member.removed"
    MEMBER_RESET = "member.reset_link_made"
    PASSWORD_LINK_REVOKED = "password_link.revoked"
    PASSWORD_LINK_USED = "password_link.used"
    INVITATION_CREATED = "invitation.created"
    INVITATION_REVOKED = "invitation.revoked"
    TOKEN_CREATED = "token.created"
    TOKEN_REVOKED = "token.revoked"
    KEY_ROTATED = "key.rotated"
    PLAYBOOK_CREATED = "playbook.created"
    PLAYBOOK_CHANGED = "playbook.changed"
    PLAYBOOK_EDITED = "playbook.edited"
    PLAYBOOK_IMPORTED = "playbook.imported"
    PLAYBOOK_REVERTED = "playbook.reverted"
    PLAYBOOK_ARCHIVED = "playbook.archived"
    PLAYBOOK_UNARCHIVED = "playbook.unarchived"
    POLICY_CHANGED = "policy.changed"
    IMPORT_PROPOSED = "import.proposed"
    IMPORT_REJECTED = "import.rejected"
    SECTION_ADDED = "section.added"
    SECTION_RENAMED = "section.renamed"
    SECTION_MOVED = "section.moved"
    SECTION_REMOVED = "section.removed"
    LABEL_MOVED = "label.moved"
    LABEL_DELETED = "label.deleted"
    PROGRAM_CHANGED = "program.changed"
    INSTRUCTION_EDITED = "instruction.edited"
    INSTRUCTION_PROPOSED = "instruction.proposed"
    INSTRUCTION_ACCEPTED = "instruction.accepted"
    INSTRUCTION_REJECTED = "instruction.rejected"
    BULLET_ADDED = "bullet.added"
    BULLET_EDITED = "bullet.edited"
    BULLET_DELETED = "bullet.deleted"
    BULLET_MERGED = "bullet.merged"
    BULLET_WITHDRAWN = "bullet.withdrawn"
    BULLET_REINSTATED = "bullet.reinstated"
    PROPOSAL_CREATED = "proposal.created"
    OP_SENT_TO_REVIEW = "op.sent_to_review"
    OP_ACCEPTED = "op.accepted"
    OP_REJECTED = "op.rejected"
    OP_UNDONE = "op.undone"
    OP_REDONE = "op.redone"
    OP_REWORDED = "op.reworded"
    OP_VERIFIED = "op.verified"
    OP_COMMENTED = "op.commented"
    DATASET_CREATED = "dataset.created"
    DATASET_EXTENDED = "dataset.extended"
    DATASET_RENAMED = "dataset.renamed"
    DATASET_DELETED = "dataset.deleted"
    EXAMPLE_ADDED = "example.added"
    EXAMPLE_EDITED = "example.edited"
    EXAMPLE_DELETED = "example.deleted"
    RUNS_IMPORTED = "runs.imported"
    DOUBT_CORRECTED = "doubt.corrected"
    DOUBT_KEPT = "doubt.kept"
    CONNECTION_CREATED = "connection.created"
    CONNECTION_CHANGED = "connection.changed"
    CONNECTION_RENAMED = "connection.renamed"
    CONNECTION_DELETED = "connection.deleted"
    WEBHOOK_CREATED = "webhook.created"
    WEBHOOK_CHANGED = "webhook.changed"
    WEBHOOK_DELETED = "webhook.deleted"
    TIDY_SCHEDULED = "tidy.scheduled"
    JOB_STARTED = "job.started"
    JOB_RESUMED = "job.resumed"
    JOB_CANCELLED = "job.cancelled"
    TEXT_ERASED = "text.erased"


def canonical(value: Any) -> str:
    """One spelling for one value. Stored chains depend on it, so it can never change."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
