from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from django.db.models import QuerySet

from playbooks.domain.audit import GENESIS, Action, digest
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


def in_sequence(
    events: QuerySet[AuditEvent], *, newest_first: bool = False, batch: int = 500
) -> Iterator[AuditEvent]:
    """Yield one team's events, a batch a query, since a cursor does not outlive a transaction."""
    order, beyond = ("-sequence", "sequence__lt") if newest_first else ("sequence", "sequence__gt")
    left = events = events.order_by(order)
    while found := list(left[:batch]):
        yield from found
        left = events.filter(**{beyond: found[-1].sequence})


def first_break(team: Team) -> str | None:
    """What is wrong with the first bad event in the team's chain, or None if it is whole."""
    # The head is read first and bounds the walk, so events written meanwhile raise no alarm.
    head = AuditHead.objects.filter(team=team).first()
    if head is None:
        return "the head of the chain is missing"
    fault = _first_break_up_to(head)
    # An erasure that came meanwhile has changed payloads, and vouches for them past that head.
    now = AuditHead.objects.filter(team=team).values("sequence")
    since = AuditEvent.objects.filter(team=team, sequence__gt=head.sequence, sequence__lte=now)
    is_outdated = fault and since.filter(action=Action.TEXT_ERASED).exists()
    return first_break(team) if is_outdated else fault


def _first_break_up_to(head: AuditHead) -> str | None:
    rows = AuditEvent.objects.filter(team_id=head.team_id, sequence__lte=head.sequence)
    rewritten = _rewritten(rows)
    sequence, previous = 0, GENESIS
    for event in in_sequence(rows.select_related("payload")):
        sequence += 1
        if event.sequence != sequence:
            return f"event {sequence} is missing"
        if event.hash != event.computed_hash():
            return f"{event} was altered"
        if event.previous_hash != previous:
            return f"{event} does not follow from the event before it"
        if not _has_its_payload(event, rewritten):
            return f"the payload of {event} was altered or removed"
        previous = event.hash
    if sequence != head.sequence:
        return f"event {sequence + 1} is missing"
    return None if previous == head.hash else f"event {sequence} is not the one that was written"


def _rewritten(events: QuerySet[AuditEvent]) -> dict[int, str]:
    """By sequence, the digest that the latest erasure to change each payload left it with."""
    digests: dict[int, str] = {}
    erasures = events.filter(action=Action.TEXT_ERASED).select_related("payload")
    for erasure in in_sequence(erasures, newest_first=True, batch=10):
        if _has_its_payload(erasure, digests):
            for sequence, new in erasure.payload.data.get("rewritten", {}).items():
                digests.setdefault(int(sequence), new)
    return digests


def _has_its_payload(event: AuditEvent, rewritten: dict[int, str]) -> bool:
    expected = rewritten.get(event.sequence, event.payload_digest)
    return hasattr(event, "payload") and digest(event.payload.body) == expected
