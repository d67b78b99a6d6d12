"""A worker's hold on a job. Writes are fenced, so a replaced worker changes nothing."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from django.db import DatabaseError, connection, transaction
from django.db.models import F
from django.db.models.functions import Coalesce, Now

from playbooks.datasets.doubts import doubts_record
from playbooks.domain import jobs
from playbooks.domain.jobs import JobOutput, JobResult, JobStatus, Progress, Usage
from playbooks.jobs.call_log import CallLog
from playbooks.jobs.kinds import job_kind
from playbooks.jobs.lifecycle import LEASE, end_announce
from playbooks.models import Job, JobSnapshot, TrialRow

logger = logging.getLogger(__name__)


class ClaimLost(Exception):
    """The job was cancelled, or handed to another worker."""


class Claim:
    """The engine's Observer, on Postgres."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.log = CallLog(job)
        self._own = Job.objects.filter(pk=job.pk, attempt=job.attempt, status=JobStatus.RUNNING)

    @classmethod
    @transaction.atomic
    def take(cls, job_id: int) -> Self | None:
        """Claim a queued job. Returns None if another worker has it, or it has ended."""
        claimed = Job.objects.filter(pk=job_id, status=JobStatus.QUEUED).update(
            status=JobStatus.RUNNING,
            attempt=F("attempt") + 1,
            lease_until=Now() + LEASE,
            started_at=Coalesce("started_at", Now()),
        )
        if not claimed:
            return None
        TrialRow.objects.filter(job_id=job_id).delete()  # an attempt replays the stored calls
        return cls(Job.objects.select_related("playbook", "dataset").get(pk=job_id))

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Renew the lease from a thread, since one model call can outlast it."""
        finished = threading.Event()

        def renew() -> None:
            while not finished.wait(LEASE.total_seconds() / 5):
                try:
                    self._own.update(lease_until=Now() + LEASE)
                except DatabaseError:
                    logger.warning("The lease on %s could not be renewed.", self.job)
                finally:
                    connection.close()

        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        try:
            yield
        finally:
            finished.set()
            thread.join()

    def progressed(self, progress: Progress, usage: Usage) -> None:
        borrowed = {
            "reused_earlier": len(self.log.borrowed),
            "oldest_reused": self.log.oldest_borrowed,
        }
        usage_data = usage.model_copy(update=borrowed).model_dump(mode="json")
        self._write(progress_data=progress.model_dump(), usage_data=usage_data)

    def measured(self, result: JobResult) -> None:
        self._write(result_data=result.model_dump(mode="json"))

    @transaction.atomic
    def tried(self, trial: jobs.Trial) -> None:
        self._write(lease_until=Now() + LEASE)
        TrialRow.objects.create(
            job=self.job, number=trial.number, data=trial.model_dump(mode="json")
        )

    @transaction.atomic
    def succeed(self, output: JobOutput) -> None:
        self.measured(output.result)
        self.job.trials.all().delete()  # those that showed its progress
        TrialRow.objects.bulk_create(
            TrialRow(job=self.job, number=trial.number, data=trial.model_dump(mode="json"))
            for trial in output.trials
        )
        self._write(status=JobStatus.SUCCEEDED, finished_at=Now())
        JobSnapshot.objects.filter(job=self.job).delete()
        doubts_record(self.job, output.result.doubted_labels)
        job_kind(self.job.kind).record(self.job, output)
        end_announce(self.job)

    @transaction.atomic
    def fail(self, error: str) -> None:
        if self._own.update(status=JobStatus.FAILED, error=error, finished_at=Now()):
            end_announce(self.job)

    def _write(self, **fields: Any) -> None:
        if not self._own.update(**fields):
            raise ClaimLost
