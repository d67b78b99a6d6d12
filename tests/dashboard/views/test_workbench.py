"""Browsing, trends, the inbox and the audit, as their pages show them."""

import csv
import io
import json
import re
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone

from playbooks.content.votes import ledger_write
from playbooks.domain.ops import CountChange
from playbooks.formats.spreadsheet import csv_lines
from playbooks.models import Playbook, VoteKind
from tests.support.forms import form_for, submit

T = "/t/acme"
P = f"{T}/playbooks/support"
FILE = """## money
[good] helpful=9 harmful=1 :: Quote prices in euros.
[bad] helpful=1 harmful=4 :: Round every price up to the next hundred.
## tone
[idle] helpful=0 harmful=0 :: Be careful with angry customers.
"""


@pytest.fixture
def browser(desk):
    desk.load(FILE)
    desk.edit(desk.bullet("good"), tags=["checked"], pinned=True)
    return desk.browser()


def vote(desk, key, days_ago, helpful=0, harmful=0):
    at = timezone.now() - timedelta(days=days_ago)
    ledger_write(
        desk.playbook, [CountChange(key, helpful, harmful)], kind=VoteKind.VOTE, origin="t", at=at
    )


def figure(page):
    return json.loads(re.search(r'application/json">(.*?)</script>', page.text)[1])["data"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ("", "good bad idle"),
        ("section=tone", "idle"),
        ("show=flagged", "idle"),
        ("show=unused", "idle"),
        ("show=harmful", "bad"),
        ("show=pinned", "good"),
        ("tag=checked", "good"),
        ("source=manual", ""),
        ("sort=worst", "bad idle good"),
        ("sort=longest&section=money", "bad good"),
        ("q=PRICE+up", "bad"),
        ("q=currency&by=meaning&show=pinned", "good"),
        ("sort=nonsense&page=x", "good bad idle"),
    ],
)
def test_filters_and_order_live_in_the_address(browser, embedding_model, query, ids):
    assert (
        re.findall(r'aria-label="Select (\w+)"', browser.get(f"{P}/bullets/?{query}").text)
        == ids.split()
    )


def test_statistics_add_up_and_warn_past_the_budget(browser):
    page = browser.get(f"{P}/sections/").text
    assert re.findall(r'data-label="\w+">([^<]*)', page)[:5] == ["2", "10", "5", "0.67", "21"]
    assert "over its size budget" not in page
    submit(browser, f"{P}/settings/", "settings", token_budget=31)
    assert "over its size budget" in browser.get(f"{P}/sections/").text


def test_imported_counts_are_a_starting_balance_and_not_a_spike(desk, browser):
    vote(desk, "good", 40, helpful=5)
    vote(desk, "good", 1, helpful=2)
    vote(desk, "idle", 0, harmful=3)
    helpful, harmful, marks = figure(browser.get(f"{P}/trends/"))
    assert (sum(helpful["y"]), helpful["y"][-2:], harmful["y"][-2:]) == (2, [2, 0], [0, 3])
    assert marks["text"] == ["r2"]

    def totals(url):
        return [(line["y"][0], line["y"][-1]) for line in figure(browser.get(url))[:2]]

    assert totals(f"{P}/trends/?counts=total") == [(15, 17), (5, 8)]
    assert totals(f"{P}/trends/?counts=total&section=tone") == [(0, 0), (0, 3)]
    assert totals(f"{P}/bullet/good/?counts=total") == [(14, 16), (1, 1)]
    assert (
        len(figure(browser.get(f"{P}/trends/?since=0001-01-01&until=9999-12-31"))[0]["x"]) == 3661
    )


def test_a_bullet_turns_harmful_by_its_recent_votes_whatever_its_past(desk, browser):
    vote(desk, "good", 3, helpful=1, harmful=3)
    vote(desk, "bad", 20, harmful=9)
    turning = browser.get(f"{P}/trends/").text.partition("Turning harmful")[2]
    assert re.findall(r"/bullet/(\w+)/", turning) == ["good"]


def test_a_person_votes_once_a_day_in_each_direction(desk, browser):
    for direction in ("helpful", "helpful", "harmful"):
        browser.post(f"{P}/vote/idle/", {"vote": direction})
    assert (desk.bullet("idle").helpful, desk.bullet("idle").harmful, desk.playbook.revision) == (
        1,
        1,
        2,
    )


def test_a_bullets_page_tells_its_lineage_and_versions(desk, browser):
    form = {
        "bullets": ["2:good", "1:bad"],
        "section": "money",
        "content": "Quote whole euros only.",
    }
    page = browser.post(f"{P}/merge/", form, follow=True)
    assert re.search(r"Merged from .*bad.*good", page.text)
    assert "▲ 10 helpful" in page.text
    source = browser.get(f"{P}/bullet/good/").text
    assert f'merged into <a href="{page.redirect_chain[-1][0]}"' in source
    assert "<b>pinned</b> · <b>tags: checked</b>" in source


