"""Examples in CSV or TSV."""

import csv
import io
import itertools
import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from playbooks.domain.errors import Invalid
from playbooks.formats.example_files import grid
from playbooks.formats.example_files.column_names import is_known
from playbooks.formats.example_files.table import MOST_COLUMNS, ReadOptions, Table
from playbooks.formats.sizes import too_many_values

SEPARATORS = ",;\t|"
_RARE_SEPARATORS = ":~^\x1f\x01"  # taken only where they part the usual column names
_EXCEL_HINT = re.compile(r'"?sep=([^"\n])"?[,;]*\n', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')
_OPENS_JSON = re.compile(r"""[\[{]+ *["']""")
_DECODER = json.JSONDecoder()

# The table enforces the limit on a cell, and names the place. This one would only say "too large".
csv.field_size_limit(2**31 - 1)


class _BadQuotes(Invalid):
    pass


def read(text: str, table: Table, options: ReadOptions) -> None:
    separator = options.separator
    if len(separator) > 1 or separator in ('"', "\n", "\r"):
        raise Invalid("The separator must be one character, and no quote.", field="separator")
    if hint := _EXCEL_HINT.match(text):
        separator, text = separator or hint[1], "\n" + text[hint.end() :]
    separator = separator or _find_separator(text[:500_000])
    table.format = "TSV" if separator == "\t" else "CSV"
    if text.count(separator) + text.count("\n") > table.limits.file_values:
        raise too_many_values(table.limits)
    lines = partial(_row_lines, text, separator, table.limits.examples)
    try:
        grid.fill(table, _records(text, separator), options.header, separator, lines=lines)
    except _BadQuotes:
        if separator != "\t":
            raise
        # Many programs write TSV with no quoting at all.
        table.rows.clear()
        table.notes.add("Double quotes do not pair up around cells, so they were read as text.")
        grid.fill(table, _unquoted_records(text), options.header, separator, lines=lines)
    _note_swallowed_rows(table, separator)


def _row_lines(text: str, separator: str, most: int, titles: list[str]) -> Iterator[int]:
    """Where each row ends; nothing if the text has too few lines to hold more than `most`."""
    if text.count("\n") < most:
        return
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    with suppress(csv.Error):
        for cells in reader:
            if "".join(cells).strip(" \t:-") and cells != titles:
                yield reader.line_num


def _records(text: str, separator: str) -> Iterator[grid.Record]:
    line = 1
    suspect = re.compile(rf'[\[{{]|" +(?:{re.escape(separator)}|$)')

    def lines() -> Iterator[str]:
        for number, raw in enumerate(io.StringIO(text), 1):
            opened = "" if number == line else '"'  # only a quoted cell runs over lines
            if suspect.search(raw):
                raw = _repaired(opened + raw, separator, line).removeprefix(opened)
            yield raw

    reader = csv.reader(lines(), delimiter=separator, strict=True, skipinitialspace=True)
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise _BadQuotes(
            f"Line {line}: a quoted cell does not end where it should. Close it with a double "
            'quote, and write a double quote inside it as "".',
            field="file",
        ) from error


def _unquoted_records(text: str) -> Iterator[grid.Record]:
    for line, raw in enumerate(io.StringIO(text), 1):
        if any(cells := [cell.strip() for cell in raw.split("\t")]):
            yield line, cells


def _repaired(raw: str, separator: str, line: int) -> str:
    """The line with quotes around its bare JSON, and without spaces after a closing quote."""
    cells, rest = [], raw.removesuffix("\n")
    for _ in range(MOST_COLUMNS):
        rest = rest.lstrip(" ")
        cell, parted, after = rest.partition(separator)
        if end := _end_of_whole_cell(rest):
            padding, found, beyond = rest[end:].partition(separator)
            if not padding.strip(" "):
                cell, parted, after = rest[:end], found, beyond
                cell = cell if cell[0] == '"' else '"' + cell.replace('"', '""') + '"'
            elif rest[0] == '"':
                break
        elif rest.startswith('"'):
            break  # it goes on in the next line
        is_cut = _OPENS_JSON.match(cell) and not cell.rstrip().endswith(("}", "]"))
        if is_cut and separator != "\t" and re.search(r"[}\]]", after):
            raise Invalid(
                f"Line {line}: a cell looks like JSON but is not valid, so its end is unclear. "
                'Put double quotes around it, and write those inside it as "".',
                field="file",
            )
        if not parted:
            rest = cell
            break
        cells.append(cell)
        rest = after
    return separator.join([*cells, rest]) + "\n"


def _end_of_whole_cell(text: str) -> int:
    """Where the quoted text or the JSON that this starts with ends; 0 if it starts with neither."""
    if quoted := _QUOTED_CELL.match(text):
        return quoted.end()
    try:
        return _DECODER.raw_decode(text)[1] if text.startswith(("{", "[")) else 0
    except (ValueError, RecursionError):
        return 0


def _find_separator(text: str) -> str:
    def fit(separator: str) -> tuple[int, int, int]:
        """The usual names that it uncovers; how many rows it cuts to one width; that width."""
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        head = itertools.islice(reader, grid.HEAD_ROWS)
        rows = [cells[: MOST_COLUMNS + 1] for cells in head if len(cells) > 1]
        known = max(map(is_known, rows), default=0)
        if separator in _RARE_SEPARATORS and known < 2:
            return 0, 0, 0
        widths = Counter(map(len, rows))
        times, width = max(((times, width) for width, times in widths.items()), default=(0, 0))
        return (
            known == 2 or bool(rows and is_known(rows[0]) and len(rows[0]) == width),
            times,
            width,
        )

    return max(SEPARATORS + _RARE_SEPARATORS, key=fit)


def _note_swallowed_rows(table: Table, separator: str) -> None:
    """Warn of cells that seem to hold whole rows, as two stray quotes make them."""
    if not table.columns:
        return
    endings = {row.cells.get(table.columns[-1]) for row in table.rows} - {"", None}
    for row in table.rows:
        for cell in row.cells.values():
            if "\n" in cell:
                _, parted, ending = cell.partition("\n")[0].rpartition(separator)
                if parted and ending in endings:
                    table.notes.add("A quoted cell seems to hold whole rows", row.line)
