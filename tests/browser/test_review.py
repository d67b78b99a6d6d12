from playwright.sync_api import expect

from tests.browser.steps import TEXTS, one_by_one, playbook_with_ops, press, statuses


def at(page, place):
    expect(page.locator(".stepper")).to_contain_text(f"{place} of 4")


def test_a_proposal_is_accepted_whole_once_its_changes_are_as_shown(page, api):
    one_by_one(page, playbook_with_ops(api, "whole", TEXTS))
    press(page, "o")
    expect(page.locator(".playbook-diff .delta .text")).to_have_text(TEXTS)
    last = api.get("/playbooks/whole/operations").json()["items"][-1]
    api.post(f"/operations/{last['id']}/reject").raise_for_status()
    press(page, "a")
    expect(page.get_by_role("alert").filter(has_text="Nothing was")).to_contain_text("rejected by")
    assert api.get("/playbooks/whole/render").text == ""

    press(page, "a")
    expect(page.get_by_role("heading", name="3 accepted, 1 rejected")).to_be_focused()
    press(page, "u")
    expect(page.get_by_role("button", name="Accept all 3")).to_be_visible()
    assert statuses(api, "whole") == ["pending", "pending", "pending", "rejected"]
    page.get_by_role("button", name="Reject all").click()
    expect(page.get_by_role("heading", name="0 accepted, 4 rejected")).to_be_visible()


def test_keys_move_edit_reject_and_undo(page, api):
    one_by_one(page, playbook_with_ops(api, "keys", TEXTS))
    press(page, "j")
    at(page, 2)
    press(page, "e")
    expect(page.get_by_label("Bullet")).to_be_focused()
    page.get_by_label("Bullet").fill("")
    page.keyboard.type("Return a rare jar, unopened.")  # full of keys, which rest in a field
    press(page, "Control+Enter")
    at(page, 3)
    press(page, "w")
    page.keyboard.type("Far too narrow")
    press(page, "Enter")
    at(page, 4)
    assert statuses(api, "keys") == ["pending", "accepted", "rejected", "pending"]
    assert "Return a rare jar, unopened." in api.get("/playbooks/keys/render").text

    press(page, "k")
    expect(page.locator(".card")).to_contain_text("Far too narrow")
    press(page, "u")
    expect(page.locator("#toasts")).to_contain_text("Undone")
    press(page, "u")
    at(page, 2)
    assert statuses(api, "keys") == ["pending"] * 4
    assert api.get("/playbooks/keys/render").text == ""
    page.reload()
    at(page, 2)
    page.go_back()
    at(page, 3)


def test_keys_ignore_modifiers_repeats_and_dialogs_and_can_be_turned_off(page, api):
    one_by_one(page, playbook_with_ops(api, "rests", TEXTS))
    press(page, "Alt+a")
    page.dispatch_event("body", "keydown", {"key": "a", "repeat": True})
    press(page, "?")
    press(page, "a")
    page.get_by_label("Use these keys").uncheck()
    press(page, "Escape")
    press(page, "a")
    page.get_by_role("link", name="Next change").click()
    at(page, 2)
    assert statuses(api, "rests") == ["pending"] * 4


def test_a_selection_survives_moving_and_is_decided_and_undone_as_one(page, api):
    one_by_one(page, playbook_with_ops(api, "many", TEXTS))
    for place in (1, 2):
        at(page, place)
        press(page, "x")
        press(page, "j")
    at(page, 3)
    expect(page.get_by_role("button", name="Accept 2 selected")).to_be_visible()
    press(page, "a")
    expect(page.locator("#toasts")).to_have_text("Accepted 2 changes.")
    page.get_by_role("button", name="all", exact=True).click()
    page.get_by_role("button", name="Reject 2 selected").click()
    expect(page.get_by_role("heading", name="2 accepted, 2 rejected")).to_be_visible()
    press(page, "u")
    expect(page.get_by_role("button", name="Accept all 2")).to_be_visible()
    assert statuses(api, "many") == ["accepted", "accepted", "pending", "pending"]


def test_a_failed_request_shows_a_banner_whose_retry_works(page, api):
    one_by_one(page, playbook_with_ops(api, "offline", TEXTS))
    page.route("**/accept/", lambda route: route.abort(), times=1)
    press(page, "a")
    expect(page.locator("#failure")).to_contain_text("could not be reached")
    page.get_by_role("button", name="Retry").click()
    at(page, 2)
    expect(page.locator("#failure")).to_be_hidden()
    assert statuses(api, "offline") == ["accepted", "pending", "pending", "pending"]


def test_the_buttons_never_move_and_stay_in_reach_on_a_phone(page, api):
    page.set_viewport_size({"width": 390, "height": 800})
    one_by_one(
        page, playbook_with_ops(api, "phone", [TEXTS[0], "Quote " + "very " * 55 + "long prices."])
    )
    accept = page.get_by_role("button", name="Accept", exact=True)
    first = accept.bounding_box()
    page.get_by_role("link", name="Next change").click()
    expect(page.locator(".stepper")).to_contain_text("2 of 2")
    assert accept.bounding_box() == first
    assert first["height"] >= 44
    expect(accept).to_be_in_viewport(ratio=1)
