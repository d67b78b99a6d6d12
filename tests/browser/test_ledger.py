"""Withdrawals, counts and imports, as people meet them on the pages."""

from playwright.sync_api import expect

from tests.browser.steps import FILE, imported

EUROS = "Always quote prices in euros."


def preview(page, address, name, data):
    page.goto(address)
    file = {"name": name, "mimeType": "text/plain", "buffer": data}
    page.get_by_label("Playbook files").set_input_files(file)
    page.get_by_role("button", name="Preview").click()


def helpful(api, slug, key):
    bullets = api.get(f"/playbooks/{slug}/bullets").json()["items"]
    return next(bullet["helpful_count"] for bullet in bullets if bullet["id"] == key)


def test_an_import_shows_the_numbers_and_asks(page, api):
    imported(page, api, "Counted")
    for _ in range(3):
        api.post("/playbooks/Counted/feedback", json={"helpful": ["m-1"]})
    export = api.get("/playbooks/Counted/export?format=ace").content
    api.delete("/playbooks/Counted/bullets/t-1").raise_for_status()

    preview(page, "/t/main/imports/", "Counted (1).txt", export.replace(b"=12", b"=14"))
    expect(page.get_by_role("link", name="Counted", exact=True)).to_be_visible()
    expect(page.get_by_text("1 bullet left out, as deleted here: t-1.")).to_be_visible()
    cells = page.get_by_role("row").filter(has_text=EUROS).locator(".helpful")
    expect(cells).to_contain_text(["12", "14", "14", "17", "26", "14", "12"])
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.get_by_role("button", name="Apply the import").click()
    expect(page.get_by_role("radio").first).to_be_focused()
    assert helpful(api, "Counted", "m-1") == 12

    page.get_by_label("It continues the export of").check()
    page.get_by_role("button", name="Apply the import").click()
    expect(page.locator(".bullet")).to_have_count(2)
    assert helpful(api, "Counted", "m-1") == 14

    preview(page, "/t/main/imports/", "Counted.txt", FILE.encode())
    expect(page.get_by_text("This file changes nothing.")).to_be_visible()


def test_an_open_editor_meets_a_withdrawal_a_merge_and_a_new_section_name(page, api):
    imported(page, api, "retyping")
    address, check = (
        "/t/main/playbooks/retyping",
        page.get_by_role("button", name="Preview the changes"),
    )
    other, field = page.context.new_page(), page.locator("textarea")
    page.goto(f"{address}/text/")
    field.fill(field.input_value().replace("by name", "by first name"))
    other.goto(f"{address}/bullet/t-1/")
    other.locator("summary", has_text="Withdraw").click()
    other.get_by_role("button", name="Withdraw now").click()
    expect(other.get_by_role("button", name="Reinstate")).to_be_visible()
    check.click()
    expect(page.locator("main")).to_contain_text("bullet t-1 has since been withdrawn")
    field.fill(field.input_value().replace("[t-1] ", "").replace("first name", "name"))
    check.click()
    expect(page.locator("main")).to_contain_text("bullet t-1 said this, and was withdrawn")

    merge = {"type": "MERGE", "bullet_ids": ["m-1", "m-2"], "content": "Give all prices in euros."}
    proposal = api.post("/playbooks/retyping/proposals", json={"ops": [merge]}).json()
    api.post(f"/proposals/{proposal['id']}/accept", json={}).raise_for_status()
    other.goto(f"{address}/sections/")
    other.get_by_role("link", name="Rename").first.click()
    other.get_by_label("New name").fill("prices")
    other.get_by_role("button", name="Save").click()
    expect(other.get_by_role("link", name="prices", exact=True)).to_be_visible()
    field.fill(f"### money\n- [m-1] {EUROS.replace('euros', 'whole euros')}\n### tone")
    check.click()
    expect(page.locator("main")).to_contain_text("Line 2: someone has since merged bullet m-1 into")
    check.click()
    page.get_by_role("button", name="Apply", exact=True).click()
    expect(page.locator(".bullet")).to_have_count(2)
    served = api.get("/playbooks/retyping/render").text
    assert ("### prices" in served, "money" in served, "Thank" in served) == (True, False, False)

    page.goto(f"{address}/text/?section=tone")
    field.fill(f"### tone\n- [m-1] {EUROS}")
    check.click()
    expect(page.locator("main")).to_contain_text("Line 2: bullet m-1 is in section prices")


