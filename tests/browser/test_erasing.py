from playwright.sync_api import expect

from playbooks.domain.erasing import MARK


def test_an_erasure_takes_the_name_and_leaves_other_words_and_a_shared_failure(page, api):
    path = "/playbooks/erasing"
    api.post("/playbooks", json={"slug": "erasing", "name": "Erasing"})
    bullet = {"section": "tone", "content": "Tell Ann that we cannot refund it."}
    api.post(f"{path}/bullets", json=bullet).raise_for_status()
    api.put(f"{path}/labels/production", json={"revision": 1})
    for name in ("ann", "bob", "eve"):
        signal = {"kind": "tool_error", "tool": "crm", "message": f"No {name}@example.com here"}
        api.post(f"{path}/runs", json={"signals": [signal]}).raise_for_status()

    page.goto("/t/main/erase/")
    page.get_by_label("Text to erase").fill("Ann")
    page.get_by_role("button", name="Find it").click()
    expect(page.get_by_role("heading", name="It stays within these longer words")).to_be_visible()
    page.get_by_role("button", name="Erase from").click()

    expect(page.get_by_role("heading", name="but it can still be read")).to_be_visible()
    assert f"Tell {MARK} that we cannot" in api.get(f"{path}/render?label=production").text
    assert "ann@" not in api.get(f"{path}/runs").text
    assert [item["runs"] for item in api.get(f"{path}/signatures").json()["items"]] == [3]
