"""The vote ledger. A vote moves the ranking, never the text: no revision and no audit event."""

from collections.abc import Sequence
from datetime import UTC

from django.db import IntegrityError, transaction
from django.db.models import F
from django.utils import timezone

from playbooks.domain.ops import Tally
from playbooks.models import Bullet, Playbook, Vote, VoteDay, VoteKind


@transaction.atomic
def ledger_write(
    playbook: Playbook, tallies: Sequence[Tally], *, kind: VoteKind, origin: str, key: str = ""
) -> int:
    """Write the rows and both caches of them, and return how many rows were new."""
    changes = {t.bullet_id: t for t in tallies if t.helpful or t.harmful}
    now = timezone.now()
    written = 0
    # Locked in one order, so that two writers never wait for each other.
    rows = playbook.bullets.filter(key__in=changes).order_by("pk").select_for_update(no_key=True)
    for bullet in rows:
        tally = changes[bullet.key]
        counts = {"helpful": tally.helpful, "harmful": tally.harmful}
        try:
            with transaction.atomic():
                Vote.objects.create(
                    playbook=playbook,
                    bullet=bullet,
                    kind=kind,
                    origin=origin,
                    key=key,
                    at=now,
                    **counts,
                )
        except IntegrityError:  # this key has been counted
            continue
        sums = {name: F(name) + count for name, count in counts.items()}
        refreshed = kind == VoteKind.VOTE and tally.helpful > 0
        Bullet.objects.filter(pk=bullet.pk).update(
            touched_at=now if refreshed else bullet.touched_at, **sums
        )
        day = now.astimezone(UTC).date()
        if not VoteDay.objects.filter(bullet=bullet, day=day).update(**sums):
            VoteDay.objects.create(playbook=playbook, bullet=bullet, day=day, **counts)
        written += 1
    return written
