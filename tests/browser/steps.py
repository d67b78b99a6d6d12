from playwright.sync_api import expect


def press(page, key):
    """Press a key once the screen is at rest, as someone who has read it would."""
    page.wait_for_load_state()
    expect(
        page.locator(".htmx-request:not([data-poll]), .htmx-settling, .htmx-swapping")
    ).to_have_count(0)
    page.keyboard.press(key)


def playbook_with_ops(api, slug, texts):
    """Make a playbook with an ADD waiting for each text, and give the proposal's address."""
    api.post("/playbooks", json={"slug": slug, "name": slug}).raise_for_status()
    ops = [{"type": "ADD", "section": "orders", "content": text} for text in texts]
    proposal = api.post(f"/playbooks/{slug}/proposals", json={"ops": ops}).json()
    return f"/t/main/proposals/{proposal['id']}/"


def statuses(api, slug):
    return [op["status"] for op in api.get(f"/playbooks/{slug}/operations").json()["items"]]
