"""A damaged file is refused in words, or gives something that can be stored and written out."""

from dataclasses import asdict
from datetime import date

from hypothesis import given
from hypothesis import strategies as st

from playbooks.domain.documents import Format
from playbooks.domain.errors import Invalid
from playbooks.domain.limits import Limits
from playbooks.formats.example_files import ReadOptions, check_quickly
from playbooks.formats.playbook_files import EXPORT_NOTES, write_playbook
from playbooks.formats.searching import might_hold
from tests.support import example_files, playbook_files
from tests.support.damage import damaged, fuzzing, is_storable_json
from tests.support.example_files import jsonl, turns, workbook
from tests.support.playbook_files import entry, exported, playbook, zipped

PLAYBOOK = playbook(entry(tags=("a",)), entry("b-2", "Two\nlines.", "Other"), description="About.")
MARKDOWN = write_playbook(PLAYBOOK, Format.MARKDOWN).data
PLAYBOOKS = damaged(
    *(exported(PLAYBOOK, Format(name)) for name in ("native", "ax", "delia", "skillbook")),
    ["Weigh the parcel."],
    MARKDOWN,
    write_playbook(PLAYBOOK, Format.ACE).data,
    "## Context Playbook\nAbout.\n\n### Rules\n- [b-1] Weigh it.\n\n### Other\n_(empty)_",
    zipped({"a.md": MARKDOWN, "b.json": ["Weigh the parcel."]}),
)
CHAT = turns(system="Route it.", user="Hi", assistant="Yes?", user2="Wet", assistant2="freight")
TEST = {"vars": {"q": "Wet"}, "assert": [{"type": "contains-any", "value": ["a", "{{q}}"]}]}
EXAMPLES = damaged(
    'text,label,split\n"Wet, ""very""",freight,train\n{"a":1},"[""x"",""y""]",test\n',
    "text\tlabel\nWet\tfreight\n".encode("utf-16"),
    "topic,__expected1,__expected2\nIce,regex: ^a+$,icontains-all: a\n",
    "tests:\n- vars: &v {q: Wet}\n  assert:\n  - {type: equals, value: 7}\n- vars: *v\n",
    "- text: Wet\n  label: freight\n- {text: Late, label: [a]}\n",
    jsonl({"text": "Wet", "label": "freight"}, {"text": "Late", "label": 1.10}),
    [{"messages": CHAT}, {"messages": CHAT[1:3]}],
    [{"input": CHAT[:2], "ideal": ["No", "N"]}],
    [{"input": {"q": "Open?"}, "expected_output": "no", "metadata": {"shop": 3}}],
    [
        {
            "inputs": {"q": "Wet"},
            "expected": "a",
            "alternatives": ["b"],
            "checks": [],
            "split": "test",
        }
    ],
    {"tests": [TEST], "defaultTest": TEST},
    {"text": {"0": "Wet", "1": "Late"}, "label": {"0": "a", "1": "b"}},
    workbook(
        lambda sheet: sheet.merge_cells("B2:B3"),
        Sheet=[["text", "label"], ["Wet", 0.5], [date(2026, 1, 31), None], ["=A2", True]],
    ),
)
READINGS = st.just(ReadOptions()) | st.builds(
    ReadOptions,
    header=st.sampled_from([None, 0, 2]),
    separator=st.sampled_from(["", " ", "\\", "]", "é", "a"]),
    encoding=st.sampled_from(["", "utf-16", "cp932"]),
)


@fuzzing
@given(PLAYBOOKS)
def test_a_damaged_playbook_file(data):
    might_hold(data, Limits(), bool)
    try:
        documents = playbook_files.read_all(data)
    except Invalid as error:
        refusal = str(error)
    else:
        refusal = ""
        for document in documents:
            assert is_storable_json(asdict(document))
            assert all(write_playbook(document, name).data for name in EXPORT_NOTES)
    assert refusal.encode().decode() == refusal  # it can be sent


@fuzzing
@given(EXAMPLES, READINGS)
def test_a_damaged_example_file(data, reading):
    try:
        check_quickly(data, Limits(examples=3))
        draft = example_files.read(data, reading=reading)
    except Invalid as error:
        stored = str(error).replace("\0", "")
    else:
        assert draft.examples
        stored = [asdict(draft), draft.warnings]
    assert is_storable_json(stored)
