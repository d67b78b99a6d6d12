"""From traffic to a release, and back from a bad one, on the real server and workers."""

import json
import re

import pytest
from playbook_desk_client import Playbook
from playwright.sync_api import expect

from dashboard.launcher.processes import wait_until
from tests.browser.steps import press
from tests.support import parcels
from tests.support.receiver import Receiver
from tests.support.traffic import TEAMS


@pytest.fixture
def app_of(product):
    """Makes the client of an app that is served `production`."""
    token = product.manage("create_token", "main", "--role", "app").stdout
    return lambda slug: Playbook(slug, url=product.url, token=token, label="production")


def serve(playbook, users):
    """Route a ticket for each user. Returns the runs' keys, and whether each was right."""
    tickets, results = list(TEAMS), {}
    for user in range(users):
        ticket = tickets[user % len(tickets)]
        with playbook.run({"ticket": ticket}, unit=f"user-{user}") as run:
            run.output = parcels.answer(run.prompt(), ticket)
        results[run.key] = run.output == TEAMS[ticket]
    assert playbook.flush(60)
    return results


def score_late(playbook, results):
    for key, was_right in results.items():
        playbook.score(key, float(was_right))
    assert playbook.flush(60)


def open_tab(page, tab, name):
    page.get_by_role("navigation", name="Playbook").get_by_role("link", name=tab).click()
    page.get_by_role("link", name=name, exact=True).click()


def release_to_a_fifth(page):
    open_tab(page, "Releases", "Experiments")
    page.get_by_label("Share, in %").fill("20")
    page.get_by_role("button", name="Start the experiment").click()
    expect(page.get_by_role("heading", name="on 20% of production")).to_be_visible()


def label_by_keyboard(page, count):
    asked = page.locator(".turn .text")
    for _ in range(count):
        team = TEAMS[ticket := asked.inner_text()]
        if team == "general":
            press(page, "a")
        else:
            press(page, "e")
            page.keyboard.type(team)
            page.keyboard.press("Control+Enter")
        expect(asked).not_to_have_text(ticket)


def test_from_a_trace_file_with_no_labels_to_a_promotion(page, api, model_server, app_of):
    instruction = "Route the ticket."
    api.post("/playbooks", json={"slug": "loop", "name": "Loop", "instruction": instruction})
    api.post("/connections", json={"slug": "loop", "base_url": model_server.url, "model": "any"})
    program = {"instruction": instruction, "student": "loop"}
    api.put("/playbooks/loop/program", json=program).raise_for_status()
    api.put("/playbooks/loop/labels/production", json={"revision": 0}).raise_for_status()
    traces = "\n".join(
        json.dumps({"input": [{"role": "user", "content": ticket}], "output": "general"})
        for ticket in TEAMS
    )

    page.goto("/t/main/playbooks/loop/runs/")
    page.get_by_role("link", name="Import traces").click()
    file = {"name": "traces.jsonl", "mimeType": "text/plain", "buffer": traces.encode()}
    page.get_by_label("Trace file").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="Start labeling").click()
    label_by_keyboard(page, 40)
    assert api.get("/datasets/loop-live/examples").json()["count"] == 40

    page.get_by_role("link", name="Run a job").click()
    page.get_by_role("button", name="Start job").click()
    page.get_by_role("link", name="Review the changes").click(timeout=180_000)
    page.get_by_role("button", name="Accept all").click()
    expect(page.locator("main")).to_contain_text("3 accepted")
    learned = api.get("/playbooks/loop/render").text
    assert api.get("/playbooks/loop/render?label=production").text == ""

    release_to_a_fifth(page)
    with app_of("loop") as app:
        results = serve(app, 300)
        page.reload()
        expect(page.locator("main")).to_contain_text("Too early to tell")
        score_late(app, results)
    page.reload()
    expect(page.locator("main")).to_contain_text("Revision 3 is better")
    expect(page.locator(".chart .scatterlayer .trace")).to_have_count(3)
    assert api.get("/playbooks/loop/render?label=production").text == ""

    page.get_by_role("button", name="Promote to everyone").click()
    expect(page.locator("main")).to_contain_text("Promoted by admin")
    with app_of("loop") as app:
        assert app.prompt() == f"{instruction}\n\n{learned}"
        assert all(serve(app, 20).values())


def test_a_harmful_revision_is_rolled_back_with_nobody_watching(page, api, app_of):
    api.post("/playbooks", json={"slug": "harm", "name": "Harm"}).raise_for_status()
    rules = [*list(parcels.TEAMS.items())[:3], ("parcel", "billing")]
    for topic, team in rules:
        bullet = {"section": "routing", "content": parcels.rule(topic, team)}
        api.post("/playbooks/harm/bullets", json=bullet).raise_for_status()
    api.put("/playbooks/harm/labels/production", json={"revision": 3}).raise_for_status()
    page.goto("/t/main/playbooks/harm/")
    release_to_a_fifth(page)

    with Receiver() as receiver, app_of("harm") as app:
        hook = {"name": "harm", "url": receiver.url, "playbook": "harm"}
        webhook = api.post("/webhooks", json=hook).raise_for_status().json()
        score_late(app, serve(app, 300))
        wait_until(lambda: receiver.requests, seconds=90)
        api.delete(f"/webhooks/{webhook['id']}")
    (told,) = (request.json for request in receiver.requests)
    assert (told["type"], told["data"]["status"]) == ("experiment.ended", "rolled_back")
    assert (told["data"]["revision"], told["data"]["url"]) == (4, page.url)
    with app_of("harm") as app:
        assert all(serve(app, 100).values())

    page.get_by_role("button", name="Promote to everyone").click()  # on the page from before
    expect(page.locator("main")).to_contain_text("Nothing was changed")
    expect(page.locator("main")).to_contain_text("Revision 4 is worse")
    page.get_by_role("link", name="Audit", exact=True).click()
    event = page.locator(".events > li").filter(has_text="rolled back")
    expect(event).to_contain_text(re.compile(r"the rollback rule rolled back\s+experiment \d+"))
    expect(event).to_contain_text("verdict: worse")
