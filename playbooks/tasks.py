"""Celery's entry points. They take ids and call one service."""

from celery import shared_task
from celery.worker import state

from playbooks import upkeep
from playbooks.services import background
from playbooks.services.notifying import webhook_sending
from playbooks.services.running import job_turns
from playbooks.services.search.indexing import Indexer

_indexer = Indexer()


def _is_stopping() -> bool:
    return state.should_stop is not None or state.should_terminate is not None


@shared_task(name=background.RUN_JOB)  # type: ignore[untyped-decorator]
def job_run(job_id: int) -> None:
    job_turns.jobs_run_in_turn(job_id, is_stopping=_is_stopping)


@shared_task(name=background.RUN_SHORT_JOB)  # type: ignore[untyped-decorator]
def short_job_run(job_id: int) -> None:
    """On the queue for short tasks, so that a reflection never waits behind an evolve."""
    job_turns.jobs_run_in_turn(job_id, is_stopping=_is_stopping)


@shared_task(name=background.EMBED_PLAYBOOK)  # type: ignore[untyped-decorator]
def embed(playbook_id: int) -> None:
    _indexer.index(playbook_id)


@shared_task(name=background.SEND_DELIVERIES)  # type: ignore[untyped-decorator]
def deliveries_send(webhook_id: int) -> None:
    webhook_sending.deliveries_send(webhook_id)


@shared_task(name="playbooks.sweep")  # type: ignore[untyped-decorator]
def sweep() -> None:
    upkeep.sweep()


@shared_task(name=background.PING)  # type: ignore[untyped-decorator]
def ping() -> None:
    """What the readiness probe sends, to see that the queue takes it."""
