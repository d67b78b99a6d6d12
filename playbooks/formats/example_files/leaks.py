"""Columns whose cells give the expected answer away, whatever their names."""

import re

from playbooks.domain.text import fold
from playbooks.formats.example_files.table import Table

SAMPLED = 300
SHARE = 0.8
ROWS_PER_CODE = 5  # with fewer, two columns may pair up by chance
_BETWEEN_ITEMS = re.compile(r"""[;,|\n\[\]{}"']|: """)


def gives_away(table: Table, column: str, expected: str) -> bool:
    """Whether it mostly repeats the answer, alone or in a list, or is another name for the label.

    A text that merely mentions the answer is no leak: the task may be to find it there.
    """
    rows = table.rows[:: len(table.rows) // SAMPLED + 1]
    cells = ((row.cells.get(column, ""), row.cells.get(expected, "")) for row in rows)
    pairs = [(cell, answer) for cell, answer in cells if cell and answer]
    values, answers = ({pair[side] for pair in pairs} for side in (0, 1))
    if not pairs or (len(values) == 1 and len(answers) > 1):  # the same list of labels in each row
        return False
    if 1 < len(answers) == len(values) == len(set(pairs)) <= len(pairs) / ROWS_PER_CODE:
        return True
    repeats = sum(f"\n{_items(answer)}\n" in f"\n{_items(cell)}\n" for cell, answer in pairs)
    return repeats >= SHARE * len(pairs)


def _items(cell: str) -> str:
    items = (fold(item).removesuffix(".") for item in _BETWEEN_ITEMS.split(cell))
    return "\n".join(filter(None, items))
