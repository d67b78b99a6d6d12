"""A playbook's text, at its head or at any revision."""

from collections.abc import Iterable

from django.db.models import F, FilteredRelation, Q, QuerySet

from playbooks.domain.bullets import Bullet, Content, fingerprint
from playbooks.domain.errors import NotFound
from playbooks.models import BulletVersion, DescriptionVersion, Playbook, SectionVersion
from playbooks.models.content import LIVE, valid_at
from playbooks.selectors.common import one


def revision_number(playbook: Playbook, revision: int | None) -> int:
    """The head, unless an earlier revision is asked for."""
    if revision is None:
        return playbook.revision
    if not 0 <= revision <= playbook.revision:
        raise NotFound(f"There is no revision {revision}; the latest is {playbook.revision}.")
    return revision


def content_at(playbook: Playbook, revision: int | None = None) -> Content:
    """Whole even while others write, since each query asks for the same numbered revision."""
    number = revision_number(playbook, revision)
    sections = SectionVersion.objects.filter(valid_at(number), playbook=playbook)
    names = dict(sections.order_by("position", "section_id").values_list("section_id", "name"))
    versions = BulletVersion.objects.filter(valid_at(number), playbook=playbook)
    return Content(
        description=description(playbook, number),
        sections=tuple(names.values()),
        bullets=tuple(
            version.as_value(names[version.section_id])
            for version in versions.select_related("bullet").order_by("position", "bullet_id")
        ),
    )


def description(playbook: Playbook, revision: int) -> str:
    versions = DescriptionVersion.objects.filter(valid_at(revision), playbook=playbook)
    return versions.values_list("text", flat=True).first() or ""


def section_names(playbook: Playbook) -> list[str]:
    sections = SectionVersion.objects.filter(LIVE, playbook=playbook)
    return list(sections.order_by("position", "section_id").values_list("name", flat=True))


def live_versions(playbook: Playbook) -> QuerySet[BulletVersion]:
    return BulletVersion.objects.filter(LIVE, playbook=playbook).select_related("bullet", "section")


def bullets_in_order(
    playbook: Playbook, *, section: str = "", words: str = ""
) -> QuerySet[BulletVersion]:
    """The live bullets in the prompt's order. Each of `words` must occur in the text or id."""
    live_section = FilteredRelation(
        "section__versions", condition=Q(section__versions__valid_to__isnull=True)
    )
    rows = live_versions(playbook).annotate(live_section=live_section)
    if section:
        rows = rows.filter(section__name=section)
    for word in words.split()[:20]:
        rows = rows.filter(Q(content__icontains=word) | Q(bullet__key=word))
    return rows.order_by(F("live_section__position"), "section_id", "position", "bullet_id")


def live_bullets(playbook: Playbook, ids: Iterable[str]) -> dict[str, Bullet]:
    """Only the bullets asked for, so that a write costs the same in a playbook of any size."""
    versions = live_versions(playbook).filter(bullet__playbook=playbook, bullet__key__in=list(ids))
    return {version.bullet.key: version.as_value() for version in versions}


def live_bullet(playbook: Playbook, bullet_id: str) -> Bullet:
    versions = live_versions(playbook).filter(bullet__playbook=playbook, bullet__key=bullet_id)
    return one(versions, f"bullet {bullet_id} in this playbook").as_value()


def duplicate_of(playbook: Playbook, content: str, *, ignoring: Iterable[str] = ()) -> str | None:
    """The id of a live bullet that says the same."""
    equal = live_versions(playbook).filter(fingerprint=fingerprint(content))
    others = equal.exclude(bullet__key__in=list(ignoring))
    return others.values_list("bullet__key", flat=True).first()
