"""Columns whose cells give the expected answer away, whatever their names."""

import re
from collections.abc import Mapping

from playbooks.domain.text import fold
from playbooks.formats.example_files.table import Row, Table

SAMPLED = 300
SHARE = 0.8
ROWS_PER_CODE = 5  # with fewer, two columns may pair up by chance
_BETWEEN_ITEMS = re.compile(r"""[;,|\n\[\]{}"']|: """)
_END_TOKENS = re.compile(r"(?:\s|<[^<>\s]{1,30}>)*")  # such as </s>


def is_training_text(table: Table, column: str, expected: str) -> bool:
    """Whether it repeats another column and ends with the answer, as Alpaca's `text` does."""

    def joins(cells: Mapping[str, str]) -> bool:
        cell, answer = cells.get(column, ""), cells.get(expected, "")
        before, found, after = cell.rpartition(answer) if answer else ("", "", "")
        others = (text for name, text in cells.items() if name not in (column, expected))
        is_last = found and _END_TOKENS.fullmatch(after)
        return bool(is_last) and any(" " in text and text in before for text in others)

    rows = _sample(table)
    return sum(joins(row.cells) for row in rows) >= SHARE * len(rows)


def gives_away(table: Table, column: str, expected: str) -> bool:
    """Whether it mostly repeats the answer, alone or in a list, or is another name for the label.

    A text that merely mentions the answer is no leak: the task may be to find it there.
    """
    cells = ((row.cells.get(column, ""), row.cells.get(expected, "")) for row in _sample(table))
    pairs = [(cell, answer) for cell, answer in cells if cell and answer]
    values, answers = ({pair[side] for pair in pairs} for side in (0, 1))
    if not pairs or (len(values) == 1 and len(answers) > 1):  # the same list of labels in each row
        return False
    if 1 < len(answers) == len(values) == len(set(pairs)) <= len(pairs) / ROWS_PER_CODE:
        return True
    repeats = sum(f"\n{_items(answer)}\n" in f"\n{_items(cell)}\n" for cell, answer in pairs)
    return repeats >= SHARE * len(pairs)


def _sample(table: Table) -> list[Row]:
    return table.rows[:: len(table.rows) // SAMPLED + 1]


def _items(cell: str) -> str:
    items = (fold(item).removesuffix(".") for item in _BETWEEN_ITEMS.split(cell))
    return "\n".join(filter(None, items))
