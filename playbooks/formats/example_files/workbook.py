"""Examples in a sheet of an Excel workbook (xlsx)."""

import itertools
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from playbooks.domain.errors import Invalid
from playbooks.domain.text import clip, fold
from playbooks.formats import zips
from playbooks.formats.example_files import grid
from playbooks.formats.example_files.cell_text import cell_text
from playbooks.formats.example_files.column_names import is_known
from playbooks.formats.example_files.columns import quoted
from playbooks.formats.example_files.table import Notes, ReadOptions, Table, check_width
from playbooks.formats.example_files.workbook_parts import Sheet, filled_rows, sheets_in

# openpyxl has no error of its own for a damaged file. XML's errors are SyntaxErrors.
_DAMAGE = (
    zips.Unreadable,
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, SyntaxError),
    *(ArithmeticError, AttributeError, LookupError, TypeError, ValueError),
)
# Date formats of Chinese, Japanese, Korean and Thai Excel, which openpyxl would read as numbers.
_REGIONAL_DATES = {*range(27, 37), *range(50, 59), *range(71, 79), 80, 81}


class Damaged(Invalid):
    pass


class WhichSheet(Invalid):
    def __init__(self, message: str, sheets: list[str]) -> None:
        super().__init__(f"{message} The workbook has {quoted(sheets)}.", field="sheet")
        self.sheets = sheets


def recognises(data: bytes) -> bool:
    return data.startswith(b"PK\x03\x04")


def read(data: bytes, table: Table, options: ReadOptions) -> None:
    try:
        sheet = _choose(sheets_in(data, table.limits), options.sheet, table)
        table.format, table.sheet = "xlsx", sheet.title
        _count(sheet, table, options.header)
        grid.fill(table, _SheetParser(sheet, table.notes).records(), options.header)
    except _DAMAGE as error:
        raise Damaged(
            "This file is a zip archive, but not an xlsx workbook that can be read. "
            "Save it again as xlsx, CSV or JSONL.",
            field="file",
        ) from error


def _count(sheet: Sheet, table: Table, header: int | None) -> None:
    """Refuse too many rows by a quick count, since `records` parses them all first."""
    if header is None:
        header = (grid.find_header(_head(sheet)) or (0, []))[0]
    table.expect(line for line in filled_rows(sheet) if line > header)


def _head(sheet: Sheet) -> list[grid.Record]:
    return list(itertools.islice(_SheetParser(sheet, Notes()).rows(), grid.HEAD_ROWS))


def _choose(sheets: list[Sheet], wanted: str, table: Table) -> Sheet:
    """The one that was asked for, or the only one that looks like a table of examples."""
    table.sheets = [sheet.title for sheet in sheets]
    if wanted:
        if not (named := [sheet for sheet in sheets if fold(sheet.title) == fold(wanted)]):
            raise WhichSheet(f"There is no sheet “{clip(wanted, 40)}”.", table.sheets)
        return named[0]
    ranks = {sheet: _rank(sheet) for sheet in sheets} if len(sheets) > 1 else {sheets[0]: 1}
    best = [sheet for sheet, rank in ranks.items() if rank == max(ranks.values())]
    if len(best) > 1 and ranks[best[0]]:
        raise WhichSheet("Say which sheet holds the examples.", table.sheets)
    if others := [sheet.title for sheet, rank in ranks.items() if rank and sheet is not best[0]]:
        table.notes.add(f"Only the sheet “{best[0].title}” was read, not {quoted(others)}.")
    return best[0]


def _rank(sheet: Sheet) -> int:
    """0 if it is empty, 1 if it is hidden or no table, 2 for a table, 3 with the usual names."""
    head = _head(sheet)
    header = grid.find_header(head)
    if header is None or header == head[-1] or not sheet.is_visible:
        return int(bool(head))
    return 3 if is_known(header[1]) == 2 else 2


class _SheetParser(WorkSheetParser):
    """openpyxl's private parser: its public rows hide formulas and merges, and pad every gap."""

    def __init__(self, sheet: Sheet, notes: Notes) -> None:
        self._styles, self._notes = sheet.styles, notes
        self._format_ids = [style.numFmtId for style in sheet.styles.cell_styles] or [0]
        regional = {n for n, code in enumerate(self._format_ids) if code in _REGIONAL_DATES}
        super().__init__(
            sheet.archive.open(sheet.path),
            sheet.strings,
            data_only=True,
            epoch=sheet.epoch,
            date_formats=sheet.styles.date_formats | regional,
            timedelta_formats=sheet.styles.timedelta_formats,
        )

    def records(self) -> Iterator[grid.Record]:
        """The rows, with the value of cells that are merged downwards in each of them."""
        rows = list(self.rows())  # a sheet lists its merged cells last
        starts = defaultdict(list)
        if self.merged_cells:
            for area in self.merged_cells.mergeCell:
                starts[area.min_row].append(area)
        merged: dict[int, tuple[int, str]] = {}
        for line, cells in rows:
            merged = {place: entry for place, entry in merged.items() if entry[0] >= line}
            for place, (_, text) in merged.items():
                cells += [""] * (place + 1 - len(cells))
                cells[place] = text
                self._notes.add("Merged cells give their value to each of their rows", line)
            for area in starts.get(line, ()):
                if area.min_col <= len(cells):
                    merged[area.min_col - 1] = area.max_row, cells[area.min_col - 1]
            yield line, cells

    def rows(self) -> Iterator[grid.Record]:
        for line, found in self.parse():
            texts = {cell["column"]: text for cell in found if (text := self._text(cell))}
            if self.row_dimensions.pop(str(line), {}).get("hidden") in ("1", "true") and texts:
                self._notes.add("Hidden rows were read too", line)
            if texts:
                check_width(line, max(texts))
                yield line, [texts.get(column, "") for column in range(1, max(texts) + 1)]

    def parse_cell(self, element: Any) -> Any:
        cell = super().parse_cell(element)
        if cell["data_type"] == "e":
            self._notes.add("Cells with an error such as #N/A were read as empty", cell["row"])
            cell["value"] = None
        elif element.find(FORMULA_TAG) is not None:
            is_saved = cell["value"] is not None or cell["data_type"] == "str"
            self._notes.add(
                "Formulas were read as their last saved results"
                if is_saved
                else "Formulas have no saved result. Open the workbook and save it again",
                cell["row"],
            )
        return cell

    def _text(self, cell: Any) -> str:
        if cell["value"] is None:
            return ""
        code = self._format_ids[cell["style_id"] or 0]
        if code < BUILTIN_FORMATS_MAX_SIZE:
            number_format = BUILTIN_FORMATS.get(code, "General")
        else:
            number_format = self._styles.number_formats[code - BUILTIN_FORMATS_MAX_SIZE]
        return cell_text(cell["value"], number_format or "")