def test_only_the_text_that_was_previewed_is_applied(desk, browser):
    url, form = (
        f"{P}/text/?section=tone",
        {"revision": 2, "text": "### tone\n- Apologise only once."},
    )
    preview = browser.post(url, form)
    token = re.search(r'name="apply" value="(\w+)"', preview.text)[1]
    retyped = browser.post(
        url, form | {"apply": token, "text": "### tone\n- Apologise twice over."}
    )
    assert ("Apologise twice over." in retyped.text, desk.playbook.revision) == (True, 2)
    form_for(preview, "outline").send(browser, "outline", apply=token, **form)
    assert desk.bullets()[-1].content == "Apologise only once."


def test_saving_an_old_settings_page_changes_only_what_was_retyped(desk, browser):
    opened = form_for(browser.get(f"{P}/settings/"), "settings")
    desk.api().send("PATCH", "/playbooks/support", {"description": "Theirs."})
    refused = opened.send(browser, "settings", token_budget=9)
    form_for(refused, "settings").send(browser, "settings")
    assert ("Theirs." in desk.rendered(), desk.playbook.token_budget) == (True, 9)


def test_a_hidden_file_among_several_is_not_passed_over(browser):
    files = [SimpleUploadedFile(name, b"- Freeze the clock.") for name in ("a.md", ".cursorrules")]
    assert (
        "a new playbook, cursorrules"
        in browser.post(f"{T}/imports/", {"file": files}, follow=True).text
    )


def test_a_nul_in_any_field_is_refused_not_crashed_on(browser):
    assert browser.post(f"{P}/change/", {"action": "pin", "bullets": "1:a\0"}).status_code == 422


def test_bullets_with_equal_counts_each_get_a_dot_of_their_own(desk, browser):
    vote(desk, "idle", 0, helpful=9, harmful=1)
    helpful, harmful = figure(browser.get(f"{P}/trends/bullets/"))
    dots = set(zip(helpful["x"], helpful["y"], strict=True))
    assert (len(dots), {(round(x), round(y)) for x, y in dots}) == (2, {(9, 1)})
    assert harmful["customdata"] == ["bad"]


def test_several_files_are_previewed_and_become_playbooks(browser):
    files = [
        SimpleUploadedFile(f"{name}.json", b'[{"content": "Freeze the clock in tests."}]')
        for name in ("coding", "testing")
    ]
    preview = browser.post(f"{T}/imports/", {"file": files}, follow=True)
    assert "Delia into a new playbook, testing" in preview.text
    assert Playbook.objects.count() == 1
    assert "Imported 2 playbooks." in form_for(preview, "import").send(browser, "import").text


def test_the_inbox_puts_the_strongest_evidence_first_and_filters(desk, browser, model_server):
    desk.propose("BOOST", desk.bullet("good"))
    desk.connect(model_server)
    desk.run(desk.dataset())
    boost, *verified = desk.ops()
    browser.post(f"{T}/ops/{boost.pk}/comment/", {"text": "Seen it work."})

    def listed(query=""):
        return [
            int(pk)
            for pk in re.findall(
                r'name="ops" value="\d+:(\d+)"', browser.get(f"{T}/inbox/?{query}").text
            )
        ]

    assert listed() == [*(op.pk for op in verified), boost.pk]
    assert listed("type=BOOST") == listed("verdict=unverified") == [boost.pk]
    assert listed("q=late&playbook=support") == [verified[1].pk]
    assert "Seen it work." in browser.get(f"{T}/ops/{boost.pk}/").text
    browser.post(
        f"{T}/inbox/", {"decision": "reject", "reason": "Later", "ops": listed("type=ADD")}
    )
    assert [op.decision_reason for op in desk.ops()] == ["", "Later", "Later", "Later"]


def test_the_audit_is_filtered_and_exported_as_a_spreadsheet_reads_it(desk, browser):
    desk.browser("editor").post(
        f"{P}/add/", {"section": "s", "content": "配送が遅いときは謝ってください 🙂"}
    )
    response = browser.get(f"{T}/audit/?action=bullet&actor=editor&csv=1")
    data = b"".join(response.streaming_content)
    (event,) = csv.DictReader(io.StringIO(data.decode("utf-8-sig")))
    assert data.startswith(b"\xef\xbb\xbf")
    assert (event["actor"], event["action"]) == ("acme-editor", "bullet.added")
    assert "配送が遅いときは謝ってください 🙂" in event["after"]
    assert "No event matches" in browser.get(f"{T}/audit/?until=2001-01-01").text


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", "  =1"])
def test_no_cell_of_an_export_runs_as_a_formula(cell):
    assert next(csv.reader(list(csv_lines([[cell, "a=b"]]))[1:])) == [f"'{cell}", "a=b"]
