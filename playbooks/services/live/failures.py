"""Learning from failures: counting a run's signatures, and starting an update for the new ones.

Signatures are locked in the order of their texts, and before the playbook. So a failure that is
covered never waits for the playbook's lock.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db.models import F

from playbooks.domain.errors import OverBudget
from playbooks.domain.job_options import Interaction
from playbooks.domain.learning import Learning, Prompted, Standing, pause_after
from playbooks.domain.programs import ModelChoice
from playbooks.domain.roles import Actor
from playbooks.domain.runs import as_text
from playbooks.domain.signals import Signal, by_signature
from playbooks.engine.teacher import SIGNALS_SHOWN
from playbooks.models import Run, Signature, Update
from playbooks.selectors import learning, playbooks
from playbooks.selectors.learning import Fate
from playbooks.services.live.updates import update_start


def failures_learn(actor: Actor, run: Run) -> Learning:
    """Called inside the transaction that stores a run with signals."""
    signals = by_signature(run.signals)
    signatures = _counted(run, list(signals))
    settings = learning.settings_of(run.playbook)
    if not settings.from_failures:
        return Learning.OFF
    fates = learning.fates(row.update for row in signatures)
    new = [
        row
        for row in signatures
        if not (settings.dedupe and row.update_id and fates[row.update_id].standing.covers)
    ]
    if len(new) < settings.min_signals:
        return Learning.TOO_FEW if new else Learning.COVERED
    if (teacher := playbooks.program(run.playbook).setup.teacher).is_builtin:
        return Learning.NO_TEACHER
    if not (due := [row for row in new if not _is_paused(row, fates, teacher, run.stored_at)]):
        return Learning.PAUSED
    shown = due[:SIGNALS_SHOWN]  # what the teacher does not see stays new
    try:
        update = _start(actor, run, [signals[row.text] for row in shown])
    except OverBudget:
        return Learning.OVER_BUDGET
    for row in shown:
        row.retries = row.retries + 1 if _has_failed(row, fates) else 0
        row.update = update
    Signature.objects.bulk_update(shown, ["update", "retries"])
    return Learning.STARTED


def _counted(run: Run, texts: Sequence[str]) -> list[Signature]:
    """The run's signatures in the order given, locked."""
    now = run.stored_at
    rows = Signature.objects.bulk_create(
        [
            Signature(playbook=run.playbook, text=text, first_at=now, last_at=now)
            for text in sorted(texts)
        ],
        update_conflicts=True,
        unique_fields=["playbook", "text"],
        update_fields=["last_at"],
    )
    run.signatures.add(*rows)
    stored = Signature.objects.filter(pk__in=[row.pk for row in rows])
    stored.update(times=F("times") + 1)
    loaded = stored.select_related("update__job").defer("update__job__assignment_data")
    by_text = {row.text: row for row in loaded}
    return [by_text[text] for text in texts]


def _has_failed(signature: Signature, fates: Mapping[int, Fate]) -> bool:
    return bool(signature.update_id and fates[signature.update_id].standing is Standing.FAILED)


def _is_paused(
    signature: Signature, fates: Mapping[int, Fate], teacher: ModelChoice, now: datetime
) -> bool:
    """A teacher that has been changed since is tried at once."""
    if not (signature.update and signature.retries and _has_failed(signature, fates)):
        return False
    job = signature.update.job
    ended = job.finished_at or now
    return job.setup.teacher == teacher and now < ended + pause_after(signature.retries)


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
