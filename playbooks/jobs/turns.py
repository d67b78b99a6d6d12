"""Choosing which waiting job a worker runs next, so that teams take turns."""

from collections.abc import Callable

from playbooks.background import slots
from playbooks.domain.capacity import Lane
from playbooks.domain.jobs import JobStatus
from playbooks.jobs.kinds import KINDS, job_kind
from playbooks.jobs.runner import job_run
from playbooks.models import Job


def jobs_run_in_turn(job_id: int, *, is_stopping: Callable[[], bool] = lambda: False) -> None:
    """Run the waiting jobs of this job's lane, one after another, for as long as a slot is free.

    It never waits for a slot. Whichever thread frees one goes on with the jobs that are left.
    """
    if (kind := Job.objects.filter(pk=job_id).values_list("kind", flat=True).first()) is None:
        return
    lane = job_kind(kind).lane
    while not is_stopping():
        waiting = _first_waiting(lane)
        with slots(lane).held_for_one_of(waiting) as team_id:
            if team_id is None:
                return
            job_run(waiting[team_id])


def _first_waiting(lane: Lane) -> dict[int, int]:
    """Return each team's oldest waiting job, the oldest first."""
    kinds = [kind.name for kind in KINDS if kind.lane is lane]
    queued = Job.objects.filter(status=JobStatus.QUEUED, kind__in=kinds)
    firsts = queued.order_by("playbook__team_id", "pk").distinct("playbook__team_id")
    return dict(sorted(firsts.values_list("playbook__team_id", "pk"), key=lambda row: row[1]))
