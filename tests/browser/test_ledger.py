"""Withdrawals, counts and imports, as people meet them on the pages."""

from playwright.sync_api import expect

from tests.browser.test_workbench import FILE, imported

EUROS = "Always quote prices in euros."


def preview(page, address, name, data):
    page.goto(address)
    file = {"name": name, "mimeType": "text/plain", "buffer": data}
    page.get_by_label("Playbook files").set_input_files(file)
    page.get_by_role("button", name="Preview").click()


def helpful(api, slug, key):
    return api.get(f"/playbooks/{slug}/bullets/{key}").json()["helpful_count"]


def test_an_import_shows_the_numbers_and_asks(page, api):
    imported(page, api, "Counted")
    for _ in range(3):
        api.post("/playbooks/Counted/feedback", json={"helpful": ["m-1"]})
    export = api.get("/playbooks/Counted/export?format=ace").content
    api.delete("/playbooks/Counted/bullets/t-1").raise_for_status()

    preview(page, "/t/main/imports/", "Counted (1).txt", export.replace(b"=12", b"=14"))
    expect(page.get_by_role("link", name="Counted", exact=True)).to_be_visible()
    expect(page.get_by_text("1 bullet left out, as deleted here: t-1.")).to_be_visible()
    cells = page.get_by_role("row").filter(has_text="m-1").locator(".helpful")
    expect(cells).to_contain_text(["12", "14", "14", "17", "26", "14", "12"])
    page.get_by_role("button", name="Apply the import").click()
    expect(page.get_by_role("radio").first).to_be_focused()
    assert helpful(api, "Counted", "m-1") == 12

    page.get_by_label("It continues the export of").check()
    page.get_by_role("button", name="Apply the import").click()
    expect(page.locator(".bullet")).to_have_count(2)
    assert helpful(api, "Counted", "m-1") == 14

    preview(page, "/t/main/imports/", "Counted.txt", FILE.encode())
    expect(page.get_by_text("This file changes nothing.")).to_be_visible()
