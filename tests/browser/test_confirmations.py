from playwright.sync_api import expect

from tests.browser.steps import imported


def test_deleting_asks_in_a_dialog_and_cancel_keeps_the_selection(page, api):
    imported(page, api, "asking")
    dialog, bullets = page.get_by_role("dialog"), page.locator(".bullet")
    for key in ("m-1", "m-2"):
        page.get_by_label(f"Select {key}").check()
    page.get_by_role("button", name="Delete").click()
    expect(dialog).to_contain_text("Always quote prices in euros.")
    expect(dialog.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    expect(dialog).to_be_hidden()
    expect(bullets).to_have_count(3)
    page.get_by_role("button", name="Delete").click()
    dialog.get_by_role("button", name="Delete 2 bullets").click()
    expect(bullets).to_have_count(1)

    api.put("/playbooks/asking/labels/production", json={"revision": 1})
    page.goto("/t/main/playbooks/asking/revisions/")
    page.get_by_role("button", name="Delete release production").click()
    expect(dialog).to_contain_text("they get an error")
    assert api.get("/playbooks/asking/render?label=production").status_code == 200
    dialog.get_by_role("button", name="Delete release").click()
    expect(page.locator("#toasts")).to_contain_text("Release production deleted.")

    for address, press, title in (
        ("team/", "Remove admin", "Remove admin from the team?"),
        ("tokens/", "Revoke", "Revoke the token"),
    ):
        page.goto(f"/t/main/{address}")
        page.get_by_role("button", name=press).first.click()
        expect(dialog).to_contain_text(title)
        page.keyboard.press("Escape")
        expect(dialog).to_be_hidden()


def test_a_dataset_and_a_connection_are_renamed_and_then_deleted(page, api, model_server):
    file = {"file": ("a.csv", "ticket,label\nwet box,freight\nbig bill,billing\n")}
    api.post("/datasets", data={"slug": "misnamed"}, files=file).raise_for_status()
    connection = {"slug": "misnamed", "kind": "agent", "base_url": model_server.url}
    api.post("/connections", json=connection).raise_for_status()
    for kind in ("dataset", "connection"):
        page.goto(f"/t/main/{kind}s/misnamed/")
        page.get_by_role("link", name="Rename or delete").click()
        page.get_by_label("slug").fill("renamed")
        page.get_by_role("button", name="Rename").click()
        expect(page.locator("#toasts")).to_contain_text("renamed.")
        page.goto(f"/t/main/{kind}s/renamed/rename/")
        page.get_by_role("button", name=f"Delete {kind}").click()
        page.get_by_role("dialog").get_by_role("button", name=f"Delete {kind}").click()
        expect(page.locator("#toasts")).to_contain_text("deleted.")
        assert not {"misnamed", "renamed"} & {
            i["slug"] for i in api.get(f"/{kind}s").json()["items"]
        }
