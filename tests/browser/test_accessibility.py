"""Every page under axe-core, light on a desktop, and some or all again, dark on a phone.

The walk starts from the URL table. A new page is visited without being listed here, and fails
until `things` has a value for each part of its address.
"""

import re
from collections import defaultdict

import pytest
from playwright.sync_api import expect

from tests.browser.axe import AXE, BY_LOOK, findings
from tests.browser.steps import finished, playbook_with_ops, press, statuses
from tests.support import parcels
from tests.support.model_server import ModelServer
from tests.support.routes import url_table

SLUG = "accessible"
PLAYBOOK = f"/playbooks/{SLUG}"
NOT_PAGES = {"export", "job-report", "dataset-export", "bullet-row", "upload-progress"}
TWINS = ('Answer freight for messages like "wet parcel".', 'Answer freight for "wet parcel" notes.')

FRAME = [".top", "#playbook-header"]  # the same on every page, so checked on the first few


def sent(api, path, **body):
    return api.post(path, json=body).raise_for_status().json()


def staged(page, path, name, text):
    """Upload a file, and give the id of its preview."""
    page.goto(path)
    file = {"name": name, "mimeType": "text/plain", "buffer": text.encode()}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    page.wait_for_url(re.compile(r"/[\da-f-]{36}/"))
    return page.url.split("/")[-2]


@pytest.fixture
def things(page, api):
    """A playbook with something on each of its pages, and a value for each part of a URL."""
    sent(api, "/playbooks", slug=SLUG, name="Accessible")
    for text in ('Answer billing for messages like "late parcel".', *TWINS):
        bullet = sent(api, f"{PLAYBOOK}/bullets", section="routing", content=text)["id"]
    rows = "".join(f"{ticket},{team}\n" for ticket, team in parcels.ROWS[::3])
    examples = f"ticket,label\n{rows}"
    api.post("/datasets", data={"slug": SLUG}, files={"file": ("a.csv", examples)})
    started = [
        sent(api, f"{PLAYBOOK}/jobs", kind=kind, dataset=SLUG)
        for kind in ("verified_evolve", "tidy", "evaluate")
    ]
    file = {"file": ("a.md", '- Answer general for messages like "wet parcel".')}
    checked = api.post(f"{PLAYBOOK}/checks", data={"dataset": SLUG}, files=file)
    started.append(checked.raise_for_status().json())
    failure = {"kind": "tool_error", "tool": "lookup", "message": "No parcel 12"}
    run = sent(api, f"{PLAYBOOK}/runs", key="1", revision=3, input="wet box", signals=[failure])
    sent(api, f"{PLAYBOOK}/feedback", harmful=[bullet], run_key="1", comment="Wrong team.")
    told = {"example": "late box", "prediction": "billing", "feedback": "No."}
    sent(api, f"{PLAYBOOK}/updates", **told, expected="tracking")
    api.put(f"{PLAYBOOK}/labels/production", json={"revision": 2})
    experiment = sent(api, f"{PLAYBOOK}/experiments", label="production", revision=3, share=0.5)
    runs = [{"unit": str(n), "revision": 2 + n % 2, "score": n % 3 / 2} for n in range(40)]
    sent(api, f"{PLAYBOOK}/runs/batch", runs=runs)
    with ModelServer() as server:
        sent(api, "/connections", slug=SLUG, base_url=server.url, model="scripted")
        webhook = sent(api, "/webhooks", name=SLUG, url=server.url, playbook=SLUG, active=False)
        found = {
            "team": "main",
            "slug": SLUG,
            "bullet_id": bullet,
            "position": 0,
            "experiment_id": experiment["id"],
            "run_id": run["id"],
            "webhook_id": webhook["id"],
            "update_id": api.get(f"{PLAYBOOK}/updates").json()["items"][0]["job"],
            "upload_id": staged(page, "/t/main/datasets/", "a.csv", examples),
            "import_id": staged(page, "/t/main/imports/", "a.md", "- Weigh each parcel first."),
            "jobs": [finished(api, job) for job in started],
        }
        ops = api.get(f"{PLAYBOOK}/operations").json()["items"]
        page.goto(f"/t/main/jobs/{found['jobs'][0]}/calls/")
        call = page.locator("table a[href*='/calls/']").first.get_attribute("href")
        yield found | {
            "job_id": found["jobs"][0],
            "call_id": call.split("/")[-2],
            "op_id": ops[0]["id"],
            "ops": {op["type"]: op["id"] for op in ops}.values(),
            "proposal_id": ops[0]["proposal"],
            "proposals": {op["proposal"] for op in ops},
        }
        api.delete(f"/webhooks/{webhook['id']}")


