"""A job's log of model calls."""

from dataclasses import dataclass

from django.db.models import Count, Min, Q, QuerySet

from playbooks.db import one
from playbooks.domain import word_search
from playbooks.domain.calls import Fault, ModelRole
from playbooks.models import Job, ModelCall

INPUTS_NAMED = 5


def calls(
    job: Job, *, part: str = "", troubled: bool = False, text: str = ""
) -> QuerySet[ModelCall]:
    rows = job.model_calls.order_by("pk")
    if part:
        rows = rows.filter(part=part)
    if troubled:
        rows = rows.exclude(fault="", note="", signals_data__isnull=True)
    for pattern in map(word_search.pattern, word_search.terms(text)):
        rows = rows.filter(Q(input__iregex=pattern) | Q(output__iregex=pattern))
    return rows


def call(job: Job, call_id: int) -> ModelCall:
    return one(job.model_calls.filter(pk=call_id), f"call {call_id} in {job}")


def system_messages(job: Job, rows: list[ModelCall]) -> list[str]:
    digests = {digest for row in rows for digest in (row.preamble, row.playbook)}
    texts = dict(job.prompt_parts.filter(digest__in=digests).values_list("digest", "text"))
    return [texts.get(row.preamble, "") + texts.get(row.playbook, "") for row in rows]


@dataclass(frozen=True)
class Faults:
    fault: Fault
    count: int
    first_calls: list[ModelCall]  # one for each of the first inputs, if the input is the cause


def student_faults(job: Job) -> list[Faults]:
    rows = job.model_calls.filter(part=ModelRole.STUDENT).exclude(fault="")

    def first_calls(fault: str) -> list[ModelCall]:
        if fault not in (Fault.REFUSED, Fault.REJECTED):
            return []
        firsts = rows.filter(fault=fault).values("input").annotate(first=Min("pk")).values("first")
        return list(rows.filter(pk__in=firsts).only("job", "input").order_by("pk")[:INPUTS_NAMED])

    counts = rows.values_list("fault").annotate(count=Count("pk")).order_by("-count")
    return [Faults(Fault(fault), count, first_calls(fault)) for fault, count in counts]
