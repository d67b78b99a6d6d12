"""Typed text survives a conflict, a refusal, an ended session and a stray click."""

from playwright.sync_api import expect

from tests.browser.steps import imported, playbook_with_ops, press, statuses
from tests.support.model_server import ModelServer

MINE = "Quote every price in pounds sterling."


def stray_click(page):
    page.get_by_role("link", name="Inbox").click(no_wait_after=True)


def test_an_editor_keeps_its_text_through_stray_keys_a_refusal_and_a_conflict(page, api, dialogs):
    imported(page, api, "kept")
    field = page.get_by_label("Bullet", exact=True)
    page.get_by_role("link", name="Add bullet").click()
    field.fill("Too short.")
    with page.expect_response("**/add/"):
        page.get_by_role("link", name="Add bullet").click()
    page.locator(".editor").get_by_label("Section").focus()
    press(page, "Escape")
    expect(field).to_have_value("Too short.")

    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("it needs at least 15")
    with dialogs.expected(page):
        stray_click(page)
    with dialogs.expected(page):
        field.press("Escape")
    expect(field).to_have_value("Too short.")

    # Saving one editor does not reload the page under another.
    field.fill("Apologise once, and only once.")
    page.get_by_role("link", name="Edit m-1").click()
    expect(field).to_have_count(2)
    field.last.fill(MINE)
    field.first.press("Control+Enter")
    expect(page.locator(".bullet").filter(has_text="Apologise once")).to_be_visible()
    theirs = {"content": "Quote every price in dollars.", "version": 1}
    api.patch("/playbooks/kept/bullets/m-1", json=theirs).raise_for_status()
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("dollars")
    with dialogs.expected(page):
        stray_click(page)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".bullet").filter(has_text=MINE)).to_be_visible()
    page.get_by_role("link", name="Inbox").click()  # with nothing left to ask about


def test_review_asks_before_it_drops_an_edit_or_a_comment(page, api, dialogs):
    texts = ["Ask for the order number first.", "Offer a refund within a week."]
    page.goto(playbook_with_ops(api, "railed", texts))
    press(page, "o")
    page.get_by_label("Comment", exact=True).fill("Is this ours to say?")
    with dialogs.expected(page):
        page.get_by_role("button", name="Accept A", exact=True).click()
    page.get_by_role("link", name="Edit E").click()
    field = page.get_by_label("Bullet", exact=True)
    field.fill(MINE)
    expect(page.get_by_label("Comment", exact=True)).to_have_value("Is this ours to say?")
    other = page.locator(".rail").get_by_role("link", name=texts[1])
    with dialogs.expected(page):
        other.click()
    expect(field).to_have_value(MINE)
    with dialogs.expected(page, accept=True):
        other.click()
    expect(page.locator(".change")).to_contain_text(texts[1])
    assert statuses(api, "railed") == ["pending", "pending"]


def test_text_outlasts_the_session_in_place_and_in_a_whole_page(page, api, product):
    def sign_in_again():
        with page.context.expect_page() as opened:
            page.get_by_role("link", name="Sign in").click()
        tab = opened.value
        tab.get_by_label("Username").fill("admin")
        tab.get_by_label("Password").fill(product.password)
        tab.get_by_role("button", name="Sign in").click()
        expect(tab.get_by_role("heading", name="Waiting for review")).to_be_visible()
        tab.close()

    imported(page, api, "ended")
    page.get_by_role("link", name="Edit m-1").click()
    page.get_by_label("Bullet", exact=True).fill(MINE)
    page.context.clear_cookies(name="desk_session")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#failure")).to_contain_text("Your session has ended")
    sign_in_again()
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".bullet").filter(has_text=MINE)).to_be_visible()

    page.goto("/t/main/playbooks/ended/program/")
    page.get_by_label("Instruction").fill("Route the ticket.\nBe <b>brief</b>.")
    page.context.clear_cookies(name="desk_session")
    page.get_by_role("button", name="Save program").click()
    expect(page.get_by_label("What you typed")).to_have_value("Route the ticket.\nBe <b>brief</b>.")
    sign_in_again()
    page.get_by_role("button", name="Send it again").click()
    expect(page.locator("#toasts")).to_contain_text("Program saved.")
    assert "<b>brief</b>" in api.get("/playbooks/ended/program").json()["instruction"]


