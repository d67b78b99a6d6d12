"""A playbook's instruction, and the edits of it that wait for review."""

from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from dashboard.api.common import EDIT, READ, REVIEW, ApiRequest, Listing, Paging, Versioned
from playbooks.content.instructions import instruction_accept, instruction_reject, instruction_set
from playbooks.content.selectors import content, playbooks
from playbooks.domain.instructions import variables
from playbooks.domain.versions import version_of
from playbooks.models import Playbook

router = Router(tags=["instructions"])


class InstructionIn(Versioned):
    instruction: str


class InstructionOut(Schema):
    instruction: str
    variables: list[str]
    revision: int
    version: str


class InstructionEditOut(Schema):
    id: int
    text: str
    revision: int
    author: str
    created_at: datetime


class InstructionRejectIn(Schema):
    reason: str = ""


@router.get("/playbooks/{slug}/instruction", auth=READ, response=InstructionOut)
def get_instruction(request: ApiRequest, slug: str, revision: int | None = None) -> dict[str, Any]:
    return _instruction_out(playbooks.playbook(request.auth, slug), revision)


@router.put(
    "/playbooks/{slug}/instruction",
    auth=EDIT,
    response={200: InstructionOut, 202: InstructionEditOut},
)
def set_instruction(request: ApiRequest, slug: str, body: InstructionIn) -> Status[Any]:
    """Makes a revision. Answers 202 if the playbook's policy makes the edit wait for a reviewer."""
    playbook = playbooks.playbook(request.auth, slug)
    if edit := instruction_set(actor=request.auth, playbook=playbook, **body.model_dump()):
        return Status(202, edit)
    return Status(200, get_instruction(request, slug))


@router.get("/playbooks/{slug}/instruction-edits", auth=READ, response=Listing[InstructionEditOut])
def list_instruction_edits(request: ApiRequest, slug: str, paging: Query[Paging]) -> dict[str, Any]:
    playbook = playbooks.playbook(request.auth, slug)
    return paging.of(content.edits_waiting(request.auth).filter(playbook=playbook), list)


@router.post("/instruction-edits/{int:edit_id}/accept", auth=REVIEW, response=InstructionOut)
def accept_instruction_edit(
    request: ApiRequest, edit_id: int, body: Versioned | None = None
) -> dict[str, Any]:
    """Answers 409 if the instruction has changed since the edit, unless `version` is its own."""
    edit = content.waiting_edit(request.auth, edit_id)
    version = body.version if body else None
    return _instruction_out(instruction_accept(actor=request.auth, edit=edit, version=version))


@router.post("/instruction-edits/{int:edit_id}/reject", auth=REVIEW, response={204: None})
def reject_instruction_edit(
    request: ApiRequest, edit_id: int, body: InstructionRejectIn | None = None
) -> Status[None]:
    edit = content.waiting_edit(request.auth, edit_id)
    instruction_reject(actor=request.auth, edit=edit, reason=body.reason if body else "")
    return Status(204, None)


def _instruction_out(playbook: Playbook, revision: int | None = None) -> dict[str, Any]:
    number = content.revision_number(playbook, revision)
    text = content.instruction(playbook, number)
    return {
        "instruction": text,
        "variables": variables(text),
        "revision": number,
        "version": version_of(text),
    }
