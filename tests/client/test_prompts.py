import copy
import json
from dataclasses import dataclass, field
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall
from playbook_desk_client import Playbook, Snapshot

from playbooks.domain.rendering import bullet_line, render_lines


def block(*texts, description=""):
    lines = [bullet_line(f"b-{n}", text) for n, text in enumerate(texts)]
    return Snapshot(text=render_lines(description, {"rules": lines}))


OLD, NEW, EMPTY = block("Be brief.", "Say please."), block("Be brief."), block()
TEXTS = st.lists(st.sampled_from(["a", " ", "\n", "\n\n", "### x", "- y", "é", "\\1"]), max_size=6)
TEXTS = TEXTS.map(lambda parts: "Rule " + "".join(parts))
BLOCKS = st.builds(lambda texts, about: block(*texts, description=about), st.lists(TEXTS), TEXTS)


@given(BLOCKS, BLOCKS, st.sampled_from(["", "\nQuestion: why?", "\n\n### Notes\n- [ ] mine"]))
def test_a_later_block_replaces_an_earlier_one_and_the_rest_stays(first, second, tail):
    once = first.apply_to("Help.") + tail
    assert first.apply_to(once) == once
    assert second.apply_to(once) == f"Help.\n\n{second.text}{tail}"


def test_a_block_that_another_process_applied_is_found_by_its_shape():
    old = "## Context Playbook\nAbout.\n\n### a\n- [1] One\n  more\n\n### b\n_(empty)_"
    assert NEW.apply_to(f"Help.\n\n{old}\n\nBye.") == f"Help.\n\n{NEW.text}\n\nBye."
    longer = f"{NEW.text}\n- [b-9] Since withdrawn."
    assert NEW.apply_to(longer) == NEW.text


def test_a_heading_of_the_users_own_is_left_alone():
    prompt = "## Context Playbook\nFollow the one below."
    assert NEW.apply_to(NEW.apply_to(prompt)) == f"{prompt}\n\n{NEW.text}"


def test_an_empty_playbook_adds_nothing_and_takes_an_old_block_out():
    user = {"role": "user", "content": "Hi"}
    assert EMPTY.apply_to("Help.") == EMPTY.apply_to(OLD.apply_to("Help.")) == "Help."
    assert EMPTY.apply_to([user]) == [user]


@pytest.mark.parametrize(
    ("opening", "wanted"),
    [
        ([], {"role": "system", "content": NEW.text}),
        (
            [{"role": "developer", "content": "Help.", "name": "n"}],
            {"role": "developer", "content": f"Help.\n\n{NEW.text}", "name": "n"},
        ),
        (
            [{"role": "system", "content": [{"type": "text", "text": "Help."}]}],
            {
                "role": "system",
                "content": [{"type": "text", "text": text} for text in ("Help.", NEW.text)],
            },
        ),
    ],
)
def test_messages_get_one_block_and_are_not_changed_in_place(opening, wanted):
    rest = [{"role": "user", "content": f"I pasted this:\n{OLD.text}"}, "an SDK's own object"]
    messages = [*opening, *rest]
    untouched = copy.deepcopy(messages)
    assert NEW.apply_to(NEW.apply_to(OLD.apply_to(messages))) == [wanted, *rest]
    assert messages == untouched


@dataclass
class LangChainMessage:
    """Its fields that matter here. `benchmarks.apps.snippets` runs the real ones."""

    type: str
    content: object
    additional_kwargs: dict = field(default_factory=dict)


@pytest.mark.parametrize(
    "form",
    [LangChainMessage, lambda *pair: pair, lambda kind, text: {"type": kind, "content": text}],
)
def test_langchains_messages_keep_their_form(form):
    messages = [form("system", "Help."), form("human", OLD.text)]
    untouched = copy.deepcopy(messages)
    wanted = [form("system", f"Help.\n\n{NEW.text}"), untouched[1]]
    assert NEW.apply_to(OLD.apply_to(messages)) == wanted
    assert NEW.apply_to(SimpleNamespace(to_messages=lambda: messages)) == wanted
    assert messages == untouched


def test_parts_may_be_strings_and_a_new_message_is_a_pair_among_pairs():
    assert NEW.apply_to([("system", ["Help.", OLD.text])]) == [("system", ["Help.", NEW.text])]
    assert NEW.apply_to([("human", "Hi")]) == [("system", NEW.text), ("human", "Hi")]


def test_a_models_own_output_passes_through():
    output = [
        ChatCompletionMessage(role="assistant", content="Hi"),
        ResponseFunctionToolCall(type="function_call", name="f", arguments="{}", call_id="1"),
        {"type": "function_call_output", "call_id": "1", "output": "2"},
    ]
    assert NEW.apply_to(output)[1:] == output


@pytest.mark.parametrize(
    "message",
    [
        "Help.",
        7,
        ("text", "Hi"),
        {"text": "Hi"},
        {"role": "user", "parts": ["Hi"]},
        {"role": "system", "content": 7},
        SimpleNamespace(role="system", content="Help."),
        SimpleNamespace(role="user", blocks=["Hi"]),
    ],
)
def test_what_is_not_understood_is_refused(message):
    with pytest.raises(TypeError, match=r"Message 0, a|must hold a string"):
        NEW.apply_to([message])


def test_one_message_is_not_taken_for_a_list():
    with pytest.raises(TypeError, match="list of messages, not dict"):
        NEW.apply_to({"role": "user", "content": "Hi"})


@pytest.mark.parametrize("name", ["native", "ax"])
def test_an_export_loads_with_no_server_and_renders_as_the_server_does(desk, name, tmp_path):
    ids = [desk.add("配送は早く、丁寧に、正確に行うこと。", "z").id]
    ids.append(desk.add("Quote prices in euros.\nRound them up.", "a").id)
    (tmp_path / "file.json").write_bytes(desk.exported(name))
    loaded = Playbook.load(tmp_path / "file.json")
    assert (loaded.render(), list(loaded.get().bullet_ids)) == (desk.rendered(), ids)
    assert Playbook.load(json.dumps(loaded.to_json())).get("any query") == loaded.get()
    with loaded.run("Hi") as run:
        run.vote(helpful=ids)
    assert loaded.flush()


@pytest.mark.parametrize("saved", ["{", "{}", {"bullets": []}, {"playbook_desk_snapshot": 2}])
def test_what_is_no_snapshot_is_refused_and_never_loads_as_empty(saved):
    with pytest.raises(ValueError, match="is not a snapshot"):
        Playbook.load(saved)