def test_a_merged_bullet_keeps_its_trend_and_a_label_its_ranking(page, api):
    imported(page, api, "merging")
    path, task = "/playbooks/merging", {"query": "prices in euros", "label": "production"}
    api.put(f"{path}/labels/production", json={"revision": 1})
    for _ in range(3):
        api.post(f"{path}/feedback", json={"harmful": ["m-1", "m-2"]})

    def utilities():
        served = api.post(f"{path}/context", json=task).json()["bullets"]
        return [(bullet["id"], bullet["utility"]) for bullet in served]

    before = utilities()
    merge = {"type": "MERGE", "bullet_ids": ["m-1", "m-2"], "content": "Give all prices in euros."}
    proposal = api.post(f"{path}/proposals", json={"ops": [merge]}).json()
    api.post(f"/proposals/{proposal['id']}/accept", json={}).raise_for_status()
    assert before
    assert utilities() == before
    page.goto(f"/t/main{path}/trends/")
    page.get_by_role("link", name="Give all prices in euros.").first.click()
    expect(page.locator("main")).to_contain_text("Votes per day, in UTC.")

    page.locator("summary", has_text="Withdraw").click()
    page.get_by_role("button", name="Withdraw now").click()
    expect(page.get_by_role("button", name="Reinstate")).to_be_visible()
    assert "euro" not in api.get(f"{path}/render?label=production").text


def test_a_restore_an_undo_and_reinstating_bring_back_only_what_they_should(page, api):
    imported(page, api, "returning")
    path = "/playbooks/returning"
    api.put(f"{path}/labels/production", json={"revision": 1})
    api.patch(f"{path}/bullets/m-1", json={"version": 1, "content": "Quote prices in pounds."})
    twin = api.post(f"{path}/bullets", json={"section": "money", "content": EUROS}).json()["id"]
    api.delete(f"{path}/bullets/{twin}").raise_for_status()
    page.goto(f"/t/main{path}/bullet/{twin}/")
    page.locator("summary", has_text="Withdraw").click()
    page.get_by_role("button", name="Withdraw now").click()
    expect(page.get_by_role("button", name="Reinstate")).to_be_visible()
    assert EUROS not in api.get(f"{path}/render?label=production").text

    page.goto(f"/t/main{path}/revisions/compare/?to=1&restore")
    expect(page.locator("main")).to_contain_text("1 bullet of revision 1 is withdrawn")
    page.get_by_role("button", name="Restore revision 1").click()
    expect(page.locator("#toasts p")).to_be_visible()
    page.goto(f"/t/main{path}/bullet/{twin}/")
    page.get_by_role("button", name="Reinstate").click()
    expect(page.locator("#toasts")).to_contain_text("No bullet returns to the playbook.")
    assert EUROS not in api.get(f"{path}/render").text
    assert EUROS in api.get(f"{path}/render?label=production").text

    removal = {"type": "REMOVE", "bullet_ids": ["t-1"]}
    proposal = api.post(f"{path}/proposals", json={"ops": [removal]}).json()
    page.goto(f"/t/main/proposals/{proposal['id']}/")
    page.get_by_role("button", name="Accept").first.click()
    undo = page.get_by_role("button", name="Undo").first
    expect(undo).to_be_visible()
    api.post(f"{path}/bullets", json={"section": "tone", "content": "Thank the customer by name."})
    undo.click()
    expect(page.locator("main")).to_contain_text("now says the same")
    assert api.get(f"{path}/render").text.count("Thank the customer") == 1
