"""A playbook's text at one moment, and the files that it can be read from."""

import json
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar, overload

from playbook_desk_client import _instructions, _prompts

Message = TypeVar("Message")
Saved = Mapping[str, Any] | str | os.PathLike[str]

MARKER, VERSION = "playbook_desk_snapshot", 1
_IDS = re.compile(f"^{_prompts.BULLET}", re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """What was served. `revision` is None for a text that is no revision, such as a candidate."""

    text: str
    revision: int | None = None
    bullet_ids: tuple[str, ...] = ()
    instruction: str = ""  # with its {{variables}} not filled in
    degraded: bool = False  # the server chose for a query while it had yet to index some bullets

    def __str__(self) -> str:
        return self.text

    @overload
    def apply_to(self, prompt: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def apply_to(self, prompt: Iterable[Message]) -> list[Message]: ...
    def apply_to(self, prompt: str | Iterable[Any]) -> str | list[Any]:
        """A copy of a string, or of OpenAI's or LangChain's messages, with the playbook once."""
        if isinstance(prompt, str):
            return _prompts.in_text(prompt, self.text)
        return _prompts.in_messages(prompt, self.text)

    def prompt(self, inputs: Mapping[str, Any] | None = None) -> str:
        """The instruction with its variables filled in, then the playbook.

        Raises ValueError if a variable has no input.
        """
        instruction = _instructions.filled(self.instruction, inputs or {})
        return "\n\n".join(filter(None, (instruction, self.text)))

    def to_json(self) -> dict[str, Any]:
        """Return a mapping for `json.dump`, which `Playbook.load` reads back."""
        fields = {"revision": self.revision, "text": self.text, "bullet_ids": list(self.bullet_ids)}
        return {MARKER: VERSION, **fields, "instruction": self.instruction}


def of_render(served: Mapping[str, Any]) -> Snapshot:
    return Snapshot(
        text=served["text"],
        revision=served["revision"],
        bullet_ids=tuple(_IDS.findall(served["text"])),
        instruction=served.get("instruction", ""),
    )


def of_context(served: Mapping[str, Any]) -> Snapshot:
    ids = tuple(bullet["id"] for bullet in served["bullets"])
    return replace(of_render(served), bullet_ids=ids)


def of_pinned(served: Mapping[str, Any]) -> Snapshot:
    """The part of a `context` answer that every query gets: the description and pinned bullets."""
    text: str = served["text"]
    bullets = sorted(served["bullets"], key=lambda bullet: text.find(f"\n- [{bullet['id']}] "))
    head = text
    if bullets:
        head = text.partition(f"\n\n### {bullets[0]['section']}\n- [{bullets[0]['id']}] ")[0]
    sections: dict[str, list[Any]] = {}
    for bullet in bullets:
        if bullet["pinned"]:
            sections.setdefault(bullet["section"], []).append(bullet)
    pinned = _rendered(head.removeprefix(_prompts.HEADING), sections)
    return replace(of_render(served), text=pinned.text, bullet_ids=pinned.bullet_ids)


def load(saved: Saved | Snapshot) -> Snapshot:
    if isinstance(saved, Snapshot):
        return saved
    name = "This"
    if isinstance(saved, str | os.PathLike) and not str(saved).lstrip().startswith("{"):
        name, saved = os.fspath(saved), Path(saved).read_text(encoding="utf-8-sig")
    try:
        return _of_json(json.loads(saved) if isinstance(saved, str) else saved)
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise ValueError(
            f"{name} is not a snapshot from to_json, nor a playbook in the format native or ax "
            f"({type(error).__name__}: {error})."
        ) from error


def _of_json(data: Any) -> Snapshot:
    if max(data.get(MARKER, 0), data.get("playbook_desk", 0)) > VERSION:
        raise ValueError("a later version wrote it, so upgrade the client")
    if MARKER in data:
        if not isinstance(data["text"], str):
            raise TypeError("its text is not a string")
        return replace(of_render(data), bullet_ids=tuple(data["bullet_ids"]))
    if "playbook_desk" not in data:
        data = data.get("playbook", data)
        return _rendered(data.get("description"), data["sections"])
    sections: dict[str, list[Any]] = {name: [] for name in data.get("sections", ())}
    for bullet in data["bullets"]:
        sections.setdefault(bullet["section"], []).append(bullet)
    rendered = _rendered(data.get("description"), sections)
    return replace(rendered, instruction=data.get("instruction") or "")


def _rendered(description: str | None, sections: Mapping[str, list[Any]]) -> Snapshot:
    """Render the sections as the server does."""
    description = (description or "").strip()
    ids = tuple(bullet["id"] for bullets in sections.values() for bullet in bullets)
    blocks = [f"{_prompts.HEADING}\n{description}".strip()]
    for name, bullets in sections.items():
        lines = [f"- [{bullet['id']}] {bullet['content']}" for bullet in bullets]
        blocks.append("\n".join([f"### {name}", *(lines or ["_(empty)_"])]))
    return Snapshot(text="\n\n".join(blocks).strip() if ids or description else "", bullet_ids=ids)
