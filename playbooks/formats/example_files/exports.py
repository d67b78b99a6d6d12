"""A dataset as a file, which is read back to the same examples without a question."""

import json
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import Any

from playbooks.domain.audit import digest
from playbooks.domain.checks import Check, described
from playbooks.domain.errors import Invalid
from playbooks.domain.examples import Example, clean_value, looks_like_label_task
from playbooks.formats.example_files.column_names import EXPORT_SPLIT
from playbooks.formats.example_files.json_values import structure_in
from playbooks.formats.example_files.table import Columns, Row, Table
from playbooks.formats.spreadsheet import csv_lines, unguarded

SPLIT, ALTERNATIVES, CHECKS = EXPORT_SPLIT, "__alternatives", "__checks"
# These are filled in the first row only.
INSTRUCTION, TASK, AUTO_SPLIT, FIELDS = "__instruction", "__task", "__auto_split", "__fields"
_SPARE = "__answer"  # for the expected answer, if an input is named "expected"
RESERVED = (SPLIT, ALTERNATIVES, CHECKS, INSTRUCTION, TASK, AUTO_SPLIT, FIELDS, _SPARE)
_TASKS = {"labels": True, "text": False}


class ExportFormat(StrEnum):
    CSV = "csv"
    JSONL = "jsonl"


def write_examples(
    examples: Sequence[Example],
    file_format: ExportFormat,
    *,
    instruction: str,
    is_label_task: bool,
    has_own_splits: bool = True,
    expected_columns: Sequence[str] = (),
) -> Iterator[str]:
    first: dict[str, Any] = {INSTRUCTION: instruction} if instruction else {}
    if is_label_task != looks_like_label_task(examples):
        first[TASK] = "labels" if is_label_task else "text"
    if len(expected_columns) > 1:
        first[FIELDS] = list(expected_columns)
    if not has_own_splits:
        first[AUTO_SPLIT] = _checksum(examples)
    records = [_record(example) for example in examples]
    records[0] |= first
    if file_format is ExportFormat.JSONL:
        return (_dump(record) + "\n" for record in records)
    names = list({name: None for record in records for name in record})
    rows = ([_cell(record.get(name, "")) for name in names] for record in records)
    return csv_lines([names, *rows])


def has_auto_splits(table: Table, examples: Sequence[Example]) -> bool:
    """Whether this is an export of splits that nobody chose, and nobody has changed them since."""
    return bool(table.auto_split) and table.auto_split == _checksum(examples)


def _checksum(examples: Sequence[Example]) -> str:
    """Hash which input is in which split. The prefix keeps a spreadsheet from seeing a number."""
    pairs = sorted(example.input_key + example.split for example in examples)
    return f"sha256:{digest(''.join(pairs))[:16]}"


def _record(example: Example) -> dict[str, Any]:
    answer = _SPARE if "expected" in example.inputs else "expected"
    lists = {ALTERNATIVES: list(example.alternatives), CHECKS: list(map(str, example.checks))}
    record = example.inputs | {answer: example.expected, SPLIT: example.split.value}
    return record | {name: items for name, items in lists.items() if items}


def _cell(value: str | list[str]) -> str:
    return value if isinstance(value, str) else _dump(value)


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def recognises(table: Table) -> bool:
    return SPLIT in table.columns and not {"expected", _SPARE}.isdisjoint(table.columns)


def reshape(table: Table) -> None:
    answer = _SPARE if _SPARE in table.columns else "expected"
    is_guarded = table.header is not None
    for row in table.rows:
        if is_guarded:
            row.cells = {unguarded(name): unguarded(text) for name, text in row.cells.items()}
        row.alternatives = _texts(row, ALTERNATIVES)
        try:
            row.checks = tuple(map(Check.parse, _texts(row, CHECKS)))
        except Invalid as error:
            raise Invalid(f"Line {row.line}: {error}", field="file") from error
        if row.checks:
            row.cells[answer] = described(row.checks)
        table.instruction = table.instruction or row.cells.get(INSTRUCTION, "")
        table.answer_fields = table.answer_fields or _texts(row, FIELDS)
        table.auto_split = table.auto_split or row.cells.get(AUTO_SPLIT, "")
        table.label_task = _TASKS.get(row.cells.get(TASK, ""), table.label_task)
    names = map(unguarded, table.columns) if is_guarded else table.columns
    inputs = tuple(name for name in names if name not in (*RESERVED, answer))
    table.columns = [*inputs, answer, SPLIT]
    table.dictated = Columns(inputs, (answer,), SPLIT)
    table.format = f"Playbook Desk {table.format}"


def _texts(row: Row, name: str) -> tuple[str, ...]:
    if not (cell := row.cells.get(name)):
        return ()
    items = structure_in(cell, 1)
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise Invalid(f"“{name}” in line {row.line} must be a JSON list of texts.", field="file")
    return tuple(filter(None, map(clean_value, items)))
