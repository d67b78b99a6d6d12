import pytest

from playbooks.domain.cell_values import matches_cell


@pytest.mark.parametrize(
    ("cell", "right", "wrong"),
    [
        ("Late box", ["late  BOX"], ["late", None, ["Late box"]]),
        ("wet,late", ["wet, late", ["wet", "late"]], ["wet", ["wet"]]),
        ("2", [2, 2.0, "2"], [3, True, None, float("nan"), float("inf")]),
        ("1", [1], [True]),
        ("0", [0], [False, None, ""]),
        ("-0.10", [-0.1], [0.1, "-0.1"]),
        ("$1,200", [1200], [1.2]),
        ("12,50 €", [12.5], [1250]),
        ("1.234,5", [1234.5], [1.2345]),
        ("1\xa0234,5", [1234.5], [234.5]),
        ("15%", [15, 0.15], [1.5]),
        ("007", ["007"], [7, "7"]),
        ("12345678901234567890", [12345678901234567890], [12345678901234567891]),
        ("2 boxes", [], [2]),
        ("TRUE", [True, "true"], [False, 1]),
        ("no", [False], [True, 0, None]),
        ("2024-02-01", ["2024-02-01T00:00:00"], ["2024-01-02", "2024-13-01", 2024, 1]),
        ("2024-02-01 09:30", ["2024-02-01T09:30:00"], ["2024-02-01"]),
        ("", [None, "", " ", [], {}], [0, False, "none", [""]]),
    ],
)
def test_a_value_of_any_type_matches_the_cell_that_says_the_same(cell, right, wrong):
    assert [value for value in right if not matches_cell(value, cell)] == []
    assert [value for value in wrong if matches_cell(value, cell)] == []
