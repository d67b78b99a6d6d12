import csv
import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.formats.run_content import answer_of, chat_in, gist_of, inputs_of
from playbooks.formats.trace_files import Choices, read_traces

NOON = datetime(2026, 3, 1, 12, tzinfo=UTC)
CHAT = [{"role": "system", "content": "Route it."}, {"role": "user", "content": "Charged twice"}]


def read(data, **choices):
    if not isinstance(data, str):
        data = "\n".join(map(json.dumps, data))
    return read_traces(data.encode(), Limits(), Choices(**choices))


def exchanges(traces):
    return [(gist_of(run.input), answer_of(run.output)) for run in traces.runs]


def scores(traces):
    return [(score.run_key, score.score) for score in traces.scores]


def as_csv(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, rows[0])
    writer.writeheader()
    for row in rows:
        writer.writerow({k: v if isinstance(v, str) else json.dumps(v) for k, v in row.items()})
    return out.getvalue().replace(",null", ",")


def trace(number, **more):
    fields = {"id": f"t{number}", "timestamp": "2026-03-01T12:00:00.000Z", "name": "route"}
    fields |= {"userId": "ann", "sessionId": None, "bookmarked": False, "tags": ["eu"]}
    fields |= {"input": json.dumps({"args": ["Charged twice"], "kwargs": {}})}
    return fields | {"output": '"repairs"', "metadata": {"shop": 3}} | more


@pytest.mark.parametrize("write", [as_csv, json.dumps, list, lambda rows: [{"data": rows}]])
def test_langfuse_traces_bring_their_score_column(write):
    traces = read(
        write([trace(1, helpful=[0], toxicity=[0.1]), trace(2, helpful=None, toxicity=[0])])
    )
    assert exchanges(traces) == [("Charged twice", "repairs")] * 2
    first = traces.runs[0]
    assert (first.key, first.unit, first.at) == ("t1", "ann", NOON)
    assert first.metadata == {"name": "route", "tags": ["eu"], "shop": 3}
    assert scores(traces) == [("t1", 0)]


def test_one_of_several_scores_must_be_named():
    rows = [trace(1, helpful=[1], polite=[0.5], stars=[4])]
    unsure = read(rows)
    assert (unsure.scores, "“helpful”, “polite”, “stars”" in next(iter(unsure.notes))) == ([], True)
    assert scores(read(rows, score="polite")) == [("t1", 0.5)]
    with pytest.raises(Invalid, match=r"Line 1: “stars” is 4\.0"):
        read(rows, score="stars")


def observation(name, trace_id, parent="", **more):
    fields = {"id": name, "trace_id": trace_id, "type": "GENERATION", "user_id": "bo"}
    fields |= {"start_time": "2026-03-01 12:00:00.000000", "parent_observation_id": parent}
    reply = json.dumps({"role": "assistant", "content": "repairs"})
    return fields | {"input": json.dumps(CHAT), "output": reply, "level": "DEFAULT"} | more


def test_langfuse_observations_make_a_run_of_each_trace_and_scores_come_in_their_own_file():
    traces = read(
        [
            observation("step", "a", "root"),
            observation("root", "a", type="SPAN", input="Whole task", output="done"),
            observation("empty", "b", type="SPAN", input=""),
            observation("call", "b", "empty", level="ERROR", status_message="Timed out"),
        ]
    )
    assert exchanges(traces) == [("Whole task", "done"), ("Charged twice", "repairs")]
    assert [(run.key, run.outcome) for run in traces.runs] == [("a", None), ("b", 0)]
    score = {"id": "s", "trace_id": "a", "name": "right", "value": 1, "source": "EVAL"}
    category = score | {"name": "mood", "value": 0, "data_type": "CATEGORICAL"}
    (taken,) = read([score | {"comment": "Fine."}, category]).scores
    assert (taken.run_key, taken.comment, taken.source) == ("a", "Fine.", "judge")


