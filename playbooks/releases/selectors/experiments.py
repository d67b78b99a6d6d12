"""Finding experiments, and the labels that serve a bullet."""

from collections.abc import Collection

from django.db.models import Case, QuerySet, When

from playbooks.db import one
from playbooks.domain.roles import Actor
from playbooks.models import (
    BulletVersion,
    Experiment,
    Label,
    Playbook,
)
from playbooks.models.content import valid_at
from playbooks.models.experiments import RUNNING

RUNS_SAMPLED = 200


def experiments(actor: Actor) -> QuerySet[Experiment]:
    """Return the team's experiments: the running ones first, and then the latest."""
    rows = Experiment.objects.filter(playbook__team_id=actor.team_id)
    rows = rows.select_related("playbook").defer("playbook__extras")
    return rows.order_by(Case(When(RUNNING, then=0), default=1), "-pk")


def experiment(actor: Actor, experiment_id: int) -> Experiment:
    return one(experiments(actor).filter(pk=experiment_id), f"experiment {experiment_id}")


def running(playbook: Playbook) -> QuerySet[Experiment]:
    return playbook.experiments.filter(RUNNING).order_by("label")


def share_left_out(experiment: Experiment) -> float:
    """Return the share of the latest runs that cannot count, for naming no unit or no revision."""
    latest = experiment.playbook.runs.order_by("-pk").values_list("at", "unit", "revision")
    lacking = [
        not unit or revision is None
        for at, unit, revision in latest[:RUNS_SAMPLED]
        if at >= experiment.started_at
    ]
    return sum(lacking) / len(lacking) if lacking else 0


def labels_holding(playbook: Playbook, bullet_ids: Collection[str]) -> list[Label]:
    versions = BulletVersion.objects.filter(playbook=playbook, bullet__key__in=bullet_ids)
    labels = playbook.labels.all()
    return [label for label in labels if versions.filter(valid_at(label.revision)).exists()]
