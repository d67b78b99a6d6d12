"""Whatever a model sends is refused in words, or gives something that can be stored."""

import json
from dataclasses import asdict

from hypothesis import given
from hypothesis import strategies as st

from playbooks.adapters import completions, error_responses
from playbooks.domain import answers, reply_labels, reply_numbers
from playbooks.domain.programs import Price
from playbooks.engine import curation, grading, replies
from playbooks.engine.contracts import Prompt, Reply
from playbooks.engine.reflection import Reflection
from playbooks.engine.verified_evolve.screening import QuotedOp, TeacherReply
from tests.support.damage import damaged, fuzzing, is_storable_json

MESSAGE = {"content": "<think>Hm.</think>freight", "refusal": None, "reasoning": "Hm."}
BODIES = damaged(
    {"choices": [{"message": MESSAGE, "finish_reason": "stop"}], "usage": {"prompt_tokens": 2}},
    {"choices": [{"message": {"content": [{"type": "text", "text": "freight"}]}}]},
    [{"error": {"code": 429, "message": "Slow down."}}],
)
OP = {"type": "MERGE", "section": "s", "content": "Weigh it.", "bullet_ids": ["a", "b"]}
SHAPES = {
    TeacherReply: {"ops": [OP], "doubted_labels": [{"example": "e2", "reason": "Odd."}]},
    QuotedOp: {"weakness": "Wet.", "quotes": ["wet"], "section": "s", "bullet": "Weigh it."},
    Reflection: {"error": "No.", "key_insight": "So.", "bullet_tags": [{"id": "a", "tag": "x"}]},
    curation.Curation: {"operations": [OP]},
    curation.WrittenOp: OP,
    grading._Ruling: {"score": 0.5, "reason": "Close."},
}


def reply_in(text):
    completion = completions.read(text)
    return completion and completion.reply(Prompt("Route it.", "wet box"), Price())


@fuzzing
@given(BODIES)
def test_a_damaged_completion(body):
    text = body.decode(errors="replace")
    reply = reply_in(text)
    assert reply is None or is_storable_json(asdict(reply))
    error = error_responses.read(200, {}, text)
    assert error.status is None or 400 <= error.status < 600
    assert isinstance(error.message, str)


@fuzzing
@given(st.one_of(st.tuples(st.just(shape), damaged(sound)) for shape, sound in SHAPES.items()))
def test_a_damaged_reply_of_a_teacher_or_a_judge(case):
    shape, data = case
    reply = Reply(completions.storable(data.decode(errors="replace")))
    try:
        found = json.loads(replies.parse(reply, shape).model_dump_json())
    except replies.UnusableReply as error:
        found = str(error)
    assert is_storable_json(found)


@fuzzing
@given(damaged("The answer is -1,234.5e3 / 7.", "3/4", '```json\n{"a": [1]}\n```', "**Not wet.**"))
def test_a_damaged_answer_of_a_student(data):
    text = completions.storable(data.decode(errors="replace"))
    assert reply_labels.label_in(text, ("wet", "dry_box")) in (None, "wet", "dry_box")
    assert bool(answers.bare(text)) == bool(text)
    number = reply_numbers.number_in(text)
    assert number is not None or not answers.is_number(text)


def test_a_reply_of_little_but_white_space_is_read_without_trying_each_split_of_it():
    """A model that is forced into JSON can pad like this. Backtracking over it would not end."""
    body = {"choices": [{"message": {"content": "\n" * 1_000_000 + "freight"}}]}
    assert reply_in(json.dumps(body)).output == "freight"
