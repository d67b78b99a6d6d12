import json
from dataclasses import replace

import pytest

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.formats.example_files import ReadOptions, read_table
from tests.support.example_files import pairs, read

ROWS = [("Où est ma carte, svp?", "007"), ('Say "hi"\nand go', "1.10"), ("Köln; Straße", "café")]
CLEAN = 'text,label\n"Où est ma carte, svp?",007\n"Say ""hi""\nand go",1.10\nKöln; Straße,café\n'
SEMICOLONS = 'text;label\nOù est ma carte, svp?;007\n"Say ""hi""\nand go";1.10\n"Köln; Straße";café'
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
JSONL = "\n".join(map(json.dumps, RECORDS))


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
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
    "spaces before commas": CLEAN.replace('",', '" ,'),
    "tildes": SEMICOLONS.replace(";", "~").replace("Köln~", "Köln;"),
    "export details": "# Made: today, by me\nCategory,Support\n" + CLEAN,
    "a repeated header": CLEAN.replace("Köln", "text,label\nKöln"),
    "csv pasted from a chat": f"```csv\n{CLEAN}```\n",
    "decomposed accents": CLEAN.replace("é", "e\u0301"),
    "two columns of notes": CLEAN.replace("text,label", "text,label,notes,notes"),
    "a list within an object": json.dumps({"data": RECORDS, "meta": {"page": 1}}),
    "a list for each split": json.dumps({"train": RECORDS[:2], "test": RECORDS[2:]}),
    "a data frame by column": json.dumps(
        {name: {n: record[name] for n, record in enumerate(RECORDS)} for name in ("text", "label")}
    ),
    "a yaml list": "".join(f"- text: {json.dumps(text)}\n  label: {a}\n" for text, a in ROWS),
    "yaml pasted from a chat": "```yaml\n"
    + "".join(f"- text: {json.dumps(text)}\n  label: {a}\n" for text, a in ROWS)
    + "```\n",
    "jsonl": JSONL,
    "jsonl from windows": ("\ufeff" + JSONL + "\n\n").replace("\n", "\r\n"),
    "jsonl pasted from a chat": f"```jsonl\n// exported today\n{JSONL}\n```",
    "jsonl with bare numbers": JSONL.replace('"1.10"', "1.10"),
    "a json list": json.dumps(RECORDS, indent=2, ensure_ascii=False),
}


