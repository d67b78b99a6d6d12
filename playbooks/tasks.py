"""Celery's entry points. They take ids and call one service."""

from contextlib import suppress

from celery import shared_task

from playbooks.domain.errors import ModelUnavailable
from playbooks.services import background, rates
from playbooks.services.content import imports
from playbooks.services.examples import datasets
from playbooks.services.live import runs
from playbooks.services.notifying import webhook_sending
from playbooks.services.running import job_runner, job_upkeep, mailboxes, tidy_schedules
from playbooks.services.search import vectors
from playbooks.traffic import scores


@shared_task(name=background.RUN_JOB)  # type: ignore[untyped-decorator]
def job_run(job_id: int) -> None:
    job_runner.job_run(job_id)


@shared_task(name=background.RUN_SHORT_JOB)  # type: ignore[untyped-decorator]
def short_job_run(job_id: int) -> None:
    """On the queue for short tasks, so that a reflection never waits behind an evolve."""
    job_runner.job_run(job_id)


@shared_task(name=background.EMBED_PLAYBOOK)  # type: ignore[untyped-decorator]
def embed(playbook_id: int) -> None:
    with suppress(ModelUnavailable):  # the adapter has logged why, and pages say what to do
        vectors.playbook_embed(playbook_id)


@shared_task(name=background.SEND_DELIVERIES)  # type: ignore[untyped-decorator]
def deliveries_send(webhook_id: int) -> None:
    webhook_sending.deliveries_send(webhook_id)


@shared_task(name="playbooks.sweep")  # type: ignore[untyped-decorator]
def sweep() -> None:
    job_upkeep.jobs_sweep()
    job_upkeep.calls_prune()
    tidy_schedules.tidies_start_due()
    mailboxes.errands_prune()
    webhook_sending.deliveries_sweep()
    datasets.uploads_prune()
    imports.imports_prune()
    runs.runs_prune()
    scores.scores_prune()
    rates.allowances_prune()
