"""The whole loop in a browser, on the real web server, queue and worker."""

import re
import threading

import pytest
from playwright.sync_api import expect

from playbooks.demo import TICKETS
from tests.browser.steps import press
from tests.support import parcels
from tests.support.model_server import play_parcels


def new_playbook(page, name):
    page.get_by_role("link", name="New playbook").click()
    page.get_by_label("Name").fill(name)
    page.get_by_role("button", name="Create playbook").click()


def start_job(page, playbook, file_name, data, proposals, at_once=""):
    page.get_by_role("link", name="Datasets").click()
    file = {"name": file_name, "mimeType": "application/octet-stream", "buffer": data}
    page.get_by_label("File of examples").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    page.get_by_label("Kind").select_option("Free text")
    expect(page.locator("#outcome")).to_contain_text("free text")
    page.get_by_label("Kind").select_option("Labels")
    expect(page.locator("#outcome")).to_contain_text("a label task")
    page.get_by_role("button", name="Save dataset").click()
    expect(page.locator("#toasts")).to_contain_text("Dataset saved.")
    page.get_by_text("Evolve a playbook").click()
    page.get_by_role("link", name=playbook).click()
    page.get_by_label("Most changes to propose").fill(str(proposals))
    page.get_by_text("More options").click()
    page.get_by_label("Changes in a round").fill(at_once)
    page.get_by_role("button", name="Start job").click()


def test_the_first_start_leaves_something_to_review(page):
    page.goto("/")
    demo = page.get_by_role("listitem").filter(has_text="Verified evolve on bike-tickets")
    demo.get_by_role("link", name=re.compile(r"Review \d+ changes")).click()
    expect(page.locator(".verdict")).to_contain_text("not a language model")
    page.goto("/t/main/datasets/bike-tickets/")
    expect(page.locator("main")).to_contain_text("model-labelled")


@pytest.mark.before_connections
def test_upload_evolve_review_accept_audit(page, product, api):
    page.goto("/")
    new_playbook(page, "Riders")
    start_job(page, "Riders", "Riders.csv", TICKETS.read_bytes(), proposals=3)
    expect(page.locator("#status")).to_contain_text("Kept 3 of 3", timeout=120_000)
    expect(page.locator(".chart .scatterlayer .trace")).to_have_count(3)
    assert api.get("/playbooks/riders/render").text == ""

    page.get_by_role("link", name="Review the changes").click()
    press(page, "o")
    texts = []
    for place, key in enumerate("ara", 1):
        expect(page.locator(".stepper")).to_contain_text(f"{place} of 3")
        texts.append(page.locator(".delta .text").inner_text())
        press(page, key)
    expect(page.get_by_role("heading", name="2 accepted, 1 rejected")).to_be_focused()

    page.get_by_role("link", name="See revision 2").click()
    page.get_by_role("button", name="Copy").click()
    expect(page.locator("#toasts")).to_have_text("Copied.")
    prompt = page.evaluate("navigator.clipboard.readText()")
    assert prompt == api.get("/playbooks/riders/render").text
    assert re.findall(r"^- \[\S+\] (.*)$", prompt, re.MULTILINE) == [texts[0], texts[2]]

    page.get_by_role("link", name="Releases", exact=True).click()
    page.get_by_role("link", name="Audit").click()
    for event, verb, text in zip(
        page.locator(".events > li").all(),
        ("accepted", "rejected", "accepted"),
        texts[::-1],
        strict=False,
    ):
        expect(event).to_contain_text(f"admin {verb} change")
        expect(event).to_contain_text(text)
    assert product.manage("verify_audit").returncode == 0


def test_a_job_through_a_connection_shows_its_progress_and_can_be_cancelled(page, model_server):
    release = threading.Event()

    def hang_on_the_second_bullet(request):
        if not request.is_for_teacher and "'late'" in request.system:
            release.wait(60)
        return play_parcels(request)

    model_server.script = hang_on_the_second_bullet
    page.goto("/")
    page.get_by_role("link", name="Team", exact=True).click()
    page.get_by_role("link", name="Connections").click()
    for label, value in {
        "Slug": "local",
        "Base URL": model_server.url,
        "Model": "scripted",
    }.items():
        page.get_by_label(label).fill(value)
    page.get_by_role("button", name="Add connection").click()
    added = page.get_by_role("listitem").filter(has_text=model_server.url)
    added.get_by_role("button", name="Test connection").click()
    expect(added.get_by_role("status")).to_contain_text("scripted answered")

    page.get_by_role("link", name="Home").click()
    new_playbook(page, "Parcels")
    page.get_by_role("link", name="Improve", exact=True).click()
    page.get_by_role("link", name="Program", exact=True).click()
    for role in ("Student", "Teacher"):
        page.get_by_label(role).select_option("local")
    page.get_by_role("button", name="Save program").click()
    start_job(page, "Parcels", "parcels.csv", parcels.CSV.encode(), proposals=3, at_once="1")
    step = re.compile(r"Checking bullet 2 of 3 · \d+ of \d+ cases")
    expect(page.locator("#status")).to_contain_text(step, timeout=120_000)
    expect(page.locator("#status")).to_contain_text(" student calls · 2 teacher calls")

    cancel = page.get_by_role("button", name="Cancel")
    cancel.focus()
    for _ in range(2):
        page.wait_for_event("requestfinished")
    expect(cancel).to_be_focused()  # polling never moves focus
    cancel.click()
    expect(page.locator("#status")).to_contain_text("Cancelled")
    release.set()
    page.get_by_role("button", name="Send to review").click()
    expect(page.locator(".verdict")).to_contain_text("Verified")
