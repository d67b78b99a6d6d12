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
def chromium():
    with sync_playwright() as playwright:
        light = shutil.which("chromium-headless-shell")  # opens a page with half the work
        path = os.environ.get("CHROMIUM") or light or shutil.which("chromium")
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture(scope="package")
def admin_cookies():
    """Filled by the first sign-in, since checking a password is slow by design."""
    return []


@pytest.fixture
def faults():
    """Scripts' errors, dialogs, requests elsewhere, and whatever the content policy refused."""
    return []


@pytest.fixture
def dialogs(faults):
    return Dialogs(faults)


@pytest.fixture
def page(product, chromium, admin_cookies, faults, dialogs):
    """Signed in as the admin. Any of the `faults` fails the test."""
    context = chromium.new_context(
        base_url=product.url, permissions=["clipboard-read", "clipboard-write"]
    )
    context.add_cookies(admin_cookies)
    context.expose_function("policyViolated", lambda violation: faults.append(violation))
    context.add_init_script(REPORT_VIOLATIONS)
    page = context.new_page()
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", dialogs.answer)
    page.on("request", lambda r: r.url.startswith(product.url) or faults.append(r.url))
    page.goto("/")
    if "/login/" in page.url:
        page.get_by_label("Username").fill("admin")
        page.get_by_label("Password").fill(product.password)
        page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_role("heading", name="Waiting for review")).to_be_visible()
    admin_cookies[:] = context.cookies()
    yield page
    context.close()
    assert faults == []
