"""Several expected columns as one JSON answer."""

import json
from datetime import date

import pytest

from playbooks.domain.errors import Invalid, TooLarge
from playbooks.domain.limits import Limits
from playbooks.engine.metrics import json_fields
from playbooks.formats.example_files import joined
from tests.support.example_files import jsonl, read, workbook

ORDERS = "message,team,qty\nwet,freight,2\nlate,delay,\n"
BOTH = ("team", "qty")


def answers(draft):
    return [example.expected for example in draft.examples]


def test_a_sheets_cells_stay_as_typed_and_a_typed_answer_to_them_is_right():
    names = ["qty", "price", "urgent", "due", "code", "gift", "to"]
    cells = [2, 12.5, True, date(2024, 2, 1), "007", None, '{"zip": 1.10}']
    found = read(workbook(Orders=[["message", *names], ["wet", *cells]]), expected=names[::-1])
    assert found.examples[0].inputs == {"message": "wet"}
    assert answers(found) == [
        '{"qty": "2", "price": "12.5", "urgent": "TRUE", "due": "2024-02-01", "code": "007", '
        '"gift": "", "to": {"zip": 1.10}}'
    ]
    typed = dict(zip(names, [2, 12.5, True, "2024-02-01", "007", None, {"zip": 1.1}], strict=True))
    assert json_fields(json.dumps(typed), answers(found)[0]).score == 1


def test_json_records_give_the_same_answers_as_a_sheet():
    records = jsonl(
        {"message": "wet", "team": "freight", "qty": 2},
        {"message": "late", "team": "delay", "qty": None},
    )
    assert answers(read(records, expected=BOTH)) == answers(read(ORDERS, expected=BOTH))


def test_a_row_is_left_out_only_if_all_its_expected_cells_are_empty():
    found = read(ORDERS + "torn,,\n", expected=BOTH)
    assert answers(found)[1:] == ['{"team": "delay", "qty": ""}']
    assert found.notes == ["Left out 1 row with no expected answer: line 4."]


def test_a_row_of_totals_is_pointed_out():
    (note,) = read(ORDERS + "Total,,2\n", expected=BOTH).notes
    assert note.endswith("looks like a sheet's total: line 4.")


def test_few_distinct_answers_do_not_make_a_label_task():
    rows = "".join(f"m{n},freight,2\n" for n in range(9))
    assert read("message,team,qty\n" + rows, expected=BOTH).labels == []


def test_no_expected_column_reaches_the_student():
    with pytest.raises(Invalid, match="“qty” cannot be both"):
        read(ORDERS, inputs=("message", "qty"), expected=BOTH)
    found = read("message,team,qty,refund\nwet,freight,2,yes", expected=BOTH)
    assert found.columns.inputs == ("message",)
    assert "will not see “refund”" in found.notes[0]
    assert read("a,b,c,expected d\n1,2,3,4", expected="c").columns.inputs == ("a", "b")


def test_the_columns_are_asked_for_unless_their_names_are_plain():
    with pytest.raises(Invalid, match="It may be several"):
        read(ORDERS)
    plain = read("mail,Expected team,expected_qty\nwet,freight,2").columns
    assert (plain.inputs, plain.expected) == (("mail",), ("Expected team", "expected_qty"))


def test_an_answer_that_is_too_long_as_a_whole_is_refused_by_its_line():
    with pytest.raises(TooLarge, match="Line 2: the expected columns have 31 characters"):
        read(ORDERS, Limits(cell_chars=20), expected=BOTH)


@pytest.mark.parametrize(
    "held", [read(ORDERS, expected=BOTH), read('text,answer\nwet,{"team": "a", "qty": 1}')]
)
def test_added_answers_take_the_datasets_spelling_and_order(held):
    more = read("message,QTY,Team\ntorn,3,freight", expected=BOTH)
    assert answers(joined(held, more, Limits()))[-1] == '{"team": "freight", "qty": "3"}'


@pytest.mark.parametrize(
    ("held", "more", "message"),
    [
        (BOTH, "team", "line 2 is not a JSON object"),
        (BOTH, ("team", "size"), "line 2 has “team”, “size”"),
        ("team", BOTH, "Choose one expected column"),
    ],
)
def test_added_answers_with_other_fields_are_refused(held, more, message):
    rows, inputs = "message,team,qty,size\nwet,freight,2,M", ("message",)
    drafts = (read(rows, inputs=inputs, expected=names) for names in (held, more))
    with pytest.raises(Invalid, match=message):
        joined(*drafts, Limits())
