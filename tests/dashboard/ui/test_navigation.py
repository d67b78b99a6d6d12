"""The tabs, the Overview, and the addresses that people and webhooks already hold."""

import re

import pytest

from dashboard.ui import navigation
from playbooks.review import bullet_edits
from tests.dashboard.auth.test_access import PAGES
from tests.support.routes import url_table

T = "/t/acme"
P = f"{T}/playbooks/support"
EUROS, DOLLARS = "Always quote prices in euros.", "Always quote <b>prices</b> in dollars."


def links(page, menu):
    """The titles in one menu, with a star on the current one."""
    nav = re.search(rf'<nav[^>]* aria-label="{menu}">(.*?)</nav>', page.text, re.S)
    found = re.findall(r'aria-current="(\w+)">([^<]+)', nav[1]) if nav else []
    return [title.strip() + ("*" if state == "page" else "") for state, title in found]


def next_step(browser):
    step = re.search(r'aria-label="Next step">(.*?)</section>', browser.get(f"{P}/").text, re.S)
    return re.search(r'href="([^"]+)"', step[1])[1]


def test_a_playbook_has_six_tabs_and_a_team_four(desk):
    page = desk.browser().get(f"{P}/trends/outcomes/")
    tabs = ["Overview", "Bullets", "Review", "Improve", "Traffic*", "Releases"]
    assert links(page, "Playbook") == tabs
    assert "Trends*" in links(page, "Pages of this tab")
    assert links(page, "Team") == ["Home", "Inbox", "Datasets", "Team"]


def test_a_menu_offers_only_what_the_role_may_open(desk):
    page = desk.browser("viewer").get(f"{T}/audit/")
    assert links(page, "Pages of this tab") == ["Members", "Connections", "Audit*"]


def test_each_page_of_a_playbook_is_under_one_tab():
    pages = [page for tab in navigation.PLAYBOOK.values() for page in tab]
    homes = {
        name: sum(page.covers(name) for page in pages)
        for name, route in url_table()
        if route.startswith("/t/<slug:team>/playbooks/") and "GET" in PAGES[name]
    }
    assert {name for name, count in homes.items() if count != 1} <= {
        "settings",
        "policy",
        "clone",
        "export",
    }


@pytest.mark.parametrize("query", ["section=money", "q=euros&by=meaning", "page=2"])
def test_an_old_link_to_some_bullets_still_shows_them(desk, query):
    assert desk.browser().get(f"{P}/?{query}")["Location"] == f"{P}/bullets/?{query}"


def test_the_addresses_that_webhooks_have_sent_still_open(desk):
    proposal = desk.propose("ADD", content=EUROS).proposal
    job = desk.start(desk.dataset())
    for path in (f"{P}/revisions/", f"{T}/proposals/{proposal.pk}/", f"{T}/jobs/{job.pk}/"):
        assert desk.browser().get(path, follow=True).status_code == 200


def test_the_overview_names_one_next_step_as_the_playbook_grows(desk):
    browser, api = desk.browser(), desk.api()
    assert next_step(browser) == f"{P}/jobs/"
    op = desk.propose("ADD", content=EUROS)
    assert next_step(browser) == f"{T}/proposals/{op.proposal_id}/"
    api.post(f"/operations/{op.pk}/accept", {})
    assert next_step(browser) == f"{P}/connect/"
    desk.release("production", 1)
    desk.add(DOLLARS)
    assert next_step(browser) == f"{P}/revisions/"
    assert "production: revision 1" in browser.get(f"{P}/").text
    job = desk.start(desk.dataset(), "evaluate")
    assert next_step(browser) == f"{T}/jobs/{job.pk}/"


def test_the_overview_shows_the_latest_test_score(desk):
    assert "Not measured" in desk.browser().get(f"{P}/").text
    test = desk.run(desk.dataset(), "evaluate").result.after.test
    page = desk.browser().get(f"{P}/").text
    assert f">{test.mean:.1%}</a>" in page
    assert f"on {test.count} test examples of parcels" in page
    assert "last used by" in desk.browser().get(f"{P}/datasets/").text


def test_a_revision_quotes_its_bullet_as_it_read_then(desk):
    first, second = desk.add(EUROS), desk.add("Greet each customer by name.")
    desk.edit(first, content=DOLLARS)
    bullet_edits.bullet_delete(
        actor=desk.operator, playbook=desk.playbook, bullet_id=first.id, version=None
    )
    desk.withdraw(second, reason="Rude.")
    page = desk.browser().get(f"{P}/revisions/").text
    escaped = "Always quote &lt;b&gt;prices&lt;/b&gt; in dollars."
    assert re.findall(r"Revision \d</a> (.*)", page) == [
        "Withdrew “Greet each customer by name.”",
        f"Removed “{escaped}”",
        f"Edited “{escaped}”",
        "Added “Greet each customer by name.”",
        f"Added “{EUROS}”",
        "Created",
    ]
    assert desk.playbook.revisions.get(number=1).summary == f"Added {first.id}"
