"""From an uploaded file to split examples, with a warning for whatever was left out or is odd."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.examples import Example, Split, assign_splits, looks_like_label_task
from playbooks.domain.limits import MB, Limits
from playbooks.domain.text import clip, counted, listed
from playbooks.formats import columns as column_rules
from playbooks.formats import examples_csv, examples_jsonl
from playbooks.formats.columns import Columns
from playbooks.formats.decoding import decode
from playbooks.formats.table import Row, Table


@dataclass(frozen=True)
class Draft:
    """A dataset that is not stored yet."""

    columns: Columns
    examples: list[Example]
    is_label_task: bool
    warnings: list[str]

    @property
    def splits(self) -> dict[str, int]:
        sizes = Counter(example.split for example in self.examples)
        return {split.value: sizes[split] for split in Split}

    @property
    def labels(self) -> list[str]:
        """Sorted, so that their order says nothing about any example."""
        return sorted({e.expected for e in self.examples}) if self.is_label_task else []


def check_size(size: int, limits: Limits) -> None:
    if size > limits.upload_bytes:
        raise TooLarge(
            f"The file has {size / MB:.1f} MB; the limit is {limits.upload_bytes / MB:g} MB.",
            field="file",
        )


def read_table(data: bytes, limits: Limits) -> Table:
    """The content decides the format: neither a file's name nor its MIME type can be trusted."""
    check_size(len(data), limits)
    text, warnings = decode(data)
    if not text.strip():
        raise Invalid("The file is empty.", field="file")
    reader = examples_jsonl if examples_jsonl.recognises(text) else examples_csv
    table: Table = reader.read(text, limits)
    if not table.rows:
        raise Invalid("The file has no rows of examples.", field="file")
    table.warnings[:0] = warnings
    return table


def draft(
    table: Table,
    columns: Columns,
    *,
    label_task: bool | None = None,
    only_answers: Collection[str] = (),
) -> Draft:
    """`label_task` overrules the guess; `only_answers` keeps just the rows that expect those."""
    column_rules.check(table, columns)
    examples: list[Example] = []
    left_out: dict[str, list[int]] = defaultdict(list)
    for row in table.rows:
        inputs = {name: row.cells.get(name, "") for name in columns.inputs}
        expected = row.cells.get(columns.expected, "")
        if not any(inputs.values()):
            left_out["no input"].append(row.line)
        elif not expected:
            left_out["no expected answer"].append(row.line)
        elif not only_answers or expected in only_answers:
            examples.append(Example(row.line, inputs, expected, _split_of(row, columns.split)))
    if not examples:
        raise Invalid("No row has both an input and an expected answer.", field="expected")
    is_label_task = looks_like_label_task(examples) if label_task is None else label_task
    if not columns.split:
        examples = assign_splits(examples, by_label=is_label_task)
    warnings = [
        *table.warnings,
        *(
            f"Left out {counted(len(lines), 'row')} with {why}: {_lines(lines)}."
            for why, lines in left_out.items()
        ),
        *_about_repeats(examples),
    ]
    if lists := [e.line for e in examples if e.expected[0] + e.expected[-1] == "[]"]:
        warnings.append(
            "An expected answer that is a list is compared as one text, not as a choice of "
            f"right answers: {_lines(lists)}."
        )
    if unchosen := len(table.rows) - len(examples) - sum(map(len, left_out.values())):
        warnings.append(f"Left out {counted(unchosen, 'row')} whose answers were not chosen.")
    return Draft(columns, examples, is_label_task, warnings)


def _split_of(row: Row, column: str) -> Split:
    if not column:
        return Split.TRAIN
    value = row.cells.get(column, "")
    if (split := column_rules.SPLIT_NAMES.get(value.casefold())) is None:
        raise Invalid(
            f"Line {row.line}: “{column}” is “{clip(value, 40)}”; "
            "it must be train, validation or test.",
            field="split",
        )
    return split


def _about_repeats(examples: Sequence[Example]) -> list[str]:
    groups: dict[str, list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.input_key].append(example)
    repeats = [group for group in groups.values() if len(group) > 1]
    conflicting = [e.line for g in repeats if len({e.expected for e in g}) > 1 for e in g]
    leaking = [e.line for g in repeats if len({e.split for e in g}) > 1 for e in g]
    warnings = []
    if conflicting:
        warnings.append(f"Equal inputs have different answers: {_lines(conflicting)}.")
    if leaking:
        warnings.append(
            f"Equal inputs are in different splits, which flatters the scores: {_lines(leaking)}."
        )
    return warnings


def _lines(lines: Sequence[int]) -> str:
    return f"line{'s' if len(lines) > 1 else ''} {listed(lines)}"