def test_a_langfuse_download_of_one_trace():
    scored = {"name": "right", "value": 0, "traceId": "t1"}
    whole = {
        "trace": trace(1, input=None, scores=[scored]),
        "observations": [observation("o", "t1")],
    }
    traces = read(json.dumps(whole, indent=2))
    assert (exchanges(traces), scores(traces)) == ([("Charged twice", "repairs")], [("t1", 0)])


def wrapped(value):
    if isinstance(value, dict):
        return {"kvlistValue": {"values": pairs(value)}}
    if isinstance(value, list):
        return {"arrayValue": {"values": [wrapped(item) for item in value]}}
    return {"stringValue" if isinstance(value, str) else "doubleValue": value}


def pairs(values):
    return [{"key": name, "value": wrapped(value)} for name, value in values.items()]


def span(name, attributes, events=(), **more):
    ids = {"traceId": "ab", "spanId": name, "startTimeUnixNano": f"{NOON.timestamp():.0f}000000000"}
    events = [{"name": event, "attributes": pairs(content)} for event, content in events]
    model = {"gen_ai.request.model": "small"}
    return ids | {"attributes": pairs(model | attributes), "events": events} | more


def otlp(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


def said(role, text):
    return {"role": role, "parts": [{"type": "text", "content": text}]}


MESSAGES = {
    "gen_ai.input.messages": [said("user", "Charged twice")],
    "gen_ai.output.messages": [said("assistant", "repairs")],
}
CHOICE = {"message": {"content": "repairs"}}
LOGS = [
    {"traceId": "ab", "spanId": "01", "eventName": name, "body": wrapped(body)}
    for name, body in (("gen_ai.user.message", CHAT[1]), ("gen_ai.choice", CHOICE))
]
NUMBERED = {"gen_ai.prompt.0.content": "Charged twice", "gen_ai.completion.0.content": "repairs"}


@pytest.mark.parametrize(
    "records",
    [
        [otlp(span("01", MESSAGES))],
        [otlp(span("01", {name: json.dumps(value) for name, value in MESSAGES.items()}))],
        [otlp(span("01", {}, [("gen_ai.client.inference.operation.details", MESSAGES)]))],
        [otlp(span("01", {}, [("gen_ai.user.message", CHAT[1]), ("gen_ai.choice", CHOICE)]))],
        [{"resourceLogs": [{"scopeLogs": [{"logRecords": LOGS}]}]}, otlp(span("01", {}))],
        [otlp(span("01", NUMBERED))],
        [otlp(span("01", {"gen_ai.prompt": json.dumps(CHAT), "gen_ai.completion": "repairs"}))],
    ],
)
def test_every_place_where_opentelemetry_puts_messages(records):
    traces = read(records)
    assert exchanges(traces) == [("Charged twice", "repairs")]
    assert [(run.key, run.at, run.model) for run in traces.runs] == [("ab-01", NOON, "small")]


def test_an_agents_span_covers_its_steps_and_an_evaluation_is_a_judges_score():
    call = {"type": "tool_call", "name": "lookup", "arguments": {"order": "7"}}
    chat = [said("user", "Where is 7?"), {"role": "assistant", "parts": [call]}]
    chat.append({"role": "tool", "parts": [{"type": "tool_call_response", "response": "Lost"}]})
    graded = {"gen_ai.evaluation.name": "right", "gen_ai.evaluation.score.value": 0.25}
    agent = {"gen_ai.input.messages": chat, "gen_ai.conversation.id": "c1"}
    failed = {"code": 2, "message": "Out of turns"}
    traces = read(
        [
            otlp(
                span("02", MESSAGES, parentSpanId="01"),
                span("01", agent, [("gen_ai.evaluation.result", graded)], status=failed),
                span("03", {}),
            )
        ]
    )
    (run,) = traces.runs
    assert chat_in(run.input)[1:] == [
        ("assistant", '[{"name": "lookup", "arguments": {"order": "7"}}]'),
        ("tool", "Lost"),
    ]
    assert (run.unit, run.signals[0]["message"]) == ("c1", "Out of turns")
    assert scores(traces) == [("ab-01", 0.25)]
    assert "CAPTURE_MESSAGE_CONTENT" in next(iter(traces.notes))


def test_plain_rows_with_and_without_outputs():
    traces = read(
        "id;Question;Response;score;plan\n1;Charged twice;repairs;0,5;pro\n2;Hi;;n/a;\n3;;x;;\n"
    )
    assert exchanges(traces) == [("Charged twice", "repairs"), ("Hi", "")]
    assert traces.runs[0].metadata == {"id": "1", "plan": "pro"}
    assert scores(traces) == [(traces.runs[0].key, 0.5)]
    assert "Left out what has no input: line 4." in traces.notes
    lone = read('text\nHello, you\n"Two\nlines"\nHello, you\n')
    assert [run.input for run in lone.runs] == ["Hello, you", "Two\nlines", "Hello, you"]
    assert len({run.key for run in lone.runs}) == 3
    logged = read([{"messages": [*CHAT, {"role": "assistant", "content": "repairs"}]}])
    assert exchanges(logged) == [("Charged twice", "repairs")]


def test_unclear_columns_are_asked_for_and_odd_scores_stay_unknown():
    data = "subject,body,rating\nBill,Charged twice,4\nBox,Wet,1\n"
    with pytest.raises(Invalid, match="Say which column is the input"):
        read(data)
    traces = read(data, inputs=("subject", "body"))
    assert inputs_of(traces.runs[0].input) == {"subject": "Bill", "body": "Charged twice"}
    assert (traces.scores, "Line 2: “rating” is 4" in next(iter(traces.notes))) == ([], True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "no rows"),
        ('{"input": "a"}\n{"input": ', "Line 2 is not valid JSON"),
        ('{"input": "a"}\n7', "Line 2: each run must be"),
        ('{"input": "a", "key": "%s"}' % ("k" * 201), "Line 1: The key has 201"),
        ('{"input": ""}', "no run with an input"),
    ],
)
def test_a_bad_file_is_refused_with_its_place(data, cause):
    with pytest.raises(Invalid, match=cause):
        read(data)


