"""A chat dataset's tools, from the file to the student's server and back."""

import json

from tests.formats.test_examples_chats import FILES, TOOLS, openai_call
from tests.support.example_files import jsonl, turns
from tests.support.model_server import Raw, completion


def play(request):
    if request.user == "Hello":
        return completion("Hi")
    message = {"content": None, "tool_calls": [openai_call(8)]}
    return Raw(body=json.dumps({"choices": [{"message": message, "finish_reason": "tool_calls"}]}))


def test_the_student_is_offered_the_tools_and_its_calls_are_scored(desk, model_server):
    model_server.script = play
    desk.connect(model_server)
    call = {"role": "assistant", "tool_calls": [openai_call(9)]}
    stray = [*turns(user="And 9?", tool="Lost"), call]
    rows = [
        FILES["openai"],
        {"messages": stray, "tools": TOOLS},
        {"messages": turns(user="Hello", assistant="Hi")},
    ]
    job = desk.run(desk.dataset(jsonl(*(row | {"split": "test"} for row in rows))), "evaluate")
    assert job.status == "succeeded", job.error
    assert (job.result.after.test.points, job.result.after.test.count) == (2, 3)

    sent = {request.user: request.body for request in model_server.requests}
    *_, called, result = sent["Dock"]["messages"]
    (made,) = called["tool_calls"]
    assert made["function"] == {"name": "track", "arguments": '{"order": 7}'}
    assert result == {"role": "tool", "tool_call_id": made["id"], "content": "Dock"}
    assert sent["Dock"]["tools"] == sent["A tool returned: Lost"]["tools"] == TOOLS
    assert "tools" not in sent["Hello"]
