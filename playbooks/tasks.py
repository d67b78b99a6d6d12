"""Celery's entry points. They take ids and call one service."""

from celery import shared_task

from playbooks.services import datasets, job_runner, jobs


@shared_task(name=jobs.RUN_TASK)  # type: ignore[untyped-decorator]
def job_run(job_id: int) -> None:
    job_runner.job_run(job_id)


@shared_task(name="playbooks.sweep")  # type: ignore[untyped-decorator]
def sweep() -> None:
    jobs.jobs_sweep()
    datasets.uploads_prune()
