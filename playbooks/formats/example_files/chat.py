"""Files of chats whose last assistant turns are the answers, as for fine-tuning."""

from collections.abc import Sequence

from playbooks.formats.example_files.column_names import (
    SURELY_EXPECTED,
    TOOL_LISTS,
    is_bookkeeping,
    is_known,
    plain,
)
from playbooks.formats.example_files.json_values import structure_in
from playbooks.formats.example_files.table import Columns, Row, Table
from playbooks.formats.example_files.turns import Turn, as_text, raw_turns, turns_in, turns_of

ANSWER = "last assistant turn"
NOT_TEXT = "an image, a sound or a file in a turn"
_SYSTEM = {"system", "systemprompt", "systeminstruction"}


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
    if not (column := _column(table)) or any(plain(c) in SURELY_EXPECTED for c in table.columns):
        return False
    cells = (row.cells.get(column, "") for row in table.rows[:50])
    chats = [turns for cell in cells if (turns := turns_in(cell, table.limits.json_depth))]
    if is_known(table.columns) == 2:  # a column such as `category` may be the answer, or a tag
        is_offered = column == "messages" and bool(chats)
        return is_offered and all(turns[-1][0] == "assistant" for turns in chats)
    return bool(chats) and (
        len(table.columns) == 1 or any(turns[-1][0] == "assistant" for turns in chats)
    )


def reshape(table: Table) -> None:
    """Move each chat's last assistant turn to a column of its own."""
    if is_known(table.columns) == 2:
        table.notes.add("Each chat's last assistant turn is offered as its expected answer.")
    column, depth = _column(table), table.limits.json_depth
    system = next((name for name in table.columns if plain(name) in _SYSTEM), "")
    for row in table.rows:
        raw = raw_turns(row.cells.get(column, ""), depth)
        turns = turns_of(raw, depth)
        if turns and turns[0][0] != "system":
            turns = _system_turn(row, system, depth) + turns
        answers = [place for place, (role, _) in enumerate(turns) if role == "assistant"]
        if any(text is None for _, text in turns):
            row.fault = NOT_TEXT
        elif row.cells.get(column) and not raw:
            row.fault = "a chat that is no list of turns, or holds NUL"
        elif answers:
            last = answers[-1]
            row.cells[column] = as_text(turns[:last]) if last else ""
            row.cells[ANSWER] = turns[last][1] or ""
            if turns[last + 1 :]:
                table.notes.add("Turns after the last assistant turn were left out", row.line)
            elif raw[-1].get("weight") in ("0", "0.0"):
                row.fault = "a reply marked as bad (“weight”)"
    tools = [name for name in table.columns if plain(name) in TOOL_LISTS]
    table.columns = [*(name for name in table.columns if name != system), ANSWER]
    table.dictated = Columns((column, *tools), (ANSWER,))
    table.format = f"chat fine-tuning {table.format}"


def _column(table: Table) -> str:
    """The column of chats. Beside others, a `conversation` is more likely to be rated whole."""
    others = [c for c in table.columns if not (is_bookkeeping(c) or plain(c) in TOOL_LISTS)]
    names = (
        "messages",
        "conversations",
        "contents",
        *(others if others == ["conversation"] else ()),
    )
    return next((name for name in names if name in table.columns), "")


def _system_turn(row: Row, column: str, depth: int) -> list[Turn]:
    if not (cell := row.cells.get(column)):
        return []
    value = structure_in(cell, depth)
    turn = value if isinstance(value, dict) and "parts" in value else {"content": value or cell}
    return turns_of([turn | {"role": "system"}], depth)
