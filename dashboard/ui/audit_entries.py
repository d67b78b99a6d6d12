"""Audit events as people read them."""

from dataclasses import dataclass
from typing import Any

from playbooks.domain.audit import Action
from playbooks.domain.word_diff import Span, word_diff
from playbooks.models import AuditEvent

_VERBS = {
    Action.MEMBER_ADDED: "added",
    Action.OP_SENT_TO_REVIEW: "sent to review",
    Action.MEMBER_RESET: "reset the password of",
    Action.OP_COMMENTED: "commented on",
    Action.OP_REDONE: "redid",
    Action.BULLET_WITHDRAWN: "withdrew",
    Action.POLICY_CHANGED: "changed the policy of",
    Action.PLAYBOOK_IMPORTED: "imported into",
    Action.INSTRUCTION_PROPOSED: "proposed an edit of",
    Action.INSTRUCTION_ACCEPTED: "accepted an edit of",
    Action.INSTRUCTION_REJECTED: "rejected an edit of",
    Action.EXPERIMENT_ROLLED_BACK: "rolled back",
    Action.OP_UNDONE: "undid the decision on",
}
_NOUNS = {"op": "change", "ops": "changes", "label": "release"}
DIFFS_SHOWN = 3
_SHOWN_ELSEWHERE = {"bullets", "status", "content"}


@dataclass(frozen=True)
class AuditEntry:
    event: AuditEvent
    verb: str
    diffs: list[list[Span]]
    details: list[tuple[str, str]]

    @property
    def subject(self) -> str:
        """The subject in the screens' words, without a bullet's id where its text follows."""
        kind, _, key = self.event.subject.partition(" ")
        if kind == "bullet" and self.diffs:
            return "a bullet"
        return f"{_NOUNS[kind]} {key}" if kind in _NOUNS else self.event.subject

    @property
    def op_id(self) -> str:
        return self._id_of("op")

    @property
    def experiment_id(self) -> str:
        return self._id_of("experiment")

    def _id_of(self, wanted: str) -> str:
        kind, _, key = self.event.subject.partition(" ")
        return key if kind == wanted else ""


def entry_for(event: AuditEvent) -> AuditEntry:
    before, after = (dict(event.payload.data[side] or {}) for side in ("before", "after"))
    was, now = ({b["id"]: b for b in side.get("bullets", [])} for side in (before, after))
    diffs = [
        word_diff(was.get(key, {}).get("content", ""), now.get(key, {}).get("content", ""))
        for key in list(was | now)[:DIFFS_SHOWN]
    ]
    if not diffs and "content" in after:
        diffs = [[Span("same", after["content"])]]
    if event.action.startswith("instruction."):
        diffs = [word_diff(before.pop("instruction"), after.pop("instruction"))]
    details = _details(before, after) if after else _details({}, before)
    for key in was.keys() & now.keys():
        details += [detail for detail in _details(was[key], now[key]) if detail not in details]
    if len(was | now) > DIFFS_SHOWN:
        details.append(("not shown", f"{len(was | now) - DIFFS_SHOWN} more"))
    verb = _VERBS.get(Action(event.action), event.action.partition(".")[2])
    return AuditEntry(event, verb, diffs, details)


def _details(before: dict[str, Any], after: dict[str, Any]) -> list[tuple[str, str]]:
    """What was set or changed, as "old → new" where there was an old."""
    details = []
    for name, value in after.items():
        if name in _SHOWN_ELSEWHERE or value == before.get(name, ""):
            continue
        old = f"{_plain(before[name])} → " if name in before else ""
        details.append((_NOUNS.get(name, name).replace("_", " "), old + _plain(value)))
    return details


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{k} {_plain(v)}" for k, v in value.items() if v is not None) or "none"
    if isinstance(value, list):
        return ", ".join(map(_plain, value)) or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value in (None, "") else str(value)
