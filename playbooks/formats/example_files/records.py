"""Examples as JSON objects: one to a line, in one list, or in a list within an object."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.domain.text import is_storable, one_line, skip
from playbooks.formats.example_files import promptfoo, promptfoo_tests, turns
from playbooks.formats.example_files.column_names import is_known
from playbooks.formats.example_files.columns import SPLIT_NAMES, quoted
from playbooks.formats.example_files.json_values import DECODER, as_cell
from playbooks.formats.example_files.table import Table, check_width
from playbooks.formats.sizes import check_json_values, too_deep

_GAP = re.compile(r"[\s,\ufeff]*")
# No JSON line can start so, since a string cannot span lines.
_FENCE_OR_COMMENT = re.compile(r"^[ \t]*(?:```|#|//).*", re.MULTILINE)
_OPENING = re.compile(r'\s*(?:\[\s*(?:[{\[]|\]\s*$)|\{\s*["\'}])')
_WRAPPERS = ("data", "items", "examples", "rows", "records", "samples", "tests")

Record = tuple[int, Any]


def recognises(text: str) -> bool:
    return bool(_OPENING.match(_FENCE_OR_COMMENT.sub("", text[:100_000])))


def read(text: str, table: Table) -> None:
    check_json_values(text, table.limits)
    if any(mark in text for mark in ("```", "#", "//")):
        text = _FENCE_OR_COMMENT.sub("", text)
    text = text.rstrip()
    table.format = "JSON" if text.lstrip().startswith("[") else "JSONL"
    records = records_in(text, table.limits)
    head = list(itertools.islice(records, 2))
    if len(head) == 1 and (inner := _unwrapped(head[0][1], table)) is not None:
        table.format = "JSON"
        table.expect(range(1, len(inner) + 1))
        fill(table, ((1, record) for record in inner))
    else:
        table.expect(_record_lines(text, table.limits))
        fill(table, itertools.chain(head, records))


def fill(table: Table, records: Iterable[Record]) -> None:
    columns: dict[str, None] = {}
    last = 0
    for start, record in _examples(records, table):
        if start <= last:
            table.notes.add("Examples do not each start a line here, so they are counted instead.")
        last = line = max(start, last + 1)
        if not isinstance(record, dict):
            raise Invalid(f"Line {line}: each example must be a JSON object.", field="file")
        depth = table.limits.json_depth - 1
        try:
            fields = (
                promptfoo.flattened(record, depth) if promptfoo_tests.is_test(record) else record
            )
            cells = {one_line(str(k)) or "unnamed": as_cell(v, depth) for k, v in fields.items()}
        except RecursionError as error:
            raise too_deep(line, table.limits) from error
        if len(cells) < len(fields):
            raise Invalid(f"Line {line}: two fields differ only in spacing.", field="file")
        if not is_storable("".join([*cells, *cells.values()])):
            raise Invalid(f"Line {line}: a \\u escape gives NUL or half a character.", field="file")
        columns.update(dict.fromkeys(cells))
        check_width(line, len(columns))
        table.add(line, cells)
    table.columns = list(columns)


def _examples(records: Iterable[Record], table: Table) -> Iterator[Record]:
    """Yield the examples of each record, which may stand for several."""
    for line, record in records:
        if not isinstance(record, dict):
            yield line, record
        elif promptfoo_tests.is_test(record):
            yield from ((line, test) for test in promptfoo_tests.expanded(record, line, table))
        elif "qas" in record or "paragraphs" in record:
            yield from ((line, question) for question in _questions(record))
        else:
            yield line, record


def _questions(record: dict[str, Any]) -> list[dict[str, Any]]:
    """Each question of a SQuAD article or paragraph, with its context."""
    paragraphs = record.get("paragraphs", [record])
    is_squad = _is_records(paragraphs) and all(_is_records(p.get("qas")) for p in paragraphs)
    if not (is_squad and paragraphs):
        return [record]
    return [
        {
            "context": p.get("context"),
            "question": qa.get("question"),
            "answers": qa.get("answers") or None,
        }
        for p in paragraphs
        for qa in p["qas"]
    ]


def _is_records(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, dict) for item in value)


def _unwrapped(whole: Any, table: Table) -> list[Any] | None:
    """The records within a file's one object, unless that object is a record itself."""
    if not isinstance(whole, dict) or not whole or any(map(turns.is_turns, whole.values())):
        return None
    if promptfoo_tests.is_config(whole):
        return promptfoo_tests.tests_of(whole, table)
    if _questions(whole) != [whole]:
        return [whole]
    lists = {name: value for name, value in whole.items() if value and _is_records(value)}
    if splits := [name for name in lists if name.casefold() in SPLIT_NAMES]:
        records = [{"split": name} | record for name in splits for record in lists[name]]
    elif len(lists) == 1 and (set(lists) <= set(_WRAPPERS) or not is_known(whole)):
        (name,) = splits = list(lists)
        records = lists[name]
    else:
        return _transposed(whole)
    if others := [name for name in whole if name not in (*splits, "version")]:
        table.notes.add(f"The examples are those in {quoted(splits)}, not {quoted(others)}.")
    return records


def _transposed(whole: dict[str, Any]) -> list[Any] | None:
    """A data frame that was saved column by column."""
    columns = [dict(enumerate(c)) if isinstance(c, list) else c for c in whole.values()]
    if not all(isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns):
        return None
    if len(columns[0]) < 2 or not all(str(key).isdecimal() for key in columns[0]):
        return None
    return [dict(zip(whole, (c[key] for c in columns), strict=True)) for key in columns[0]]


def _record_lines(text: str, limits: Limits) -> Iterator[int]:
    """Yield each record's line, or nothing if the text has too few objects to hold too many."""
    if text.count("{") > limits.examples:
        with suppress(Invalid):
            yield from (line for line, _ in records_in(text, limits, json.JSONDecoder()))


def records_in(text: str, limits: Limits, decoder: json.JSONDecoder = DECODER) -> Iterator[Record]:
    position = len(text) - len(text.lstrip())
    if text[position] == "[":
        if not text.endswith("]"):
            last = text.count("\n") + 1
            raise Invalid(f"Line {last}: the list is never closed with ].", field="file")
        text, position = text[:-1], position + 1
    line, counted_to = 1, 0
    while (position := skip(_GAP, text, position)) < len(text):
        line += text.count("\n", counted_to, position)
        counted_to = position
        try:
            record, position = decoder.raw_decode(text, position)
        except RecursionError as error:
            raise too_deep(line, limits) from error
        except json.JSONDecodeError as error:
            place = f"line {error.lineno}, column {error.colno}"
            cause = f"{error.msg.removesuffix(' at')} at {place}"
            raise Invalid(f"Line {line} is not valid JSON: {cause}.", field="file") from error
        except ValueError as error:
            raise Invalid(f"Line {line} is not valid JSON: {error}.", field="file") from error
        yield line, record
