"""What live traffic has taught a playbook, and what that has cost."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from playbooks.content.selectors.feedback import successors_of
from playbooks.domain.jobs import ACTIVE, JobStatus, Outcome, Stop
from playbooks.domain.learning import LearningSettings, Standing
from playbooks.domain.ops import OpType
from playbooks.models import (
    Backing,
    Bullet,
    BulletVersion,
    Job,
    LearningPolicy,
    Operation,
    OpStatus,
    Playbook,
    Trial,
    Update,
)
from playbooks.models.content import LIVE


@dataclass(frozen=True)
class Fate:
    standing: Standing
    ops: Sequence[Operation] = ()  # that the update proposed or strengthened
    why: str = ""  # it failed, or its ops were dropped


def settings_of(playbook: Playbook) -> LearningSettings:
    stored = LearningPolicy.objects.filter(playbook=playbook).first()
    return LearningSettings.model_validate(stored.data if stored else {})


def calls_today(playbook: Playbook) -> int:
    """An update under way counts as the most that it may make, so the budget cannot be passed."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    rows = playbook.updates.filter(at__gte=midnight).values_list(
        "job__status", "job__options_data__max_calls", "job__usage_data__teacher_calls"
    )
    return sum((most if status in ACTIVE else made) or 0 for status, most, made in rows)


def updates(playbook: Playbook) -> QuerySet[Update]:
    """Newest first."""
    return playbook.updates.select_related("job").order_by("-at", "-pk")


def fates(of: Iterable[Update | None]) -> dict[int, Fate]:
    """By the id of each update. They need their jobs loaded."""
    jobs = {update.pk: update.job for update in of if update}
    ops = _ops_by_update(jobs)
    standing_of = _standings([op for found in ops.values() for op in found])
    dropped = defaultdict(list)
    for trial in Trial.objects.filter(job__in=jobs.keys() - ops.keys()):
        if trial.record.outcome is Outcome.DROPPED:
            dropped[trial.job_id].append(trial)

    def fate(job: Job) -> Fate:
        if job.is_active:
            return Fate(Standing.UNDER_WAY)
        if found := ops.get(job.pk):
            standings = {standing_of[op.pk] for op in found if op.pk in standing_of}
            return Fate(min(standings, key=list(Standing).index, default=Standing.NOTHING), found)
        if job.status != JobStatus.SUCCEEDED:
            return Fate(Standing.FAILED, why=job.error or "It was cancelled.")
        records = [trial.record for trial in dropped[job.pk]]
        was_unread = bool(records) and not any(record.type for record in records)
        has_failed = was_unread or job.result.stop is Stop.BUDGET
        why = records[0].reason if records else job.result.summary
        return Fate(Standing.FAILED if has_failed else Standing.NOTHING, why=why)

    return {pk: fate(job) for pk, job in jobs.items()}


def _ops_by_update(ids: Collection[int]) -> dict[int, list[Operation]]:
    rows = Operation.objects.select_related("proposal", "made").defer("evidence_data")
    rows = rows.prefetch_related("targets__version__bullet").order_by("pk")
    links = list(Backing.objects.filter(update__in=ids).values_list("update", "operation"))
    links += Operation.objects.filter(proposal__job__in=ids).values_list("proposal__job", "pk")
    by_id = rows.in_bulk([op_id for _, op_id in links])
    ops = defaultdict(list)
    for update_id, op_id in sorted(links):
        ops[update_id].append(by_id[op_id])
    return ops


def _standings(ops: Sequence[Operation]) -> dict[int, Standing]:
    """By the id of each op but an accepted vote or removal, which leaves no lesson to follow."""
    undecided = {OpStatus.PENDING.value: Standing.WAITING, OpStatus.REJECTED: Standing.REJECTED}
    standings = {op.pk: undecided[op.status] for op in ops if op.status in undecided}
    written = successors_of(
        {
            str(op.pk): op.made or op.targets.all()[0].version.bullet
            for op in ops
            if op.status == OpStatus.ACCEPTED and OpType(op.type).writes_text
        }
    )
    versions = BulletVersion.objects.filter(LIVE, bullet__in=list(written.values()))
    live = set(versions.values_list("bullet_id", flat=True))

    def standing(bullet: Bullet) -> Standing:
        if bullet.pk in live:
            return Standing.LIVE
        return Standing.REJECTED if bullet.withdrawn_at else Standing.LAPSED

    return standings | {int(op_id): standing(bullet) for op_id, bullet in written.items()}
