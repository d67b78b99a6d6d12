"""Controls that only a browser can judge: selections, hidden fields and charts' axes."""

import socket
from datetime import UTC, datetime, timedelta

from playwright.sync_api import expect


def with_bullets(api, slug, count):
    api.post("/playbooks", json={"slug": slug, "name": slug}).raise_for_status()
    lines = "".join(f"- Route the tickets of depot {n} to its own team.\n" for n in range(count))
    file = {"file": ("rules.md", f"## depots\n{lines}")}
    api.post(f"/playbooks/{slug}/import", files=file).raise_for_status()
    return f"/t/main/playbooks/{slug}/"


def test_all_lists_and_ticks_more_than_one_page_and_a_phone_shows_every_action(page, api):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(with_bullets(api, "sixty", 60) + "bullets/")
    page.locator(".tick input").first.check()
    for name in ("Move", "Tag", "Untag", "Pin", "Unpin", "Merge", "Delete"):
        button = page.locator("#selection").get_by_role("button", name=name, exact=True)
        expect(button).to_be_in_viewport(ratio=0.99)
    page.get_by_role("link", name="all 60").click()
    expect(page.locator("[data-count]")).to_have_text("60 selected")
    page.get_by_label("Tags to add or remove").fill("depot, eu")
    page.get_by_role("button", name="Tag", exact=True).click()
    expect(page.locator("#toasts")).to_contain_text("Changed 60 bullets.")
    expect(page.locator(".tick :checked")).to_have_count(0)


def test_the_inbox_ticks_all_too(page, api):
    with_bullets(api, "voted", 60)
    bullets = api.get("/playbooks/voted/bullets", params={"limit": 60}).json()["items"]
    ops = [{"type": "REMOVE", "bullet_ids": [bullet["id"]]} for bullet in bullets]
    api.post("/playbooks/voted/proposals", json={"ops": ops}).raise_for_status()
    page.goto("/t/main/inbox/?playbook=voted")
    page.locator(".tick input").first.check()
    page.get_by_role("link", name="all 60").click()
    expect(page.locator("[data-count]")).to_have_text("60 selected")
    page.get_by_role("button", name="Reject", exact=True).click()
    expect(page.locator("#toasts")).to_contain_text("Rejected 60 changes.")


def test_a_hidden_field_never_blocks_a_form_unseen(page, api):
    page.goto(with_bullets(api, "hidden", 1) + "program/")
    mode, k = page.get_by_label("Serving", exact=True), page.get_by_label("Bullets to serve")
    mode.select_option("top_k")
    k.fill("0")
    mode.select_option("full")
    expect(k).to_be_visible()
    k.fill("")
    expect(k).to_be_hidden()
    page.get_by_role("button", name="Save program").click()
    expect(page.locator("#toasts")).to_contain_text("Program saved.")

    page.goto("/t/main/connections/?kind=agent")
    page.get_by_label("Slug").fill("folded")
    page.get_by_label("URL").fill("never sent")
    fold, timeout = page.locator("#connection summary"), page.get_by_label("Timeout in seconds")
    fold.click()
    timeout.fill("")
    fold.click()
    page.get_by_role("button", name="Add connection").click()
    expect(timeout).to_be_focused()


def test_a_short_range_repeats_no_label_and_shows_no_seconds(page, api):
    address, today = with_bullets(api, "brief", 2), datetime.now(UTC).date()
    [bullet, _] = api.get("/playbooks/brief/bullets").json()["items"]
    api.post("/playbooks/brief/feedback", json={"helpful": [bullet["id"]]}).raise_for_status()
    ticks = page.locator(".chart").first.locator(".xtick")
    for days in (0, 1, 2):
        page.goto(f"{address}trends/?since={today - timedelta(days=days)}")
        expect(ticks).to_have_count(days + 1)
        assert len(set(ticks.all_text_contents())) == days + 1
    page.goto(f"{address}trends/size/")
    expect(ticks.first).to_be_visible()
    for label in ticks.all_text_contents():
        assert (label.count(":"), label.count(".")) == (1, 0)


def test_make_example_asks_about_a_mistyped_label_and_lets_go_of_a_deleted_one(page, api):
    rows = "".join(f"parcel {n},{('freight', 'billing')[n % 2]}\n" for n in range(12))
    file = {"file": ("a.csv", f"ticket,label\n{rows}")}
    api.post("/datasets", data={"slug": "typo-live"}, files=file).raise_for_status()
    address = with_bullets(api, "typo", 1)
    run = api.post("/playbooks/typo/runs", json={"input": "A wet box", "signals": []}).json()
    page.goto(f"{address}runs/{run['id']}/")
    page.get_by_role("link", name="Make example").click()
    answer = page.get_by_role("combobox", name="Expected answer")
    answer.fill("frieght")
    page.get_by_role("button", name="Save example").click()
    expect(page.get_by_role("alert")).to_contain_text("Did you mean “freight”?")
    page.get_by_label("I mean this answer").check()
    page.get_by_role("button", name="Save example").click()
    expect(page.locator("#toasts")).to_contain_text("Saved as an example")

    page.goto("/t/main/datasets/typo-live/examples/12/")
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete example").click()
    expect(page.locator("#toasts")).to_contain_text("Example deleted.")
    page.goto(f"{address}runs/{run['id']}/")
    expect(page.get_by_role("link", name="Make example")).to_be_visible()


def test_worse_opens_the_worst_run_though_none_failed(page, api):
    address = with_bullets(api, "worse", 1)
    for revision, score in [(0, 1.0)] * 200 + [(1, 0.72)] + [(1, 0.8)] * 200:
        run = {"revision": revision, "score": score, "input": f"Scored {score}"}
        api.post("/playbooks/worse/runs", json=run).raise_for_status()
    page.goto(f"{address}trends/outcomes/")
    page.get_by_role("link", name="Worse").first.click()
    expect(page.get_by_text("Scored 0.").first).to_contain_text("0.72")


def test_a_refused_call_is_told_in_plain_words(page, api):
    with socket.socket() as deaf:  # ours, and not listening
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        connection = {"slug": "deaf", "kind": "agent", "base_url": url}
        api.post("/connections", json=connection).raise_for_status()
        page.goto("/t/main/connections/")
        row = page.get_by_role("listitem").filter(has_text="deaf")
        row.get_by_role("button", name="Test").click()
        expect(row).to_contain_text("nothing listens at that address")
    expect(row).not_to_contain_text("Errno")
    api.delete("/connections/deaf").raise_for_status()
