"""One chat with tools, as each vendor's files write it."""

import json

import pytest

from playbooks.formats.example_files import ExportFormat, write_examples
from tests.support.example_files import jsonl, pairs, read, turns

SCHEMA = {"type": "object", "properties": {"order": {"type": "integer"}}}
TRACK = {"name": "track", "parameters": SCHEMA}
TOOLS = [{"type": "function", "function": TRACK}]


def openai_call(order, quote=json.dumps):
    return {"id": f"c{order}", "function": {"name": "track", "arguments": quote({"order": order})}}


def openai(quote):
    return {
        "messages": [
            *turns(system="Be brief.", user="Where are 7 and 8?"),
            {"role": "assistant", "content": None, "tool_calls": [openai_call(7, quote)]},
            {"role": "tool", "tool_call_id": "c7", "content": "Dock"},
            {"role": "assistant", "tool_calls": [openai_call(8, quote)]},
        ],
        "tools": TOOLS,
    }


def anthropic_call(order):
    part = {"type": "tool_use", "id": "t", "name": "track", "input": {"order": order}}
    return [{"type": "thinking", "thinking": "Look it up."}, part]


def gemini_call(order):
    return {
        "role": "model",
        "parts": [{"functionCall": {"name": "track", "args": {"order": order}}}],
    }


def sharegpt_call(order):
    call = {"name": "track", "arguments": {"order": order}}
    return {"from": "function_call", "value": json.dumps(call)}


FILES = {
    "openai": openai(json.dumps),
    "arguments quoted twice": openai(lambda value: json.dumps(json.dumps(value))),
    "anthropic": {
        "system": [{"type": "text", "text": "Be brief."}],
        "messages": turns(
            user=[{"type": "text", "value": "Where are 7 and 8?"}],
            assistant=anthropic_call(7),
            user2=[{"type": "tool_result", "tool_use_id": "t", "content": "Dock"}],
            assistant2=anthropic_call(8),
        ),
        "tools": [{"name": "track", "input_schema": SCHEMA}],
    },
    "gemini": {
        "systemInstruction": {"parts": [{"text": "Be brief."}]},
        "contents": [
            {"role": "user", "parts": [{"text": "Where are 7 and 8?"}]},
            gemini_call(7),
            {"role": "user", "parts": [{"functionResponse": {"response": "Dock"}}]},
            gemini_call(8),
        ],
        "tools": [{"functionDeclarations": [TRACK]}],
    },
    "sharegpt": {
        "id": "a",
        "system": "Be brief.",
        "conversations": [
            {"from": "human", "value": "Where are 7 and 8?"},
            sharegpt_call(7),
            {"from": "observation", "value": "Dock"},
            sharegpt_call(8),
        ],
        "tools": json.dumps([TRACK]),
    },
}


@pytest.mark.parametrize("record", FILES.values(), ids=FILES)
def test_a_chat_keeps_its_tools_calls_and_results(record):
    found = read(jsonl(record))
    (example,) = found.examples
    assert (found.instruction, found.warnings) == ("Be brief.", [])
    assert json.loads(example.tools) == TOOLS
    asked, called, (role, result) = example.turns
    assert asked == ("user", "Where are 7 and 8?")
    assert called == ("assistant", '[{"name": "track", "arguments": {"order": 7}}]')
    assert (role, "Dock" in result) == ("tool", True)
    assert example.expected == '[{"name": "track", "arguments": {"order": 8}}]'


def test_results_follow_in_the_order_of_their_calls():
    calls = {"role": "assistant", "tool_calls": [openai_call(7), openai_call(8)]}
    results = [{"role": "tool", "tool_call_id": f"c{n}", "content": f"At {n}"} for n in (8, 7)]
    chat = [*turns(user="Where?"), calls, *results, *turns(assistant="Near.")]
    (example,) = read(jsonl({"messages": chat, "tools": TOOLS})).examples
    assert example.turns[2:] == (("tool", "At 7"), ("tool", "At 8"))


@pytest.mark.parametrize("file_format", ExportFormat)
def test_tools_are_no_labels_and_survive_an_export(file_format):
    plain = {"messages": turns(user="Hello", assistant="Hi")}
    first = read(jsonl(*[FILES["openai"]] * 8, plain))
    lines = write_examples(first.examples, file_format, instruction="", is_label_task=False)
    again = read("".join(lines))
    assert [e.inputs for e in again.examples] == [e.inputs for e in first.examples]
    assert (first.labels, pairs(again)[-1]) == ([], ("Hello", "Hi"))


def test_columns_that_only_look_like_a_chats_stay_text():
    mails = [{"from": "ada@example.com", "content": "Lend me a saw."}]
    (example,) = read(jsonl({"conversation": mails, "tools": "saw", "label": "loan"})).examples
    assert (example.turns, example.tools, example.expected) == ((), "", "loan")
    assert list(json.loads(example.input_text)) == ["conversation", "tools"]


def test_a_row_whose_chat_or_tools_cannot_be_read_is_left_out_alone():
    good = FILES["openai"]
    rows = [good, good | {"tools": [{"type": "web_search"}]}, good | {"messages": "Hello"}]
    found = read(jsonl(*rows))
    assert [json.loads(example.tools) for example in found.examples] == [TOOLS]
    assert found.warnings == [
        "Left out 1 row with tools that are not functions with a name and a JSON schema: line 2.",
        "Left out 1 row with a chat that is no list of turns, or holds NUL: line 3.",
    ]
