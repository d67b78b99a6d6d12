from django.db.models import QuerySet

from playbooks.domain.audit import GENESIS, digest
from playbooks.domain.roles import Actor
from playbooks.models import AuditEvent, AuditHead, Playbook, Team


def events(actor: Actor, *, playbook: Playbook | None = None) -> QuerySet[AuditEvent]:
    rows = AuditEvent.objects.filter(team_id=actor.team_id).select_related("payload")
    return (rows.filter(playbook=playbook.slug) if playbook else rows).order_by("-sequence")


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
