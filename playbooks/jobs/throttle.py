"""A connection's limit on simultaneous calls, shared by the jobs of all workers."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone

from playbooks.engine.contracts import Model, Throttle
from playbooks.models import Connection, ConnectionShare, Job

SHARE_LASTS = timedelta(seconds=10)
DOUBLES_AFTER = timedelta(seconds=5)


class SharedThrottle(Throttle):
    """Jobs get equal shares. A 429 halves the limit for all, and quiet doubles it back."""

    def __init__(self, job: Job, connection_ids: Mapping[Model, int]) -> None:
        self._job, self._connection_ids = job, connection_ids
        self._rate_limits: dict[Model, int] = {}

    def claim(self, model: Model, wanted: int, in_flight: int) -> int:
        if (connection_id := self._connection_ids.get(model)) is None:
            return wanted
        with transaction.atomic():
            connection = Connection.objects.select_for_update(no_key=True).get(pk=connection_id)
            now = timezone.now()
            limit = _limit(connection, now)
            if (met := getattr(model, "rate_limits", 0)) > self._rate_limits.get(model, 0):
                self._rate_limits[model], limit = met, max(limit // 2, 1)
                connection.slowed_to, connection.slowed_at = limit, now
                connection.save(update_fields=["slowed_to", "slowed_at"])
            others = connection.shares.filter(expires_at__gt=now).exclude(job=self._job)
            held = list(others.values_list("calls", flat=True))
            fair = max(limit // (len(held) + 1), 1)
            granted = max(min(wanted, fair, limit - sum(held)), 0)
            share = ConnectionShare(
                connection=connection,
                job=self._job,
                calls=max(granted, in_flight),
                expires_at=now + SHARE_LASTS,
            )
            ConnectionShare.objects.bulk_create(
                [share],
                update_conflicts=True,
                unique_fields=["connection", "job"],
                update_fields=["calls", "expires_at"],
            )
        return granted

    def release(self, model: Model) -> None:
        if connection_id := self._connection_ids.get(model):
            ConnectionShare.objects.filter(connection_id=connection_id, job=self._job).delete()


def _limit(connection: Connection, now: datetime) -> int:
    if not (connection.slowed_to and connection.slowed_at):
        return connection.concurrency
    doublings = min(max((now - connection.slowed_at) // DOUBLES_AFTER, 0), 10)
    return min(connection.slowed_to << doublings, connection.concurrency)
