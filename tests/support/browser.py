"""A real Chromium, driven by Playwright.

A test module imports the fixtures `chromium` and `open_page`, and is marked `external`.
"""

from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.programs import find_program

DESKTOP = {"width": 1280, "height": 900}
PHONE = {"width": 360, "height": 740}


@contextmanager
def running_chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"))
        try:
            yield browser
        finally:
            browser.close()


@contextmanager
def watched_page(browser, target, viewport=DESKTOP, **context_options):
    """A page at a file or URL. `page.requested` lists the URLs asked for, and `page.faults` its errors."""
    with browser.new_context(viewport=viewport, **context_options) as context:
        page = context.new_page()
        page.requested, page.faults = [], []
        page.on("request", lambda request: page.requested.append(request.url))
        page.on("pageerror", lambda error: page.faults.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
        page.goto(target.resolve().as_uri() if isinstance(target, Path) else target)
        yield page


# Playwright keeps an event loop running in this thread, which would break the async tests of other modules.
@pytest.fixture(scope="module")
def chromium():
    with running_chromium() as browser:
        yield browser


@pytest.fixture
def open_page(chromium):
    """Call with the arguments of `watched_page`. A script error or a blocked resource fails the test."""
    pages = []
    with ExitStack() as stack:

        def open_one(*arguments, **options):
            pages.append(stack.enter_context(watched_page(chromium, *arguments, **options)))
            return pages[-1]

        yield open_one
    assert [fault for page in pages for fault in page.faults] == []


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth")
