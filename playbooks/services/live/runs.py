"""Runs that apps report. Like a vote, a run is neither a revision nor an audit event."""

from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from playbooks.domain.errors import Invalid
from playbooks.domain.learning import Learning
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import RunReport
from playbooks.models import Playbook, Run, Signature
from playbooks.services.common import key_lock
from playbooks.services.content.revisions import require_unarchived
from playbooks.services.live.failures import failures_learn

PRUNED_AT_ONCE = 5000


@transaction.atomic
def run_record(*, actor: Actor, playbook: Playbook, report: RunReport) -> tuple[Run, bool]:
    """The run, and whether it is new. Under a repeated key, the first report stands."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    if report.revision is not None and not 0 <= report.revision <= playbook.revision:
        raise Invalid(
            f"The run names revision {report.revision}; the latest is {playbook.revision}.",
            field="revision",
        )
    values = run_values(actor, report, timezone.now())
    if report.key:
        key_lock("run", playbook.pk, report.key)
        values |= _earlier_score(playbook, report, values["at"])
        keyed = Run.objects.exclude(key="")  # as the unique index does
        run, is_new = keyed.get_or_create(values, playbook=playbook, key=report.key)
    else:
        run, is_new = Run.objects.create(playbook=playbook, **values), True
    if is_new and run.signals:
        run.learning = failures_learn(actor, run)
        run.save(update_fields=["learning"])
    return run, is_new


def run_values(actor: Actor, report: RunReport, now: datetime) -> dict[str, Any]:
    """The columns of a new run."""
    return vars(report) | {
        "outcome": report.outcome,
        "origin": actor.name,
        "at": report.time(now),
        "stored_at": now,
        "learning": Learning.CLEAN,
    }


def _earlier_score(playbook: Playbook, report: RunReport, at: datetime) -> dict[str, float]:
    """The columns that a score sets if it arrived first. The run's own is as old as the run."""
    latest = playbook.scores.filter(run_key=report.key).order_by("pk").last()
    if latest is None or (report.score is not None and latest.at < at):
        return {}
    return {"score": latest.score, "outcome": latest.score}


def runs_prune() -> None:
    """Delete the oldest runs past their time: few enough that the sweeper is not held up."""
    horizon = timezone.now() - timedelta(days=settings.RUN_DAYS)
    expired = Run.objects.filter(stored_at__lt=horizon)
    oldest = list(expired.order_by("stored_at").values_list("pk", flat=True)[:PRUNED_AT_ONCE])
    Run.objects.filter(pk__in=oldest).only("pk").delete()
    with transaction.atomic():  # a signature with an update stays, since that may still cover it
        idle = Signature.objects.filter(update=None, last_at__lt=horizon)
        locked = idle.select_for_update(skip_locked=True).values_list("pk", flat=True)
        Signature.objects.filter(pk__in=list(locked[:PRUNED_AT_ONCE])).only("pk").delete()
