"""Several expected columns as one JSON answer, with a field for each."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.examples import Example
from playbooks.domain.limits import Limits
from playbooks.formats.example_files.columns import quoted, spellings
from playbooks.formats.example_files.json_values import as_json, structure_in
from playbooks.formats.example_files.table import Row


def answer_of(row: Row, columns: Sequence[str], limits: Limits) -> str:
    """The row's cells as a JSON object, or "" if all are empty.

    A cell that holds a JSON object or list is nested. Any other stays the text that was typed,
    since only its author knows whether 007 or 1.10 is a number.
    """
    cells = {name: row.cells.get(name, "") for name in columns}
    if not any(cells.values()):
        return ""
    answer = as_json(
        {name: _value(cell, limits) for name, cell in cells.items()}, limits.json_depth
    )
    if len(answer) > limits.cell_chars:
        raise TooLarge(
            f"Line {row.line}: the expected columns have {len(answer):,} characters together; "
            f"the limit is {limits.cell_chars:,}.",
            field="file",
        )
    return answer


def fields_of(example: Example, limits: Limits) -> Mapping[str, object]:
    """The fields of its answer; none unless that is a JSON object."""
    value = structure_in(example.expected, limits.json_depth)
    return value if isinstance(value, dict) else {}


def with_fields(example: Example, names: Sequence[str], limits: Limits) -> Example:
    """The example with its answer's fields spelled and ordered as a dataset's `names` are."""
    fields = fields_of(example, limits)
    if (sources := spellings(names, fields)) is None:
        found = f"has {quoted(list(fields))}" if fields else "is not a JSON object"
        raise Invalid(
            f"The dataset's answers have the fields {quoted(names)}, but the answer in line "
            f"{example.line} {found}.",
            field="expected",
        )
    answer = {name: fields[source] for name, source in sources.items()}
    return replace(example, expected=as_json(answer, limits.json_depth))


def _value(cell: str, limits: Limits) -> object:
    structure = structure_in(cell, limits.json_depth - 1)
    return cell if structure is None else structure
