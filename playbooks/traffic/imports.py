"""Importing the runs and scores of a trace file."""

from collections.abc import Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from psycopg.types.json import Jsonb

from playbooks.audit.record import audit_record
from playbooks.content.revisions import require_unarchived
from playbooks.db import insert_many
from playbooks.domain.audit import Action
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.runs import RunReport, ScoreReport
from playbooks.formats.trace_files import Choices, read_traces
from playbooks.models import Playbook, Run
from playbooks.traffic.runs import run_keys_lock, run_values
from playbooks.traffic.scores import scores_apply, scores_record
from playbooks.traffic.selectors import runs


@dataclass(frozen=True)
class Imported:
    format: str
    added: int
    repeated: int  # runs whose key was stored already
    scores: int
    warnings: list[str]


def runs_import(
    *, actor: Actor, playbook: Playbook, data: bytes, choices: Choices | None = None
) -> Imported:
    """Store all that is new in the file, or nothing. These runs are past, and start no update."""
    actor.require(Ability.EDIT, playbook.team_id)
    require_unarchived(playbook)
    traces = read_traces(data, settings.LIMITS, choices)
    with transaction.atomic():
        keys = [run.key for run in traces.runs] + [score.run_key for score in traces.scores]
        run_keys_lock(playbook, keys)
        added = _insert(actor, playbook, traces.runs)
        scores_apply(playbook, added)
        scores = _new_scores(playbook, traces.scores)
        scores_record(actor=actor, playbook=playbook, reports=scores)
        repeated = len(traces.runs) - len(added)
        after = {"format": traces.format, "added": len(added), "scores": len(scores)}
        if added or scores:
            subject = f"runs of playbook {playbook.slug}"
            audit_record(actor, Action.RUNS_IMPORTED, subject, after=after, playbook=playbook)
    return Imported(traces.format, len(added), repeated, len(scores), list(traces.notes))


def _insert(actor: Actor, playbook: Playbook, reports: Sequence[RunReport]) -> list[str]:
    """Insert the runs whose keys are new, the oldest first, and return those keys."""
    now, stored = timezone.now(), runs.ids_by_key(playbook, [report.key for report in reports])
    new: dict[str, RunReport] = {}
    for report in reports:
        if report.key not in stored:
            new.setdefault(report.key, report)
    rows = [
        run_values(actor, report, now)
        | {name: None if v is None else Jsonb(v) for name, v in _payloads(report).items()}
        | {"playbook_id": playbook.pk, "learning": "", "example_in": ""}
        for report in sorted(new.values(), key=lambda report: report.time(now))
    ]
    insert_many(Run, rows)
    return list(new)


def _payloads(report: RunReport) -> dict[str, object]:
    return {name: getattr(report, name) for name in ("input", "output", "signals", "bullet_ids")}


def _new_scores(playbook: Playbook, reports: Sequence[ScoreReport]) -> list[ScoreReport]:
    """Leave out those that are stored, so that importing a file again undoes no later score."""
    stored = playbook.scores.filter(run_key__in={report.run_key for report in reports})
    known = set(stored.values_list("run_key", "score", "comment"))
    return [one for one in reports if (one.run_key, one.score, one.comment) not in known]
