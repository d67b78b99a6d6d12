"""From a table to split examples, with a warning for whatever was left out or is odd."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from playbooks.domain.errors import Invalid
from playbooks.domain.example_findings import DatasetFinding, at_lines, findings_in
from playbooks.domain.examples import (
    Example,
    Split,
    assign_splits,
    labels_of,
    looks_like_label_task,
    split_sizes,
)
from playbooks.domain.text import clip, counted
from playbooks.formats.example_files import answer_fields, exports, rejections, turns
from playbooks.formats.example_files import columns as column_rules
from playbooks.formats.example_files.column_names import plain
from playbooks.formats.example_files.inputs import inputs_of
from playbooks.formats.example_files.json_values import as_cell, structure_in
from playbooks.formats.example_files.table import Columns, Notes, Row, Table

_INVISIBLE = re.compile("[\x01-\x08\x0b\x0c\x0e-\x1f\x7f-\xa0\u200b\ufeff\ufffd]")
_DEPTH = 20
_TOTALS = {"total", "totals", "grand total", "sum"}
_SHEET_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"}


class Lists(StrEnum):
    """What an expected answer such as ["No", "N"] means."""

    ANY = "any"
    WHOLE = "whole"


@dataclass(frozen=True)
class DatasetDraft:
    """Examples that are not stored yet."""

    columns: Columns
    examples: list[Example]
    is_label_task: bool
    notes: Sequence[str] = ()  # about the file
    instruction: str = ""
    given_splits: Collection[int] = frozenset()  # the lines whose split the file states
    has_own_splits: bool = False  # a person chose some of the splits

    @property
    def splits(self) -> dict[str, int]:
        return split_sizes(self.examples)

    @property
    def labels(self) -> list[str]:
        return labels_of(self.examples) if self.is_label_task else []

    @cached_property
    def findings(self) -> list[DatasetFinding]:
        return findings_in(self.examples, is_label_task=self.is_label_task)

    @property
    def warnings(self) -> list[str]:
        return [*self.notes, *(finding.message for finding in self.findings)]


def draft(
    table: Table,
    columns: Columns,
    *,
    label_task: bool | None = None,
    only_answers: Collection[str] = (),
    lists: Lists | None = None,
    instruction: str | None = None,
) -> DatasetDraft:
    """Make examples of the table's rows, each with a split.

    `label_task` overrules the guess; `only_answers` keeps just the rows that expect those.
    `instruction` is that of the dataset that the examples will join, if they will join one.
    """
    column_rules.check(table, columns)
    notes = Notes()
    inputs = inputs_of(table, columns, notes, instruction)
    if reserved := [name for name in inputs.names if name in exports.RESERVED]:
        raise Invalid(f"An input cannot be named “{reserved[0]}”; exports use it.", field="input")
    if lists is None and plain(columns.expected[0]) == "ideal":
        lists = Lists.ANY
    has_fields = len(columns.expected) > 1
    is_dictated = columns.expected == table.dictated.expected
    faults = inputs.faults | rejections.faults(table, columns)
    examples, given_splits = [], set()
    left_out: dict[str, list[int]] = defaultdict(list)
    for row, values in zip(table.rows, inputs.values, strict=True):
        answers: tuple[str, ...]
        if has_fields:
            cell = answer_fields.answer_of(row, columns.expected, table.limits)
            answers = (cell,)
        else:
            cell = row.cells.get(columns.expected[0], "")
            answers = (
                (cell, *row.alternatives) if is_dictated else _answers(row, columns, lists, notes)
            )
        if why := row.fault or faults.get(row.line) or _lacking(values, answers):
            left_out[why].append(row.line)
        elif not only_answers or cell in only_answers:
            if split := _split_of(row, columns.split, notes):
                given_splits.add(row.line)
            checks = row.checks if is_dictated else ()
            examples.append(
                Example(row.line, values, answers[0], split or Split.TRAIN, answers[1:], checks)
            )
    losses = [
        f"Left out {counted(len(lines), 'row')} with {why}: {at_lines(lines)}."
        for why, lines in left_out.items()
    ]
    if not examples:
        nothing = "No row has both an input and an expected answer."
        raise Invalid(" ".join([nothing, *[*table.notes, *losses][:10]]), field="file")
    if unchosen := len(table.rows) - len(examples) - sum(map(len, left_out.values())):
        losses.append(f"Left out {counted(unchosen, 'row')} whose answers were not chosen.")
    _note_oddities(table, columns, examples, notes)

    label_task = table.label_task if label_task is None else label_task
    if label_task is None:
        label_task = not has_fields and looks_like_label_task(examples)
    if label_task and (checked := [example.line for example in examples if example.checks]):
        raise Invalid(f"Checks are not labels: {at_lines(checked)}.", field="label_task")
    expected = table.answer_fields if is_dictated and table.answer_fields else columns.expected
    return DatasetDraft(
        Columns(inputs.names, expected, columns.split),
        with_splits(examples, given_splits, by_label=label_task),
        label_task,
        [*table.notes, *losses, *notes],
        inputs.instruction,
        given_splits,
        has_own_splits=bool(given_splits) and not exports.has_auto_splits(table, examples),
    )


def with_splits(
    examples: Sequence[Example],
    given: Collection[int],
    *,
    by_label: bool,
    settled: Sequence[Example] = (),
) -> list[Example]:
    """Return the examples in order, with a split for each whose line is not `given`."""
    fixed = [*settled, *(example for example in examples if example.line in given)]
    rest = [example for example in examples if example.line not in given]
    placed = iter(assign_splits(rest, by_label=by_label, settled=fixed) if rest else ())
    return [example if example.line in given else next(placed) for example in examples]


def _answers(row: Row, columns: Columns, lists: Lists | None, notes: Notes) -> tuple[str, ...]:
    """The right answers that the row's expected cell holds."""
    cell = row.cells.get(columns.expected[0], "")
    if not cell.startswith(("{", "[")):
        return (cell,)
    value = structure_in(cell, _DEPTH)
    chat = turns.turns_in(cell if isinstance(value, list) else f"[{cell}]", _DEPTH)
    is_reply = len(chat) == 1 or columns.expected == ("chosen",)  # which may repeat the whole chat
    if chat and chat[-1][0] == "assistant" and is_reply:
        return (chat[-1][1] or cell,)
    if (spans := _spans(value)) is not None:
        value, lists = spans, Lists.ANY
    if isinstance(value, list) and not any(isinstance(item, dict | list) for item in value):
        if lists is Lists.ANY:
            return tuple(dict.fromkeys(filter(None, (as_cell(item, 1) for item in value)))) or ("",)
        if lists is None:
            notes.add(
                "An expected answer that is a list is compared whole. If any one of its items is "
                "right, set “lists” to “any”",
                row.line,
            )
    return (cell,)


