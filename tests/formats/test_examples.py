import json
from dataclasses import replace

import pytest

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.columns import Columns, suggest
from playbooks.formats.examples import draft, read_table

ROWS = [("Où est ma carte, svp?", "007"), ('Say "hi"\nand go', "1.10"), ("Köln; Straße", "café")]
CLEAN = 'text,label\n"Où est ma carte, svp?",007\n"Say ""hi""\nand go",1.10\nKöln; Straße,café\n'
SEMICOLONS = 'text;label\nOù est ma carte, svp?;007\n"Say ""hi""\nand go";1.10\n"Köln; Straße";café'
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
JSONL = "\n".join(map(json.dumps, RECORDS))


def read(data, limits=None, **chosen):
    table = read_table(data if isinstance(data, bytes) else data.encode(), limits or Limits())
    return draft(table, suggest(table, Columns(**chosen)))


def pairs(found):
    return [(example.input_text, example.expected) for example in found.examples]


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "semicolons": SEMICOLONS,
    "tabs": SEMICOLONS.replace(";", "\t").replace("Köln\t", "Köln;"),
    "excel's hint": "sep=;\n" + SEMICOLONS,
    "a title and empty rows": "Tickets, March,\n,,\n\n".replace(
        "Tickets, March", '"Tickets, March"'
    )
    + CLEAN
    + ",\n\n",
    "spaces after commas": CLEAN.replace("text,", "text, ").replace(",007", ", 007"),
    "jsonl": JSONL,
    "jsonl from windows": ("\ufeff" + JSONL + "\n\n").replace("\n", "\r\n"),
    "jsonl pasted from a chat": f"```jsonl\n// exported today\n{JSONL}\n```",
    "jsonl with bare numbers": JSONL.replace('"1.10"', "1.10"),
    "a json list": json.dumps(RECORDS, indent=2, ensure_ascii=False),
}


@pytest.mark.parametrize("data", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert pairs(read(data)) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_japanese_stays_japanese(encoding):
    text = "配送が遅いので、注文をキャンセルしてください。"
    assert pairs(read(f"text,label\n{text},配送\n".encode(encoding))) == [(text, "配送")]


def test_json_in_a_cell_is_read_intact_or_refused_with_its_line():
    assert pairs(read('text,label\n{"size":"M"},a')) == [('{"size":"M"}', "a")]
    with pytest.raises(Invalid, match="Line 3"):
        read('text,label\nfine,a\n{"size":"M","qty":2},a')


def test_a_nested_value_becomes_json_text_with_its_numbers_as_typed():
    found = read('{"input": {"q": "é", "n": [1.10, true]}, "expected_output": "no", "id": 4}')
    assert pairs(found) == [('{"q": "é", "n": [1.10, true]}', "no")]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "empty"),
        ("text,label\n", "no rows"),
        ("just one column\nof text\n", "two or more columns"),
        ('text,label\nfine,a\n"never closed,b\nmore,c\n', "Line 3: a quoted cell"),
        ("text,text\na,b\n", "Line 1: 2 columns are named “text”"),
        ("text,label\nfine,a\nnul\0,b\n", "Line 3: a NUL"),
        ("text,label\néé,a\n".encode() + b"caf\xe9,b\n", "Line 3: a character is not valid"),
        (b"PK\x03\x04rest", "workbook"),
        (JSONL + '\n{"text": "cut', "Line 4 is not valid JSON"),
        (JSONL + "\n[1]", "Line 4: each example must be a JSON object"),
        ('{"text": "a", "text": "b"}', "given twice"),
        ('{"text": "\\ud800", "label": "a"}', "Line 1: a .u escape"),
        ("text,label,split\na,b,train\nc,d,later\n", "Line 3: “split” is “later”"),
        ("ticket,tier,team\na,b,c\n", "which column holds the expected answer"),
        ('{"messages": [{"role": "user", "content": "a"}]}', "chat fine-tuning"),
        ("ticket,tier,label\na,b,c\n", "which column holds the input"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause_and_place(data, message):
    with pytest.raises(Invalid, match=message):
        read(data)


def test_the_expected_column_cannot_also_be_an_input():
    with pytest.raises(Invalid, match="handed its answer"):
        read(CLEAN, inputs=("text", "label"), expected="label")


def test_several_inputs_reach_the_student_as_one_object_without_the_rest():
    found = read(
        "id,Ticket,tier,team\n9,Box was wet,gold,zq\n", inputs=("tier", "ticket"), expected="team"
    )
    assert pairs(found) == [('{"tier": "gold", "Ticket": "Box was wet"}', "zq")]


def test_no_row_is_left_out_or_contradicted_in_silence():
    found = read("text,label\na,x\n,x\nb,\nA,y\nc\n")
    assert found.warnings == [
        "Left out 1 row with no input: line 3.",
        "Left out 2 rows with no expected answer: lines 4, 6.",
        "Equal inputs have different answers: lines 2, 5.",
    ]


def test_a_list_of_answers_is_not_taken_for_one_in_silence():
    assert "compared as one text" in read('{"input": "91?", "ideal": ["No", "N"]}').warnings[0]


def test_a_split_column_is_obeyed_and_a_leak_is_named():
    found = read("text,label,split\na,x,Train\nb,x,dev\na,x,test\n")
    assert [example.split for example in found.examples] == ["train", "validation", "test"]
    assert "different splits, which flatters the scores: lines 2, 4" in found.warnings[0]


@pytest.mark.parametrize(
    ("limit", "at_the_edge", "data"),
    [
        ("upload_bytes", len(CLEAN.encode()), CLEAN),
        ("examples", 3, CLEAN),
        ("cell_chars", 21, CLEAN),
        ("json_depth", 3, '{"text": [["a"]], "label": "b"}'),
    ],
)
def test_a_limit_admits_its_edge_and_refuses_one_more(limit, at_the_edge, data):
    assert read(data, replace(Limits(), **{limit: at_the_edge})).examples
    with pytest.raises(TooLarge):
        read(data, replace(Limits(), **{limit: at_the_edge - 1}))


def test_endless_nesting_is_refused_not_crashed_on():
    with pytest.raises(TooLarge, match="nests deeper"):
        read('{"text": ' + "[" * 100_000)
