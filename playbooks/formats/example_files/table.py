"""What every example file is read into."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice

from playbooks.domain.checks import Check
from playbooks.domain.errors import TooLarge
from playbooks.domain.example_findings import at_lines
from playbooks.domain.limits import Limits
from playbooks.domain.text import clip
from playbooks.formats.sizes import too_many_values, too_much_unpacked

MOST_COLUMNS = 1000
MOST_NOTES = 100
PROGRESS_ROWS = 5000


@dataclass(frozen=True)
class ReadOptions:
    """What the user said about a file. Whatever is left empty is worked out, or asked."""

    sheet: str = ""
    header: int | None = None  # the line of the column names; 0 if there are none
    separator: str = ""
    encoding: str = ""


@dataclass(frozen=True)
class Columns:
    """The columns' roles. One is empty where it was neither chosen nor easy to guess."""

    inputs: tuple[str, ...] = ()
    expected: tuple[str, ...] = ()  # several make one JSON answer
    split: str = ""
    doubt: str = ""  # a warning, where the inputs are a guess that may be wrong


@dataclass(slots=True)
class Row:
    line: int
    cells: dict[str, str]
    # These two go with the expected column that the file's shape dictates.
    alternatives: tuple[str, ...] = ()
    checks: tuple[Check, ...] = ()
    fault: str = ""  # why it cannot be an example, to follow "a row with"


class Notes:
    """Warnings. Many lines with the same cause make one."""

    def __init__(self) -> None:
        self._lines: dict[str, list[int]] = defaultdict(list)

    def add(self, text: str, line: int | None = None) -> None:
        """Add a warning. With a line, `text` is a sentence without its full stop."""
        lines = self._lines[text]
        if line is not None and lines[-1:] != [line]:
            lines.append(line)

    def __iter__(self) -> Iterator[str]:
        for text, lines in islice(self._lines.items(), MOST_NOTES):
            yield f"{text}: {at_lines(lines)}." if lines else text
        if len(self._lines) > MOST_NOTES:
            yield f"And {len(self._lines) - MOST_NOTES:,} more warnings."


class Counted(Exception):
    """Ends the reading of a table that `only_counts`."""


@dataclass
class Table:
    """Named columns of text. Values stay as typed: 007 is not 7."""

    limits: Limits
    on_progress: Callable[[int], None] | None = None
    only_counts: bool = False
    format: str = ""
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)
    header: int | None = None  # None in a format that has no header row
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)
    # What the file's shape says of itself, where it is a known one.
    dictated: Columns = Columns()
    instruction: str = ""
    label_task: bool | None = None
    prompt_variables: set[str] = field(default_factory=set)  # of promptfoo's prompts, if known
    answer_fields: tuple[str, ...] = ()  # in an export: the columns that made its JSON answers
    auto_split: str = ""  # in an export whose splits nobody chose: their checksum
    _characters: int = 0
    _cells: int = 0

    def expect(self, lines: Iterable[int]) -> None:
        """Refuse too many rows by a quick count of their lines, since reading them takes long."""
        for line in islice(lines, self.limits.examples, None):
            raise self._too_many(line)
        if self.only_counts:
            raise Counted

    def add(self, line: int, cells: dict[str, str]) -> Row:
        limits = self.limits
        if len(self.rows) >= limits.examples:
            raise self._too_many(line)
        self._cells += len(cells)
        if self._cells > limits.file_values:
            raise too_many_values(limits)
        for name, value in cells.items():
            if len(value) > limits.cell_chars:
                raise TooLarge(
                    f"Line {line}: “{clip(name, 80)}” has {len(value):,} characters; "
                    f"the limit is {limits.cell_chars:,}.",
                    field="file",
                )
            self._characters += len(value)
        # A workbook can repeat one long text in every cell at almost no cost in bytes.
        if self._characters > limits.unpacked_bytes:
            raise too_much_unpacked(limits)
        row = Row(line, {name: value.strip() for name, value in cells.items()})
        self.rows.append(row)
        if self.on_progress and len(self.rows) % PROGRESS_ROWS == 0:
            self.on_progress(len(self.rows))
        return row

    def _too_many(self, line: int) -> TooLarge:
        most = self.limits.examples
        return TooLarge(f"Line {line}: a dataset holds at most {most:,} examples.", field="file")


def check_width(line: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise TooLarge(f"Line {line}: a file has at most {MOST_COLUMNS:,} columns.", field="file")
