from playwright.sync_api import expect

from tests.browser.steps import press

SCRIPT = "<script>alert(1)</script><img src=x onerror=alert(2)>"


def test_a_bullet_is_added_edited_and_deleted_in_place(page, api, dialogs):
    api.post("/playbooks", json={"slug": "place", "name": "In place"})
    api.post("/playbooks/place/bullets", json={"section": "money", "content": "Round prices up."})
    page.goto("/t/main/playbooks/place/bullets/")
    page.evaluate("window.sameDocument = true")

    page.get_by_role("link", name="Add a bullet to money").click()
    page.get_by_label("Bullet", exact=True).fill("Too short.")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("it needs at least 15")
    page.get_by_label("Bullet", exact=True).fill("Quote prices in euros.")
    press(page, "Control+Enter")
    row = page.locator(".bullet").filter(has_text="Quote prices")
    expect(row).to_be_focused()
    expect(page.locator("#playbook-header")).to_contain_text("2 bullets · revision 2")

    row.get_by_role("link", name="Edit").click()
    page.get_by_label("Bullet", exact=True).fill("Never saved, only typed.")
    with dialogs.expected(page, accept=True):
        press(page, "Escape")
    row.get_by_role("link", name="Edit").click()
    page.get_by_label("Bullet", exact=True).fill("Quote prices in pounds.")
    page.get_by_role("button", name="Save").click()
    expect(row).to_contain_text("pounds")

    row.get_by_role("link", name="Edit").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.locator("#playbook-header")).to_contain_text("1 bullet · revision 4")
    expect(page.locator(".bullet")).to_have_count(1)
    assert page.evaluate("window.sameDocument")


def test_markup_stays_text_and_no_page_scrolls_sideways_on_a_phone(page, api):
    wide = SCRIPT + "w" * 90
    playbook = "/playbooks/markup"
    api.post("/playbooks", json={"slug": "markup", "name": wide, "description": wide})
    bullet = api.post(f"{playbook}/bullets", json={"section": wide, "content": wide}).json()
    update = {"type": "UPDATE", "bullet_ids": [bullet["id"]], "content": f"Say {wide}"}
    proposal = api.post(f"{playbook}/proposals", json={"reason": wide, "ops": [update]}).json()
    rows = "".join(f"rain {n} {wide},{SCRIPT}\nsun {n},rain\n" for n in range(10))
    api.post("/datasets", data={"slug": "markup"}, files={"file": ("a.csv", f"text,label\n{rows}")})
    api.put(f"{playbook}/program", json={"instruction": wide, "student": "builtin"})
    job = api.post(f"{playbook}/jobs", json={"kind": "verified_evolve", "dataset": "markup"}).json()
    page.goto(f"/t/main/jobs/{job['id']}/")
    expect(page.locator("#status")).to_contain_text("Succeeded", timeout=120_000)

    page.set_viewport_size({"width": 390, "height": 800})
    tabs = (
        "",
        "bullets/",
        "review/",
        "jobs/",
        "prompt/",
        "program/",
        "history/",
        "sections/",
        "text/",
    )
    tabs += ("trends/", "revisions/", "revisions/compare/", "settings/", "files/")
    tabs += (f"bullet/{bullet['id']}/",)
    others = (
        "/",
        "/audit/",
        "/inbox/",
        "/search/?q=script",
        "/datasets/markup/",
        f"/jobs/{job['id']}/",
        f"/proposals/{proposal['id']}/",
    )
    for path in (*(f"{playbook}/{tab}" for tab in tabs), *others):
        page.goto(f"/t/main{path}")
        expect(page.locator("main")).to_contain_text(SCRIPT)
        expect(page.locator("main img")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, path


def test_the_theme_switch_is_remembered(page):
    page.goto("/")
    page.locator(".top summary").click()
    page.get_by_label("Theme").select_option("Dark")
    page.reload()
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 19, 24)")
