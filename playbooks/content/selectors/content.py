"""Reading a playbook's bullets, sections and instruction, at its head or at any revision."""

from collections.abc import Iterable

from django.db.models import QuerySet
from django.db.models.functions import Greatest

from playbooks import models
from playbooks.content.selectors import withdrawals
from playbooks.db import one
from playbooks.domain.bullets import Bullet, Content, Source, fingerprint
from playbooks.domain.errors import NotFound
from playbooks.domain.rendering import bullet_line, render_lines, strip_line_start
from playbooks.domain.roles import Actor
from playbooks.models import (
    BulletVersion,
    DescriptionVersion,
    InstructionEdit,
    InstructionVersion,
    Label,
    Playbook,
    SectionVersion,
)
from playbooks.models.content import LIVE, valid_at

_SOURCES = {source.value: source for source in Source}


def content_at(
    playbook: Playbook,
    revision: int | None = None,
    *,
    section: str = "",
    hide_withdrawn: bool = False,
) -> Content:
    """Return the content at a revision, by default the head. Writes meanwhile do not affect it."""
    number = revision_number(playbook, revision)
    names = {
        pk: name for pk, name in sections_at(playbook, number).items() if section in ("", name)
    }
    versions = versions_at(playbook, number, hide_withdrawn)
    if section:
        versions = versions.filter(section_id__in=names)
    return Content(
        description(playbook, number),
        tuple(names.values()),
        values_of(versions, names),
        instruction(playbook, number),
    )


def rendered(playbook: Playbook, revision: int, *, hide_withdrawn: bool = False) -> str:
    """Return the prompt text at a revision. It reads fewer columns than `content_at`."""
    names = sections_at(playbook, revision)
    lines: dict[str, list[str]] = {name: [] for name in names.values()}
    versions = versions_at(playbook, revision, hide_withdrawn).order_by("position", "bullet_id")
    for section_id, key, text in versions.values_list("section_id", "bullet__key", "content"):
        lines[names[section_id]].append(bullet_line(key, text))
    return render_lines(description(playbook, revision), lines)


def revision_number(playbook: Playbook, revision: int | None) -> int:
    """Return `revision`, or the head's number for None. Raises NotFound if there is none such."""
    if revision is None:
        return playbook.revision
    if not 0 <= revision <= playbook.revision:
        raise NotFound(f"There is no revision {revision}; the latest is {playbook.revision}.")
    return revision


def label(playbook: Playbook, name: str) -> Label:
    return one(playbook.labels.filter(name=name), f"label “{name}”")


def versions_at(playbook: Playbook, revision: int, hide_withdrawn: bool) -> QuerySet[BulletVersion]:
    versions = BulletVersion.objects.filter(valid_at(revision), playbook=playbook)
    return versions.exclude(withdrawals.hidden(playbook)) if hide_withdrawn else versions


def sections_at(playbook: Playbook, revision: int) -> dict[int, str]:
    """The sections' names in order, by their ids."""
    sections = SectionVersion.objects.filter(valid_at(revision), playbook=playbook)
    return dict(sections.order_by("position", "section_id").values_list("section_id", "name"))


def sections_renamed(playbook: Playbook, start: int, end: int) -> dict[str, str]:
    """The names at revision `start` that are others at `end`, which may be the earlier one."""
    before, after = sections_at(playbook, start), sections_at(playbook, end)
    return {name: after[pk] for pk, name in before.items() if after.get(pk, name) != name}


def values_of(versions: QuerySet[BulletVersion], names: dict[int, str]) -> tuple[Bullet, ...]:
    """Return the versions as bullets, in order. It builds no models, which is far quicker."""
    rows = versions.order_by("position", "bullet_id").values_list(
        *("bullet__key", "section_id", "content", "bullet__source", "tags", "pinned"),
        *("bullet__helpful", "bullet__harmful", "number", "position"),
        Greatest("bullet__touched_at", "reworded_at"),
    )
    return tuple(
        Bullet(key, names[section_id], text, _SOURCES[source], tuple(tags), *rest)
        for key, section_id, text, source, tags, *rest in rows
    )


def description(playbook: Playbook, revision: int) -> str:
    versions = DescriptionVersion.objects.filter(valid_at(revision), playbook=playbook)
    return versions.values_list("text", flat=True).first() or ""


def instruction(playbook: Playbook, revision: int) -> str:
    versions = InstructionVersion.objects.filter(valid_at(revision), playbook=playbook)
    return versions.values_list("text", flat=True).first() or ""


def section_names(playbook: Playbook) -> list[str]:
    sections = SectionVersion.objects.filter(LIVE, playbook=playbook)
    return list(sections.order_by("position", "section_id").values_list("name", flat=True))


def live_versions(playbook: Playbook) -> QuerySet[BulletVersion]:
    return BulletVersion.objects.filter(LIVE, playbook=playbook).select_related("bullet", "section")


def bullet_row(playbook: Playbook, bullet_id: str) -> models.BulletRow:
    """Return the row of this bullet, whether or not it is live."""
    rows = playbook.bullets.filter(key=bullet_id).select_related("merged_into")
    return one(rows, f"bullet {bullet_id} in this playbook")


def live_versions_of(playbook: Playbook, ids: Iterable[str]) -> QuerySet[BulletVersion]:
    """Return the live versions of these bullets, at the same cost in a playbook of any size.

    It takes two queries on purpose. As one join, on a playbook that has just grown past what
    Postgres knows of it, this has been planned as a loop of all bullets over all versions.
    """
    rows = list(playbook.bullets.filter(key__in=list(ids)).values_list("pk", flat=True))
    versions = BulletVersion.objects.filter(LIVE, bullet_id__in=rows)
    return versions.select_related("bullet", "section")


def live_bullets(playbook: Playbook, ids: Iterable[str]) -> dict[str, Bullet]:
    return {version.bullet.key: version.as_value() for version in live_versions_of(playbook, ids)}


def live_bullet(playbook: Playbook, bullet_id: str) -> Bullet:
    versions = live_versions_of(playbook, [bullet_id])
    return one(versions, f"bullet {bullet_id} in this playbook").as_value()


def duplicate_of(playbook: Playbook, content: str, *, ignoring: Iterable[str] = ()) -> str | None:
    """The id of a live bullet that says the same."""
    equal = live_versions(playbook).filter(fingerprint=fingerprint(content))
    others = equal.exclude(bullet__key__in=list(ignoring))
    return others.values_list("bullet__key", flat=True).first()


def without_echo(playbook: Playbook, text: str) -> str:
    """A proposed text without the dash or the id that its line has in this playbook's prompt."""
    return strip_line_start(text, lambda key: playbook.bullets.filter(key=key).exists())


def edits_waiting(actor: Actor) -> QuerySet[InstructionEdit]:
    rows = InstructionEdit.objects.filter(
        playbook__team_id=actor.team_id, playbook__archived_at=None
    )
    return rows.select_related("playbook").defer("playbook__extras").order_by("pk")


def waiting_edit(actor: Actor, edit_id: int) -> InstructionEdit:
    if (edit := edits_waiting(actor).filter(pk=edit_id).first()) is None:
        raise NotFound(f"No edit {edit_id} is waiting. Someone may have accepted or rejected it.")
    return edit
