"""How a playbook and its bullets came to be as they are."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from django.db.models import OuterRef, Q, QuerySet, Subquery

from playbooks.content.selectors import content
from playbooks.domain.comparison import Difference
from playbooks.domain.text import clip
from playbooks.models import (
    BulletRow,
    BulletVersion,
    Operation,
    OpStatus,
    Playbook,
    Revision,
    Vote,
)

QUOTED = 80  # characters of a bullet
_NAMES_BULLETS = re.compile(r"(Added|Edited|Removed|Merged into|Changed|Withdrew|Reinstated) (.+)")


@dataclass(frozen=True)
class VersionStep:
    """One version of a bullet: the revision that made it, and what that changed."""

    version: BulletVersion
    revision: Revision
    difference: Difference


@dataclass(frozen=True)
class Story:
    row: BulletRow
    steps: list[VersionStep]  # newest first
    votes: list[Vote]
    sources: list[BulletRow]  # that were merged into it
    brought_by: Operation | None
    banned_by: str | None  # the id of a withdrawn bullet that had its latest text

    @property
    def latest(self) -> BulletVersion:
        return self.steps[0].version

    @property
    def is_live(self) -> bool:
        return self.latest.valid_to is None

    @property
    def can_be_withdrawn(self) -> bool:
        return self.is_live or not self.row.withdrawn_at


def revisions(playbook: Playbook) -> QuerySet[Revision]:
    return playbook.revisions.order_by("-number")


def in_words(revisions: Iterable[Revision]) -> list[Revision]:
    """One playbook's revisions, with summaries that quote each bullet in place of its id.

    What is stored keeps the id, so that webhooks carry no bullet's text.
    """
    rows = list(revisions)
    named = {
        revision: (match[1], match[2].split(", "))
        for revision in rows
        if (match := _NAMES_BULLETS.fullmatch(revision.summary))
    }
    if not named:
        return rows
    numbers = [revision.number for revision in named]
    touched = BulletVersion.objects.filter(
        Q(valid_from__in=numbers) | Q(valid_to__in=numbers),
        playbook_id=rows[0].playbook_id,
        bullet__key__in=[key for _, keys in named.values() for key in keys],
    )
    versions = list(touched.values_list("bullet__key", "valid_from", "valid_to", "content"))
    texts = {(key, end): text for key, _, end, text in versions}
    texts |= {(key, start): text for key, start, _, text in versions}
    for revision, (verb, keys) in named.items():
        found = [texts.get((key, revision.number), "") for key in keys]
        if all(found):
            quotes = dict.fromkeys(f"“{clip(text, QUOTED)}”" for text in found)
            revision.summary = f"{verb} {', '.join(quotes)}"
    return rows


def story(playbook: Playbook, bullet_id: str, *, most: int = 50) -> Story:
    row = content.bullet_row(playbook, bullet_id)
    versions = list(row.versions.select_related("section").order_by("-number")[: most + 1])
    made_in = playbook.revisions.filter(number__in=[version.valid_from for version in versions])
    by_number = {revision.number: revision for revision in in_words(made_in)}
    values = [version.as_value() for version in versions]
    steps = [
        VersionStep(version, by_number[version.valid_from], Difference(earlier, value))
        for version, value, earlier in zip(
            versions[:most], values, [*values[1:], None], strict=False
        )
    ]
    merged = list(row.merged_from.order_by("key"))
    restored = content.live_bullets(playbook, [source.key for source in merged])
    return Story(
        row=row,
        steps=steps,
        votes=list(row.votes.order_by("-pk")[:10]),
        sources=[source for source in merged if source.key not in restored],
        brought_by=row.made_by.filter(status=OpStatus.ACCEPTED).select_related("proposal").first(),
        banned_by=versions[0].bans.values_list("bullet__key", flat=True).first(),
    )


def withdrawn(playbook: Playbook) -> QuerySet[BulletRow]:
    """Return the withdrawn bullets, the latest first, each with its last `text`."""
    texts = BulletVersion.objects.filter(bullet=OuterRef("pk")).order_by("-number")
    rows = playbook.bullets.exclude(withdrawn_at=None).order_by("-withdrawn_at")
    return rows.annotate(text=Subquery(texts.values("content")[:1]))
