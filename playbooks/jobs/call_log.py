"""A job's model calls on Postgres: its checkpoints, its log, and what later jobs reuse."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Count, Sum

from playbooks.domain.calls import Fault, ModelRole
from playbooks.domain.signals import Signal
from playbooks.engine.budget import Budget
from playbooks.engine.contracts import Call, Reply, text_digest
from playbooks.models import Job, ModelCall, Playbook, PromptPart

KEYS_PER_QUERY = 5000


class CallLog:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._is_fresh = job.options.fresh
        self._prompt_parts: set[str] = set()
        self.borrowed: set[str] = set()  # the keys of student answers that earlier jobs paid for
        self.oldest_borrowed: datetime | None = None

    def restore(self, budget: Budget) -> None:
        """Add the calls of the job's earlier attempts to what the budget has spent."""
        spent = self._job.model_calls.values_list("part").annotate(
            Count("pk"), Sum("prompt_tokens"), Sum("completion_tokens"), Sum("cost")
        )
        for part, calls, prompt_tokens, completion_tokens, cost in spent:
            budget.calls[ModelRole(part)] += calls
            budget.prompt_tokens += prompt_tokens
            budget.completion_tokens += completion_tokens
            budget.cost += cost

    def load(
        self, role: ModelRole, keys: Collection[str], *, may_borrow: bool = False
    ) -> Mapping[str, Reply]:
        """The job's own answers, and for the rest the newest from before it began.

        What was borrowed once stays so, since every attempt must find the same answers.
        """
        job, wanted = self._job, list(keys)
        may_borrow = may_borrow and not self._is_fresh
        rows: list[Any] = []
        for start in range(0, len(wanted), KEYS_PER_QUERY):
            # By key alone, which is the one plan that is quick on a table that has just grown.
            rows += ModelCall.objects.filter(
                key__in=wanted[start : start + KEYS_PER_QUERY]
            ).values_list(
                *("pk", "key", "team_id", "job_id", "created_at"),
                *("output", "fault", "signals_data", "trace"),
                named=True,
            )
        own = {row.key: row for row in rows if row.job_id == job.pk}
        earlier = {
            row.key: row
            for row in sorted(rows, key=lambda row: row.created_at)
            if (may_borrow or row.key in self.borrowed)
            and row.team_id == job.playbook.team_id
            and row.created_at <= job.created_at
            and row.key not in own
        }
        if earlier:
            self.borrowed.update(earlier)
            times = [row.created_at for row in earlier.values()]
            self.oldest_borrowed = min([*times, self.oldest_borrowed or times[0]])
        return {
            key: Reply(
                row.output,
                fault=Fault(row.fault) if row.fault else None,
                signals=tuple(map(Signal.model_validate, row.signals_data or ())),
                trace=row.trace,
                is_borrowed=key in earlier,
            )
            for key, row in (earlier | own).items()
        }

    @transaction.atomic
    def save(self, calls: Sequence[Call]) -> None:
        """Store the calls, even if another worker now holds the job, but not after an erasure."""
        Job.objects.select_for_update(no_key=True).values("pk").get(pk=self._job.pk)
        playbook = self._job.playbook
        if not Playbook.objects.filter(pk=playbook.pk, erasures=playbook.erasures).exists():
            return
        prompt_parts: dict[str, str] = {}

        def digest(text: str) -> str:
            if text and (found := text_digest(text)) not in self._prompt_parts:
                prompt_parts[found] = text
            return text and found

        rows = [
            ModelCall(
                team_id=self._job.playbook.team_id,
                job_id=self._job.pk,
                key=call.key,
                part=call.role,
                preamble=digest(call.prompt.system.removesuffix(call.prompt.playbook)),
                playbook=digest(call.prompt.playbook),
                input=call.prompt.input,
                output=call.reply.output,
                fault=call.reply.fault or "",
                signals_data=[signal.model_dump() for signal in call.reply.signals] or None,
                trace=call.reply.trace,
                note=call.reply.note,
                prompt_tokens=call.reply.prompt_tokens,
                completion_tokens=call.reply.completion_tokens,
                cost=call.reply.cost,
                seconds=call.seconds,
            )
            for call in calls
        ]
        new = [
            PromptPart(job_id=self._job.pk, digest=key, text=text)
            for key, text in prompt_parts.items()
        ]
        PromptPart.objects.bulk_create(new, ignore_conflicts=True)
        self._prompt_parts.update(prompt_parts)
        ModelCall.objects.bulk_create(rows, ignore_conflicts=True)
