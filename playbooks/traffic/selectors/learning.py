"""What live traffic has taught a playbook, and what that has cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from playbooks.content.selectors.feedback import successors_of
from playbooks.domain.jobs import ACTIVE, JobStatus, Outcome, Stop
from playbooks.domain.learning import LearningSettings, UpdateStatus
from playbooks.domain.ops import OpType
from playbooks.models import (
    BulletRow,
    BulletVersion,
    Endorsement,
    Job,
    LearningPolicy,
    Operation,
    OpStatus,
    Playbook,
    TrialRow,
    Update,
)
from playbooks.models.content import LIVE


@dataclass(frozen=True)
class UpdateOutcome:
    status: UpdateStatus
    ops: Sequence[Operation] = ()  # that the update proposed or strengthened
    why: str = ""  # it failed, or its ops were dropped


def settings_of(playbook: Playbook) -> LearningSettings:
    stored = LearningPolicy.objects.filter(playbook=playbook).first()
    return LearningSettings.model_validate(stored.data if stored else {})


def calls_today(playbook: Playbook) -> int:
    """Count the teacher calls of today's updates. One under way counts as its whole budget."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    rows = playbook.updates.filter(at__gte=midnight).values_list(
        "job__status", "job__options_data__max_calls", "job__usage_data__teacher_calls"
    )
    return sum((most if status in ACTIVE else made) or 0 for status, most, made in rows)


def updates(playbook: Playbook) -> QuerySet[Update]:
    """Return the playbook's updates, newest first."""
    return playbook.updates.select_related("job").order_by("-at", "-pk")


def update_outcomes(of: Iterable[Update | None]) -> dict[int, UpdateOutcome]:
    """Return how each update came out, by its id. They need their jobs loaded."""
    if not (jobs := {update.pk: update.job for update in of if update}):
        return {}
    ops = _ops_by_update(jobs)
    status_of = _statuses([op for found in ops.values() for op in found])
    dropped = defaultdict(list)
    for trial in TrialRow.objects.filter(job__in=jobs.keys() - ops.keys()):
        if trial.record.outcome is Outcome.DROPPED:
            dropped[trial.job_id].append(trial)

    def outcome(job: Job) -> UpdateOutcome:
        if job.is_active:
            return UpdateOutcome(UpdateStatus.UNDER_WAY)
        if found := ops.get(job.pk):
            statuses = {status_of[op.pk] for op in found if op.pk in status_of}
            return UpdateOutcome(
                min(statuses, key=list(UpdateStatus).index, default=UpdateStatus.NOTHING), found
            )
        if job.status != JobStatus.SUCCEEDED:
            return UpdateOutcome(UpdateStatus.FAILED, why=job.error or "It was cancelled.")
        records = [trial.record for trial in dropped[job.pk]]
        was_unread = bool(records) and not any(record.type for record in records)
        has_failed = was_unread or job.result.stop is Stop.BUDGET
        why = records[0].reason if records else job.result.summary
        return UpdateOutcome(UpdateStatus.FAILED if has_failed else UpdateStatus.NOTHING, why=why)

    return {pk: outcome(job) for pk, job in jobs.items()}


def _ops_by_update(ids: Collection[int]) -> dict[int, list[Operation]]:
    rows = Operation.objects.select_related("proposal", "made").defer("evidence_data")
    rows = rows.prefetch_related("targets__version__bullet").order_by("pk")
    links = list(Endorsement.objects.filter(update__in=ids).values_list("update", "operation"))
    links += Operation.objects.filter(proposal__job__in=ids).values_list("proposal__job", "pk")
    by_id = rows.in_bulk([op_id for _, op_id in links])
    ops = defaultdict(list)
    for update_id, op_id in sorted(links):
        ops[update_id].append(by_id[op_id])
    return ops


def _statuses(ops: Sequence[Operation]) -> dict[int, UpdateStatus]:
    """Return each op's status by its id. Accepted votes and removals have none."""
    undecided = {
        OpStatus.PENDING.value: UpdateStatus.WAITING,
        OpStatus.REJECTED: UpdateStatus.REJECTED,
    }
    statuses = {op.pk: undecided[op.status] for op in ops if op.status in undecided}
    written = successors_of(
        {
            str(op.pk): op.made or op.targets.all()[0].version.bullet
            for op in ops
            if op.status == OpStatus.ACCEPTED and OpType(op.type).writes_text
        }
    )
    versions = BulletVersion.objects.filter(LIVE, bullet__in=list(written.values()))
    live = set(versions.values_list("bullet_id", flat=True))

    def status(bullet: BulletRow) -> UpdateStatus:
        if bullet.pk in live:
            return UpdateStatus.LIVE
        return UpdateStatus.REJECTED if bullet.withdrawn_at else UpdateStatus.LAPSED

    return statuses | {int(op_id): status(bullet) for op_id, bullet in written.items()}
