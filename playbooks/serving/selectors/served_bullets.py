"""The bullets of a resolved revision, counted or a page at a time."""

from dataclasses import dataclass

from django.db.models import Count, Q, QuerySet, Sum

from playbooks.content.selectors.browsing import UTILITY
from playbooks.content.selectors.content import sections_at, versions_at
from playbooks.domain.bullets import Bullet
from playbooks.models import BulletVersion
from playbooks.serving.selectors.serving import ResolvedRevision

HIGH_UTILITY, LOW_UTILITY = 0.7, 0.3


@dataclass(frozen=True)
class Utilities:
    bullets: int
    total: float
    high: int  # at HIGH_UTILITY or more
    low: int  # under LOW_UTILITY


def versions(resolved: ResolvedRevision) -> QuerySet[BulletVersion]:
    return versions_at(resolved.playbook, resolved.revision, resolved.hides_withdrawn)


def page(resolved: ResolvedRevision, offset: int, limit: int) -> list[Bullet]:
    """Return a page of the bullets, oldest first so that additions meanwhile move nothing."""
    names = sections_at(resolved.playbook, resolved.revision)
    rows = versions(resolved).select_related("bullet").order_by("bullet_id")
    return [row.as_value(names[row.section_id]) for row in rows[offset : offset + limit]]


def utilities(resolved: ResolvedRevision) -> Utilities:
    rows = versions(resolved).annotate(utility=UTILITY)
    sums = rows.aggregate(
        bullets=Count("pk"),
        total=Sum("utility", default=0),
        high=Count("pk", filter=Q(utility__gte=HIGH_UTILITY)),
        low=Count("pk", filter=Q(utility__lt=LOW_UTILITY)),
    )
    return Utilities(**sums)
