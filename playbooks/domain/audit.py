"""The names of audited actions, and the bytes that the audit chain hashes."""

import hashlib
import json
from enum import StrEnum
from typing import Any

GENESIS = "0" * 64


class Action(StrEnum):
    TEAM_CREATED = "team.created"
    MEMBER_ADDED = "member.added"
    TOKEN_CREATED = "token.created"
    TOKEN_REVOKED = "token.revoked"
    PLAYBOOK_CREATED = "playbook.created"
    PROGRAM_CHANGED = "program.changed"
    BULLET_ADDED = "bullet.added"
    BULLET_EDITED = "bullet.edited"
    BULLET_DELETED = "bullet.deleted"
    PROPOSAL_CREATED = "proposal.created"
    OP_SENT_TO_REVIEW = "op.sent_to_review"
    OP_ACCEPTED = "op.accepted"
    OP_REJECTED = "op.rejected"
    OP_UNDONE = "op.undone"
    DATASET_CREATED = "dataset.created"
    CONNECTION_CREATED = "connection.created"
    CONNECTION_CHANGED = "connection.changed"
    JOB_STARTED = "job.started"
    JOB_CANCELLED = "job.cancelled"


def canonical(value: Any) -> str:
    """One spelling for one value. Stored chains depend on it, so it can never change."""
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
