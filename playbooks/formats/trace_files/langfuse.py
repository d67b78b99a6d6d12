"""Langfuse's traces, observations and scores: from its pages, its API or blob storage.

The first two spell fields in camelCase, and the last in snake_case.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from playbooks.domain.answers import parsed
from playbooks.domain.runs import ScoreSource, as_text
from playbooks.formats.example_files.column_names import plain
from playbooks.formats.trace_files.traces import (
    NamedScore,
    Record,
    Traces,
    failure,
    filled,
    mapping,
    objects,
)

_TRACE_MARKS = {"bookmarked", "htmlpath", "projectid", "public", "release", "observations"}
_NO_SCORES = {"tags", "input", "output", "metadata", "toolcalls", "toolcallnames", "tracetags"}
_KEPT = ("name", "tags", "environment", "release", "version")


def recognises(record: dict[str, Any]) -> bool:
    names = _fields(record).keys()
    is_trace = {"id", "timestamp"} <= names and (
        not names.isdisjoint(_TRACE_MARKS) or {"userid", "sessionid", "name"} <= names
    )
    return is_trace or _is_download(record) or _is_observation(record) or _is_score(record)


def read(records: Sequence[Record], traces: Traces) -> None:
    """Add a run for each trace, under its id, so that scores from another file find it."""
    traces.format = f"Langfuse {traces.format}"
    observations = defaultdict(list)
    for line, record in records:
        if _is_download(record):
            record = filled(record) | filled(mapping(record.get("trace")))
        fields = _fields(record)
        if _is_score(record):
            _score(line, record, "", traces)
        elif _is_observation(record):
            observations[as_text(fields["traceid"])].append((line, record))
        elif "id" in fields and not (objects(fields.get("observations")) and _is_empty(record)):
            _run(line, record, as_text(fields["id"]), traces)
        else:
            for inner in objects(fields.get("observations")):
                trace_id = as_text(fields.get("id") or _fields(inner).get("traceid"))
                context = {k: v for k, v in record.items() if plain(k) in ("userid", "sessionid")}
                observations[trace_id].append((line, context | filled(inner)))
            for score in objects(fields.get("scores")):
                _score(line, score, as_text(fields.get("id")), traces)
    for trace_id, members in observations.items():
        _observed_runs(trace_id, members, traces)


def _observed_runs(trace_id: str, members: list[Record], traces: Traces) -> None:
    """Add a run for each outermost observation with an input. The last takes the trace's id."""
    fields = {as_text(record.get("id")): _fields(record) for _, record in members}

    def is_covered(record: dict[str, Any]) -> bool:
        parent = _fields(record)
        for _ in fields:  # a file's parents may form a ring
            if not (parent := fields.get(as_text(parent.get("parentobservationid")), {})):
                return False
            if not _is_empty(parent):
                return True
        return False

    outermost = [one for one in members if not (_is_empty(one[1]) or is_covered(one[1]))]
    calls = [one for one in outermost if _fields(one[1]).get("type") == "GENERATION"]
    *others, last = sorted(
        calls or outermost or members[:1], key=lambda one: as_text(_fields(one[1]).get("starttime"))
    )
    for line, record in others:
        _run(line, record, f"{trace_id}-{as_text(record.get('id'))}", traces)
    _run(*last, trace_id, traces)


def _run(line: int, record: dict[str, Any], key: str, traces: Traces) -> None:
    fields = _fields(record)
    kept = filled({name: parsed(fields.get(name)) for name in _KEPT})
    is_added = traces.add(
        line,
        key=key,
        input=_payload(fields.get("input")),
        output=_payload(fields.get("output")),
        at=traces.time(
            line, as_text(fields.get("starttime") or fields.get("timestamp")).strip('"')
        ),
        unit=as_text(fields.get("userid") or fields.get("sessionid")),
        model=as_text(fields.get("providedmodelname") or fields.get("model")),
        signals=[failure(fields.get("statusmessage"))] if fields.get("level") == "ERROR" else [],
        metadata=kept | mapping(fields.get("metadata")),
    )
    if not is_added:
        return
    for score in objects(fields.get("scores")):
        _score(line, score, key, traces)
    for name, cell in record.items():  # a table's export has a column of lists for each score
        values = parsed(cell)
        is_list = isinstance(values, list) and values and plain(name) not in _NO_SCORES
        if is_list and all(isinstance(value, int | float) for value in values):
            traces.named_scores.append(NamedScore(line, name, key, sum(values) / len(values)))


def _score(line: int, record: dict[str, Any], key: str, traces: Traces) -> None:
    fields = _fields(record)
    if fields.get("datatype") in ("CATEGORICAL", "TEXT", "CORRECTION"):
        traces.notes.add("Left out a score that is no number", line)
    elif not (key := key or as_text(fields.get("traceid"))):
        traces.notes.add("Left out a score of no trace", line)
    else:
        source = ScoreSource.JUDGE if fields.get("source") == "EVAL" else ScoreSource.APP
        name, value = as_text(fields.get("name")), fields.get("value")
        score = NamedScore(line, name, key, value, fields.get("comment"), source=source)
        traces.named_scores.append(score)


def _payload(value: Any) -> Any:
    """Parse a payload, which Langfuse stores as JSON text, so a plain text may be in quotes."""
    if isinstance(value, str) and value[:1] == value[-1:] == '"':
        inner = parsed(f"[{value}]")
        value = inner[0] if isinstance(inner, list) and len(inner) == 1 else value
    return None if value == "null" else parsed(value)


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    return {name.replace("_", "").lower(): value for name, value in record.items()}


def _is_empty(record: dict[str, Any]) -> bool:
    return _payload(record.get("input")) in (None, "", [], {})


def _is_download(record: dict[str, Any]) -> bool:
    return "observations" in record and not record.keys().isdisjoint({"trace", "scores"})


def _is_observation(record: dict[str, Any]) -> bool:
    return {"id", "traceid", "type", "starttime"} <= _fields(record).keys()


def _is_score(record: dict[str, Any]) -> bool:
    return {"traceid", "name", "value", "source"} <= _fields(record).keys()
