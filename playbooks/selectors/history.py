"""How a playbook and its bullets came to be as they are."""

from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from playbooks.domain.bullets import Content
from playbooks.domain.comparison import Comparison, Difference, compare
from playbooks.domain.text import counted
from playbooks.models import (
    Bullet,
    BulletVersion,
    Operation,
    OpStatus,
    Playbook,
    Revision,
    Vote,
)
from playbooks.models.content import valid_at
from playbooks.selectors import content


@dataclass(frozen=True)
class Step:
    """One version of a bullet: the revision that made it, and what that changed."""

    version: BulletVersion
    revision: Revision
    difference: Difference


@dataclass(frozen=True)
class Story:
    row: Bullet
    steps: list[Step]  # newest first
    votes: list[Vote]
    sources: list[Bullet]  # that were merged into it
    brought_by: Operation | None

    @property
    def latest(self) -> BulletVersion:
        return self.steps[0].version

    @property
    def is_live(self) -> bool:
        return self.latest.valid_to is None


def revisions(playbook: Playbook) -> QuerySet[Revision]:
    return playbook.revisions.order_by("-number")


def between(playbook: Playbook, first: int, second: int) -> Comparison:
    """What changed from one revision to another. It loads only the bullets that did."""
    low, high = sorted(content.revision_number(playbook, number) for number in (first, second))
    moved = Q(valid_from__range=(low + 1, high)) | Q(valid_to__range=(low + 1, high))
    versions = BulletVersion.objects.filter(moved, playbook=playbook)

    def side(number: int) -> tuple[Content, dict[int, str]]:
        names = content.sections_at(playbook, number)
        bullets = content.values_of(versions.filter(valid_at(number)), names)
        return Content(content.description(playbook, number), tuple(names.values()), bullets), names

    (before, old_names), (after, new_names) = side(first), side(second)
    comparison = compare(before, after)
    renamed = {old: new_names[pk] for pk, old in old_names.items() if new_names.get(pk, old) != old}
    halves = {f"Section {old} is removed." for old in renamed}
    halves |= {f"Section {new} is added." for new in renamed.values()}
    layout = [f"Section {old} is renamed to {new}." for old, new in renamed.items()]
    layout += [
        note for note in comparison.layout if note not in halves and "bullets of" not in note
    ]
    was, listed = before.by_id(), {difference.bullet.id for difference in comparison.bullets}
    shifted = [b for b in after.bullets if b.id not in listed and b.position != was[b.id].position]
    if shifted:
        layout.append(f"{counted(len(shifted), 'bullet')} changed place within a section.")
    return replace(comparison, layout=layout)


def story(playbook: Playbook, bullet_id: str, *, most: int = 50) -> Story:
    row = content.bullet_row(playbook, bullet_id)
    versions = list(row.versions.select_related("section").order_by("-number")[: most + 1])
    made_in = playbook.revisions.filter(number__in=[version.valid_from for version in versions])
    by_number = {revision.number: revision for revision in made_in}
    values = [version.as_value() for version in versions]
    steps = [
        Step(version, by_number[version.valid_from], Difference(earlier, value))
        for version, value, earlier in zip(
            versions[:most], values, [*values[1:], None], strict=False
        )
    ]
    merged = row.merged_from.exclude(
        versions__in=content.live_versions(playbook).filter(bullet__merged_into=row)
    )
    return Story(
        row=row,
        steps=steps,
        votes=list(row.votes.order_by("-pk")[:10]),
        sources=list(merged.order_by("key")),
        brought_by=row.made_by.filter(status=OpStatus.ACCEPTED).select_related("proposal").first(),
    )


def withdrawn(playbook: Playbook) -> QuerySet[Bullet]:
    return playbook.bullets.exclude(withdrawn_at=None).order_by("-withdrawn_at")
