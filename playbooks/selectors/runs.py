"""The runs that apps have reported, and how each revision fared in them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Count, QuerySet, Sum

from playbooks.domain.examples import Example
from playbooks.domain.job_options import Interaction
from playbooks.domain.labeling import Decision
from playbooks.domain.runs import FAILED_BELOW, Rate
from playbooks.domain.signals import by_signature
from playbooks.formats.run_content import answer_of, inputs_of
from playbooks.models import BulletVersion, Playbook, QueueItem, Revision, Run
from playbooks.models.content import valid_at
from playbooks.selectors.common import one
from playbooks.selectors.feedback import cited_bullets
from playbooks.selectors.history import in_words


@dataclass(frozen=True)
class Served:
    revision: Revision
    rate: Rate
    before: "Served | None"  # the nearest earlier revision that has runs

    @property
    def is_worse(self) -> bool:
        """Only where the two intervals do not meet, as for `is_better`."""
        return self.before is not None and self.rate.high < self.before.rate.low

    @property
    def is_better(self) -> bool:
        return self.before is not None and self.rate.low > self.before.rate.high


@dataclass(frozen=True)
class Outcomes:
    by_revision: list[Served]  # oldest first
    earlier: int  # revisions that were left out
    unplaced: int  # runs that name no revision
    unknown: int  # runs with no outcome, which count in no rate


@dataclass
class Remarks:
    """What came back about a run, with its scores and its votes."""

    comments: list[str] = field(default_factory=list)
    expected: str = ""


def runs(playbook: Playbook, *, revision: int | None = None, failed: bool = False) -> QuerySet[Run]:
    """Newest first."""
    rows = playbook.runs.order_by("-pk")
    if revision is not None:
        rows = rows.filter(revision=revision)
    return rows.filter(outcome__lt=FAILED_BELOW) if failed else rows


def run(playbook: Playbook, run_id: int) -> Run:
    return one(playbook.runs.filter(pk=run_id), f"run {run_id}. It may be past its time")


def ids_by_key(playbook: Playbook, keys: Iterable[str]) -> dict[str, int]:
    return dict(playbook.runs.exclude(key="").filter(key__in=keys).values_list("key", "pk"))


def by_key(playbook: Playbook, keys: Iterable[str]) -> dict[str, Run]:
    return {run.key: run for run in playbook.runs.exclude(key="").filter(key__in=keys)}


def labeled(playbook: Playbook) -> QuerySet[QueueItem]:
    """People's verdicts on the outputs of runs that are still kept, the latest first."""
    items = playbook.queue.filter(decision__in=[Decision.RIGHT, Decision.CORRECTED])
    return (
        items.exclude(run=None).exclude(example_in="").select_related("run").order_by("-decided_at")
    )


def remarks(playbook: Playbook, rows: Sequence[Run]) -> dict[int, Remarks]:
    """By the run's id."""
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


def bullets_used(run: Run) -> list[tuple[str, BulletVersion | None]]:
    """Each id that the run cites, with the bullet as its revision had it, or else the latest."""
    rows = cited_bullets(run.playbook, run.bullet_ids)
    versions = BulletVersion.objects.filter(bullet__in=rows.values()).select_related("bullet")
    latest = versions.order_by("bullet_id", "-number").distinct("bullet_id")
    served = [] if run.revision is None else versions.filter(valid_at(run.revision))
    by_bullet = {version.bullet_id: version for version in (*latest, *served)}
    return [
        (cited, by_bullet[rows[cited].pk] if cited in rows else None)
        for cited in dict.fromkeys(run.bullet_ids)
    ]


def outcomes(playbook: Playbook, *, most: int = 50) -> Outcomes:
    by_revision = playbook.runs.values_list("revision")
    sums = list(by_revision.annotate(Sum("outcome"), Count("outcome"), runs=Count("*")))
    rates = {revision: Rate.of(total, known) for revision, total, known, _ in sums if known}
    unknown = sum(count - known for _, _, known, count in sums)
    unplaced = rates.pop(None, None)
    shown = sorted(rates)[-most:]
    served: list[Served] = []
    for revision in in_words(playbook.revisions.filter(number__in=shown).order_by("number")):
        served.append(Served(revision, rates[revision.number], served[-1] if served else None))
    return Outcomes(served, len(rates) - len(shown), unplaced.runs if unplaced else 0, unknown)
