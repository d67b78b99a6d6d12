from playwright.sync_api import expect

from tests.support.receiver import Receiver


def test_a_webhook_is_added_and_the_worker_delivers_its_test(page):
    with Receiver() as receiver:
        page.goto("/t/main/webhooks/")
        page.get_by_label("Name").fill("Deploys")
        page.get_by_label("URL").fill(receiver.url)
        page.get_by_role("button", name="Add webhook").click()
        expect(page.locator("#secret")).to_contain_text("whsec_")
        page.get_by_role("link", name="Deploys", exact=True).click()
        page.get_by_role("button", name="Send a test").click()
        expect(page.get_by_text("Delivered · 204")).to_be_visible()
        assert [request.json["data"]["url"] for request in receiver.requests] == [page.url]
        page.get_by_role("link", name="Edit").click()
        page.get_by_role("button", name="Delete the webhook").click()
        page.get_by_role("button", name="Delete webhook").click()
        expect(page.get_by_text("Webhook deleted.")).to_be_attached()


def test_a_route_is_tried_in_the_api_docs_with_a_pasted_token(page, api):
    page.goto("/api-docs/")
    page.get_by_role("button", name="Authorize", exact=True).click()
    dialog = page.locator(".modal-ux")
    dialog.get_by_role("textbox").fill(api.headers["Authorization"].removeprefix("Bearer "))
    dialog.get_by_role("button", name="Apply credentials").click()
    dialog.get_by_text("Close", exact=True).click()
    page.locator('.opblock-get [data-path="/api/v1/playbooks"]').click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text('"slug": "bike-support"')
