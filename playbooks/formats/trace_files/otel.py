"""OpenTelemetry's GenAI spans, in OTLP's JSON or as the Python SDK prints them.

Messages are in a span's attributes, in its events, or in log records that name the span.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from playbooks.domain.answers import parsed
from playbooks.domain.runs import ScoreSource, as_text
from playbooks.formats.trace_files.traces import (
    NamedScore,
    Record,
    Traces,
    failure,
    filled,
    mapping,
    objects,
)

_MESSAGE_EVENT = re.compile(r"gen_ai\.(system|user|assistant|tool)\.message")
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(role|content)")
_UNITS = ("user.id", "enduser.id", "gen_ai.conversation.id", "session.id")
_KEPT = ("service.name", "gen_ai.operation.name", "gen_ai.agent.name", "gen_ai.provider.name")


@dataclass
class _Span:
    line: int
    parent: str = ""
    started: Any = None
    status: dict[str, Any] = field(default_factory=dict)
    attributes: dict[str, Any] = field(default_factory=dict)
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)  # name and content


def recognises(record: dict[str, Any]) -> bool:
    names = {"resourceSpans", "resource_spans", "resourceLogs", "batches", "spanId"}
    return not names.isdisjoint(record) or "span_id" in mapping(record.get("context"))


def read(records: Sequence[Record], traces: Traces) -> None:
    """Add a run for each span with messages, unless it is within another that has them."""
    traces.format = "OpenTelemetry"
    spans = _spans(records)
    exchanges = {key: _exchange(span) for key, span in spans.items()}
    for key, span in spans.items():
        given, output = exchanges[key]
        if any(exchanges[above][0] for above in _ancestors(key, spans)):
            continue
        if given:
            _run(key, span, given, output, traces)
        elif any(name.startswith("gen_ai.request") for name in span.attributes):
            traces.notes.add(
                "Left out a model call without messages. They are recorded only where "
                "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT is set",
                span.line,
            )
        for name, content in span.events:
            if name == "gen_ai.evaluation.result":
                traces.named_scores.append(_evaluation(key, span.line, content))


def _run(key: str, span: _Span, given: Any, output: Any, traces: Traces) -> None:
    attributes, status = span.attributes, span.status
    has_failed = status.get("code", status.get("status_code")) in (2, "STATUS_CODE_ERROR", "ERROR")
    cause = status.get("message") or status.get("description") or attributes.get("error.type")
    traces.add(
        span.line,
        key=key,
        input=given,
        output=output,
        at=traces.time(span.line, span.started),
        unit=as_text(_first(attributes, *_UNITS)),
        model=as_text(_first(attributes, "gen_ai.response.model", "gen_ai.request.model")),
        signals=[failure(cause)] if has_failed else [],
        metadata=filled({name: attributes.get(name) for name in _KEPT}),
    )


def _evaluation(key: str, line: int, content: dict[str, Any]) -> NamedScore:
    return NamedScore(
        line,
        as_text(content.get("gen_ai.evaluation.name")),
        key,
        _first(content, "gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"),
        content.get("gen_ai.evaluation.explanation"),
        source=ScoreSource.JUDGE,
    )


def _spans(records: Sequence[Record]) -> dict[str, _Span]:
    """Return the spans by `TRACE-SPAN`, the ids as the file spells them."""
    spans: dict[str, _Span] = {}
    for line, record in records:
        for kind, resource, item in _items(record):
            context = mapping(item.get("context")) or item
            trace_id = _id(_first(context, "traceId", "trace_id"))
            key = f"{trace_id}-{_id(_first(context, 'spanId', 'span_id'))}"
            span = spans.setdefault(key, _Span(line))
            if kind == "logs":
                span.started = span.started or _first(item, "timeUnixNano", "observedTimeUnixNano")
                span.events.append(_event(item))
                continue
            parent = _id(_first(item, "parentSpanId", "parent_span_id", "parent_id"))
            span.parent, span.status = f"{trace_id}-{parent}", mapping(item.get("status"))
            span.started = _first(item, "startTimeUnixNano", "start_time_unix_nano", "start_time")
            span.attributes = _attributes(resource) | _attributes(item)
            span.events += map(_event, objects(item.get("events")))
    return spans


def _items(record: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    """Each span or log record, with its resource."""
    if "context" in record or "spanId" in record:
        yield "spans", mapping(record.get("resource")), record
    for group in objects(_first(record, "resourceSpans", "resource_spans", "batches")):
        for scope in objects(_first(group, "scopeSpans", "scope_spans")):
            resource = mapping(group.get("resource"))
            yield from (("spans", resource, span) for span in objects(scope.get("spans")))
    for group in objects(record.get("resourceLogs")):
        for scope in objects(group.get("scopeLogs")):
            yield from (("logs", {}, log) for log in objects(scope.get("logRecords")))


def _ancestors(key: str, spans: dict[str, _Span]) -> Iterator[str]:
    seen = {key}
    while (key := spans[key].parent) in spans and key not in seen:
        seen.add(key)
        yield key


def _event(item: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    content = _attributes(item)
    name = _first(item, "eventName", "name") or content.get("event.name")
    body = mapping(_value(item.get("body"))) or mapping(content.get("gen_ai.event.content"))
    return as_text(name), content | body


def _exchange(span: _Span) -> tuple[Any, Any]:
    """Return the span's input and output, each None if it was not recorded."""
    said = {name: value for _, content in span.events for name, value in content.items()}
    said |= span.attributes
    given = [turn for one in objects(said.get("gen_ai.input.messages")) for turn in _turns(one)]
    replies = [turn for one in objects(said.get("gen_ai.output.messages")) for turn in _turns(one)]
    if given and (system := parsed(said.get("gen_ai.system_instructions"))):
        given = _turns({"role": "system", "parts": system}) + given
    is_agent = said.get("gen_ai.operation.name") == "invoke_agent"  # its steps; others' choices
    if given:
        return given, (replies[-1 if is_agent else 0] if replies else None)
    for name, content in span.events:
        if role := _MESSAGE_EVENT.fullmatch(name):
            given.append(_older_turn(role[1], content))
        elif name == "gen_ai.choice":
            replies.append(_older_turn("assistant", mapping(content.get("message"))))
    given = [turn for turn in given if len(turn) > 1] or _numbered(said, "prompt")
    replies = replies or _numbered(said, "completion")
    return (
        given or parsed(said.get("gen_ai.prompt")),
        replies[0] if replies else parsed(said.get("gen_ai.completion")),
    )


