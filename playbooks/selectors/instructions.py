"""Edits of an instruction that wait for a reviewer."""

from django.db.models import QuerySet

from playbooks.domain.errors import NotFound
from playbooks.domain.roles import Actor
from playbooks.models import InstructionEdit


def edits_waiting(actor: Actor) -> QuerySet[InstructionEdit]:
    rows = InstructionEdit.objects.filter(
        playbook__team_id=actor.team_id, playbook__archived_at=None
    )
    return rows.select_related("playbook").defer("playbook__extras").order_by("pk")


def waiting_edit(actor: Actor, edit_id: int) -> InstructionEdit:
    if (edit := edits_waiting(actor).filter(pk=edit_id).first()) is None:
        raise NotFound(f"No edit {edit_id} is waiting. Someone may have accepted or rejected it.")
    return edit
