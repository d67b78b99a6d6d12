import json

from playwright.sync_api import expect

from tests.browser.axe import findings
from tests.support.traffic import TEAMS

PAGES = "/t/main/playbooks/labeling"


def test_from_a_trace_file_to_a_job_by_keyboard(page, api):
    api.post("/playbooks", json={"slug": "labeling", "name": "Labeling"}).raise_for_status()
    labels = sorted(set(TEAMS.values()))
    outputs = {ticket: labels[n % 7 % len(labels)] for n, ticket in enumerate(TEAMS)}
    lines = [
        json.dumps({"input": [{"role": "user", "content": ticket}], "output": output})
        for ticket, output in outputs.items()
    ]
    page.goto(f"{PAGES}/runs/")
    page.get_by_role("link", name="Import traces").click()
    file = {"name": "a.jsonl", "mimeType": "text/plain", "buffer": "\n".join(lines).encode()}
    page.get_by_label("Trace file").set_input_files(file)
    page.get_by_role("button", name="Import", exact=True).click()
    page.get_by_role("link", name="See the runs").click()
    page.get_by_label("Select every run").check()
    expect(page.get_by_text(f"{len(TEAMS)} selected")).to_be_visible()
    assert findings(page) == []
    page.get_by_role("button", name="Label these").click()
    page.wait_for_url("**/labeling/labeling/")
    asked = page.locator(".turn .text")

    def answer(*keys):
        before = asked.inner_text()
        for key in keys:
            page.keyboard.press(key)
        expect(asked).not_to_have_text(before)
        return before

    skipped = answer("s")
    answer("u")
    expect(asked).to_have_text(skipped)
    answer("a")
    answer("u")
    answer("e", *TEAMS[skipped], "Enter")
    page.keyboard.type("etypo\n")
    expect(page.get_by_role("alert")).to_contain_text("not one of the dataset's labels")
    page.keyboard.press("Escape")
    page.get_by_label("Or type a label").fill("")
    page.keyboard.press("Escape")
    assert findings(page) == []
    for _ in range(29):
        team = TEAMS[ticket := asked.inner_text()]
        answer("a" if outputs[ticket] == team else str(labels.index(team) + 1))

    examples = api.get("/datasets/labeling-live/examples").json()["items"]
    assert [one["expected"] for one in examples] == [
        TEAMS[one["inputs"]["input"]] for one in examples
    ]
    assert len(examples) == 30
    page.get_by_role("link", name="Run a job").click()
    expect(page.get_by_label("Dataset")).to_have_value("labeling-live")
