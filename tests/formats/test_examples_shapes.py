"""The files of other tools, and our own exports."""

import csv
import io
import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from playbooks.domain.checks import Check
from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.examples import CONVERSATION, Example, Split, clean_value
from playbooks.formats.example_files import ExportFormat, Lists, write_examples
from tests.support.example_files import jsonl, pairs, read, turns

CHATS = jsonl(
    {"messages": turns(system="Route it.", user="Box was wet", assistant="freight")},
    {
        "messages": turns(
            system="Route it.", user="Hi", assistant="Yes?", user2="Late", assistant2="x"
        )
    },
)
EVALS = jsonl(
    {"input": turns(user="Is 91 prime?"), "ideal": ["No", "N"]},
    {"input": "Is 7 prime?", "ideal": "Yes"},
)
PROMPTFOO = "topic,__expected,__metadata:area\nFrozen water,icontains: ice,science\nSum,4,maths\n"


def test_a_chats_last_assistant_turn_is_expected_and_a_shared_system_turn_is_the_instruction():
    found = read(CHATS)
    lone, several = found.examples
    assert (found.instruction, found.warnings) == ("Route it.", [])
    assert (lone.input_text, lone.turns, lone.expected) == ("Box was wet", (), "freight")
    assert list(several.inputs) == [CONVERSATION]
    assert several.turns == (("user", "Hi"), ("assistant", "Yes?"), ("user", "Late"))
    assert several.expected == "x"


def test_chats_may_have_their_own_system_turn_or_none_or_no_user_turn():
    found = read(
        jsonl(
            {"messages": turns(system="In French.", user="Yes", assistant="Oui")},
            {"messages": turns(user=[{"type": "text", "text": "No"}], assistant="Non")},
            {"messages": turns(system="Name a colour.", assistant="Red")},
            {"messages": turns(assistant="Unasked")},
            {"messages": turns(user="Unanswered")},
            {"messages": turns(user=[{"type": "image_url", "image_url": {}}], assistant="Cat")},
        )
    )
    assert found.instruction == ""
    assert found.examples[0].turns == (("system", "In French."), ("user", "Yes"))
    assert pairs(found)[1:] == [("No", "Non"), ("Name a colour.", "Red")]
    assert found.warnings == [
        "Left out 1 row with no input: line 4.",
        "Left out 1 row with no expected answer: line 5.",
        "Left out 1 row with an image, a sound or a file in a turn: line 6.",
    ]


def test_a_tool_call_is_expected_without_its_id():
    call = {"id": "c9", "function": {"name": "track", "arguments": '{"order": 7}'}}
    chat = [*turns(user="Where is 7?"), {"role": "assistant", "tool_calls": [call]}]
    expected = '[{"name": "track", "arguments": {"order": 7}}]'
    assert pairs(read(jsonl({"messages": chat}))) == [("Where is 7?", expected)]


def test_any_of_an_evals_ideal_answers_is_right():
    found = read(EVALS)
    assert pairs(found) == [("Is 91 prime?", "No"), ("Is 7 prime?", "Yes")]
    assert [example.alternatives for example in found.examples] == [("N",), ()]


def test_another_list_of_answers_is_whole_until_the_user_says_otherwise():
    data = jsonl({"text": "Wet and late", "label": ["damage", "delay"]})
    assert read(data).examples[0].expected == '["damage", "delay"]'
    assert "set “lists” to “any”" in read(data).warnings[0]
    assert read(data, options={"lists": Lists.ANY}).examples[0].alternatives == ("delay",)
    assert read(data, options={"lists": Lists.WHOLE}).warnings == []


def test_a_promptfoo_prefix_names_a_check_and_a_bare_value_means_equals():
    checked, bare = read(PROMPTFOO).examples
    assert (checked.inputs, checked.expected) == ({"topic": "Frozen water"}, "icontains: ice")
    assert [checked.checks[0].passes(output) for output in ("It is ICE.", "snow")] == [True, False]
    assert (bare.expected, bare.checks) == ("4", ())


def test_numbered_expected_columns_must_all_pass():
    data = "a,b,__expected1,__expected2,__description\nx,y,contains: {{b}},not-is-json,secret\n"
    (example,) = read(data).examples
    assert example.inputs == {"a": "x", "b": "y"}
    assert list(map(str, example.checks)) == ["contains: y", "not-is-json"]


@pytest.mark.parametrize(
    ("cell", "named"),
    [
        ("javascript: output.length > 3", "“javascript”"),
        ("python: 'a' in output", "“python”"),
        ("file://checks.py", "file://"),
        ("equals: file://answer.txt", "file://"),
        ("factuality: is so", "“factuality”"),
        ("similar(0.8): hello", "“similar(0.8)”"),
        ("is-sql", "“is-sql”"),
        ("regex: (", "not a regular expression"),
    ],
)
def test_a_check_that_cannot_be_run_is_named_and_never_compared_as_the_answer(cell, named):
    found = read(f"q,__expected1,__expected2\nalone,{cell},\nbeside,{cell},contains: a\n")
    assert pairs(found) == [("beside", "contains: a")]
    assert named in found.warnings[0]
    assert found.warnings[0].endswith("lines 2, 3.")
    assert found.warnings[1] == "Left out 1 row with no check that can be run here: line 2."