def _turns(message: dict[str, Any]) -> list[dict[str, Any]]:
    """Return a message of typed parts as turns in OpenAI's form. Media leave only their type."""
    parts = message.get("parts", message.get("content"))
    if isinstance(parts, str):
        return [{"role": message.get("role"), "content": parts}]
    results, content, calls = [], [], []
    for part in objects(parts):
        if (kind := part.get("type")) == "text":
            content.append({"type": "text", "text": as_text(part.get("content"))})
        elif kind == "tool_call":
            calls.append({"function": {n: part.get(n) for n in ("name", "arguments")}})
        elif kind == "tool_call_response":
            results.append({"role": "tool", "content": as_text(_first(part, "response", "result"))})
        elif kind != "reasoning":
            content.append({"type": as_text(kind)})
    is_text = len(content) == 1 and "text" in content[0]
    turn = filled({"content": content[0]["text"] if is_text else content, "tool_calls": calls})
    return [*results, {"role": message.get("role"), **turn}] if turn else results


def _older_turn(role: str, content: dict[str, Any]) -> dict[str, Any]:
    return {"role": role, **filled({name: content.get(name) for name in ("content", "tool_calls")})}


def _numbered(attributes: dict[str, Any], side: str) -> list[dict[str, Any]]:
    """Return the turns of attributes such as `gen_ai.prompt.0.content`."""
    role = "user" if side == "prompt" else "assistant"
    turns: dict[int, dict[str, Any]] = defaultdict(lambda: {"role": role})
    for name, value in attributes.items():
        if (found := _NUMBERED.fullmatch(name)) and found[1] == side:
            turns[int(found[2])][found[3]] = value
    return [turns[number] for number in sorted(turns) if "content" in turns[number]]


def _attributes(item: dict[str, Any]) -> dict[str, Any]:
    return mapping(item.get("attributes")) or _pairs(item.get("attributes"))


def _pairs(pairs: Any) -> dict[str, Any]:
    return {as_text(pair.get("key")): _value(pair.get("value")) for pair in objects(pairs)}


def _value(wrapped: Any) -> Any:
    """Return what an OTLP AnyValue holds."""
    for kind, value in mapping(wrapped).items():
        if kind in ("kvlistValue", "kvlist_value"):
            return _pairs(mapping(value).get("values"))
        if kind in ("arrayValue", "array_value"):
            return [_value(item) for item in objects(mapping(value).get("values"))]
        is_whole = kind in ("intValue", "int_value") and re.fullmatch(r"-?\d{1,19}", str(value))
        return int(value) if is_whole else value
    return None


def _first(values: dict[str, Any], *names: str) -> Any:
    return next((values[name] for name in names if values.get(name) not in (None, "")), None)


def _id(value: Any) -> str:
    return as_text(value).removeprefix("0x")
