"""What tidy jobs have measured of bullets."""

from collections import Counter

from django.db.models import Count, F, Q, QuerySet

from playbooks.domain.effects import EffectFinding
from playbooks.domain.ops import OpType
from playbooks.models import (
    BulletEffectRow,
    BulletVersion,
    Job,
    OperationTarget,
    OpStatus,
    Playbook,
    TidySchedule,
)


def effects(job: Job, finding: str = "") -> QuerySet[BulletEffectRow]:
    """Return the bullets' effects that a job measured, the most harmful first."""
    rows = (
        job.effects.filter(finding=finding) if finding in list(EffectFinding) else job.effects.all()
    )
    order = (F("effect").asc(nulls_last=True), "-version__tokens", "pk")
    return rows.select_related("version__bullet").order_by(*order)


def finding_counts(job: Job) -> Counter[EffectFinding]:
    rows = job.effects.values_list("finding").annotate(Count("pk"))
    return Counter({EffectFinding(finding): count for finding, count in rows})


def proposed_for(job: Job, rows: list[BulletEffectRow]) -> list[OperationTarget | None]:
    """For each row, its place in the job's op about that bullet."""
    targets = OperationTarget.objects.filter(
        operation__proposal__job=job, version__in=[row.version_id for row in rows]
    )
    joined = targets.select_related("operation").defer("operation__evidence_data")
    by_version = {target.version_id: target for target in joined}
    return [by_version.get(row.version_id) for row in rows]


def latest_effect(version: BulletVersion) -> BulletEffectRow | None:
    """Return the latest effect that was measured of this bullet with this very text."""
    same = Q(version__bullet=version.bullet_id, version__digest=version.digest)
    rows = BulletEffectRow.objects.filter(same).exclude(finding=EffectFinding.UNMEASURED)
    return rows.select_related("job__dataset").order_by("job_id").last()


def defended_ids(playbook: Playbook) -> tuple[str, ...]:
    """The live bullets that a reviewer has refused to remove or merge, as they now read."""
    refused = OperationTarget.objects.filter(
        operation__proposal__playbook=playbook,
        operation__status=OpStatus.REJECTED,
        operation__type__in=(OpType.REMOVE, OpType.MERGE),
        version__bullet__versions__valid_to=None,
        version__bullet__versions__digest=F("version__digest"),
    )
    return tuple(sorted(set(refused.values_list("version__bullet__key", flat=True))))


def tidy_schedule(playbook: Playbook) -> TidySchedule | None:
    return TidySchedule.objects.filter(playbook=playbook).first()