def _spans(value: Any) -> list[Any] | None:
    """The texts of SQuAD's answers, span by span or field by field, or TriviaQA's aliases."""
    if isinstance(value, dict) and "value" in value and isinstance(value.get("aliases"), list):
        return [value["value"], *value["aliases"]]
    spans = value if isinstance(value, list) else [value]
    if not spans or not all(
        isinstance(s, dict) and {"text", "answer_start"} <= set(s) for s in spans
    ):
        return None
    texts = (span["text"] if isinstance(span["text"], list) else [span["text"]] for span in spans)
    return [text for listed in texts for text in listed]


def _lacking(inputs: dict[str, str], answers: tuple[str, ...]) -> str:
    if not any(inputs.values()):
        return "no input"
    return "" if answers[0] else "no expected answer"


def _split_of(row: Row, column: str, notes: Notes) -> Split | None:
    if not column:
        return None
    if not (value := row.cells.get(column, "")):
        notes.add("Rows with no split were given one", row.line)
        return None
    if (split := column_rules.SPLIT_NAMES.get(value.casefold())) is None:
        raise Invalid(
            f"Line {row.line}: “{column}” is “{clip(value, 40)}”; "
            "it must be train, validation or test.",
            field="split",
        )
    return split


def _note_oddities(table: Table, columns: Columns, examples: list[Example], notes: Notes) -> None:
    if columns.doubt:
        notes.add(columns.doubt)
    if table.header and examples[-1].input_text.casefold().removesuffix(":") in _TOTALS:
        notes.add("The last row was kept, but it looks like a sheet's total", examples[-1].line)
    rows = {row.line: row for row in table.rows}
    for example in examples:
        cells = tuple(rows[example.line].cells.get(name, "") for name in columns.expected)
        if cells == columns.expected and table.header:
            notes.add(f"Line {table.header} was read as the header, but it looks like an example.")
        for text in (*example.inputs.values(), *cells):
            if text in _SHEET_ERRORS:
                notes.add("A spreadsheet's error, such as #N/A, stands for a value", example.line)
            elif _INVISIBLE.search(text):
                notes.add(
                    "No-break spaces, control codes or damaged characters were kept as they are",
                    example.line,
                )
