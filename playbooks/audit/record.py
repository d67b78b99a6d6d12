"""Appending an event to a team's audit chain."""

import secrets
from collections.abc import Mapping
from typing import Any

from django.utils import timezone

from playbooks.domain.audit import Action, canonical, digest
from playbooks.domain.roles import Actor
from playbooks.models import AuditEvent, AuditHead, AuditPayload, Playbook, Proposal


def audit_record(
    actor: Actor,
    action: Action,
    subject: str,
    *,
    before: dict[str, Any] | None = None,
    after: dict[str, Any] | None = None,
    playbook: Playbook | None = None,
    revision: int | None = None,
    proposal: Proposal | None = None,
    job_id: int | None = None,
    rewritten: Mapping[int, str] | None = None,
) -> None:
    """Append to the team's chain. Call it last in a transaction: it holds the whole team's lock.

    `rewritten` is an erasure's: the new digest of each payload that it changed, by sequence.
    """
    # The salt keeps a short payload from being guessed from its digest, should it be erased.
    payload = {"before": before, "after": after, "salt": secrets.token_hex(16)}
    vouched = {str(sequence): new for sequence, new in (rewritten or {}).items()}
    body = canonical({**payload, "rewritten": vouched} if vouched else payload)
    head = AuditHead.objects.select_for_update().get(team_id=actor.team_id)
    event = AuditEvent(
        team_id=actor.team_id,
        sequence=head.sequence + 1,
        at=timezone.now(),
        actor=actor.name,
        actor_key=actor.key,
        action=action.value,
        subject=subject,
        playbook=playbook.slug if playbook else "",
        revision=revision,
        proposal_id=proposal.pk if proposal else None,
        job_id=proposal.job_id if proposal else job_id,
        payload_digest=digest(body),
        previous_hash=head.hash,
    )
    event.hash = event.computed_hash()
    event.save()
    AuditPayload.objects.create(event=event, body=body)
    head.sequence, head.hash = event.sequence, event.hash
    head.save()
