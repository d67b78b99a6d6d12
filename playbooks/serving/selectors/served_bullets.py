"""The bullets of an edition, counted or a stretch at a time."""

from dataclasses import dataclass

from django.db.models import Count, F, FloatField, Q, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce, NullIf

from playbooks.content.selectors.content import sections_at
from playbooks.content.selectors.withdrawals import hidden
from playbooks.domain.bullets import Bullet
from playbooks.models import BulletVersion
from playbooks.models.content import valid_at
from playbooks.serving.selectors.serving import Edition

HIGH_UTILITY, LOW_UTILITY = 0.7, 0.3


@dataclass(frozen=True)
class Utilities:
    bullets: int
    total: float
    high: int  # at HIGH_UTILITY or more
    low: int  # under LOW_UTILITY


def versions(edition: Edition) -> QuerySet[BulletVersion]:
    rows = BulletVersion.objects.filter(valid_at(edition.revision), playbook=edition.playbook)
    return rows.exclude(hidden(edition.playbook)) if edition.hides_withdrawn else rows


def stretch(edition: Edition, offset: int, limit: int) -> list[Bullet]:
    """Oldest first, so that what is added between two stretches moves nothing."""
    names = sections_at(edition.playbook, edition.revision)
    rows = versions(edition).select_related("bullet").order_by("bullet_id")
    return [row.as_value(names[row.section_id]) for row in rows[offset : offset + limit]]


def utilities(edition: Edition) -> Utilities:
    votes = NullIf(F("bullet__helpful") + F("bullet__harmful"), 0)
    utility = Coalesce(Cast("bullet__helpful", FloatField()) / Cast(votes, FloatField()), 0.5)
    sums = (
        versions(edition)
        .annotate(utility=utility)
        .aggregate(
            bullets=Count("pk"),
            total=Sum("utility", default=0),
            high=Count("pk", filter=Q(utility__gte=HIGH_UTILITY)),
            low=Count("pk", filter=Q(utility__lt=LOW_UTILITY)),
        )
    )
    return Utilities(**sums)