def test_promptfoos_yaml_keeps_values_as_typed_and_applies_the_default_test():
    found = read("""# yaml-language-server: none
description: Agents
defaultTest:
  vars: {tone: no}
tests:
  - vars: {agent: 007}
    description: never shown
    assert:
      - {type: contains-any, value: ["Bond, James", 1.10]}
      - {type: made-up, value: x}
  - vars: {agent: file://agent.txt}
    assert: [{type: equals, value: M}]
  - file://more.yaml
""")
    (example,) = found.examples
    assert (example.line, example.inputs) == (6, {"tone": "no", "agent": "007"})
    outputs = ("Bond, James", "Bond", "1.10")
    assert [example.checks[0].passes(output) for output in outputs] == [True, False, True]
    assert found.warnings == [
        "Left out tests in file://more.yaml, which is never opened: line 13.",
        "The check “made-up” cannot be run here, and was left out: line 6.",
        "“agent” is in file://agent.txt, which is never opened: line 11.",
        "Left out 1 row with an input in another file: line 11.",
    ]


def test_yaml_that_multiplies_itself_or_names_code_is_refused():
    levels = [f"- l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 10)}]" for n in range(1, 10)]
    with pytest.raises(TooLarge, match="unpacks"):
        read("\n".join(["- l0: &l0 [a]", *levels]))
    with pytest.raises(Invalid, match="not valid YAML"):
        read("- text: !!python/name:os.getcwd ''\n  label: a")


@pytest.mark.parametrize("name", ["expected_output", "expectedOutput"])
@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize("value", [{"q": "Open on Sunday?"}, "Open on Sunday?"])
def test_a_langfuse_export_gives_its_input_and_nothing_about_it(name, as_csv, value):
    item = {"id": "a1", "input": value, name: "no", "metadata": {"shop": 3}, "sourceTraceId": "t"}
    file = io.StringIO()
    cells = [cell if isinstance(cell, str) else json.dumps(cell) for cell in item.values()]
    csv.writer(file).writerows([item, cells])
    found = read(file.getvalue() if as_csv else json.dumps([item]))
    assert found.examples[0].inputs == (value if isinstance(value, dict) else {"input": value})
    assert (found.examples[0].expected, found.warnings) == ("no", [])


def test_a_flat_record_asks_for_its_answer_and_takes_the_rest_but_ids_and_descriptions():
    record = {"ticket": "Box was wet", "tier": "gold", "team": "freight"}
    data = jsonl(record | {"id": 1, "case_id": 2, "description": "d", "metadata": {"a": 1}})
    with pytest.raises(Invalid, match="which column holds the expected answer"):
        read(data)
    assert read(data, expected="team").examples[0].inputs == {
        "ticket": "Box was wet",
        "tier": "gold",
    }


@pytest.mark.parametrize(
    ("check", "passes", "fails"),
    [
        ("equals: Paris", " Paris\n", "paris"),
        ('equals: {"a": 1, "b": 2}', '{"b":2,"a":1}', '{"a": 1}'),
        ("starts-with: Dear", "Dear Ann", "My Dear"),
        ("contains: a, b", "a, b", "b, a"),
        ("contains-any: red, blue", "blue", "Blue"),
        ("contains-all: red, blue", "blue and red", "red"),
        ("icontains-any: red, blue", "BLUE", "green"),
        ("icontains-all: red, blue", "Red, BLUE", "Red"),
        (r"regex: ^\d{3}$", "007", "7"),
        ("is-json", "null", "NaN"),
        ("contains-json", 'See [this: {"a": 1}.', "{a}"),
    ],
)
def test_a_check_and_its_negation(check, passes, fails):
    for text, outcomes in ((check, [True, False]), (f"not-{check}", [False, True])):
        assert str(Check.parse(text)) == text
        assert [Check.parse(text).passes(output) for output in (passes, fails)] == outcomes


def exported(examples, file_format, instruction="", is_label_task=False):
    lines = write_examples(
        examples, file_format, instruction=instruction, is_label_task=is_label_task
    )
    return "".join(lines).encode()


def unnumbered(examples):
    return [replace(example, line=0) for example in examples]


@pytest.mark.parametrize("file_format", ExportFormat)
@pytest.mark.parametrize("data", [CHATS, EVALS, PROMPTFOO], ids=["chats", "evals", "promptfoo"])
def test_an_export_keeps_turns_answers_checks_and_the_kind_of_task(data, file_format):
    first = read(data, options={"label_task": data != PROMPTFOO})
    again = read(exported(first.examples, file_format, first.instruction, first.is_label_task))
    assert unnumbered(again.examples) == unnumbered(first.examples)
    assert (again.instruction, again.labels) == (first.instruction, first.labels)


PIECES = [*"a'=-@\",;\t\n {}[]#\\é🙂", "007", "text", "label", "```", "sep=", '{"a":1}']
TEXTS = st.lists(st.sampled_from(PIECES), max_size=6).map("".join).map(clean_value).filter(bool)


@settings(max_examples=60, report_multiple_bugs=False)
@given(
    st.lists(st.tuples(TEXTS, TEXTS, TEXTS, st.sampled_from(Split)), min_size=1, max_size=4),
    st.permutations(["id", "expected", "=sum", "split", "# of", "__expected", "messages"]),
    st.sampled_from(ExportFormat),
)
def test_an_export_uploads_again_to_the_same_examples(rows, names, file_format):
    examples = [Example(0, {names[0]: a, names[1]: b}, c, split) for a, b, c, split in rows]
    assert unnumbered(read(exported(examples, file_format)).examples) == examples


def test_an_exported_csv_has_a_mark_no_escapes_and_no_formulas():
    examples = [Example(1, {"text": "配送が遅い 🙂"}, "=1+1", alternatives=("遅延",))]
    text = exported(examples, ExportFormat.CSV).decode()
    assert text.startswith("\ufeff")
    assert text.splitlines()[1] == '"配送が遅い 🙂","\'=1+1","train","[""遅延""]"'
    assert "配送が遅い 🙂" in exported(examples, ExportFormat.JSONL).decode()
