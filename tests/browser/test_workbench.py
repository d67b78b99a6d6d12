import json

from playwright.sync_api import expect

from tests.browser.steps import FILE, imported, press

SCRIPT = "<script>alert(1)</script><b>x</b>"


def test_gates_and_neighbours_show_as_you_type(page, api):
    imported(page, api, "typing")
    page.get_by_role("link", name="Add a bullet to money").click()
    field, result = page.get_by_label("Bullet", exact=True), page.locator(".check-result")
    field.fill("Be careful with files")
    expect(result).to_contain_text("Quality gate “vague”")
    field.fill("Never quote prices in euros.")
    expect(result).to_contain_text("May contradict Always quote prices in euros.")
    expect(field).to_be_focused()
    press(page, "Control+Enter")
    expect(page.locator(".bullet")).to_have_count(4)


def test_import_select_merge_vote_restore_and_export(page, api):
    page.goto("/")
    page.get_by_role("link", name="Import", exact=True).click()
    page.get_by_label("Playbook files").set_input_files(
        {"name": "Bench.txt", "mimeType": "text/plain", "buffer": FILE.encode()}
    )
    page.get_by_role("button", name="Preview").click()
    page.get_by_role("button", name="Apply the import").click()
    first = api.get("/playbooks/bench/render").text

    page.get_by_label("Select t-1").check()
    page.get_by_label("Tags to add or remove").fill("polite")
    page.get_by_role("button", name="Tag", exact=True).click()
    page.get_by_role("link", name="polite").click()
    expect(page.locator(".bullet")).to_have_count(1)
    page.get_by_role("button", name="helpful: vote").click()
    expect(page.locator(".bullet")).to_contain_text("▲ 1")
    page.go_back()

    for key in ("m-1", "m-2"):
        page.get_by_label(f"Select {key}").check()
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_role("heading", name="Merge 2 bullets")).to_be_visible()
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_role("button", name="▲ 10 helpful")).to_be_visible()

    page.get_by_role("link", name="Releases", exact=True).click()
    page.get_by_role("link", name="Restore revision 1").click()
    page.get_by_role("button", name="Restore revision 1").click()
    expect(page.locator("#toasts")).to_contain_text("as revision 4")
    assert api.get("/playbooks/bench/render").text == first

    page.goto("/t/main/playbooks/bench/files/")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download ACE text").click()
    assert "[m-1] helpful=9 harmful=1 :: Always" in download.value.path().read_text()


def test_markup_in_a_chart_label_is_text_and_a_dot_opens_its_bullet(page, api):
    bullet = {"id": "a/b?c #1", "section": SCRIPT, "content": SCRIPT, "helpful_count": 3}
    api.post("/playbooks", json={"slug": "labels", "name": "Labels"})
    api.post("/playbooks/labels/import", files={"file": ("<b>x<b>.json", json.dumps([bullet]))})

    page.goto("/t/main/playbooks/labels/trends/")
    expect(page.get_by_label("Section")).to_contain_text(SCRIPT)
    page.locator(".chart .point").hover(force=True)
    expect(page.locator(".hoverlayer")).to_contain_text("Imported <b>x<b>.json")

    page.get_by_role("link", name="By bullet").click()
    page.locator(".chart .point").hover(force=True)
    expect(page.locator(".hoverlayer")).to_contain_text(SCRIPT)
    page.locator(".chart .point").click(force=True)
    expect(page.locator(".delta")).to_contain_text(
        f"{SCRIPT} a/b?c #1 · in {SCRIPT}", use_inner_text=True
    )