@pytest.mark.parametrize("data", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(data):
    assert pairs(read(data)) == ROWS


def test_windows_1252_is_found_in_a_few_rows_and_can_be_named_for_fewer():
    data = (CLEAN + "Ma carte a été refusée à la caisse,bloquée\n").encode("cp1252")
    assert pairs(read(data))[:3] == ROWS
    assert pairs(read(CLEAN.encode("cp1252"), reading=ReadOptions(encoding="cp1252"))) == ROWS


@pytest.mark.parametrize("encoding", ["utf-8", "cp932"])
def test_japanese_stays_japanese(encoding):
    text = "配送が遅いので、注文をキャンセルしてください。"
    assert pairs(read(f"text,label\n{text},配送\n".encode(encoding))) == [(text, "配送")]


@pytest.mark.parametrize(
    "cell", ['{"size":"M"}', '{"size":"M","qty":2}', '[{"a": 1}, {"b": "x,y"}]']
)
@pytest.mark.parametrize("header", ["text,label", "text,label,note"])
def test_bare_json_in_a_cell_is_read_intact(header, cell):
    assert pairs(read(f"{header}\n{cell},a\nfine,{cell}")) == [(cell, "a"), ("fine", cell)]


def test_broken_json_in_a_cell_is_refused_and_never_shifted_into_the_next_column():
    with pytest.raises(Invalid, match="Line 3: a cell looks like JSON"):
        read("text,label,note\nfine,a,\n{'size':'M','qty':2},a")


def test_a_nested_value_becomes_json_text_with_its_numbers_as_typed():
    found = read('{"text": {"q": "é", "n": [1.10, true]}, "expected": [{"a": 1.0}], "id": 4}')
    assert pairs(found) == [('{"q": "é", "n": [1.10, true]}', '[{"a": 1.0}]')]


def test_tsv_without_quoting_keeps_its_quotes():
    found = read('text\tlabel\nfine\ta\n"Late" is an understatement\tb\n')
    assert pairs(found) == [("fine", "a"), ('"Late" is an understatement', "b")]


def test_two_stray_quotes_do_not_swallow_rows_in_silence():
    found = read('text,label\n"one,a\ntwo,b\nthree",a\n')
    assert found.warnings == ["A quoted cell seems to hold whole rows: line 2."]


def test_a_file_without_a_header_is_asked_about():
    data = "Box was wet,freight\nCard declined,billing\n"
    with pytest.raises(Invalid, match="If line 1 is not the header"):
        read(data)
    found = read(data, reading=ReadOptions(header=0), expected="column 2")
    assert pairs(found) == [("Box was wet", "freight"), ("Card declined", "billing")]
    assert "looks like an example" in read("Hi,answer\nYo,answer\n").warnings[0]


def test_an_example_that_reads_like_a_header_stays_an_example():
    assert len(read("ticket,team\nHi,sales\nmessage,answer\n", expected="team").examples) == 2


def test_an_encoding_or_a_separator_that_cannot_be_guessed_can_be_named():
    data = "soru#cevap\nKargom nerede, ağabey?#taşıma\n".encode("cp1254")
    found = read(data, reading=ReadOptions(separator="#", encoding="cp1254"), expected="cevap")
    assert (pairs(found), found.warnings) == ([("Kargom nerede, ağabey?", "taşıma")], [])


def test_examples_on_one_line_are_counted_so_that_a_warning_can_point_at_one():
    found = read(json.dumps([*RECORDS, {"text": "no label"}]))
    assert "Left out 1 row with no expected answer: line 4." in found.warnings


def test_progress_is_counted_in_rows():
    counts = []
    read_table(b"text,label\n" + b"a,b\n" * 10_001, Limits(), on_progress=counts.append)
    assert counts == [5000, 10_000]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ("", "empty"),
        ("text,label\n", "no rows"),
        ("just one column\nof text\n", "two or more columns"),
        ('text,label\nfine,a\n"never closed,b\nmore,c\n', "Line 3: a quoted cell"),
        ("text,text\na,b\n", "Line 1: 2 columns are named “text”"),
        ("text,label\nfine,a\nnul\0,b\n", "Line 3: a NUL"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(50), "Line 1 is not text .* as xlsx"),
        (b"PK\x03\x04rest", "workbook"),
        (JSONL + '\n{"text": "cut', "Line 4 is not valid JSON"),
        (JSONL + "\n[1]", "Line 4: each example must be a JSON object"),
        ('{"text": "a", "text": "b"}', "given twice"),
        ('{"text": "\\ud800", "label": "a"}', "Line 1: a .u escape"),
        ("text,label,split\na,b,train\nc,d,later\n", "Line 3: “split” is “later”"),
        ("ticket,tier,team\na,b,c\n", "which column holds the expected answer"),
        ('{"messages": [{"role": "user", "content": "a"}]}', "no expected answer: line 1"),
        ("id,label\na,b\n", "which column holds the input"),
        ("text,label\nfine,a\nlate, again,b\n", "Line 3 has 3 cells"),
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


def test_duplicates_spellings_and_rare_labels_are_reported():
    rows = [*(f"late {n},Refund" for n in range(9)), "LATE  0,Refund", "back,refund", "odd,other"]
    found = read("\n".join(["text,label", *rows]))
    assert [(finding.kind, finding.lines) for finding in found.findings] == [
        ("duplicates", [2, 11]),
        ("spellings", [12]),
        ("rare_labels", [13, 12]),
    ]
    assert "“Refund” and “refund”" in found.warnings[1]
    assert found.labels == ["Refund", "other", "refund"]


def test_what_cannot_be_seen_or_is_a_spreadsheets_error_is_pointed_out():
    first, second = read("text,label\na\xa0b,x\nc,#N/A\n").warnings
    assert first.startswith("No-break spaces")
    assert second == "A spreadsheet's error, such as #N/A, stands for a value: line 3."


def test_a_guess_at_the_inputs_names_what_it_passed_over():
    found = read("id,question,context,tier,answer\n1,Why?,Rain.,gold,wet\n")
    assert found.examples[0].inputs == {"question": "Why?", "context": "Rain."}
    assert found.warnings[0].startswith("The student will not see “tier”.")
    assert "will see “ticket”, “tier”" in read("ticket,tier,label\na,b,c\n").warnings[0]


def test_a_row_without_a_split_joins_its_equal():
    found = read("text,label,split\na,x,test\nA,y,\n")
    assert [example.split for example in found.examples] == ["test", "test"]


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
