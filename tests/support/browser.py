"""Chromium from PATH, driven by Playwright.

Playwright's synchronous API keeps an event loop running in this thread, so a module that uses these
fixtures must run its own coroutines in another thread.
"""

from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.programs import need

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]
PHONE = {"width": 375, "height": 720}


@pytest.fixture(scope="module")
def browser():
    program = need("chromium")
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=program, args=QUIET)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab with no cookies. The test fails if anything is left in `page.problems`."""
    # The HTTPS tests put a proxy with a throwaway certificate in front of the gateway.
    context = browser.new_context(ignore_https_errors=True)
    tab = context.new_page()
    tab.problems = problems = []
    tab.on("console", lambda message: problems.append(message.text) if message.type == "error" else None)
    tab.on("pageerror", lambda error: problems.append(str(error)))
    yield tab
    context.close()
    assert not problems, problems


def fits_its_width(page):
    return page.evaluate("document.documentElement.scrollWidth <= window.innerWidth")


def press(page, name):
    page.get_by_role("link", name=name).or_(page.get_by_role("button", name=name)).first.click()


def sees(page, text):
    expect(page.locator("main")).to_contain_text(text)
    assert fits_its_width(page)


def add_latency(page, milliseconds):
    """Delay each of the page's requests, until the DevTools session that is returned is detached."""
    session = page.context.new_cdp_session(page)
    session.send("Network.enable")
    speeds = {"downloadThroughput": -1, "uploadThroughput": -1}
    session.send("Network.emulateNetworkConditions", {"offline": False, "latency": milliseconds, **speeds})
    return session


@contextmanager
def slow_network(page):
    session = add_latency(page, 250)
    yield
    session.detach()
