"""Putting a playbook's block in a prompt, in the place of any block that is already there."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from playbook_desk_client import _messages

HEADING = "## Context Playbook"
BULLET = r"- \[(?![ xX]\])([^\n]+?)\] "

_HEADINGS = re.compile(f"^{HEADING}", re.MULTILINE)
_LINE = rf"\n(?:{BULLET}.*(?:\n[ \t]+\S.*)*|_\(empty\)_)"
_SECTION = rf"\n\n### .*(?:{_LINE})+"
_MORE = re.compile(f"{_LINE}|{_SECTION}")
_BLOCK = re.compile(rf"{HEADING}(?:\n(?!#).*)*?(?:{_SECTION})+")

# A block has no closing mark, and a bullet may hold any text. So the blocks applied lately are
# known by their length and hash, and only another is found by its shape.
_applied: deque[tuple[int, int]] = deque(maxlen=256)


def in_text(prompt: str, block: str) -> str:
    if (span := _find(prompt, block)) is None:
        return "\n\n".join(filter(None, (prompt, block)))
    before, after = prompt[: span[0]], prompt[span[1] :]
    if block:
        return before + block + after
    return before.removesuffix("\n\n") + after if before else after.removeprefix("\n\n")


def in_messages(prompt: Any, block: str) -> list[Any]:
    """Return a copy with the block in a system or developer message, never in a user's."""
    result = _messages.listed(prompt)
    systems = {
        place: _messages.content_of(message)
        for place, message in enumerate(result)
        if _messages.role_of(message) in _messages.SYSTEM_ROLES
    }
    holding = [
        place
        for place, content in systems.items()
        if any(_find(text, block) for text in _texts(content).values())
    ]
    if not (holding or block):
        return result
    if not systems:
        return [_messages.system_message(in_text("", block), like=result), *result]
    place = min(holding or systems)
    result[place] = _messages.with_content(result[place], _in_content(systems[place], block))
    return result


def _texts(content: Any) -> dict[int, str]:
    if isinstance(content, str):
        return {0: content}
    if not (isinstance(content, Sequence) and all(isinstance(p, str | Mapping) for p in content)):
        raise TypeError("A system message must hold a string, or a list of strings and dicts.")
    parts = [{"text": part} if isinstance(part, str) else part for part in content]
    return {place: part["text"] for place, part in enumerate(parts) if "text" in part}


def _in_content(content: Any, block: str) -> Any:
    if not content or isinstance(content, str):
        return in_text(content or "", block)
    parts = list(content)
    for place, text in _texts(parts).items():
        if _find(text, block):
            changed = in_text(text, block)
            part = changed if isinstance(parts[place], str) else {**parts[place], "text": changed}
            parts[place : place + 1] = [part] if changed else []
            return parts or ""
    is_input = isinstance(parts[0], Mapping) and parts[0].get("type") == "input_text"
    kind = "input_text" if is_input else "text"
    return [*parts, {"type": kind, "text": block}]


def _find(prompt: str, block: str) -> tuple[int, int] | None:
    if block and (mark := (len(block), hash(block))) not in tuple(_applied):
        _applied.append(mark)
    for heading in _HEADINGS.finditer(prompt):
        start = heading.start()
        for length, digest in sorted(_applied, reverse=True):
            end = start + length
            if hash(prompt[start:end]) == digest and not _MORE.match(prompt, end):
                return start, end
        if shaped := _BLOCK.match(prompt, start):
            return shaped.span()
    return None
