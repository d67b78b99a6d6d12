"""Adding, renaming, ordering and removing sections."""

from typing import Any

from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.revisions import playbook_lock, revision_write
from playbooks.content.selectors.content import live_versions, section_names
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict, Forbidden, NotFound
from playbooks.domain.ops import Changes
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_name, clip, counted
from playbooks.domain.versions import Version, require_version, version_of
from playbooks.models import Playbook


def require_may_reshape(actor: Actor, playbook: Playbook) -> None:
    """Require a reviewer where edits wait: sections, order and description cannot be queued."""
    if playbook.edits_wait and not actor.can(Ability.REVIEW):
        raise Forbidden(
            "Edits to this playbook wait for review, so its sections, order and description "
            "take the reviewer role."
        )


@transaction.atomic
def section_add(*, actor: Actor, playbook: Playbook, name: str) -> None:
    playbook, names = _lock(actor, playbook)
    name = _free(name, names)
    _write(actor, playbook, Changes(sections=(*names, name)), Action.SECTION_ADDED, None, name)


@transaction.atomic
def section_rename(
    *, actor: Actor, playbook: Playbook, name: str, new_name: str, version: Version | None = None
) -> None:
    playbook, names = _lock(actor, playbook, name, version)
    new_name = _free(new_name, [other for other in names if other != name])
    if new_name != name:
        changes = Changes(renamed={name: new_name})
        _write(actor, playbook, changes, Action.SECTION_RENAMED, name, new_name)


@transaction.atomic
def section_move(
    *, actor: Actor, playbook: Playbook, name: str, steps: int, version: Version | None = None
) -> None:
    playbook, names = _lock(actor, playbook, name, version)
    order = [other for other in names if other != name]
    order.insert(max(names.index(name) + steps, 0), name)
    if order != names:
        _write(actor, playbook, Changes(sections=tuple(order)), Action.SECTION_MOVED, None, name)


@transaction.atomic
def section_remove(
    *, actor: Actor, playbook: Playbook, name: str, version: Version | None = None
) -> None:
    playbook, names = _lock(actor, playbook, name, version)
    if held := live_versions(playbook).filter(section__name=name).count():
        raise Conflict(
            f"Section {name} holds {counted(held, 'bullet')}. Move or delete them first."
        )
    changes = Changes(sections=tuple(other for other in names if other != name))
    _write(actor, playbook, changes, Action.SECTION_REMOVED, None, name)


def _lock(
    actor: Actor, playbook: Playbook, name: str | None = None, version: Version | None = None
) -> tuple[Playbook, list[str]]:
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    require_may_reshape(actor, playbook)
    names = section_names(playbook)
    require_version(
        version,
        version_of(names),
        "The list of sections",
        f"It is now: {clip(', '.join(names), 400)}.",
    )
    if name is not None and name not in names:
        raise NotFound(f"There is no section “{name}”.")
    return playbook, names


def _free(name: str, taken: list[str]) -> str:
    name = clean_name(name, field="name")
    if name in taken:
        raise Conflict(f"There is already a section “{name}”.")
    return name


def _write(
    actor: Actor, playbook: Playbook, changes: Changes, action: Action, old: str | None, name: str
) -> None:
    verb = action.partition(".")[2].capitalize()
    summary = f"{verb} section {old} to {name}" if old else f"{verb} section {name}"
    revision = revision_write(actor, playbook, changes, summary)
    before: dict[str, Any] | None = {"name": old} if old else None
    audit_record(
        actor,
        action,
        "a section",
        before=before,
        after={"name": name},
        playbook=playbook,
        revision=revision,
    )
