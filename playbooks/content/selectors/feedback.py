"""Apps' reports of votes, and the bullets that their citations name."""

from collections.abc import Collection, Mapping

from django.db.models import Exists, OuterRef, Prefetch, Q, QuerySet, Subquery
from django.db.models.functions import Lower

from playbooks.content.selectors.merges import sources_of
from playbooks.domain.citations import match_cited, spellings
from playbooks.models import BulletRow, BulletVersion, Feedback, Playbook, Run, Vote
from playbooks.models.content import LIVE


def reports(playbook: Playbook) -> QuerySet[Feedback]:
    """Return the reports of votes, newest first, each with its votes and their bullets."""
    versions = BulletVersion.objects.filter(bullet=OuterRef("bullet")).order_by("-number")
    quoted = Vote.objects.annotate(text=Subquery(versions.values("content")[:1]))
    votes = Prefetch("votes", quoted.select_related("bullet").order_by("pk"))
    return playbook.feedback.order_by("-pk").prefetch_related(votes)


def on_run(run: Run) -> QuerySet[Feedback]:
    return reports(run.playbook).filter(run_key=run.key).exclude(run_key="")


def against(bullet: BulletRow) -> QuerySet[Feedback]:
    """The reports that called this bullet harmful, or one that it was merged from; newest first."""
    bullets = [bullet.pk, *sources_of([bullet.pk])[bullet.pk]]
    votes = Vote.objects.filter(bullet__in=bullets, harmful__gt=0)
    return Feedback.objects.filter(pk__in=votes.values("feedback")).order_by("-pk")


def cited_bullets(playbook: Playbook, cited: Collection[str]) -> dict[str, BulletRow]:
    """The bullet, live or not, that each citation names. Unknown ones are left out."""
    spelt = {spelling for citation in cited for spelling in spellings(citation)}
    close = Q(key__in=spelt) | Q(lowered__in={spelling.lower() for spelling in spelt})
    rows = {row.key: row for row in playbook.bullets.alias(lowered=Lower("key")).filter(close)}
    return {citation: rows[key] for citation, key in match_cited(cited, rows).items()}


def successors_of(found: Mapping[str, BulletRow]) -> dict[str, BulletRow]:
    """Return the mapping with each merged bullet replaced by its last successor."""
    is_live = Exists(BulletVersion.objects.filter(LIVE, bullet=OuterRef("pk")))
    successors: dict[int, BulletRow | None] = {}
    reached = list(found.values())
    while asked := {row.pk for row in reached if row.merged_into_id} - successors.keys():
        merged = BulletRow.objects.filter(~is_live, pk__in=asked).select_related("merged_into")
        successors |= dict.fromkeys(asked) | {row.pk: row.merged_into for row in merged}
        reached = [row for pk in asked if (row := successors[pk])]

    def last(row: BulletRow) -> BulletRow:
        passed = set()  # restoring revisions can leave merges that point at each other
        while (successor := successors.get(row.pk)) and row.pk not in passed:
            passed.add(row.pk)
            row = successor
        return row

    return {citation: last(row) for citation, row in found.items()}
