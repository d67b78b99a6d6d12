"""From a file's bytes to its runs and scores."""

import json
from collections.abc import Iterator

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.decoding import decode
from playbooks.formats.example_files import delimited, records, workbook
from playbooks.formats.example_files.table import ReadOptions, Table
from playbooks.formats.run_content import storable_json
from playbooks.formats.sizes import check_json_values, check_size, too_deep
from playbooks.formats.trace_files import langfuse, otel, rows
from playbooks.formats.trace_files.traces import Choices, Record, Traces, objects

MOST_RUNS = 50_000
_WRAPPERS = ("data", "traces", "runs", "items", "rows")


def read_traces(data: bytes, limits: Limits, choices: Choices | None = None) -> Traces:
    """Read the runs and scores, in the format that the content shows. Invalid if it has none."""
    check_size(len(data), limits)
    traces, choices = Traces(), choices or Choices()
    found = _records(data, limits, traces)
    if not found:
        raise Invalid("The file has no rows.", field="file")
    if otel.recognises(found[0][1]):
        otel.read(found, traces)
    elif langfuse.recognises(found[0][1]) and not (choices.inputs or choices.output):
        langfuse.read(found, traces)
    else:
        rows.read(found, traces, choices)
    if len(traces.runs) > MOST_RUNS:
        raise TooLarge(
            f"The file has {len(traces.runs):,} runs; the limit is {MOST_RUNS:,}. Split it.",
            field="file",
        )
    traces.take_scores(choices.score)
    if not (traces.runs or traces.scores):
        raise Invalid(" ".join(["The file has no run with an input.", *traces.notes]), field="file")
    return traces


def _records(data: bytes, limits: Limits, traces: Traces) -> list[Record]:
    table = Table(limits, notes=traces.notes)
    if workbook.recognises(data):
        workbook.read(data, table, ReadOptions())
    else:
        text, warnings = decode(data, save_as="JSON, JSONL or CSV")
        for warning in warnings:
            traces.notes.add(warning)
        if not text.strip():
            return []
        if records.recognises(text):
            traces.format = "JSON"
            return list(_json_records(text.rstrip(), limits))
        if rows.is_input_name(text.partition("\n")[0]):  # the header of a lone column
            delimited.read(text, table, ReadOptions(header=1, separator="\x1f"))
        else:
            delimited.read(text, table, ReadOptions())
    traces.format = table.format
    return [(row.line, dict.fromkeys(table.columns, "") | row.cells) for row in table.rows]


def _json_records(text: str, limits: Limits) -> Iterator[Record]:
    check_json_values(text, limits)
    decoder = json.JSONDecoder(parse_constant=lambda _: None)  # as pandas writes a missing value
    for line, record in records.records_in(text, limits, decoder):
        if not isinstance(record, dict):
            raise Invalid(f"Line {line}: each run must be a JSON object.", field="file")
        try:
            record = storable_json(record, limits.json_depth)
        except RecursionError as error:
            raise too_deep(line, limits) from error
        wrapper = next((name for name in _WRAPPERS if objects(record.get(name))), None)
        if wrapper and not any(map(rows.is_input_name, record)):
            yield from ((line, inner) for inner in objects(record[wrapper]))
        else:
            yield line, record
