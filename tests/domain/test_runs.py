import pytest
from scipy.stats import binomtest

from playbooks.domain.errors import Invalid
from playbooks.domain.runs import Rate, RunReport


@pytest.mark.parametrize(("good", "runs"), [(0, 1), (7, 10), (50, 50), (333, 1000)])
def test_the_interval_is_wilsons(good, runs):
    rate = Rate.of(good, runs)
    assert (rate.low, rate.high) == pytest.approx(
        tuple(binomtest(good, runs).proportion_ci(method="wilson"))
    )


def test_the_outcome_is_the_score_or_else_what_the_signals_say():
    failed, repaired = ({"kind": kind, "message": ""} for kind in ("tool_error", "resolved_error"))
    assert RunReport(score=0.8, signals=[failed]).outcome == 0.8
    assert [RunReport(signals=s).outcome for s in ([], [repaired], [repaired, failed])] == [
        None,
        None,
        0,
    ]


@pytest.mark.parametrize(
    ("field", "value"),
    [
        *(("trace_url", url) for url in ("javascript:alert(1)", "//a.test", "http://", "http://[")),
        *(("trace_url", url) for url in (" https://a.test", "ht\ntp://a.test", "data:text/html,")),
        ("score", 1.5),
        ("score", float("nan")),
        ("key", "k" * 201),
        ("input", {"text": "a\0b"}),
        ("output", [float("inf")]),
        ("signals", [{"kind": "oops", "message": ""}]),
        ("signals", [{"kind": "dead_end"}]),
    ],
)
def test_a_report_is_refused_by_the_field_at_fault(field, value):
    with pytest.raises(Invalid, match=field):
        RunReport(**{field: value})


def test_text_that_only_spells_out_a_nul_is_kept():
    assert RunReport(input="\\u0000").input == "\\u0000"
