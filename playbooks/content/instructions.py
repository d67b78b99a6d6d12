"""Changing a playbook's instruction. It makes a revision, or waits as the policy says."""

from django.db import transaction

from playbooks.audit.record import audit_record
from playbooks.content.quality import prompt_text
from playbooks.content.revisions import playbook_lock, require_may_accept, revision_write
from playbooks.content.selectors import content
from playbooks.domain.audit import Action
from playbooks.domain.errors import Conflict
from playbooks.domain.ops import Changes
from playbooks.domain.roles import Ability, Actor
from playbooks.domain.text import clean_paragraph
from playbooks.domain.versions import Change, Outdated, Version, is_outdated, version_of
from playbooks.models import InstructionEdit, Playbook


@transaction.atomic
def instruction_set(
    *, actor: Actor, playbook: Playbook, instruction: str, version: Version | None = None
) -> InstructionEdit | None:
    """Make a revision with this instruction. If edits wait, return the edit that waits instead."""
    actor.require(Ability.EDIT, playbook.team_id)
    playbook = playbook_lock(playbook)
    current, text = _seen_instruction(playbook, version), prompt_text(instruction, "instruction")
    if text == current:
        return None
    if not playbook.edits_wait:
        instruction_write(actor, playbook, text)
        return None
    same = playbook.instruction_edits.filter(text=text, author_key=actor.key)
    if edit := same.filter(revision=playbook.revision).first():
        return edit
    edit = playbook.instruction_edits.create(
        text=text, revision=playbook.revision, author=actor.name, author_key=actor.key
    )
    _audit(actor, Action.INSTRUCTION_PROPOSED, playbook, current, text)
    return edit


@transaction.atomic
def instruction_accept(
    *, actor: Actor, edit: InstructionEdit, version: Version | None = None
) -> Playbook:
    """Apply a waiting edit. `version` is that of the instruction that the actor saw it replace."""
    playbook, edit = _lock_waiting(actor, edit)
    require_may_accept(actor, playbook, edit.author_key)
    current = _seen_instruction(playbook, version)
    if version is None and current != content.instruction(playbook, edit.revision):
        raise Conflict(
            "The instruction has changed since this edit was written. To replace it all the "
            "same, send its version."
        )
    edit.delete()
    if edit.text == current:
        _audit(actor, Action.INSTRUCTION_ACCEPTED, playbook, current, current, author=edit.author)
    else:
        instruction_write(
            actor, playbook, edit.text, Action.INSTRUCTION_ACCEPTED, author=edit.author
        )
    return playbook


@transaction.atomic
def instruction_reject(*, actor: Actor, edit: InstructionEdit, reason: str = "") -> None:
    playbook, edit = _lock_waiting(actor, edit)
    edit.delete()
    before = content.instruction(playbook, edit.revision)
    details = {"author": edit.author, "reason": clean_paragraph(reason)}
    _audit(actor, Action.INSTRUCTION_REJECTED, playbook, before, edit.text, **details)


def instruction_write(
    actor: Actor,
    playbook: Playbook,
    text: str,
    action: Action = Action.INSTRUCTION_EDITED,
    **details: str,
) -> None:
    """Store a new instruction as the next revision. The caller holds the playbook's lock."""
    before = content.instruction(playbook, playbook.revision)
    summary = "Edited the instruction" if before else "Wrote the instruction"
    number = revision_write(actor, playbook, Changes(instruction=text), summary)
    _audit(actor, action, playbook, before, text, number, **details)


def _seen_instruction(playbook: Playbook, version: Version | None) -> str:
    current = content.instruction(playbook, playbook.revision)
    if is_outdated(version, version_of(current)):
        now = [Change("The instruction is now", current, current)]
        raise Outdated("The instruction has changed since you saw it.", now)
    return current


def _lock_waiting(actor: Actor, edit: InstructionEdit) -> tuple[Playbook, InstructionEdit]:
    actor.require(Ability.REVIEW, edit.playbook.team_id)
    playbook = playbook_lock(edit.playbook)
    if (waiting := playbook.instruction_edits.filter(pk=edit.pk).first()) is None:
        raise Conflict("This edit has already been accepted or rejected.")
    return playbook, waiting


def _audit(
    actor: Actor,
    action: Action,
    playbook: Playbook,
    before: str,
    after: str,
    revision: int | None = None,
    /,
    **details: str,
) -> None:
    audit_record(
        actor,
        action,
        "the instruction",
        before={"instruction": before},
        after={"instruction": after, **details},
        playbook=playbook,
        revision=revision,
    )
