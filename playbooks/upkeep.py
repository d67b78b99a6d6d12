"""The sweeper's chores. One that fails or hangs keeps no other from running."""

import logging
import threading
from collections.abc import Callable

from django.db import connection

from playbooks.releases import counting
from playbooks.services import rates
from playbooks.services.content import imports
from playbooks.services.examples import datasets
from playbooks.services.live import runs
from playbooks.services.notifying import webhook_sending
from playbooks.services.running import job_upkeep, mailboxes, tidy_schedules
from playbooks.traffic import queue, scores

logger = logging.getLogger(__name__)

CHORES: list[Callable[[], object]] = [
    job_upkeep.jobs_sweep,
    counting.experiments_sweep,
    webhook_sending.deliveries_sweep,
    tidy_schedules.tidies_start_due,
    job_upkeep.calls_prune,
    mailboxes.errands_prune,
    datasets.uploads_prune,
    imports.imports_prune,
    runs.runs_prune,
    scores.scores_prune,
    queue.queue_prune,
    rates.allowances_prune,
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
