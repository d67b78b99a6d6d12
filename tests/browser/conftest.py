import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.steps import Dialogs
from tests.support.launched import Launched

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) => policyViolated(
    `${event.effectiveDirective} refused ${event.blockedURI} from ${event.sourceFile}`))"""

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def product():
    """A first start, demo included."""
    with Launched() as launched:
        yield launched.start()


@pytest.fixture(scope="package")
def api(product):
    return product.api()


@pytest.fixture(scope="package")
def profile(product, faults, tmp_path_factory):
    """One browser profile for all tests, since only a profile on disk keeps compiled scripts."""
    with sync_playwright() as playwright:
        light = shutil.which("chromium-headless-shell")  # opens a page with half the work
        profile = playwright.chromium.launch_persistent_context(
            tmp_path_factory.mktemp("profile"),
            executable_path=os.environ.get("CHROMIUM") or light or shutil.which("chromium"),
            args=QUIET,
            base_url=product.url,
            permissions=["clipboard-read", "clipboard-write"],
        )
        profile.expose_function("policyViolated", lambda violation: faults.append(violation))
        profile.add_init_script(REPORT_VIOLATIONS)
        yield profile


@pytest.fixture(scope="package")
def chromium(profile):
    return profile.browser


@pytest.fixture(scope="package")
def admin_cookies(product, profile):
    """From one sign-in, since checking a password is slow by design."""
    page = profile.pages[0]
    page.goto("/")
    page.get_by_label("Username").fill("admin")
    page.get_by_label("Password").fill(product.password)
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Waiting for review")).to_be_visible()
    page.goto("about:blank")
    return profile.cookies()


@pytest.fixture(scope="package")
def faults():
    """Scripts' errors, dialogs, requests elsewhere, and whatever the content policy refused."""
    return []


@pytest.fixture
def dialogs(faults):
    return Dialogs(faults)


@pytest.fixture
def page(product, profile, admin_cookies, faults, dialogs):
    """A blank tab, signed in as the admin. Any of the `faults` fails the test."""
    profile.add_cookies(admin_cookies)
    page = profile.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", dialogs.answer)
    page.on("request", lambda r: r.url.startswith(product.url) or faults.append(r.url))
    yield page
    first, *opened = profile.pages
    for tab in opened:
        tab.close()
    stored = {"origin": product.url, "storageTypes": "cookies,local_storage"}
    profile.new_cdp_session(first).send("Storage.clearDataForOrigin", stored)
    found, faults[:] = faults[:], []
    assert found == []
