"""Counting runs into their experiments, and rolling back a side that is shown to be worse.

Storing a run only queues it, so apps never wait for this. The sweeper counts the queue, and so
does whoever reads an experiment.
"""

import time
from collections.abc import Mapping
from dataclasses import fields

from django.db import connection, transaction
from django.db.models import Exists, OuterRef

from playbooks.domain.experiments import (
    ExperimentStatus,
    ExperimentVerdict,
    RunChange,
    UnitTotals,
)
from playbooks.domain.roles import Actor, Role
from playbooks.models import Experiment, ExperimentUnit, Playbook, UncountedRun
from playbooks.models.experiments import RUNNING
from playbooks.releases.endings import experiment_end

BATCH = 5000
BATCHES_FOR_A_READER = 4
SWEEP_SECONDS = 2.0
PRUNED_AT_ONCE = 20_000
_SUMS = [field.name for field in fields(UnitTotals)]
_UPSERT = f"""
    INSERT INTO {ExperimentUnit._meta.db_table} (experiment_id, unit, {", ".join(_SUMS)})
    SELECT %s, * FROM unnest(
        %s::text[], %s::int[], %s::bool[], %s::bigint[], %s::bigint[], %s::float8[]
    )
    ON CONFLICT (experiment_id, unit) DO UPDATE
    SET {", ".join(f"{name} = excluded.{name}" for name in _SUMS)}"""


def experiment_refresh(experiment: Experiment) -> Experiment:
    """Count what is queued, and return the experiment as it then stands."""
    for _ in range(BATCHES_FOR_A_READER):
        if not (experiment.is_running and experiment.uncounted.exists()):
            break
        if not _count_batch(experiment, waits=True):
            break
    return (
        Experiment.objects.select_related("playbook")
        .defer("playbook__extras")
        .get(pk=experiment.pk)
    )


def experiments_sweep() -> None:
    """Count for every experiment in turn, and delete the units of those that have ended."""
    deadline = time.monotonic() + SWEEP_SECONDS
    queued = Exists(UncountedRun.objects.filter(experiment=OuterRef("pk")))
    behind = list(Experiment.objects.filter(RUNNING, queued).only("playbook_id"))
    while behind and time.monotonic() < deadline:
        behind = [experiment for experiment in behind if _count_batch(experiment, waits=False)]
    ended = list(Experiment.objects.exclude(RUNNING).values_list("pk", flat=True))
    for model in (UncountedRun, ExperimentUnit):
        left = model.objects.filter(experiment__in=ended).values_list("pk", flat=True)
        model.objects.filter(pk__in=left[:PRUNED_AT_ONCE]).delete()


@transaction.atomic
def _count_batch(stale: Experiment, *, waits: bool) -> bool:
    """Count the oldest of the queue and apply the rule. Returns whether more may be queued."""
    lock = Playbook.objects.select_for_update(no_key=True, skip_locked=not waits).defer("extras")
    playbook = lock.filter(pk=stale.playbook_id).first()
    if not playbook or not (
        experiment := playbook.experiments.filter(RUNNING, pk=stale.pk).first()
    ):
        return False
    queue = experiment.uncounted.order_by("pk")
    rows = list(queue.values_list("pk", "unit", *RunChange._fields)[:BATCH])
    known = experiment.units.filter(unit__in={row[1] for row in rows})
    units = {name: UnitTotals(*sums) for name, *sums in known.values_list("unit", *_SUMS)}
    tally = experiment.tally
    for _, name, *change in rows:
        units[name] = tally.add(units.get(name), RunChange(*change))
    _store(experiment, units)
    # By their ids, since a row with a lower one may have been committed meanwhile.
    UncountedRun.objects.filter(pk__in=[row[0] for row in rows]).delete()
    experiment.tally = tally
    experiment.save(update_fields=["tally_data"])
    if experiment.roll_back and experiment.result.verdict is ExperimentVerdict.WORSE:
        rule = Actor(playbook.team_id, Role.REVIEWER, "rule:roll_back", "the rollback rule")
        experiment_end(rule, experiment, ExperimentStatus.ROLLED_BACK)
    return experiment.is_running and len(rows) == BATCH


def _store(experiment: Experiment, units: Mapping[str, UnitTotals]) -> None:
    columns = ([getattr(unit, name) for unit in units.values()] for name in _SUMS)
    with connection.cursor() as cursor:
        cursor.execute(_UPSERT, [experiment.pk, list(units), *columns])
