import pytest

from playbooks.traffic.selectors import run_lists
from playbooks.traffic.selectors.run_lists import RunFilters, run_page
from tests.support.traffic import report

P = "/t/acme/playbooks/support"


@pytest.mark.parametrize(
    ("filters", "wanted"),
    [
        (RunFilters(), range(11, -1, -1)),
        (RunFilters(q="CAFE"), [8, 4, 0]),
        (RunFilters(q="cafe answer4"), [4]),
        (RunFilters(q="key1"), [1]),
        (RunFilters(show="unknown"), [11, 8, 5, 2]),
        (RunFilters(show="failed", unit="u0"), [6, 0]),
        (RunFilters(worst_first=True), [9, 6, 3, 0, 10, 7, 4, 1]),
        (RunFilters(worst_first=True, q="café"), [0, 4]),
    ],
)
def test_pages_give_each_match_once_however_few_runs_a_request_scans(
    desk, monkeypatch, filters, wanted
):
    monkeypatch.setattr(run_lists, "SCANNED", 5)
    for n in range(12):
        said = {"key": f"key{n}", "unit": f"u{n % 2}", "score": (1e-9, 1 / 1.1, None)[n % 3]}
        report(desk, {"text": "Tea" if n % 4 else "Café"}, f"answer{n}", **said)
    pages = [run_page(desk.playbook, filters, size=3)]
    while pages[-1].after:
        pages.append(run_page(desk.playbook, filters, pages[-1].after, size=3))
    assert [run.key for page in pages for run in page.runs] == [f"key{n}" for n in wanted]


def test_a_chat_reads_as_a_chat_and_bad_scores_are_told_of(desk):
    chat = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "A <wet> box"}]
    run = report(desk, chat, {"role": "assistant", "content": "Sorry!"}, score=0)
    report(desk, "Hello")
    browser = desk.browser("viewer")
    listed, page = (browser.get(f"{P}/runs/{part}").text for part in ("?after=x", f"{run.pk}/"))
    for text in (listed, page):
        assert all(shown in text for shown in ("A &lt;wet&gt; box", "Sorry!", "Score 0"))
        assert "&quot;role&quot;" not in text
    assert ("Unknown" in listed, "Be kind." in listed, "Be kind." in page) == (True, False, True)
    learning = browser.get(f"{P}/learning/").text
    assert ("1 run scored badly" in learning, "No run has reported" in learning) == (True, False)
