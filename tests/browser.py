"""Drives pages in the Chromium on PATH. A console error or a network request fails the test.

with chromium() as browser, visit(browser, path) as page:
    page.click("text=Save")
"""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

WIDE, NARROW = (1280, 800), (390, 800)
LOCAL = ("file:", "data:", "blob:")
TIMEOUT_MS = 30_000


@contextmanager
def chromium():
    """One at a time: Playwright cannot be nested, so a fixture that holds this has module scope at most."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


@contextmanager
def visit(browser, path, size=WIDE):
    """The page from file://, with a storage of its own that lasts through reloads."""
    context = browser.new_context(viewport={"width": size[0], "height": size[1]}, offline=True)
    context.set_default_timeout(TIMEOUT_MS)
    page, faults = context.new_page(), []
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", lambda request: request.url.startswith(LOCAL) or faults.append(request.url))
    page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    try:
        page.goto(path.resolve().as_uri())
        yield page
    finally:
        context.close()
        assert not faults, faults


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def download(page, selector, path):
    """Clicks, and keeps the file that the page then saves. Returns the name that the page gave it."""
    with page.expect_download() as started:
        page.click(selector)
    started.value.save_as(path)
    return started.value.suggested_filename
