"""Runs that apps report. Like a vote, a run is neither a revision nor an audit event."""

import zlib
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.content.revisions import require_unarchived
from playbooks.db import insert_keyed, keys_lock
from playbooks.domain.errors import Invalid
from playbooks.domain.learning import Learning
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import RunReport
from playbooks.models import Playbook, Run, Signature
from playbooks.traffic.failures import failures_learn

PRUNED_AT_ONCE = 5000
KEY_LOCKS = 64  # for each playbook


def run_record(*, actor: Actor, playbook: Playbook, report: RunReport) -> tuple[Run, bool]:
    """Store a run. Returns it, or the first one under its key, and whether it is new."""
    return runs_record(actor=actor, playbook=playbook, reports=[report])[0]


@transaction.atomic
def runs_record(
    *, actor: Actor, playbook: Playbook, reports: Sequence[RunReport]
) -> list[tuple[Run, bool]]:
    """Store the runs as if each were reported in turn, in a few statements for them all."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    for report in reports:
        check_revision(playbook, report)
    now = timezone.now()
    rows = [Run(playbook=playbook, **run_values(actor, report, now)) for report in reports]
    keyed = [row for row in rows if row.key]
    run_keys_lock(playbook, (row.key for row in keyed))
    _take_earlier_scores(playbook, keyed)
    stored = insert_keyed(Run.objects.filter(playbook=playbook), rows)
    if failed := [run for run, is_new in stored if is_new and run.signals]:
        failures_learn(actor, playbook, failed)
    return stored


def check_revision(playbook: Playbook, report: RunReport) -> None:
    """Raise Invalid if the run names a revision that the playbook does not have."""
    if report.revision is not None and not 0 <= report.revision <= playbook.revision:
        raise Invalid(
            f"The run names revision {report.revision}; the latest is {playbook.revision}.",
            field="revision",
        )


def run_values(actor: Actor, report: RunReport, now: datetime) -> dict[str, Any]:
    """The columns of a new run."""
    return vars(report) | {
        "outcome": report.outcome,
        "origin": actor.name,
        "at": report.time(now),
        "stored_at": now,
        "learning": Learning.CLEAN,
    }


def run_keys_lock(playbook: Playbook, keys: Iterable[str]) -> None:
    """Lock these run keys until the transaction ends, for storing runs or scores under them.

    Keys share a few locks, since Postgres has room for only some thousands.
    """
    shared = {zlib.crc32(key.encode()) % KEY_LOCKS for key in keys}
    keys_lock([("run", playbook.pk, number) for number in sorted(shared)])


def _take_earlier_scores(playbook: Playbook, runs: Sequence[Run]) -> None:
    """Give each run the score that arrived before it. The run's own is as old as the run."""
    scores = playbook.scores.filter(run_key__in=[run.key for run in runs]).order_by("at", "pk")
    latest = {score.run_key: score for score in scores.only("playbook", "run_key", "score", "at")}
    for run in runs:
        if (found := latest.get(run.key)) and (run.score is None or found.at >= run.at):
            run.score = run.outcome = found.score


def runs_prune() -> None:
    """Delete the oldest runs past their time: few enough that the sweeper is not held up."""
    cutoff = timezone.now() - timedelta(days=settings.RUN_DAYS)
    expired = Run.objects.filter(stored_at__lt=cutoff)
    oldest = list(expired.order_by("stored_at").values_list("pk", flat=True)[:PRUNED_AT_ONCE])
    Run.objects.filter(pk__in=oldest).only("pk").delete()
    with transaction.atomic():  # a signature with an update stays, since that may still cover it
        idle = Signature.objects.filter(update=None, last_at__lt=cutoff)
        locked = idle.select_for_update(skip_locked=True).values_list("pk", flat=True)
        Signature.objects.filter(pk__in=list(locked[:PRUNED_AT_ONCE])).only("pk").delete()
