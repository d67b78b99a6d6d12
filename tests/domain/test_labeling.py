import json

import pytest

from playbooks.domain.answer_controls import answer_from, controls_for
from playbooks.domain.errors import Invalid
from playbooks.domain.labeling import input_fingerprint, labels_among


@pytest.mark.parametrize(
    ("one", "other", "is_near"),
    [
        ("Where is order 1042?", "where is  order 77", True),
        ("Refund #12, please!", "Refund #9981 please", True),
        ("Track AB-123456 for a@b.test", "Track XY-998877 for c@d.test", True),
        ("Refund $50", "Refund $5000", False),
        ("It weighs 1.5 kg", "It weighs 15 kg", False),
        ("What is 2 + 3?", "What is 2 - 3?", False),
        ("I was charged", "I was not charged", False),
        ("配送が遅い", "請求が二重", False),
    ],
)
def test_only_case_punctuation_and_ids_make_inputs_near_equal(one, other, is_near):
    assert (input_fingerprint({"a": one}) == input_fingerprint({"b": other})) is is_near


def test_labels_are_few_short_answers():
    assert labels_among(["a", "b"] * 3) == {"a", "b"}
    assert not labels_among(["a", "b", "c", "a"])
    assert not labels_among(['{"a": 1}', '{"a": 2}'] * 3)


def test_a_control_keeps_its_fields_kind_and_leaves_the_rest_alone():
    output = (
        '{"zip": "007", "sum": 1.5, "paid": true, "to": {"city": " Ulm"}, "tags": [], "n": null}'
    )
    controls = controls_for(output, ['{"n": 3, "note": "x"}'])
    assert {c.label: c.kind for c in controls} == {
        "zip": "text",
        "sum": "number",
        "paid": "boolean",
        "to › city": "text",
        "tags": "list",
        "n": "number",
        "note": "text",
    }
    typed = {c.name: c.text for c in controls}
    assert json.loads(answer_from(output, controls, typed)) == json.loads(output)
    typed = dict(zip(typed, ["008", "2", "false", "Bonn", "a\r\nb", "4", "Hi"], strict=True))
    assert json.loads(answer_from(output, controls, typed)) == {
        "zip": "008",
        "sum": 2,
        "paid": False,
        "to": {"city": "Bonn"},
        "tags": ["a", "b"],
        "n": 4,
        "note": "Hi",
    }
    for odd in ("two", "NaN", "true"):
        with pytest.raises(Invalid, match="“sum” must be a number"):
            answer_from(output, controls, {controls[1].name: odd})


def test_prose_gets_controls_only_where_the_other_answers_are_json():
    assert controls_for("Sorry.", ["billing"]) == []
    (control,) = controls_for('Here: ```json\n{"a": 1}\n```', ['{"a": 2}'])
    assert control.text == "1"