def team_pages(page, things):
    parts = defaultdict(lambda: 0, things)  # enough for a route that only takes POST
    for name, route in url_table():
        if route.startswith("/t/") and name not in NOT_PAGES:
            path = re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(parts[part[1]]), route)
            if "GET" in page.request.fetch(path, method="OPTIONS").headers["allow"]:
                yield path


def test_no_page_has_a_grave_finding_or_asks_another_host(page, product, things, thorough):
    asked = []
    page.add_init_script(AXE)  # sent to the browser once
    page.on("request", lambda request: asked.append(request.url))
    paths = [
        *team_pages(page, things),
        *(f"/t/main/jobs/{job}/" for job in things["jobs"]),
        *(f"/t/main/proposals/{proposal}/" for proposal in things["proposals"]),
        *(f"/t/main/ops/{op}/" for op in things["ops"]),
        f"/t/main/ops/{things['op_id']}/?edit",
        f"/t/main{PLAYBOOK}/jobs/?kind=tidy",
        f"/t/main{PLAYBOOK}/connect/?with=typescript",
        *(f"/t/main/playbooks/bike-support/{name}" for name in ("", "runs/", "labeling/")),
        "/password/",
        "/api-docs/",
    ]
    assert len(paths) > 50
    found = {}
    for place, path in enumerate(dict.fromkeys(paths)):
        assert page.goto(path).ok, path
        expect(page.locator(".htmx-request, #api-docs:not(:has(.opblock))")).to_have_count(0)
        by_look = BY_LOOK if thorough or place % 4 == 0 else []  # the dark colours are shared
        found[path] = findings(page, FRAME if place > 5 else [], by_look)
    page.context.clear_cookies()
    for path in ("/login/", "/nowhere/"):
        page.goto(path)
        found[path] = findings(page)

    faults = [f"{path} {one}" for path in found for one in found[path]]
    assert not faults, "\n".join(faults)
    assert [url for url in asked if not url.startswith(f"{product.url}/")] == []


def test_a_grave_finding_is_noticed(page):
    page.goto("/")
    page.evaluate("""() => {
      const button = document.querySelector("main").appendChild(document.createElement("button"));
      button.style.width = "600px";
      document.querySelector("h1").style.color = "#222";
    }""")
    assert [one.split(": ")[:2] for one in findings(page)] == [
        ["light, desktop", "button-name"],
        ["dark, phone", "color-contrast"],
        ["dark, phone", "scrolls sideways"],
    ]


def tab_to(page, control):
    """Each stop on the way must show where the focus is."""
    for _ in range(80):
        page.keyboard.press("Tab")
        assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
        if control.evaluate("control => control === document.activeElement"):
            return
    pytest.fail(f"Tab never reaches {control}")


def test_an_op_is_found_and_accepted_by_keyboard_alone(page, api):
    playbook_with_ops(api, "keyboard", ["Ask for the order number first."])
    page.goto("/t/main/playbooks/keyboard/")
    for name in ("Review 1", "Review 1 change"):
        tab_to(page, page.get_by_role("link", name=name, exact=True))
        with page.expect_navigation():
            press(page, "Enter")
    tab_to(page, page.get_by_role("button", name="Accept").first)
    press(page, "Enter")
    expect(page.locator("main")).to_contain_text("1 accepted")
    assert statuses(api, "keyboard") == ["accepted"]


def test_a_menu_gives_the_focus_back_and_closes_behind_it(page):
    page.goto("/")
    summary, menu = page.locator(".top summary"), page.locator(".top .menu > div")
    tab_to(page, summary)
    for key in ("Enter", "Tab", "Escape"):
        press(page, key)
    expect(summary).to_be_focused()
    press(page, "Enter")
    expect(menu).to_be_visible()
    press(page, "Shift+Tab")
    expect(menu).to_be_hidden()
