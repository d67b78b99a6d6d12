"""A job's log of model calls."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet

from playbooks.domain.calls import Fault, ModelRole
from playbooks.models import Job, Rollout
from playbooks.selectors.common import one


def calls(job: Job, *, part: str = "", troubled: bool = False, text: str = "") -> QuerySet[Rollout]:
    rows = job.rollouts.order_by("pk")
    if part:
        rows = rows.filter(part=part)
    if troubled:
        rows = rows.exclude(fault="", note="", signals_data__isnull=True)
    return rows.filter(Q(input__icontains=text) | Q(output__icontains=text)) if text else rows


def call(job: Job, call_id: int) -> Rollout:
    return one(job.rollouts.filter(pk=call_id), f"call {call_id} in {job}")


def system_messages(job: Job, rows: list[Rollout]) -> list[str]:
    digests = {digest for row in rows for digest in (row.preamble, row.playbook)}
    texts = dict(job.passages.filter(digest__in=digests).values_list("digest", "text"))
    return [texts.get(row.preamble, "") + texts.get(row.playbook, "") for row in rows]


@dataclass(frozen=True)
class Faults:
    fault: Fault
    count: int


def student_faults(job: Job) -> list[Faults]:
    rows = job.rollouts.filter(part=ModelRole.STUDENT).exclude(fault="")
    counts = rows.values_list("fault").annotate(count=Count("pk")).order_by("-count")
    return [Faults(Fault(fault), count) for fault, count in counts]
