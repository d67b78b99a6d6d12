from playwright.sync_api import expect


def test_inviting_resetting_and_removing_leave_no_way_back_in(page, product, chromium):
    def row(on, name):
        return on.get_by_role("listitem").filter(has=on.get_by_label(f"Role of {name}"))

    def invite(role):
        page.get_by_label("Role", exact=True).select_option(role)
        page.get_by_role("button", name="Make invitation link").click()
        link = page.locator("#link").inner_text()
        page.reload()
        expect(page.get_by_text("Invitation as")).to_have_count(1)
        expect(page.locator("#link")).to_have_count(0)
        guest = chromium.new_context(base_url=product.url).new_page()
        guest.goto(link)
        return guest

    def choose(guest, password, username=None):
        if username:
            guest.get_by_label("Username").fill(username)
        guest.get_by_label("Password", exact=True).fill(password)
        guest.get_by_label("Password again").fill(password)
        guest.get_by_label("Password again").press("Enter")

    page.goto("/t/main/team/")
    kim = invite("admin")
    choose(kim, "a fine password", "Admin")
    expect(kim.get_by_text("already exists")).to_be_visible()
    choose(kim, "password", "kim")
    expect(kim.get_by_text("too common")).to_be_visible()
    choose(kim, "a fine password", "kim")
    kim.wait_for_url("/t/main/")
    lee = invite("editor")
    choose(lee, "a fine password", "lee")
    lee.wait_for_url("/t/main/")

    kim.goto("/t/main/team/")
    row(kim, "lee").get_by_role("button", name="Reset password").click()
    kim.get_by_role("dialog").get_by_role("button", name="Reset password").click()
    link = kim.locator("#link").inner_text()
    lee.reload()
    expect(lee.get_by_role("heading", name="Sign in")).to_be_visible()
    lee.goto(link)

    page.reload()
    expect(page.get_by_text("Password link for lee")).to_be_visible()
    page.get_by_role("button", name="Remove kim").click()
    expect(page.get_by_role("dialog")).to_contain_text("1 open link that they made will stop")
    page.get_by_role("button", name="Remove member").click()
    expect(page.locator("#toasts")).to_contain_text("Removed kim.")
    choose(lee, "a newer password")
    expect(lee.get_by_text("used or revoked")).to_be_visible()
    for guest in (kim, lee):
        guest.context.close()
