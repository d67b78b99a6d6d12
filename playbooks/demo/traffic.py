"""Made-up runs and scores, which fill the demo's labeling queue and its experiment."""

import csv
import random
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from django.utils import timezone

from playbooks.domain.experiments import Allocation, Period, Tally
from playbooks.domain.roles import Actor
from playbooks.domain.runs import RunReport, ScoreReport
from playbooks.models import Playbook
from playbooks.releases.counting import experiment_refresh
from playbooks.releases.experiments import experiment_start
from playbooks.releases.labels import label_set
from playbooks.traffic.runs import runs_record
from playbooks.traffic.scores import scores_record

MESSAGES = Path(__file__).with_name("traffic.csv")
ORIGIN = "sample data"
LABEL, SHARE, LASTS = "production", 0.3, timedelta(days=6)
RUNS, SCORED = 600, 0.75
RIGHT_BEFORE, RIGHT_AFTER = 0.72, 0.79


def traffic_install(actor: Actor, playbook: Playbook) -> None:
    """Release the revision before the latest, and try the latest on a share of made-up riders."""
    actor, began = replace(actor, name=ORIGIN), timezone.now() - LASTS
    sides = _start_experiment(actor, playbook, began)
    with MESSAGES.open(encoding="utf-8", newline="") as file:
        messages = [(row["message"], row["queue"]) for row in csv.DictReader(file)]
    queues = sorted({queue for _, queue in messages})
    chance, runs, scores = random.Random(0), [], []
    for number in range(RUNS):
        (message, queue), rider = chance.choice(messages), f"rider-{number}"
        is_new = sides.takes(rider)
        is_right = chance.random() < (RIGHT_AFTER if is_new else RIGHT_BEFORE)
        key, at = f"sample-{number}", began + LASTS * number / RUNS
        runs.append(
            RunReport(
                key=key,
                at=at,
                unit=rider,
                label=LABEL,
                revision=sides.revision if is_new else sides.baseline,
                input=message,
                output=queue if is_right else chance.choice([q for q in queues if q != queue]),
            )
        )
        if chance.random() < SCORED:
            comment = "" if is_right else "It had to be passed on to another queue."
            later = at + timedelta(minutes=5)
            scores.append(
                ScoreReport(run_key=key, score=float(is_right), comment=comment, at=later)
            )
    scores_record(actor=actor, playbook=playbook, reports=scores)
    runs_record(actor=actor, playbook=playbook, reports=runs)
    experiment_refresh(playbook.experiments.get())


def _start_experiment(actor: Actor, playbook: Playbook, began: datetime) -> Allocation:
    latest = playbook.revision
    label_set(actor=actor, playbook=playbook, name=LABEL, revision=latest - 1)
    experiment = experiment_start(
        actor=actor, playbook=playbook, label=LABEL, revision=latest, share=SHARE
    )
    experiment.started_at, experiment.tally = began, Tally([Period(began, SHARE)])
    experiment.save()
    return Allocation(experiment.pk, experiment.baseline, latest, SHARE)
