"""Examples in CSV or TSV, with a header row."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.domain.text import counted, one_line
from playbooks.formats.table import Table

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 60
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\n', re.IGNORECASE)

# The table enforces the limit on a cell, and names the place. This one would only say "too large".
csv.field_size_limit(2**31 - 1)

Record = tuple[int, list[str]]


def read(text: str, limits: Limits) -> Table:
    if hint := _EXCEL_HINT.match(text):
        separator, text = hint[1], "\n" + text[hint.end() :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _fit(text, candidate))
    table = Table("TSV" if separator == "\t" else "CSV", limits)
    records = _records(text, separator)
    header = _find_header(records, table)
    names = _column_names(header)
    for line, cells in records:
        if any(cell.strip() for cell in cells[len(names) :]):
            raise Invalid(
                f"Line {line} has {len(cells)} cells, but the header has {len(names)}. "
                f"Put double quotes around a cell that holds {separator!r}.",
                field="file",
            )
        if [one_line(cell) for cell in cells] == [one_line(cell) for cell in header[1]]:
            table.warnings.append(f"Line {line} repeats the header, and was left out.")
        else:
            table.add(line, dict(zip(names, cells, strict=False)))
    used = {name for row in table.rows for name, value in row.cells.items() if value}
    table.columns = [
        name for name, title in zip(names, header[1], strict=True) if title.strip() or name in used
    ]
    return table


def _records(text: str, separator: str) -> Iterator[Record]:
    """Each row that is not blank, with the line on which it starts."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, strict=True, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            if any(cell.strip() for cell in cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise Invalid(
            f"Line {line}: a quoted cell does not end where it should. Close it with a double "
            'quote, and write a double quote inside it as "".',
            field="file",
        ) from error


def _fit(text: str, separator: str) -> tuple[int, int]:
    """How many of the first rows this separator cuts into the same number of cells, and that."""
    reader = csv.reader(io.StringIO(text[:500_000]), delimiter=separator, skipinitialspace=True)
    widths = Counter(len(cells) for cells in itertools.islice(reader, SAMPLE_ROWS))
    return max(((rows, width) for width, rows in widths.items() if width > 1), default=(0, 0))


def _find_header(records: Iterator[Record], table: Table) -> Record:
    """The first row with two filled cells. What stands above it is a title or a comment."""
    for line, cells in records:
        is_comment = cells[0].startswith("# ")
        if not is_comment and sum(bool(cell.strip()) for cell in cells) > 1:
            return line, cells
        table.warnings.append(f"Line {line} stands above the header, and was left out.")
    raise Invalid(
        "No header row with two or more columns was found. A file needs a column of inputs and a "
        "column of expected answers, parted by commas, semicolons, tabs or bars.",
        field="file",
    )


def _column_names(header: Record) -> list[str]:
    line, cells = header
    names = [one_line(cell) or f"column {number}" for number, cell in enumerate(cells, 1)]
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise Invalid(
            f"Line {line}: {counted(times, 'column')} are named “{name}”. Give each its own name.",
            field="file",
        )
    return names
