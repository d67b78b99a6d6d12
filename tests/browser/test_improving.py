"""From an empty team and a sheet to an accepted proposal, on three screens."""

import re

from playwright.sync_api import expect

from tests.support import claims
from tests.support.desk import PASSWORD
from tests.support.model_server import Raw

KEY = "sk-right"
SHEET = {"name": "Claims.xlsx", "mimeType": "application/octet-stream", "buffer": claims.SHEET}


def enter_empty_team(page, product):
    product.manage("create_team", "empty")
    user = ("ines", "--team", "empty", "--role", "admin", "--password-stdin")
    product.manage("create_user", *user, stdin=PASSWORD)
    page.context.clear_cookies()
    page.goto("/")
    page.get_by_label("Username").fill("ines")
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Sign in").click()


def test_a_sheet_with_four_expected_columns_becomes_an_accepted_playbook(
    page, product, model_server
):
    enter_empty_team(page, product)
    page.get_by_role("link", name="Improve a prompt").click()
    page.get_by_label("Instruction").fill(claims.INSTRUCTION)
    page.get_by_label("Base URL").fill(model_server.url)
    page.get_by_label("Model's name").fill("scripted")
    page.get_by_label("API key").fill(KEY)
    page.get_by_label("File of examples").set_input_files(SHEET)
    expect(page.locator("#outcome")).to_contain_text("Say which column holds the expected answer")
    for name in claims.FIELDS:
        page.get_by_role("group", name="Expected answer").get_by_label(name).check()
    expect(page.locator("#outcome")).to_contain_text("JSON answers, 4 fields")

    # Neither a refusal nor a failed test loses what was typed.
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#refusal")).to_contain_text("Choose a model")
    assert model_server.requests == []
    model_server.script = lambda request: Raw(503)
    page.get_by_role("button", name="Test and add").click()
    expect(page.locator("#new-model")).to_contain_text("The test failed")
    model_server.script = claims.play
    page.get_by_role("button", name="Test and add").click()
    expect(page.locator("#sample")).to_contain_text("5 answers, graded by json fields")
    expect(page.locator("#estimate")).to_contain_text("model calls")
    assert [r.headers["authorization"] for r in model_server.requests] == [f"Bearer {KEY}"] * 7
    page.get_by_role("button", name="Start").click()

    page.wait_for_url(re.compile(r"/jobs/\d+/$"))
    page.locator("main a.primary", has_text="Review").click(timeout=120_000)
    expect(page.locator("main")).to_contain_text("to 100%")
    page.get_by_role("button", name="Accept all").click()
    expect(page.locator("main")).to_contain_text("3 accepted")

    served = product.api("empty").get("/playbooks/claims/render").text
    assert [bullet for *_, bullet in claims.RULES if bullet not in served] == []
    assert {request.user for request in model_server.student_requests[2:]} == set(claims.MESSAGES)
