"""How much work there is, over all teams. For the operator: it holds counts and no text."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

from django.db.models import Count, Min
from django.utils import timezone

from playbooks.domain.jobs import ACTIVE, JobStatus
from playbooks.models import Delivery, Job, Operation, OpStatus


@dataclass(frozen=True)
class Workload:
    jobs: dict[tuple[str, str], int]  # by kind and status
    longest_wait: float
    stranded_jobs: int
    pending_ops: int
    pending_deliveries: int


def workload(kinds: Iterable[str]) -> Workload:
    now = timezone.now()
    jobs = {(kind, status.value): 0 for kind, status in product(kinds, JobStatus)}
    for kind, status, count in Job.objects.values_list("kind", "status").annotate(Count("pk")):
        jobs[kind, status] = count
    queued = Job.objects.filter(status=JobStatus.QUEUED).aggregate(since=Min("queued_at"))
    return Workload(
        jobs=jobs,
        longest_wait=max((now - (queued["since"] or now)).total_seconds(), 0),
        stranded_jobs=Job.objects.filter(status__in=ACTIVE, lease_until__lt=now).count(),
        pending_ops=Operation.objects.filter(status=OpStatus.PENDING).count(),
        pending_deliveries=Delivery.objects.filter(next_attempt_at__isnull=False).count(),
    )
