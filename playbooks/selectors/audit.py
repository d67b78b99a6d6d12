from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from playbooks.domain.audit import GENESIS, digest
from playbooks.domain.roles import Actor
from playbooks.models import AuditEvent, AuditHead, Team


@dataclass(frozen=True)
class EventFilters:
    """Each is off when empty. `action` is a whole name, or the part before its dot."""

    playbook: str = ""
    actor: str = ""
    action: str = ""
    since: date | None = None
    until: date | None = None


def events(actor: Actor, filters: EventFilters) -> QuerySet[AuditEvent]:
    conditions = {
        "playbook": filters.playbook,
        "actor__icontains": filters.actor,
        "action__startswith": filters.action,
        "at__date__gte": filters.since,
        "at__date__lte": filters.until,
    }
    rows = AuditEvent.objects.filter(team_id=actor.team_id).select_related("payload")
    return rows.filter(**{name: v for name, v in conditions.items() if v}).order_by("-sequence")


def first_break(team: Team) -> str | None:
    """What is wrong with the first bad event in the team's chain, or None if it is whole."""
    # The head is read first and bounds the walk, so events written meanwhile raise no alarm.
    head = AuditHead.objects.filter(team=team).first()
    if head is None:
        return "the head of the chain is missing"
    rows = AuditEvent.objects.filter(team=team, sequence__lte=head.sequence)
    sequence, previous = 0, GENESIS
    for event in rows.select_related("payload").order_by("sequence").iterator(chunk_size=500):
        sequence += 1
        if event.sequence != sequence:
            return f"event {sequence} is missing"
        if event.hash != event.computed_hash():
            return f"{event} was altered"
        if event.previous_hash != previous:
            return f"{event} does not follow from the event before it"
        if not hasattr(event, "payload") or digest(event.payload.body) != event.payload_digest:
            return f"the payload of {event} was altered or removed"
        previous = event.hash
    if sequence != head.sequence:
        return f"event {sequence + 1} is missing"
    return None if previous == head.hash else f"event {sequence} is not the one that was written"
