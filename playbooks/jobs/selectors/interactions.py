"""Reported runs as a teacher or a judge reads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import QuerySet

from playbooks.domain.examples import Example
from playbooks.domain.job_options import Interaction
from playbooks.domain.labeling import Decision
from playbooks.domain.signals import by_signature
from playbooks.formats.run_content import answer_of, inputs_of
from playbooks.models import Playbook, QueueItem, Run


@dataclass
class Remarks:
    """What came back about a run, with its scores and its votes."""

    comments: list[str] = field(default_factory=list)
    expected: str = ""


def labeled(playbook: Playbook) -> QuerySet[QueueItem]:
    """People's verdicts on the outputs of runs that are still kept, the latest first."""
    items = playbook.queue.filter(decision__in=[Decision.RIGHT, Decision.CORRECTED])
    return (
        items.exclude(run=None).exclude(example_in="").select_related("run").order_by("-decided_at")
    )


def remarks(playbook: Playbook, rows: Sequence[Run]) -> dict[int, Remarks]:
    """Return the comments and the expected answer that came back about each run, by its id."""
    found = {run.pk: Remarks() for run in rows}
    keyed = {run.key: found[run.pk] for run in rows if run.key}
    scores = playbook.scores.filter(run_key__in=keyed).order_by("at", "pk")
    for key, expected in scores.exclude(expected__isnull=True).values_list("run_key", "expected"):
        keyed[key].expected = answer_of(expected).strip()
    for reports in (scores, playbook.feedback.filter(run_key__in=keyed).order_by("pk")):
        for key, comment in reports.exclude(comment="").values_list("run_key", "comment"):
            if comment not in keyed[key].comments:
                keyed[key].comments.append(comment)
    return found


def interactions(playbook: Playbook, rows: Sequence[Run]) -> list[Interaction]:
    """The runs as a teacher reads them: with their comments, and any answer that a person gave."""
    said = remarks(playbook, rows)
    answered = playbook.queue.filter(run__in=rows).exclude(example_in="")
    answers = dict(answered.values_list("run", "answer"))
    return [
        interaction_of(
            run,
            score=run.score,
            expected=answers.get(run.pk) or said[run.pk].expected,
            feedback="\n".join(said[run.pk].comments),
            signals=tuple(by_signature(run.signals).values()),
        )
        for run in rows
    ]


def interaction_of(run: Run, **known: Any) -> Interaction:
    text = Example(0, inputs_of(run.input), "").input_text
    return Interaction(input=text, output=answer_of(run.output), **known)
