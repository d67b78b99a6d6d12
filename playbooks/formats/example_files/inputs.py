"""A table's inputs as a student should get them, where one column holds chats or objects."""

from dataclasses import dataclass, field

from playbooks.domain.examples import CONVERSATION
from playbooks.domain.text import one_line
from playbooks.formats.example_files import chat, exports
from playbooks.formats.example_files.columns import plain
from playbooks.formats.example_files.json_values import as_cell, structure_in
from playbooks.formats.example_files.table import Columns, Notes, Table

MOST_FIELDS = 50  # objects with more names between them are data, not a set of inputs


@dataclass
class Inputs:
    names: tuple[str, ...]
    values: list[dict[str, str]]  # one for each row of the table
    instruction: str = ""
    faults: dict[int, str] = field(default_factory=dict)  # by line


def inputs_of(table: Table, columns: Columns, notes: Notes, instruction: str | None) -> Inputs:
    """`instruction` is that of the dataset that the rows will join: no other can be taken out."""
    if len(columns.inputs) == 1 and table.dictated.split != exports.SPLIT:
        (name,) = columns.inputs
        if found := _chats(table, name, notes, instruction):
            return found
        is_langfuse = (plain(name), *map(plain, columns.expected)) == ("input", "expectedoutput")
        if is_langfuse and (found := _fields(table, name)):
            return found
    values = [{name: row.cells.get(name, "") for name in columns.inputs} for row in table.rows]
    return Inputs(columns.inputs, values, table.instruction)


def _chats(table: Table, column: str, notes: Notes, wanted: str | None) -> Inputs | None:
    cells = [row.cells.get(column, "") for row in table.rows]
    found = [chat.turns_in(cell, table.limits.json_depth) for cell in cells]
    if not any(found):
        return None
    chats = [
        turns or ([("user", cell)] if cell else [])
        for turns, cell in zip(found, cells, strict=True)
    ]
    shared = chat.shared_instruction([turns for turns in chats if turns])
    instruction = "\n\n".join(text or "" for _, text in shared)
    if wanted not in (None, instruction):
        shared, instruction = [], ""
    chats = [turns[len(shared) :] for turns in chats]
    name = CONVERSATION if any(len(turns) > 1 for turns in chats) else "input"
    inputs = Inputs((name,), [{name: chat.as_input(turns)} for turns in chats], instruction)
    for row, turns in zip(table.rows, chats, strict=True):
        if any(text is None for _, text in turns):
            inputs.faults[row.line] = chat.NOT_TEXT
        elif any(role not in ("system", "user", "assistant") for role, _ in turns):
            notes.add("Chats with a tool's turn reach the student as one JSON text", row.line)
    return inputs


def _fields(table: Table, column: str) -> Inputs | None:
    """Each field of the column's objects as an input, if it holds nothing but objects."""
    depth, objects = table.limits.json_depth, []
    for row in table.rows:
        value = structure_in(row.cells.get(column) or "{}", depth)
        if not isinstance(value, dict):
            return None
        objects.append(value)
    names = tuple({name: None for value in objects for name in value})
    if not 0 < len(names) <= MOST_FIELDS or any(not n or n != one_line(n) for n in names):
        return None
    return Inputs(names, [{n: as_cell(value.get(n), depth) for n in names} for value in objects])
