"""Rows of cells under a header, which is what CSV and a worksheet have in common."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip, counted, one_line
from playbooks.formats.example_files.column_names import is_known
from playbooks.formats.example_files.table import Table, check_width

HEAD_ROWS = 40
TITLE_ROWS = 10
_RULE = re.compile(r"(?::?-{3,}:?)?")  # under the header of a Markdown table

Record = tuple[int, list[str]]  # a row that is not blank: its line, and its cells without padding


def fill(
    table: Table,
    records: Iterator[Record],
    header: int | None,
    separator: str = "",
    *,
    lines: Callable[[list[str]], Iterable[int]] = lambda titles: (),
) -> None:
    """Find the header among the records, and add the rows below it to the table.

    With a `separator`, a row that is wider than the header was cut in the wrong place.
    Given the header's cells, `lines` is a quick way to the lines of the other rows.
    """
    header, titles, records = _take_header(table, records, header)
    table.header = header
    names = _column_names(table, titles)
    table.expect(line for line in lines(titles) if line > header)
    for line, cells in records:
        if any(cells[len(names) :]):
            if separator:
                raise Invalid(
                    f"Line {line} has {len(cells)} cells, but the header has {len(names)}. "
                    f"Put double quotes around a cell that holds {separator!r}.",
                    field="file",
                )
            names += (f"column {number}" for number in range(len(names) + 1, len(cells) + 1))
        if cells == titles:
            table.notes.add("Left out a repeat of the header", line)
        elif not table.rows and all(map(_RULE.fullmatch, cells)):
            table.notes.add("Left out a rule under the header", line)
        else:
            table.add(line, dict(zip(names, cells, strict=False)))
    titled = {name for name, title in zip(names, titles, strict=False) if title}
    table.columns = [
        name for name in names if name in titled or any(row.cells.get(name) for row in table.rows)
    ]


def find_header(head: Sequence[Record]) -> Record | None:
    """Return the likely header row, below any title, export details or groups of columns."""
    rows = [(line, cells) for line, cells in head if sum(map(bool, cells)) > 1]
    rows = [row for row in rows if not row[1][0].startswith("# ") or is_known(row[1])]
    # Further down, or last, a row such as "question,answer" is an example.
    if named := [row for row in rows[:-1][:TITLE_ROWS] if is_known(row[1]) == 2]:
        return named[0]
    # The first column may go without a name: it is the index of a data frame.
    filled = Counter(place for _, cells in rows for place, cell in enumerate(cells) if cell)
    usual = [place for place, times in filled.items() if place and 2 * times > len(rows)]
    for line, cells in rows:
        if is_known(cells) or all(place < len(cells) and cells[place] for place in usual):
            return line, cells
    return rows[0] if rows else None


def _take_header(
    table: Table, records: Iterator[Record], chosen: int | None
) -> tuple[int, list[str], Iterator[Record]]:
    """The header's line, its cells, and the records below it."""
    head = list(itertools.islice(records, HEAD_ROWS))
    records = itertools.chain(head, records)
    if chosen == 0:
        return 0, [""] * max((len(cells) for _, cells in head), default=1), records
    if chosen is None:
        if (found := find_header(head)) is None:
            raise Invalid(
                "No header row with two or more columns was found. A file needs a column of "
                "inputs and a column of expected answers, parted by commas, semicolons, tabs "
                "or bars.",
                field="file",
            )
        chosen = found[0]
    for line, cells in records:
        if line == chosen:
            return line, cells, records
        table.notes.add("Left out what stands above the header", line)
    raise Invalid(f"No row starts on line {chosen}, so it cannot be the header.", field="header")


def _column_names(table: Table, titles: list[str]) -> list[str]:
    check_width(table.header or 1, len(titles))
    wanted = [one_line(title) or f"column {number}" for number, title in enumerate(titles, 1)]
    names: dict[str, None] = {}
    for number, name in enumerate(wanted, 1):
        if name in names:
            twice = f"{counted(wanted.count(name), 'column')} are named “{clip(name, 60)}”"
            if is_known([name]) or (name := f"{name} (column {number})") in wanted:
                raise Invalid(
                    f"Line {table.header}: {twice}. Give each its own name.", field="file"
                )
            table.notes.add(f"{twice}, so the later ones have their number added.")
        names[name] = None
    return list(names)
