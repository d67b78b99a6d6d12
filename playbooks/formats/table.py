"""What every example file is read into."""

from dataclasses import dataclass, field

from playbooks.domain.errors import TooLarge
from playbooks.domain.limits import Limits


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]


@dataclass
class Table:
    """Named columns of text. Values stay as typed: 007 is not 7."""

    format: str
    limits: Limits
    columns: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def add(self, line: int, cells: dict[str, str]) -> None:
        if len(self.rows) >= self.limits.examples:
            raise TooLarge(
                f"Line {line}: a dataset holds at most {self.limits.examples:,} examples.",
                field="file",
            )
        for name, value in cells.items():
            if len(value) > self.limits.cell_chars:
                raise TooLarge(
                    f"Line {line}: “{name}” has {len(value):,} characters; "
                    f"the limit is {self.limits.cell_chars:,}.",
                    field="file",
                )
        self.rows.append(Row(line, {name: value.strip() for name, value in cells.items()}))
