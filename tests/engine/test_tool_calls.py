import json

import pytest

from playbooks.domain.examples import Example
from playbooks.domain.metrics import MetricOptions, suggest
from playbooks.engine import metrics
from playbooks.engine.contracts import Prompt, call_key
from playbooks.engine.grading import Comparing, Submission
from playbooks.engine.tool_grading import ToolCallsFirst

TOOLS = '[{"type": "function", "function": {"name": "ship"}}]'
SHIP = {"name": "ship", "arguments": {"to": "Oslo", "boxes": 2}}
BILL = {"name": "bill", "arguments": {}}


def row(expected):
    return Example(1, {"conversation": "Go", "tools": TOOLS}, expected)


def graded(output, expected):
    output, expected = (v if isinstance(v, str) else json.dumps(v) for v in (output, expected))
    grader = ToolCallsFirst(Comparing(metrics.token_f1))
    return grader.grade([Submission(row(expected), output)])[0]


def ship(**arguments):
    return [{"name": "ship", "arguments": arguments}]


@pytest.mark.parametrize(
    ("output", "expected", "note"),
    [
        (ship(boxes=2.0, to="oslo", rush=None), [SHIP], ""),
        (f"On it.\n{json.dumps([BILL, SHIP])}", f"One moment.\n{json.dumps([SHIP, BILL])}", ""),
        (f"<tool_call>{json.dumps(SHIP)}</tool_call>", [SHIP], ""),
        (ship(to="Bergen") + ship(to="Oslo"), ship(to="Oslo") + ship(to="Bergen"), ""),
        ("It is sent.", "it is sent", ""),
        (ship(to="Oslo", boxes=3), [SHIP], "ship, boxes: expected 2, got 3."),
        (ship(to="Oslo"), [SHIP], "ship, boxes: expected 2, got nothing."),
        (ship(to="Oslo", boxes=2, rush=True), [SHIP], "ship, rush: expected nothing, got true."),
        ([SHIP, SHIP], [SHIP], "Expected ship, got ship, ship."),
        ([BILL], [SHIP], "Expected ship, got bill."),
        ("I would ship 2 boxes to Oslo.", [SHIP], "Expected ship, got no tool call."),
        ([SHIP], "ship to Oslo", "Expected no tool call, got ship."),
    ],
)
def test_a_call_is_scored_by_its_name_and_arguments(output, expected, note):
    grade = graded(output, expected)
    assert (grade.score, grade.note) == (not note, note)


def test_the_metric_is_for_the_rows_that_expect_no_call():
    call = row(json.dumps([SHIP]))
    assert suggest([call, row("12")], is_label_task=False).metric == "number"
    metrics.check_gradable("number", MetricOptions(), call)


def test_an_answer_is_not_reused_with_other_tools():
    keys = {call_key("model", Prompt("", "Go", tools=tools), 0) for tools in ("", TOOLS)}
    assert len(keys) == 2
