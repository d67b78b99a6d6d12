"""Lists of chat turns, as in OpenAI's fine-tuning and evals files."""

import json
from collections.abc import Sequence
from typing import Any, TypeGuard

from playbooks.formats.example_files.columns import SURELY_EXPECTED, is_known, plain
from playbooks.formats.example_files.json_values import as_cell, as_json, structure_in
from playbooks.formats.example_files.table import Columns, Table

MESSAGES, ANSWER = "messages", "last assistant turn"
NOT_TEXT = "an image, a sound or a file in a turn"
_ROLES = {"developer": "system", "human": "user", "ai": "assistant", "model": "assistant"}

Turn = tuple[str, str | None]  # the role, and the text unless the turn holds more than text


def is_turns(value: Any) -> TypeGuard[list[dict[str, Any]]]:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(turn, dict) and isinstance(turn.get("role"), str) for turn in value)
        and any("content" in turn or "tool_calls" in turn for turn in value)
    )


def turns_in(cell: str, depth: int) -> list[Turn] | None:
    value = structure_in(cell, depth) if '"role"' in cell else None
    if isinstance(value, dict) and list(value) == [MESSAGES]:
        value = value[MESSAGES]
    if not is_turns(value):
        return None
    roles = (turn["role"].casefold() for turn in value)
    return [(_ROLES.get(r, r), _text(turn, depth)) for r, turn in zip(roles, value, strict=True)]


def as_input(turns: Sequence[Turn]) -> str:
    """A lone turn is a plain input."""
    if len(turns) > 1:
        return _as_json(turns)
    return (turns[0][1] or "") if turns else ""


def shared_instruction(chats: Sequence[Sequence[Turn]]) -> list[Turn]:
    """The system turns that every chat starts with, unless there is nothing else to ask."""
    shared: list[Turn] = []
    for turns in zip(*chats, strict=False):
        if turns[0][0] != "system" or len(set(turns)) > 1:
            break
        shared.append(turns[0])
    return shared if any(len(chat) > len(shared) for chat in chats) else shared[:-1]


def is_fine_tuning(table: Table) -> bool:
    """Whether the answers are within the chats, and not in a column of their own."""
    if MESSAGES not in table.columns or any(plain(c) in SURELY_EXPECTED for c in table.columns):
        return False
    cells = (row.cells.get(MESSAGES, "") for row in table.rows[:50])
    chats = [turns for cell in cells if (turns := turns_in(cell, table.limits.json_depth))]
    if is_known(table.columns) == 2:  # a column such as `category` may be the answer, or a tag
        return bool(chats) and all(turns[-1][0] == "assistant" for turns in chats)
    return bool(chats) and (
        len(table.columns) == 1 or any(turns[-1][0] == "assistant" for turns in chats)
    )


def reshape(table: Table) -> None:
    """Move each chat's last assistant turn to a column of its own."""
    if is_known(table.columns) == 2:
        table.notes.add("Each chat's last assistant turn is offered as its expected answer.")
    for row in table.rows:
        turns = turns_in(row.cells.get(MESSAGES, ""), table.limits.json_depth) or []
        answers = [place for place, (role, _) in enumerate(turns) if role == "assistant"]
        if any(text is None for _, text in turns):
            row.fault = NOT_TEXT
        elif answers:
            last = answers[-1]
            row.cells[MESSAGES] = _as_json(turns[:last]) if last else ""
            row.cells[ANSWER] = turns[last][1] or ""
            if turns[last + 1 :]:
                table.notes.add("Turns after the last assistant turn were left out", row.line)
    table.columns.append(ANSWER)
    table.dictated = Columns((MESSAGES,), (ANSWER,))
    table.format = f"chat fine-tuning {table.format}"


def _text(turn: dict[str, Any], depth: int) -> str | None:
    content = turn.get("content")
    if isinstance(content, list) and all(isinstance(p, dict) and "type" in p for p in content):
        if not all(isinstance(part.get("text"), str) for part in content):
            return None
        content = "\n".join(part["text"] for part in content)
    text = as_cell(content, depth)
    if calls := turn.get("tool_calls") or turn.get("function_call"):
        calls = [_call(call, depth) for call in (calls if isinstance(calls, list) else [calls])]
        return f"{text}\n{as_json(calls, 2 * depth)}".strip()
    return text


def _call(call: Any, depth: int) -> Any:
    """The tool's name and arguments, without the call's id, which no student could guess."""
    function = call.get("function", call) if isinstance(call, dict) else call
    if isinstance(function, dict) and isinstance(text := function.get("arguments"), str):
        arguments = structure_in(text, depth - 2)
        return function | {"arguments": text if arguments is None else arguments}
    return function


def _as_json(turns: Sequence[Turn]) -> str:
    return json.dumps([{"role": role, "content": text} for role, text in turns], ensure_ascii=False)
