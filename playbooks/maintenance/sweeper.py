"""The sweeper's chores. One that fails or hangs keeps no other from running."""

import logging
import threading
from collections.abc import Callable

from django.db import connection

from playbooks import rate_limits
from playbooks.content import imports
from playbooks.datasets import datasets
from playbooks.jobs import sweeping, tidy_schedules
from playbooks.programs import client_sessions
from playbooks.releases import counting
from playbooks.traffic import queue, runs, scores
from playbooks.webhooks import sending

logger = logging.getLogger(__name__)

CHORES: list[Callable[[], object]] = [
    sweeping.jobs_sweep,
    counting.experiments_sweep,
    sending.deliveries_sweep,
    tidy_schedules.tidies_start_due,
    sweeping.calls_prune,
    client_sessions.tasks_prune,
    datasets.uploads_prune,
    imports.imports_prune,
    runs.runs_prune,
    scores.scores_prune,
    queue.queue_prune,
    rate_limits.buckets_prune,
]

_under_way: dict[Callable[[], object], threading.Lock] = {}


def sweep() -> None:
    """Do each chore that an earlier sweep of this worker is not still doing."""
    for chore in CHORES:
        lock = _under_way.setdefault(chore, threading.Lock())
        if not lock.acquire(blocking=False):
            continue
        try:
            chore()
        except Exception:
            logger.exception("The chore %s failed.", chore.__name__)
            if connection.connection and not connection.is_usable():
                connection.close()
        finally:
            lock.release()
