"""Deciding on a page that a teammate has made out of date."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.steps import (
    TEXTS,
    imported,
    one_by_one,
    ops_of,
    playbook_with_ops,
    press,
    statuses,
)

SIGN, NEVER = (
    "Sign each reply with the agent first name.",
    "Never sign a reply with the name of an agent.",
)


def alert(page):
    return page.locator("main [role=alert]").filter(has_text="since")


def add(api, slug, text):
    api.post(f"/playbooks/{slug}/bullets", json={"section": "tone", "content": text})


def test_the_inbox_accepts_no_words_that_it_did_not_show(page, api):
    playbook_with_ops(api, "reworded", [SIGN])
    (op,) = ops_of(api, "reworded")
    page.goto("/t/main/inbox/?playbook=reworded")
    teammate = page.context.new_page()
    teammate.goto(f"/t/main/ops/{op['id']}/?edit")
    teammate.get_by_label("Bullet", exact=True).fill(NEVER)
    teammate.get_by_role("button", name="Verify the edit first").click()
    expect(teammate.locator(".change ins").first).to_be_visible()

    page.get_by_label(f"Select change {op['id']}").check()
    page.get_by_role("button", name="Accept", exact=True).click()

    expect(alert(page)).to_contain_text(f"It now reads: “{NEVER}”")
    expect(page.locator(".bullet")).to_contain_text(NEVER)
    assert api.get("/playbooks/reworded/render").text == ""


@pytest.mark.parametrize("way", ["restore", "mirror"])
def test_a_bullet_added_after_the_preview_is_named_before_it_goes(page, api, way):
    imported(page, api, way)
    if way == "restore":
        page.goto(f"/t/main/playbooks/{way}/revisions/")
        page.get_by_role("link", name="Restore revision 0").click()
        button = page.get_by_role("button", name="Restore revision 0")
    else:
        page.goto(f"/t/main/playbooks/{way}/files/")
        file = {"name": "a.json", "mimeType": "text/plain", "buffer": f'["{SIGN}"]'.encode()}
        page.locator("input[type=file]").set_input_files(file)
        page.get_by_label("Mirror").check()
        page.get_by_role("button", name="Preview").click()
        button = page.get_by_role("button", name="Apply the import")
    expect(button).to_be_visible()
    add(api, way, NEVER)

    button.click()

    expect(alert(page)).to_contain_text(NEVER)
    assert NEVER in api.get(f"/playbooks/{way}/render").text
    button.click()
    expect(page.locator("#toasts p")).to_be_visible()
    assert NEVER not in api.get(f"/playbooks/{way}/render").text


def test_a_reason_typed_after_w_rejects_the_selection(page, api):
    one_by_one(page, playbook_with_ops(api, "why-not", TEXTS))
    for place in (2, 3):
        page.get_by_label(f"Select change {place}").check()
    press(page, "w")
    page.keyboard.type("Orders go by post.")
    page.keyboard.press("Enter")
    expect(page.locator("#toasts")).to_contain_text("Rejected 2 changes.")
    assert statuses(api, "why-not") == ["pending", "rejected", "rejected", "pending"]
    page.goto(f"/t/main/ops/{ops_of(api, 'why-not')[2]['id']}/")
    expect(page.locator(".card")).to_contain_text("“Orders go by post.”")


def test_undo_in_the_inbox_names_its_op_and_passes_a_restore(page, api):
    page.goto(playbook_with_ops(api, "undoing", [SIGN, TEXTS[0]]))
    press(page, "o")
    for place in (1, 2):
        expect(page.locator(".stepper")).to_contain_text(f"{place} of 2")
        press(page, "a")
    served = page.get_by_role("region", name="Where it is served")
    expect(served).to_contain_text("The latest revision holds all 2")
    api.post("/playbooks/undoing/revert", json={"revision": 1})
    page.reload()
    expect(served).to_contain_text("The latest revision holds 1 of the 2")

    page.goto("/t/main/inbox/")
    undo = page.get_by_role("button", name="Undo my last decision")
    expect(undo).to_have_accessible_description(f"You accepted Add “{SIGN}” in undoing.")
    undo.click()
    expect(page.locator("#toasts")).to_contain_text("Undone.")
    assert statuses(api, "undoing") == ["pending", "accepted"]


def test_an_old_policy_or_program_form_keeps_both_peoples_changes(page, api):
    imported(page, api, "two-forms")
    path = "/playbooks/two-forms"
    page.goto(f"/t/main{path}/settings/")
    api.put(f"{path}/policy", json={"edits_wait": True, "second_reviewer": True})
    page.locator("[name=longest_bullet]").fill("250")
    page.get_by_role("button", name="Save policy").click()
    expect(alert(page)).to_contain_text("wait for review")
    page.get_by_role("button", name="Save policy").click()
    expect(page.locator("#toasts")).to_contain_text("Policy saved.")
    policy = api.get(path).json()["policy"]
    assert (policy["edits_wait"], policy["second_reviewer"]) == (True, True)
    assert policy["longest_bullet"] == 250

    api.put(f"{path}/policy", json={"edits_wait": False, "second_reviewer": False})
    page.goto(f"/t/main{path}/program/")
    api.put(f"{path}/program", json={"instruction": SIGN, "student": "builtin"})
    page.locator("[name=metric]").select_option("label")
    page.get_by_role("button", name="Save program").click()
    expect(alert(page)).to_contain_text(SIGN)
    page.get_by_role("button", name="Save program").click()
    expect(page.locator("#toasts")).to_contain_text("Program saved.")
    program = api.get(f"{path}/program").json()
    assert (program["instruction"], program["metric"]) == (SIGN, "label")


def test_an_edit_conflict_keeps_both_peoples_tags(page, api):
    imported(page, api, "tags")
    page.locator(".bullet", has_text="Thank the customer").get_by_role("link", name="Edit").click()
    page.get_by_label("Tags", exact=True).fill("mine")
    api.patch("/playbooks/tags/bullets/t-1", json={"version": 1, "tags": ["theirs"]})
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Tags", exact=True)).to_have_value("theirs, mine")
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".editor")).to_have_count(0)
    assert api.get("/playbooks/tags/bullets?tag=mine").json()["items"][0]["tags"] == [
        "theirs",
        "mine",
    ]


def test_deleting_a_selection_that_was_edited_shows_the_edit_and_keeps_the_ticks(page, api):
    imported(page, api, "ticks")
    page.get_by_label("Select t-1").check()
    api.patch("/playbooks/ticks/bullets/t-1", json={"version": 1, "content": NEVER})
    page.get_by_role("button", name="Delete").click()
    expect(alert(page)).to_contain_text("Bullet t-1 was edited")
    expect(page.get_by_label("Select t-1")).to_be_checked()


@pytest.fixture(scope="module")
def editor(product, chromium):
    """The page of a second person, who may edit and may not review."""
    password = "a second person's password"
    command = ("create_user", "eddie", "--team", "main", "--role", "editor", "--password-stdin")
    assert product.manage(*command, stdin=password).returncode == 0
    with chromium.new_context(base_url=product.url) as context:
        page = context.new_page()
        page.goto("/")
        page.get_by_label("Username").fill("eddie")
        page.get_by_label("Password").fill(password)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/t/main/")
        yield page


def test_where_edits_wait_an_editor_changes_no_instruction_and_a_redo_stays_theirs(
    page, api, editor
):
    imported(page, api, "waiting")
    path = "/playbooks/waiting"
    api.put(f"{path}/policy", json={"edits_wait": True, "second_reviewer": True})
    editor.goto(f"/t/main{path}/program/")
    expect(editor.get_by_label("Instruction")).not_to_be_editable()

    for text in (SIGN, NEVER):
        editor.goto(f"/t/main{path}/edit/t-1/")
        editor.get_by_label("Bullet", exact=True).fill(text)
        with editor.expect_response(lambda response: response.request.method == "POST"):
            editor.get_by_label("Bullet", exact=True).press("Control+Enter")
    first, second = ops_of(api, "waiting")
    api.post(f"/operations/{first['id']}/accept", json={}).raise_for_status()
    page.goto(f"/t/main/ops/{second['id']}/")
    page.get_by_role("button", name="Redo on the current text").click()
    page.get_by_role("button", name="Accept A", exact=True).click()  # whoever redid it may
    expect(page.get_by_role("region", name="Where it is served")).to_be_visible()
    assert NEVER in api.get(f"{path}/render").text


def test_the_inbox_says_what_each_op_does_and_an_archived_playbook_offers_no_accept(page, api):
    imported(page, api, "telling")
    path = "/playbooks/telling"
    api.put(f"{path}/policy", json={"edits_wait": True})
    api.post(f"{path}/bullets", json={"section": "tone", "content": SIGN, "pinned": True})
    pounds = "Always quote prices in pounds."
    ops = [
        {"type": "UPDATE", "bullet_ids": ["m-1"], "content": pounds},
        {"type": "REMOVE", "bullet_ids": ["t-1"]},
    ]
    api.post(f"{path}/proposals", json={"ops": ops}).raise_for_status()
    rows = page.locator(".bullet")
    page.goto("/t/main/inbox/?playbook=telling")
    expect(rows.filter(has_text="pounds").locator("del")).to_have_text("euros")
    expect(rows.filter(has_text=SIGN)).to_contain_text("pinned")
    page.get_by_role("searchbox").last.fill("thank")
    page.get_by_role("searchbox").last.press("Enter")
    expect(rows).to_have_text([re.compile("Remove")])

    card = f"/t/main/ops/{ops_of(api, 'telling')[0]['id']}/"
    page.goto(card)
    expect(page.locator(".card")).to_contain_text("pinned")
    expect(page.get_by_role("button", name="Accept A", exact=True)).to_be_enabled()
    api.post(f"{path}/archive").raise_for_status()
    page.reload()
    expect(page.get_by_role("button", name="Accept")).to_have_count(0)
