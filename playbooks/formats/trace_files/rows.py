"""Plain rows of CSV or JSON, with or without outputs."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

from playbooks.domain.answers import parsed
from playbooks.domain.audit import digest
from playbooks.domain.errors import Invalid
from playbooks.domain.runs import as_text
from playbooks.formats.example_files.column_names import INPUTS, plain
from playbooks.formats.example_files.columns import quoted
from playbooks.formats.example_files.turns import is_turns
from playbooks.formats.trace_files.traces import (
    MADE_UP_KEY,
    Choices,
    NamedScore,
    Record,
    Traces,
    filled,
    mapping,
    objects,
)

# For each part of a run, the names of its column, the likeliest first.
_NAMES = {
    "input": ("input", "inputs", "messages", *sorted(INPUTS), "request", "userinput", "ticket"),
    "output": ("output", "outputs", "response", "completion", "prediction", "reply", "answer"),
    "key": ("key", "runkey", "runid", "traceid", "requestid", "id"),
    "at": ("at", "timestamp", "createdat", "starttime", "time", "datetime", "date"),
    "unit": ("unit", "userid", "user", "sessionid", "conversationid", "customerid"),
    "score": ("score", "rating", "thumbs"),
    "comment": ("comment", "feedback"),
    "expected": ("expected", "expectedoutput"),
    "model": ("model",),
    "metadata": ("metadata",),
    "signals": ("signals",),
    "trace_url": ("traceurl",),
}
_ONLY_WITH_A_SCORE = ("comment", "expected")


def is_input_name(name: str) -> bool:
    return len(name) < 40 and plain(name) in _NAMES["input"]


def read(records: Sequence[Record], traces: Traces, choices: Choices) -> None:
    """Add a run for each row. Columns that are no part of a run go into its metadata."""
    names = list({name: None for _, record in records for name in record})
    columns = _columns(names, choices)
    inputs = choices.inputs or (columns.pop("input"),)
    if (key := columns.get("key")) and plain(key) == "id" and not _are_ids(records, key):
        del columns["key"]
    if rest := [name for name in names if name not in (*inputs, *columns.values())]:
        traces.notes.add(f"The input is {quoted(inputs)}. Kept as metadata: {quoted(rest)}.")
    times: Counter[str] = Counter()
    for line, record in records:
        cells = {part: record.get(name) for part, name in columns.items()}
        given, output = _exchange(record, inputs, cells.get("output"))
        is_scored = cells.get("score") not in (None, "")
        kept = [*rest, *(columns[p] for p in _ONLY_WITH_A_SCORE if p in cells and not is_scored)]
        key = as_text(cells.get("key")) or _made_up_key(record, times)
        is_added = traces.add(
            line,
            key=key,
            input=given,
            output=output,
            at=traces.time(line, cells.get("at")),
            signals=objects(cells.get("signals")),
            metadata=_metadata(cells.get("metadata")) | filled({n: record.get(n) for n in kept}),
            **{part: as_text(cells.get(part)) for part in ("unit", "model", "trace_url")},
        )
        if is_added and is_scored:
            comment, expected = cells.get("comment"), cells.get("expected")
            expected = None if expected == "" else expected
            score = NamedScore(line, columns["score"], key, cells["score"], comment, expected)
            traces.named_scores.append(score)


def _columns(names: list[str], choices: Choices) -> dict[str, str]:
    """Return the column of each part of a run that the file has."""
    chosen = filled({"output": choices.output, "score": choices.score})
    for field, name in (*chosen.items(), *(("input", name) for name in choices.inputs)):
        if name not in names:
            raise Invalid(f"There is no column “{name}”. There are {quoted(names)}.", field=field)
    free = {plain(n): n for n in reversed(names) if n not in (*choices.inputs, *chosen.values())}
    columns = {
        part: free[found]
        for part, usual in _NAMES.items()
        if (found := next((name for name in usual if name in free), None))
    } | chosen
    if choices.inputs:
        columns.pop("input", None)
    elif "input" not in columns:
        if len(left := [name for name in names if name not in columns.values()]) != 1:
            raise Invalid(f"Say which column is the input: {quoted(names)}.", field="input")
        columns["input"] = left[0]
    return columns


def _are_ids(records: Sequence[Record], column: str) -> bool:
    """Whether the values are unique and no row numbers, which the next file would repeat."""
    values = [as_text(record.get(column)) for _, record in records]
    return len(set(values)) == len(values) and not all(value.isdecimal() for value in values)


def _exchange(record: dict[str, Any], inputs: Sequence[str], output: Any) -> tuple[Any, Any]:
    """Return the input and the output. Without one of its own, a chat's last reply is that."""
    if len(inputs) > 1:
        fields = {name: parsed(record.get(name)) for name in inputs}
        return (fields if filled(fields) else None), parsed(output)
    given = parsed(record.get(inputs[0]))
    is_chat = output in (None, "") and is_turns(given) and len(given) > 1
    if is_chat and given[-1].get("role") == "assistant":
        return given[:-1], given[-1]
    return given, parsed(output)


def _metadata(cell: Any) -> dict[str, Any]:
    return mapping(cell) or filled({"metadata": parsed(cell)})


def _made_up_key(record: dict[str, Any], times: Counter[str]) -> str:
    """Make a key that the same row gets in any file. Equal rows of one file get their own."""
    row = json.dumps(filled(record), sort_keys=True)
    times[row] += 1
    return MADE_UP_KEY + digest(f"{times[row]} {row}")[:24]
