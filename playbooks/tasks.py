"""Celery's entry points. They take ids and call one service."""

from celery import shared_task
from celery.worker import state

from playbooks import background
from playbooks.jobs import turns
from playbooks.maintenance import sweeper
from playbooks.serving.indexing import Indexer
from playbooks.webhooks import sending

_indexer = Indexer()


def _is_stopping() -> bool:
    return state.should_stop is not None or state.should_terminate is not None


@shared_task(name=background.RUN_JOB)  # type: ignore[untyped-decorator]
def job_run(job_id: int) -> None:
    turns.jobs_run_in_turn(job_id, is_stopping=_is_stopping)


@shared_task(name=background.RUN_SHORT_JOB)  # type: ignore[untyped-decorator]
def short_job_run(job_id: int) -> None:
    """On the queue for short tasks, so that a reflection never waits behind an evolve."""
    turns.jobs_run_in_turn(job_id, is_stopping=_is_stopping)


@shared_task(name=background.EMBED_PLAYBOOK)  # type: ignore[untyped-decorator]
def embed(playbook_id: int) -> None:
    _indexer.index(playbook_id)


@shared_task(name=background.SEND_DELIVERIES)  # type: ignore[untyped-decorator]
def deliveries_send(webhook_id: int) -> None:
    sending.deliveries_send(webhook_id)


@shared_task(name="playbooks.sweep")  # type: ignore[untyped-decorator]
def sweep() -> None:
    sweeper.sweep()


@shared_task(name=background.PING)  # type: ignore[untyped-decorator]
def ping() -> None:
    """What the readiness probe sends, to see that the queue takes it."""
