"""Learning from failures: counting a run's signatures, and starting an update for the new ones.

Signatures are locked in the order of their texts, and before the playbook. So a failure that is
covered never waits for the playbook's lock.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from functools import cached_property

from django.db.models import F
from django.utils import timezone

from playbooks.db import insert_many
from playbooks.domain.errors import OverBudget
from playbooks.domain.job_options import Interaction
from playbooks.domain.learning import Learning, Prompted, UpdateStatus, pause_after
from playbooks.domain.programs import ModelChoice
from playbooks.domain.roles import Actor
from playbooks.domain.runs import as_text
from playbooks.domain.signals import Signal, by_signature
from playbooks.engine.teacher import SIGNALS_SHOWN
from playbooks.models import Playbook, Run, Signature, Update
from playbooks.programs import selectors as program_selectors
from playbooks.traffic.selectors import learning
from playbooks.traffic.selectors.learning import UpdateOutcome
from playbooks.traffic.updates import update_start


def failures_learn(actor: Actor, playbook: Playbook, runs: Sequence[Run]) -> None:
    """Count the runs' signatures, and store what is learned from each run, in order.

    Called inside the transaction that stores the runs, all of which have signals.
    """
    signals = {run.pk: by_signature(run.signals) for run in runs}
    learner = _Learner(actor, playbook, _counted(playbook, signals))
    ids_by_learning = defaultdict(list)
    for run in runs:
        run.learning = learner.learn(run, signals[run.pk])
        ids_by_learning[run.learning].append(run.pk)
    for learned, ids in ids_by_learning.items():
        Run.objects.filter(pk__in=ids).update(learning=learned)


class _Learner:
    """Holds what the runs of one transaction share, so that a covered failure costs no query."""

    def __init__(self, actor: Actor, playbook: Playbook, signatures: dict[str, Signature]) -> None:
        self._actor, self._playbook, self._signatures = actor, playbook, signatures
        self._settings = learning.settings_of(playbook)
        self._outcomes = learning.update_outcomes(row.update for row in signatures.values())
        self._is_over_budget = False

    @cached_property
    def _teacher(self) -> ModelChoice:
        return program_selectors.program(self._playbook).config.teacher

    def learn(self, run: Run, signals: Mapping[str, Signal]) -> Learning:
        settings, outcomes = self._settings, self._outcomes
        if not settings.from_failures:
            return Learning.OFF
        new = [
            row
            for row in (self._signatures[text] for text in signals)
            if not (settings.dedupe and row.update_id and outcomes[row.update_id].status.covers)
        ]
        if len(new) < settings.min_signals:
            return Learning.TOO_FEW if new else Learning.COVERED
        if self._teacher.is_builtin:
            return Learning.NO_TEACHER
        now = timezone.now()
        if not (due := [row for row in new if not _is_paused(row, outcomes, self._teacher, now)]):
            return Learning.PAUSED
        if self._is_over_budget:
            return Learning.OVER_BUDGET
        shown = due[:SIGNALS_SHOWN]  # what the teacher does not see stays new
        try:
            update = _start(self._actor, run, [signals[row.text] for row in shown])
        except OverBudget:
            self._is_over_budget = True
            return Learning.OVER_BUDGET
        for row in shown:
            row.retries = row.retries + 1 if _has_failed(row, outcomes) else 0
            row.update = update
        Signature.objects.bulk_update(shown, ["update", "retries"])
        outcomes |= learning.update_outcomes([update])
        return Learning.STARTED


def _counted(playbook: Playbook, texts: Mapping[int, Collection[str]]) -> dict[str, Signature]:
    """Count the signatures of each run, given by its id. Returns them by their texts, locked."""
    times, now = Counter(text for own in texts.values() for text in own), timezone.now()
    rows = Signature.objects.bulk_create(
        [Signature(playbook=playbook, text=t, first_at=now, last_at=now) for t in sorted(times)],
        update_conflicts=True,
        unique_fields=["playbook", "text"],
        update_fields=["last_at"],
    )
    ids = {row.text: row.pk for row in rows}
    insert_many(
        Signature.runs.through,
        [{"run_id": pk, "signature_id": ids[text]} for pk, own in texts.items() for text in own],
    )
    for count in set(times.values()):
        alike = [ids[text] for text in times if times[text] == count]
        Signature.objects.filter(pk__in=alike).update(times=F("times") + count)
    stored = Signature.objects.filter(pk__in=ids.values()).select_related("update__job")
    return {row.text: row for row in stored.defer("update__job__input_data")}


def _has_failed(signature: Signature, outcomes: Mapping[int, UpdateOutcome]) -> bool:
    return bool(signature.update_id and outcomes[signature.update_id].status is UpdateStatus.FAILED)


def _is_paused(
    signature: Signature, outcomes: Mapping[int, UpdateOutcome], teacher: ModelChoice, now: datetime
) -> bool:
    """Whether learning waits after repeated failures. A change of teacher ends the wait."""
    if not (signature.update and signature.retries and _has_failed(signature, outcomes)):
        return False
    job = signature.update.job
    ended = job.finished_at or now
    return job.config.teacher == teacher and now < ended + pause_after(signature.retries)


def _start(actor: Actor, run: Run, signals: Sequence[Signal]) -> Update:
    interaction = Interaction(
        input=run.input_text,
        output=as_text(run.output),
        score=run.score,
        signals=tuple(signals),
        bullet_ids=tuple(run.bullet_ids),
    )
    return update_start(
        actor=actor,
        playbook=run.playbook,
        interaction=interaction,
        prompted_by=Prompted.FAILURE,
        run=run,
    )
