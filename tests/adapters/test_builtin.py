"""With the real embedding model."""

import pytest

from playbooks.adapters.builtin_student import BuiltinStudent
from playbooks.adapters.builtin_teacher import BuiltinTeacher
from playbooks.adapters.embeddings import LocalEmbedder, embedder
from playbooks.domain.errors import ModelUnavailable
from playbooks.engine import reflection, replies
from playbooks.engine.contracts import Prompt
from playbooks.engine.verified_evolve import prompts
from playbooks.engine.verified_evolve.screening import QuotedOp

LABELS = ("bank_account", "team_seven", "weather_report")


def answer(text, *bullets):
    playbook = "\n".join(f"- [b-{n}] {bullet}" for n, bullet in enumerate(bullets))
    return BuiltinStudent(embedder()).answer(Prompt("", text, playbook, LABELS), 0).output


def test_with_no_playbook_the_nearest_name_wins():
    assert answer("Will it rain tomorrow?") == "weather_report"
    assert answer("My card was stolen") == "bank_account"


@pytest.mark.parametrize(
    "bullet",
    [
        'Answer team_seven for messages like "Someone stole my card", "bank account robbed"',
        "Answer “team_seven” for messages like “Someone stole my card”",
        "Send reports of a stolen card to Team Seven.",
    ],
)
def test_a_bullet_that_names_a_label_draws_similar_inputs_to_it(bullet):
    assert answer("My card was stolen", bullet) == "team_seven"
    assert answer("Will it rain tomorrow?", bullet) == "weather_report"


def test_the_teacher_quotes_the_most_central_failures_that_fit():
    inputs = ["Bananas are yellow", 'My card, the "gold" one, was\nstolen', "My card was stolen"]
    inputs.append("A thief has my card")
    failures = [{"input": text, "expected": "fraud", "output": "other"} for text in inputs]
    data = {"failures": failures, "bullet_length": {"longest": 78}}
    reply = BuiltinTeacher(embedder()).answer(replies.data_prompt("", prompts.ONE_FORMAT, data), 0)
    assert replies.parse(reply, QuotedOp).content == (
        'Answer fraud for messages like "My card was stolen", "one, was stolen"'
    )


def test_the_teacher_never_quotes_one_labels_input_for_another():
    rows = [("Will it rain?", "weather"), ("My card was stolen", "fraud"), ("A thief!", "fraud")]
    failures = [{"input": text, "expected": label, "output": "Well,"} for text, label in rows]
    data = {"failures": failures, "bullet_length": {"longest": 300}}
    reply = BuiltinTeacher(embedder()).answer(replies.data_prompt("", prompts.ONE_FORMAT, data), 0)
    lesson = replies.parse(reply, QuotedOp)
    assert lesson.content.startswith("Answer fraud")
    assert set(lesson.quotes) == {"My card was stolen", "A thief!"}


def test_the_teacher_takes_the_metrics_word_that_a_dressed_label_is_right():
    run = {"input": "My card was stolen", "expected": "fraud", "output": '["fraud"]', "score": 1}
    bullet = {"id": "b", "content": 'Answer fraud for messages like "My card was stolen"'}
    prompt = replies.data_prompt("", reflection.FORMAT, {"run": run, "bullets": [bullet]})
    found = replies.parse(BuiltinTeacher(embedder()).answer(prompt, 0), reflection.Reflection)
    assert (found.found_error, found.bullet_tags[0].tag) == (False, "helpful")


def test_a_missing_model_says_how_to_supply_one(tmp_path):
    with pytest.raises(ModelUnavailable, match="PLAYBOOK_DESK_EMBEDDING_MODEL"):
        LocalEmbedder(str(tmp_path / "nothing here"), tmp_path).embed(["text"])


def test_a_folder_serves_as_the_model(settings, tmp_path):
    expected = embedder().embed(["My card was stolen"])
    folder = next(settings.MODEL_CACHE.glob("models--Xenova--all-MiniLM-L6-v2/snapshots/*"))
    assert (LocalEmbedder(str(folder), tmp_path).embed(["My card was stolen"]) == expected).all()