def test_a_refused_connection_keeps_its_key(page):
    with ModelServer() as server:
        page.goto("/t/main/connections/?kind=agent")
        page.get_by_label("Slug").fill("not a slug")
        page.get_by_label("URL").fill(server.url)
        page.get_by_label("API key").fill("sk-typed-once")
        with page.expect_response("**/connections/*") as refusal:
            page.get_by_role("button", name="Add connection").click()
        expect(page.get_by_role("alert")).to_be_visible()
        assert "sk-typed-once" not in refusal.value.text()
        page.get_by_label("Slug").fill("keyed")
        page.get_by_role("button", name="Add connection").click()
        expect(page.get_by_role("listitem").filter(has_text="keyed")).to_contain_text("key stored")


def test_one_choice_does_not_clear_the_rest_of_a_form(page, api):
    rows = "".join(f"дождь {n},заметка {n},{'ab'[n % 2]}\n" for n in range(10))
    data = f"вопрос,заметка,метка\n{rows}".encode("cp1251")
    page.goto("/t/main/datasets/")
    file = {"name": "rain.csv", "mimeType": "text/csv", "buffer": data}
    page.get_by_label("File of examples").set_input_files(file)
    page.get_by_role("button", name="Preview").click()
    inputs, answers = page.locator("[name=input]"), page.locator("[name=expected]")
    for place in range(3):
        inputs.nth(place).set_checked(place == 1)
        answers.nth(place).set_checked(place == 2)
    page.get_by_label("Slug").fill("chosen")
    page.get_by_text("Read it another way").click()
    for encoding, name in (("cp1252", "çàìåòêà"), ("cp1251", "заметка")):
        page.get_by_label("Encoding").select_option(encoding)
        expect(page.locator("[name=input]:checked")).to_have_value(name)
    page.get_by_role("button", name="Save dataset").click()
    expect(page.locator("#toasts")).to_contain_text("Dataset saved.")
    [example, *_] = api.get("/datasets/chosen/examples").json()["items"]
    assert example["inputs"] == {"заметка": "заметка 0"}

    api.post("/playbooks", json={"slug": "chosen", "name": "Chosen"})
    page.goto("/t/main/playbooks/chosen/program/try/?dataset=chosen")
    page.get_by_label("заметка").fill("Is it raining?")
    page.get_by_label("As in dataset").select_option("")
    expect(page.get_by_label("Input", exact=True)).to_have_value("Is it raining?")

    page.goto("/t/main/playbooks/chosen/jobs/")
    page.get_by_text("More options").click()
    page.get_by_label("Budget of model calls").fill("77")
    page.get_by_role("link", name="Thorough").click()
    expect(page.get_by_label("Most rounds")).to_have_value("5")
    expect(page.get_by_label("Budget of model calls")).to_have_value("77")


def test_a_merged_text_outlasts_the_deletion_of_a_source(page, api, dialogs):
    imported(page, api, "halved")
    for key in ("m-1", "m-2"):
        page.get_by_label(f"Select {key}").check()
    page.get_by_role("button", name="Merge").click()
    field = page.get_by_role("textbox").first
    field.fill(MINE)
    api.delete("/playbooks/halved/bullets/m-2").raise_for_status()
    page.get_by_role("button", name="Merge").click()
    expect(page.get_by_role("heading", name="Nothing is left to merge")).to_be_visible()
    expect(field).to_have_value(MINE)
    with dialogs.expected(page):
        stray_click(page)
