"""Opening a workbook without parsing more of it than is used, or than could be honest.

openpyxl takes microseconds a tag, so what is past a limit is found by counting bytes instead.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from openpyxl.cell.text import Text
from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring, iterparse

from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import MB, Limits
from playbooks.formats import sizes, zips

TAGS_AT_ONCE = 500_000  # in a part that is parsed whole, in one row, or in one shared text
TAGS_A_VALUE = 2  # a cell is <c><v>
SHEET_ROWS = 2**20  # as in Excel
_PREFIX = re.compile(rb"<(\w+:)?(?:worksheet|sst)[\s>]")


@dataclass(frozen=True, eq=False)
class Sheet:
    """A worksheet that is not parsed yet, with what its cells refer to."""

    title: str
    is_visible: bool
    archive: zipfile.ZipFile
    path: str
    strings: Any
    styles: Any
    epoch: datetime


def sheets_in(data: bytes, limits: Limits) -> list[Sheet]:
    """Return the workbook's worksheets. Raises TooLarge for one that is past a limit."""
    zips.check_files(data, limits)
    archive = _Archive(io.BytesIO(data))
    zips.check_unpacked(archive.infolist(), limits)
    for member in archive.infolist():
        zips.check_method(member)
    reader: Any = ExcelReader(io.BytesIO(data), read_only=True, keep_links=False)
    reader.archive = archive
    reader.read_manifest()
    reader.read_workbook()
    unread = set(archive.namelist())
    tree: Any = fromstring(archive.read(ARC_STYLE) if ARC_STYLE in unread else b"<styleSheet/>")
    styles = Stylesheet.from_tree(tree)
    strings: Any = []
    if (part := reader.package.find(SHARED_STRINGS)) is not None:
        _check_tags(archive, part.PartName[1:], b"si", limits)
        strings = _Strings(archive.open(part.PartName[1:]))
    sheets, epoch = [], reader.wb.epoch
    for entry, link in reader.parser.find_sheets():
        if (path := link.target) in unread and "chartsheet" not in link.Type:
            unread.remove(path)  # or one large part could be named as a thousand sheets
            _check_tags(archive, path, b"row", limits)
            is_visible = entry.state == "visible"
            sheets.append(Sheet(entry.name, is_visible, archive, path, strings, styles, epoch))
    return sheets


def filled_rows(sheet: Sheet) -> Iterator[int]:
    """The numbers of the rows that have a value."""
    prefix, number = b"", 0
    for count, block in enumerate(_blocks(sheet.archive, sheet.path, b"row")):
        if not count:
            prefix = _prefix(block)
        has_value = re.compile(rb"[^>\s]\s*</%b[vt]>" % prefix).search
        for row in block.split(b"<%brow" % prefix)[1:]:
            stated = row[4:12].partition(b'"')[0] if row.startswith(b' r="') else b""
            number = int(stated) if stated.isdigit() else number + 1
            if has_value(row):
                yield number


def _check_tags(archive: zipfile.ZipFile, name: str, unit: bytes, limits: Limits) -> None:
    total = rows = 0
    for block in _blocks(archive, name, unit):
        total += block.count(b"<") - block.count(b"</")
        rows += block.count(b"<row")
        if total > TAGS_A_VALUE * limits.file_values:
            raise sizes.too_many_values(limits)
        if rows > max(SHEET_ROWS, limits.examples) + 1:  # one may be <rowBreaks>
            raise TooLarge(f"A sheet has at most {SHEET_ROWS:,} rows, even empty.", field="file")


def _blocks(archive: zipfile.ZipFile, name: str, unit: bytes) -> Iterator[bytes]:
    """The part, cut only where a `unit` starts. The parser holds each unit in memory whole."""
    with archive.open(name) as file:
        held, opening, tags = list[bytes](), b"", 0
        while chunk := file.read(MB):
            opening = opening or b"<" + _prefix(chunk) + unit
            if (cut := chunk.rfind(opening)) >= 0:
                yield b"".join([*held, chunk[:cut]])
                held, chunk, tags = [], chunk[cut:], 0
            held.append(chunk)
            if (tags := tags + chunk.count(b"<")) > TAGS_AT_ONCE:
                raise _too_intricate()
        yield b"".join(held)


def _prefix(start: bytes) -> bytes:
    found = _PREFIX.search(start)
    return found[1] or b"" if found else b""


def _too_intricate() -> TooLarge:
    return TooLarge(
        f"A row or a part of this workbook has more than {TAGS_AT_ONCE:,} XML tags. "
        "Save the sheet as CSV.",
        field="file",
    )


class _Archive(zipfile.ZipFile):
    def read(self, name: Any, pwd: bytes | None = None) -> bytes:
        """Read a part within limits. zipfile's own would inflate a gigabyte before checking."""
        part = zips.unpack(self, self.getinfo(name))
        if part.count(b"<") > TAGS_AT_ONCE:
            raise _too_intricate()
        return part


class _Strings:
    """The texts that cells share, parsed as far as they are asked for."""

    def __init__(self, source: Any) -> None:
        self._nodes = (n for _, n in iterparse(source) if n.tag == f"{{{SHEET_MAIN_NS}}}si")
        self._texts: list[str] = []

    def __getitem__(self, index: int) -> str:
        while len(self._texts) <= index and (node := next(self._nodes, None)) is not None:
            text: Any = Text.from_tree(node)
            self._texts.append(text.content.replace("x005F_", ""))
            node.clear()
        return self._texts[index]
