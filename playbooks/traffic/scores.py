"""Scores that arrive apart from their runs, before or after them."""

from datetime import timedelta

from django.conf import settings
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.utils import timezone

from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import ScoreReport
from playbooks.models import Playbook, Run, RunScore
from playbooks.services.content.revisions import require_unarchived
from playbooks.services.live.runs import PRUNED_AT_ONCE, run_keys_lock


@transaction.atomic
def score_record(*, actor: Actor, playbook: Playbook, report: ScoreReport) -> RunScore:
    """Store the score and make it the outcome of its run, or of the run when that arrives."""
    actor.require(Ability.PROPOSE, playbook.team_id)
    require_unarchived(playbook)
    run_keys_lock(playbook, [report.run_key])  # as storing the run does, so neither is missed
    keyed = Run.objects.exclude(key="").filter(playbook=playbook, key=report.run_key)
    keyed.update(score=report.score, outcome=report.score)
    return RunScore.objects.create(
        playbook=playbook, origin=actor.name, at=timezone.now(), **vars(report)
    )


def scores_prune() -> None:
    """Delete the oldest scores that are past their time and whose run is gone or never came."""
    horizon = timezone.now() - timedelta(days=settings.RUN_DAYS)
    run = Run.objects.exclude(key="").filter(playbook=OuterRef("playbook"), key=OuterRef("run_key"))
    expired = RunScore.objects.filter(~Exists(run), at__lt=horizon).order_by("at")
    RunScore.objects.filter(
        pk__in=list(expired.values_list("pk", flat=True)[:PRUNED_AT_ONCE])
    ).delete()
