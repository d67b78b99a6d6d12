"""From a file's bytes to a table."""

import re
from collections.abc import Callable
from contextlib import suppress

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.decoding import decode
from playbooks.formats.example_files import (
    chat,
    delimited,
    exports,
    promptfoo,
    records,
    workbook,
    yaml_records,
)
from playbooks.formats.example_files.table import Counted, ReadOptions, Table
from playbooks.formats.sizes import check_size

_FENCE = re.compile(r"\s*```\w*\n")  # around a file that was pasted from a chat


def check_quickly(data: bytes, limits: Limits) -> None:
    """Refuse a broken workbook, or a file past a limit. Other options may fix any other fault."""
    try:
        with suppress(Counted):
            _read(data, Table(limits, only_counts=True), ReadOptions())
    except Invalid as error:
        if isinstance(error, TooLarge | workbook.Damaged):
            raise


def read_table(
    data: bytes,
    limits: Limits,
    options: ReadOptions | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> Table:
    """Read a file in the format that its content shows, whatever its name or MIME type.

    `on_progress` is told the number of rows read, every few thousand.
    """
    table = Table(limits, on_progress)
    _read(data, table, options or ReadOptions())
    if not table.rows or not table.columns:
        raise Invalid("The file has no rows of examples.", field="file")
    if exports.recognises(table):
        exports.reshape(table)
    elif promptfoo.recognises(table):
        promptfoo.reshape(table)
    elif chat.is_fine_tuning(table):
        chat.reshape(table)
    return table


def _read(data: bytes, table: Table, options: ReadOptions) -> None:
    check_size(len(data), table.limits)
    if workbook.recognises(data):
        workbook.read(data, table, options)
    else:
        _read_text(data, table, options)


def _read_text(data: bytes, table: Table, options: ReadOptions) -> None:
    text, warnings = decode(data, encoding=options.encoding)
    for warning in warnings:
        table.notes.add(warning)
    if (fence := _FENCE.match(text)) and text.rstrip().endswith("\n```"):
        text = "\n" * fence[0].count("\n") + text[fence.end() :].rstrip().removesuffix("```")
    if not text.strip():
        raise Invalid("The file is empty.", field="file")
    if options.separator or options.header is not None:
        delimited.read(text, table, options)
    elif records.recognises(text):
        records.read(text, table)
    elif yaml_records.recognises(text):
        yaml_records.read(text, table)
    else:
        delimited.read(text, table, options)