def test_a_chat_becomes_an_example_without_the_playbook_that_it_was_served():
    assert inputs_of({"model": "small", "messages": CHAT}) == {"input": "Charged twice"}
    longer = [*CHAT, {"role": "assistant", "content": "When?"}, {"role": "user", "content": "May"}]
    assert json.loads(inputs_of(longer)["conversation"]) == longer[1:]
    assert inputs_of({"messages": CHAT, "plan": "pro"}) == {
        "plan": "pro",
        "conversation": "Charged twice",
    }
    assert answer_of({"choices": [{"message": {"role": "assistant", "content": "a"}}]}) == "a"
    assert answer_of({"role": "admin", "team": "a"}) == '{"role": "admin", "team": "a"}'


NAMES = """
id input output timestamp bookmarked traceId type startTime observations scores trace name value
source resourceSpans scopeSpans spans spanId attributes events key stringValue status role parts
content messages args kwargs choices gen_ai.input.messages score signals tools
"""
VALUES = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "user", "text", "[", "\0", '"']),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=150)
@given(VALUES, st.sampled_from(NAMES.split()))
def test_any_value_in_any_field_is_read_or_refused(value, name):
    odd = {name: value}
    inner = {"gen_ai.input.messages": json.dumps([said("user", "Hi") | odd])}
    for record in ({"input": "Hi"}, trace(1), observation("o", "t"), otlp(span("01", inner) | odd)):
        try:
            exchanges(read([record | odd]))
        except Invalid as error:
            assert error.field == "file" or name == "input"  # noqa: PT017
