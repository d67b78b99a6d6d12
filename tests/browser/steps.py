from contextlib import contextmanager

from playwright.sync_api import expect

from dashboard.launcher.processes import wait_until

FILE = """## money
[m-1] helpful=9 harmful=1 :: Always quote prices in euros.
[m-2] helpful=1 harmful=4 :: Give every price in the euro currency.
## tone
[t-1] helpful=0 harmful=0 :: Thank the customer by name.
"""
TEXTS = [f"Send order {number} to the warehouse." for number in range(1, 5)]


class Dialogs:
    """The browser's own questions. One that no test expects is a fault."""

    def __init__(self, faults):
        self._faults, self._accept = faults, None

    def answer(self, dialog):
        if self._accept is None:
            self._faults.append(f"unexpected {dialog.type}: {dialog.message}")
        if self._accept:
            dialog.accept()
        else:
            dialog.dismiss()

    @contextmanager
    def expected(self, page, *, accept=False):
        self._accept = accept
        with page.expect_event("dialog"):
            yield
        page.evaluate("0")  # returns once it has been answered
        self._accept = None


def finished(api, job):
    """Wait for a job to end, which must be in success, and return its id."""
    path = f"/jobs/{job['id']}"
    wait_until(lambda: api.get(path).json()["status"] not in ("queued", "running"), seconds=120)
    job = api.get(path).json()
    assert job["status"] == "succeeded", job
    return job["id"]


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


def ops_of(api, slug, **filters):
    return api.get(f"/playbooks/{slug}/operations", params=filters).json()["items"]


def statuses(api, slug):
    return [op["status"] for op in ops_of(api, slug)]


def imported(page, api, slug):
    api.post("/playbooks", json={"slug": slug, "name": slug})
    api.post(f"/playbooks/{slug}/import", files={"file": ("a.txt", FILE)}).raise_for_status()
    page.goto(f"/t/main/playbooks/{slug}/bullets/")


def one_by_one(page, proposal):
    page.goto(proposal)
    press(page, "o")
    expect(page.locator(".stepper")).to_contain_text("1 of")
