"""Finding the runs that apps have reported, and how each revision fared in them."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Count, QuerySet, Sum
from django.db.models.functions import Now

from playbooks.content.selectors.feedback import cited_bullets
from playbooks.content.selectors.history import in_words
from playbooks.db import one
from playbooks.domain.runs import FAILED_BELOW, Rate
from playbooks.models import (
    BulletVersion,
    Label,
    Playbook,
    Revision,
    Run,
    Token,
)
from playbooks.models.content import valid_at

RECENT_DAYS = 7


def runs(playbook: Playbook, *, revision: int | None = None, failed: bool = False) -> QuerySet[Run]:
    """Return the playbook's runs, newest first."""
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


@dataclass(frozen=True)
class Served:
    """One revision's success rate in the runs that it served."""

    revision: Revision
    rate: Rate
    before: "Served | None"  # the nearest earlier revision that has runs

    @property
    def is_worse(self) -> bool:
        """Whether its interval lies wholly below that of the revision before."""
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


def recent_runs_by(token: Token) -> int:
    return _recent_runs().filter(playbook__team_id=token.team_id, origin=token.actor.name).count()


def recent_runs_under(label: Label) -> int:
    """Count the recent runs of the label's revision, whichever label they asked for."""
    return _recent_runs().filter(playbook_id=label.playbook_id, revision=label.revision).count()


def _recent_runs() -> QuerySet[Run]:
    return Run.objects.filter(at__gte=Now() - timedelta(days=RECENT_DAYS))
