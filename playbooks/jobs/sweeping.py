"""Looking after jobs: noticing and reviving the stranded, and pruning old calls."""

from collections import defaultdict
from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now
from django.utils import timezone

from playbooks.domain.jobs import ACTIVE, JobStatus
from playbooks.jobs.kinds import traffic_kinds
from playbooks.jobs.lifecycle import LEASE, end_announce, wake_worker
from playbooks.models import Job, JobSnapshot

MOST_ATTEMPTS = 25
PRUNED_AT_ONCE = 20
WOKEN_AT_ONCE = 32  # of each kind
CLAIMED_WITHIN = timedelta(seconds=8)
STALLED_AFTER = timedelta(minutes=1)


def has_no_worker(job: Job) -> bool:
    """Whether the job's lease has lapsed, or it waits while no worker is busy with another."""
    now = timezone.now()
    if job.status == JobStatus.RUNNING:
        return job.lease_until < now
    if job.status != JobStatus.QUEUED or now - job.queued_at < CLAIMED_WITHIN:
        return False
    busy = Job.objects.filter(status=JobStatus.RUNNING, lease_until__gt=now)
    is_short = Q(kind__in=traffic_kinds())
    return not busy.filter(is_short if job.kind in traffic_kinds() else ~is_short).exists()


def jobs_are_stalled() -> bool:
    """Whether a job has waited a minute for the sweeper, or for a worker that is doing no job."""
    now = timezone.now()
    if Job.objects.filter(status__in=ACTIVE, lease_until__lt=now - STALLED_AFTER).exists():
        return True
    is_short = Q(kind__in=traffic_kinds())
    for jobs in (Job.objects.filter(is_short), Job.objects.exclude(is_short)):
        waiting = jobs.filter(status=JobStatus.QUEUED, queued_at__lt=now - STALLED_AFTER)
        running = jobs.filter(status=JobStatus.RUNNING, lease_until__gt=now)
        just_ended = jobs.filter(calls_pruned=False, finished_at__gt=now - CLAIMED_WITHIN)
        if waiting.exists() and not (running.exists() or just_ended.exists()):
            return True
    return False


@transaction.atomic
def jobs_sweep() -> None:
    """Wake a worker for each job whose worker died or whose message was lost.

    A job that only waits its turn gets a spare message, which is harmless: one claim wins. A
    long queue gets only a few, since a worker goes on to the next job by itself.
    """
    overdue = Job.objects.filter(status__in=ACTIVE, lease_until__lt=Now())
    free = overdue.select_for_update(skip_locked=True, no_key=True).order_by("pk")
    revived: dict[str, list[int]] = defaultdict(list)
    for job in free.only("kind", "status", "attempt"):
        row = Job.objects.filter(pk=job.pk)
        if job.status == JobStatus.RUNNING and job.attempt >= MOST_ATTEMPTS:
            error = f"Its worker stopped {job.attempt} times. It may be running out of memory."
            row.update(status=JobStatus.FAILED, finished_at=Now(), error=error)
            end_announce(job)
            continue
        if job.status == JobStatus.RUNNING:
            row.update(status=JobStatus.QUEUED, queued_at=Now())
        revived[job.kind].append(job.pk)
    for kind, job_ids in revived.items():
        Job.objects.filter(pk__in=job_ids).update(lease_until=Now() + LEASE)
        for job_id in job_ids[:WOKEN_AT_ONCE]:
            wake_worker(job_id, kind)


def calls_prune() -> None:
    """Delete the calls of a few old jobs. Their evidence and scores are stored elsewhere."""
    old = Job.objects.filter(
        calls_pruned=False, finished_at__lt=Now() - timedelta(days=settings.CALL_DAYS)
    )
    for job in old.only("pk")[:PRUNED_AT_ONCE]:
        with transaction.atomic():
            if old.filter(pk=job.pk).update(calls_pruned=True):  # unless it was just resumed
                job.model_calls.all().delete()
                job.prompt_parts.all().delete()
                JobSnapshot.objects.filter(job=job).delete()
