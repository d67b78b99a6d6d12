"""Finding bullets in a playbook, and the figures beside them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from django.db.models import Count, F, FilteredRelation, FloatField, Q, QuerySet, Sum
from django.db.models.functions import Cast, Coalesce, NullIf

from playbooks.content.selectors.content import live_versions, section_names
from playbooks.domain import word_search
from playbooks.domain.bullets import Bullet
from playbooks.domain.quality import QualityGate
from playbooks.domain.roles import Actor
from playbooks.models import BulletVersion, Playbook
from playbooks.models.content import LIVE


class BulletFilter(StrEnum):
    FLAGGED = "flagged"
    UNUSED = "unused"
    HARMFUL = "harmful"
    PINNED = "pinned"


_VOTES = F("bullet__helpful") + F("bullet__harmful")
UTILITY = Coalesce(
    Cast("bullet__helpful", FloatField()) / NullIf(_VOTES, 0), 0.5, output_field=FloatField()
)
SORTS: dict[str, tuple[Any, ...]] = {
    "helpful": ("-bullet__helpful",),
    "harmful": ("-bullet__harmful",),
    "best": (UTILITY.desc(), _VOTES.desc()),
    "worst": (UTILITY.asc(), _VOTES.desc()),
    "edited": ("-valid_from",),
    "longest": ("-length",),
}


@dataclass(frozen=True)
class Filters:
    """Each is off when empty. Without a `sort`, bullets come in the prompt's order."""

    section: str = ""
    q: str = ""
    source: str = ""
    tag: str = ""
    show: str = ""
    sort: str = ""


@dataclass(frozen=True)
class BrowsedBullet:
    bullet: Bullet
    flags: list[str]
    similarity: float | None = None


@dataclass(frozen=True)
class SectionStats:
    name: str
    bullets: int = 0
    helpful: int = 0
    harmful: int = 0
    tokens: int = 0

    @property
    def utility(self) -> float | None:
        return self.helpful / votes if (votes := self.helpful + self.harmful) else None


def bullets(playbook: Playbook, filters: Filters) -> QuerySet[BulletVersion]:
    rows = _with_words(live_versions(playbook), filters.q)
    conditions = {
        "section__name": filters.section,
        "bullet__source": filters.source,
        "tags__contains": filters.tag and [filters.tag],
    }
    rows = rows.filter(**{name: value for name, value in conditions.items() if value})
    if filters.show:
        rows = rows.filter(_shown(playbook, BulletFilter(filters.show)))
    if filters.sort:
        return rows.order_by(*SORTS[filters.sort], "bullet_id")
    live = FilteredRelation("section__versions", condition=Q(section__versions__valid_to=None))
    order = (F("live_section__position"), "section_id", "position", "bullet_id")
    return rows.annotate(live_section=live).order_by(*order)


def across_team(actor: Actor, words: str) -> QuerySet[BulletVersion]:
    rows = BulletVersion.objects.filter(
        LIVE, playbook__team_id=actor.team_id, playbook__archived_at=None
    )
    rows = rows.select_related("bullet", "section", "playbook").defer("playbook__extras")
    return _with_words(rows, words).order_by("playbook_id", "pk")


def rows_of(playbook: Playbook, versions: Sequence[BulletVersion]) -> list[BrowsedBullet]:
    """Each bullet with the quality gates that it fails, as an import or an override let it."""
    fingerprints = [version.fingerprint for version in versions]
    repeated = set(_repeated(playbook).filter(fingerprint__in=fingerprints))
    lengths = playbook.lengths

    def flags(version: BulletVersion) -> list[str]:
        failed = {
            QualityGate.LENGTH: not lengths.shortest <= version.length <= lengths.longest,
            QualityGate.DUPLICATE: version.fingerprint in repeated,
        }
        return [*(gate for gate, fails in failed.items() if fails), *version.flags.split()]

    return [BrowsedBullet(version.as_value(), flags(version)) for version in versions]


def section_sizes(playbook: Playbook) -> dict[str, int]:
    live = BulletVersion.objects.filter(LIVE, playbook=playbook)
    sizes = dict(live.values_list("section__name").annotate(count=Count("*")))
    return {name: sizes.get(name, 0) for name in section_names(playbook)}


def section_stats(playbook: Playbook) -> list[SectionStats]:
    sums = (
        BulletVersion.objects.filter(LIVE, playbook=playbook)
        .values_list("section__name")
        .annotate(Count("pk"), Sum("bullet__helpful"), Sum("bullet__harmful"), Sum("tokens"))
    )
    found = {name: SectionStats(name, *map(int, figures)) for name, *figures in sums}
    return [found.get(name) or SectionStats(name) for name in section_names(playbook)]


def tags(playbook: Playbook) -> list[str]:
    tagged = BulletVersion.objects.filter(LIVE, playbook=playbook).exclude(tags=[])
    return sorted(
        {tag for tags in tagged.values_list("tags", flat=True).distinct() for tag in tags}
    )


def _with_words(rows: QuerySet[BulletVersion], words: str) -> QuerySet[BulletVersion]:
    """Each word or quoted phrase must occur in the text, or be the bullet's id."""
    for term in word_search.terms(words):
        rows = rows.filter(Q(content__iregex=word_search.pattern(term)) | Q(bullet__key=term))
    return rows


def _shown(playbook: Playbook, show: BulletFilter) -> Q:
    match show:
        case BulletFilter.UNUSED:
            return Q(bullet__helpful=0, bullet__harmful=0)
        case BulletFilter.HARMFUL:
            return Q(bullet__harmful__gt=F("bullet__helpful"))
        case BulletFilter.PINNED:
            return Q(pinned=True)
        case BulletFilter.FLAGGED:
            fits = Q(length__range=(playbook.shortest_bullet, playbook.longest_bullet), flags="")
            return ~fits | Q(fingerprint__in=_repeated(playbook))


def _repeated(playbook: Playbook) -> "QuerySet[BulletVersion, str]":
    live = BulletVersion.objects.filter(LIVE, playbook=playbook).values("fingerprint")
    return live.annotate(count=Count("*")).filter(count__gt=1).values_list("fingerprint", flat=True)
