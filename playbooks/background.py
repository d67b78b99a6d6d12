"""Sending tasks to workers. Tasks are named, not imported, since they call the services."""

import logging
from functools import partial

from celery import current_app
from django.conf import settings
from django.db import transaction

from playbooks.domain.capacity import Lane, Slots, capacity

logger = logging.getLogger(__name__)

RUN_JOB = "playbooks.job_run"
RUN_SHORT_JOB = "playbooks.short_job_run"
EMBED_PLAYBOOK = "playbooks.embed"
PING = "playbooks.ping"
SEND_DELIVERIES = "playbooks.deliveries_send"

_slots: dict[Lane, Slots] = {}


def slots(lane: Lane) -> Slots:
    """Return this worker's slots for the lane."""
    return _slots.setdefault(lane, Slots(capacity(lane, settings.WORKER_CONCURRENCY)))


def after_commit(task: str, *arguments: int) -> None:
    """Queue the task once the transaction commits. A failure is logged: the sweeper asks again."""
    transaction.on_commit(partial(_send, task, arguments))


def _send(task: str, arguments: tuple[int, ...]) -> None:
    try:
        current_app.send_task(task, args=arguments)
    except Exception:  # each broker has errors of its own
        logger.exception("Task %s%s could not be queued.", task, arguments)
