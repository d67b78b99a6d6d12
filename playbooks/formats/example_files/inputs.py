"""A table's inputs as a student should get them, where one column holds chats or objects."""

from dataclasses import dataclass, field

from playbooks.domain.examples import CONVERSATION, TOOLS
from playbooks.domain.text import one_line
from playbooks.domain.tool_calls import NO_TOOLS
from playbooks.formats.example_files import chat, exports, options
from playbooks.formats.example_files.column_names import OPTION_LISTS, TOOL_LISTS, plain
from playbooks.formats.example_files.json_values import as_cell, structure_in
from playbooks.formats.example_files.table import Columns, Notes, Table
from playbooks.formats.example_files.turns import as_input, tools_in, turns_in

MOST_FIELDS = 50  # objects with more names between them are data, not a set of inputs


@dataclass
class Inputs:
    names: tuple[str, ...]
    values: list[dict[str, str]]  # one for each row of the table
    instruction: str = ""
    faults: dict[int, str] = field(default_factory=dict)  # by line


def inputs_of(table: Table, columns: Columns, notes: Notes, instruction: str | None) -> Inputs:
    """Return each row's inputs. Where they join a dataset, only its `instruction` is taken out."""
    is_export = table.dictated.split == exports.SPLIT
    tools, others = _tools(table, columns.inputs)
    if len(others) == 1 and not is_export:
        (name,) = others
        if found := _chats(table, name, tools, notes, instruction):
            return found
        is_langfuse = (plain(name), *map(plain, columns.expected)) == ("input", "expectedoutput")
        if is_langfuse and (found := _fields(table, name)):
            return found
    values = [{name: row.cells.get(name, "") for name in columns.inputs} for row in table.rows]
    for name in columns.inputs:
        if plain(name) in OPTION_LISTS and not is_export:
            answers = [row.cells.get(columns.expected[0], "") for row in table.rows]
            cells = options.marked([value[name] for value in values], answers, notes)
            for value, cell in zip(values, cells, strict=True):
                value[name] = cell
        elif plain(name) in TOOL_LISTS and not (tools or is_export) and len(others) == 2:
            notes.add(f"“{name}” reaches the student as text, not as functions that it can call.")
    return Inputs(columns.inputs, values, table.instruction)


def _tools(table: Table, names: tuple[str, ...]) -> tuple[list[str], tuple[str, ...]]:
    """Each row's tools, or "" where they cannot be read, and the names of the other inputs."""
    columns = [name for name in names if plain(name) in TOOL_LISTS]
    if not columns:
        return [], names
    others = tuple(name for name in names if name not in columns)
    cells = (next(filter(None, map(row.cells.get, columns)), "") for row in table.rows)
    found = [tools_in(cell, table.limits.json_depth) for cell in cells]
    if not any(text not in (None, NO_TOOLS) for text in found):
        return [], names if None in found else others
    return [text or "" for text in found], others


def _chats(
    table: Table, column: str, tools: list[str], notes: Notes, wanted: str | None
) -> Inputs | None:
    cells = [row.cells.get(column, "") for row in table.rows]
    found = [turns_in(cell, table.limits.json_depth) for cell in cells]
    if not (any(found) or tools):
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
    name = CONVERSATION if tools or any(len(turns) > 1 for turns in chats) else "input"
    names = (name, TOOLS) if tools else (name,)
    inputs = Inputs(names, [{name: as_input(turns)} for turns in chats], instruction)
    for row, value, offered in zip(table.rows, inputs.values, tools, strict=False):
        value[TOOLS] = offered if value[name] else ""
        if not offered:
            inputs.faults[row.line] = "tools that are not functions with a name and a JSON schema"
    roles = ("system", "user", "assistant", *(["tool"] if tools else []))
    for row, turns in zip(table.rows, chats, strict=True):
        if any(text is None for _, text in turns):
            inputs.faults[row.line] = chat.NOT_TEXT
        elif any(role not in roles for role, _ in turns):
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
