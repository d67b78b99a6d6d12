"""Scores that arrive apart from their runs, before or after them."""

from collections.abc import Collection, Sequence
from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from playbooks.content.revisions import require_unarchived
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import ScoreReport
from playbooks.models import Playbook, Run, RunScore
from playbooks.traffic.runs import PRUNED_AT_ONCE, run_keys_lock


@transaction.atomic
def scores_record(
    *, actor: Actor, playbook: Playbook, reports: Sequence[ScoreReport]
) -> list[RunScore]:
    """Store the scores as if each were sent in turn. One that is sent again is stored once."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    keys, now = {report.run_key for report in reports}, timezone.now()
    run_keys_lock(playbook, keys)  # as storing a run does, so that neither misses the other
    dated = {report.run_key for report in reports if report.at}
    known = {_identity(row): row for row in playbook.scores.filter(run_key__in=dated)}
    rows = []
    for report in reports:
        row = RunScore(
            playbook=playbook, origin=actor.name, **vars(report) | {"at": report.time(now)}
        )
        rows.append(known.get(_identity(row), row))
    RunScore.objects.bulk_create([row for row in rows if row.pk is None], batch_size=2000)
    scores_apply(playbook, keys)
    return rows


def scores_apply(playbook: Playbook, keys: Collection[str]) -> None:
    """Give each of these runs its latest score, if it has one. The caller has locked the keys."""
    command = f"""
        UPDATE {Run._meta.db_table} AS run
        SET score = latest.score, outcome = latest.score, is_triaged = false
        FROM (
            SELECT DISTINCT ON (run_key) run_key, score FROM {RunScore._meta.db_table}
            WHERE playbook_id = %(playbook)s AND run_key = ANY(%(keys)s)
            ORDER BY run_key, at DESC, id DESC
        ) AS latest
        WHERE run.playbook_id = %(playbook)s AND run.key = latest.run_key AND run.key <> ''
            AND run.score IS DISTINCT FROM latest.score"""
    with connection.cursor() as cursor:
        cursor.execute(command, {"playbook": playbook.pk, "keys": list(keys)})


def _identity(score: RunScore) -> tuple[object, ...]:
    return score.run_key, score.at, score.score, score.comment, score.source


def scores_prune() -> None:
    """Delete the oldest scores that are past their time and whose run is gone or never came."""
    cutoff = timezone.now() - timedelta(days=settings.RUN_DAYS)
    run = Run.objects.exclude(key="").filter(playbook=OuterRef("playbook"), key=OuterRef("run_key"))
    expired = RunScore.objects.filter(~Exists(run), at__lt=cutoff).order_by("at")
    oldest = list(expired.values_list("pk", flat=True)[:PRUNED_AT_ONCE])
    RunScore.objects.filter(pk__in=oldest).delete()
