"""Votes and size over time."""

from dataclasses import dataclass
from datetime import date, timedelta

from django.db.models import Count, F, IntegerField, Max, Q, QuerySet, Sum
from django.db.models.functions import Cast, Left, TruncDate
from django.utils import timezone

from playbooks.content.selectors.content import live_versions
from playbooks.content.selectors.history import in_words
from playbooks.models import (
    BulletRow,
    BulletVersion,
    Playbook,
    Revision,
    SectionDay,
    Vote,
    VoteDay,
    VoteKind,
)
from playbooks.models.content import LIVE

RECENT_DAYS = 14
FEWEST_HARMFUL = 3
_SUMS = {"up": Sum("helpful", default=0), "down": Sum("harmful", default=0)}
# One bullet's day fits an integer, and Postgres sums those far faster than bigints.
_DAY_SUMS = {
    "up": Sum(Cast("helpful", IntegerField())),
    "down": Sum(Cast("harmful", IntegerField())),
}


@dataclass(frozen=True)
class Day:
    day: date
    helpful: int
    harmful: int
    total_helpful: int
    total_harmful: int


@dataclass(frozen=True)
class RevisionDay:
    """A day's revisions, by the last of them."""

    day: date
    count: int
    last: Revision


@dataclass(frozen=True)
class Trend:
    days: list[Day]
    undated: tuple[int, int]  # imported counts: the starting balance
    marks: list[RevisionDay]

    @property
    def has_votes(self) -> bool:
        return bool(self.days[-1].total_helpful or self.days[-1].total_harmful)


@dataclass(frozen=True)
class Turning:
    version: BulletVersion
    helpful: int  # lately
    harmful: int


def of_playbook(playbook: Playbook, start: date, end: date, *, section: str = "") -> Trend:
    """Return the votes by day. A section keeps those cast in it, even if their bullet has left."""
    days = SectionDay.objects.filter(playbook=playbook)
    imported = Vote.objects.filter(playbook=playbook, kind=VoteKind.IMPORT)
    revisions = playbook.revisions.all()
    if section:
        days = days.filter(section__name=section)
        versions = BulletVersion.objects.filter(playbook=playbook, section__name=section)
        imported = imported.filter(bullet__in=versions.filter(LIVE).values("bullet"))
        revisions = _that_touched(revisions, versions)
    balance = imported.aggregate(**_SUMS)
    return _trend(_by_day(days), (balance["up"], balance["down"]), revisions, start, end)


def of_bullet(playbook: Playbook, bullet: BulletRow, start: date, end: date) -> Trend:
    votes = _by_day(bullet.days.all())
    undated = (
        bullet.helpful - sum(up for up, _ in votes.values()),
        bullet.harmful - sum(down for _, down in votes.values()),
    )
    revisions = _that_touched(playbook.revisions.all(), bullet.versions.all())
    return _trend(votes, (max(undated[0], 0), max(undated[1], 0)), revisions, start, end)


def sizes(playbook: Playbook, start: date, end: date, *, most: int = 200) -> list[Revision]:
    """Each revision in the range; or, if there are too many, the last of each day."""
    revisions = playbook.revisions.filter(created_at__date__range=(start, end))
    latest = list(revisions.order_by("-number")[: most + 1])
    if len(latest) > most:
        return [mark.last for mark in _marks(revisions)]
    return latest[::-1]


def voted_bullets(playbook: Playbook) -> list[tuple[str, int, int, str]]:
    """Id, helpful, harmful and the start of the text, of each live bullet that has a vote."""
    voted = live_versions(playbook).exclude(bullet__helpful=0, bullet__harmful=0)
    columns = ("bullet__key", "bullet__helpful", "bullet__harmful", Left("content", 60))
    return list(voted.values_list(*columns))


def turning_harmful(playbook: Playbook, *, most: int = 20) -> list[Turning]:
    """Live bullets whose recent votes are mostly harmful, the worst first."""
    since = timezone.now().date() - timedelta(days=RECENT_DAYS - 1)
    recent = VoteDay.objects.filter(playbook=playbook, day__gte=since).values_list("bullet_id")
    bad = recent.annotate(**_DAY_SUMS).filter(Q(down__gte=FEWEST_HARMFUL) & Q(down__gt=F("up")))
    worst_first = sorted(bad, key=lambda row: (row[1] - row[2], row[0]))
    found: list[Turning] = []
    for start in range(0, len(worst_first), 2 * most):  # some of them have left the playbook
        chunk = worst_first[start : start + 2 * most]
        live = live_versions(playbook).filter(bullet_id__in=[row[0] for row in chunk])
        versions = {version.bullet_id: version for version in live}
        found += [Turning(versions[pk], up, down) for pk, up, down in chunk if pk in versions]
        if len(found) >= most:
            break
    return found[:most]


def _by_day(totals: QuerySet[SectionDay] | QuerySet[VoteDay]) -> dict[date, tuple[int, int]]:
    sums = totals.values_list("day").annotate(**_SUMS)
    return {day: (int(up), int(down)) for day, up, down in sums}


def _that_touched(
    revisions: QuerySet[Revision], versions: QuerySet[BulletVersion]
) -> QuerySet[Revision]:
    opened, closed = versions.values("valid_from"), versions.exclude(LIVE).values("valid_to")
    return revisions.filter(Q(number__in=opened) | Q(number__in=closed))


def _trend(
    votes: dict[date, tuple[int, int]],
    undated: tuple[int, int],
    revisions: QuerySet[Revision],
    start: date,
    end: date,
) -> Trend:
    helpful = undated[0] + sum(up for day, (up, _) in votes.items() if day < start)
    harmful = undated[1] + sum(down for day, (_, down) in votes.items() if day < start)
    days = []
    for offset in range((end - start).days + 1):
        day = start + timedelta(days=offset)
        up, down = votes.get(day, (0, 0))
        helpful, harmful = helpful + up, harmful + down
        days.append(Day(day, up, down, helpful, harmful))
    in_range = revisions.filter(number__gt=0, created_at__date__range=(start, end))
    return Trend(days, undated, _marks(in_range))


def _marks(revisions: QuerySet[Revision]) -> list[RevisionDay]:
    by_day = revisions.values_list(TruncDate("created_at")).annotate(Count("pk"), Max("pk"))
    days = sorted(by_day)
    rows = in_words(Revision.objects.filter(pk__in=[pk for _, _, pk in days]))
    last = {revision.pk: revision for revision in rows}
    return [RevisionDay(day, count, last[pk]) for day, count, pk in days]
