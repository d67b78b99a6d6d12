"""Listing a team's audit events, verifying their hash chain, and reading the chain's head."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

import psycopg
from django.db import connection
from django.db.models import QuerySet

from playbooks.db import fetch
from playbooks.domain.audit import GENESIS, Action, digest
from playbooks.domain.roles import Actor
from playbooks.models import AuditEvent, AuditHead, Team, Token

# A subquery, since a join takes longer to plan than this takes to run.
_HEAD = f"""
    SELECT (SELECT hash FROM {AuditHead._meta.db_table} WHERE team_id = token.team_id)
    FROM {Token._meta.db_table} AS token WHERE digest = %s AND revoked_at IS NULL"""
_thread = threading.local()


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


def head_for_secret(secret: str) -> str | None:
    """The hash of the team's latest event, or None if the token is not one that admits."""
    is_pooled = "pool" in connection.settings_dict["OPTIONS"]
    rows = (_fetch_unpooled if is_pooled else fetch)(_HEAD, digest(secret))
    return rows[0][0] if rows else None


def _fetch_unpooled(query: str, *parameters: Any) -> list[tuple[Any, ...]]:
    """Run the query on this thread's own connection, which is quicker than one from the pool.

    Returns no rows if the connection fails, and opens another the next time.
    """
    try:
        if (cursor := getattr(_thread, "cursor", None)) is None:
            opened = psycopg.connect(**connection.get_connection_params(), autocommit=True)
            cursor = _thread.cursor = opened.cursor()
        return list(cursor.execute(query, parameters).fetchall())
    except psycopg.Error:
        if cursor := vars(_thread).pop("cursor", None):
            cursor.connection.close()
        return []
