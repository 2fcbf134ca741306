"""Drives pages in the Chromium or the Firefox on PATH. A console error or a network request fails the test.

with chromium() as browser, visit(browser, path) as page:
    page.click("text=Save")
"""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

WIDE, NARROW = (1280, 800), (390, 800)
LOCAL = ("file:", "data:", "blob:")
TIMEOUT_MS = 30_000


def launch_options(name):
    programs = {"chromium": ["chromium", "chromium-browser"], "firefox": ["firefox-esr", "firefox"]}[name]
    program = next(filter(None, map(shutil.which, programs)), None)
    if not program:
        pytest.skip(f"needs {name} on PATH")
    if name == "firefox":  # the stock program, over WebDriver BiDi
        return {"executable_path": program, "channel": "moz-firefox"}
    return {"executable_path": program, "args": ["--disable-gpu", "--disable-quic"]}


@contextmanager
def launched(name):
    """One at a time: Playwright cannot be nested, so a fixture that holds this has module scope at most."""
    options = launch_options(name)
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as downloads:
        browser = playwright[name].launch(**options, downloads_path=downloads)
        browser.downloads = Path(downloads)
        yield browser
        browser.close()


def chromium():
    return launched("chromium")


@contextmanager
def visit(browser, path, size=WIDE, server=""):
    """The page from file://, or from a test's own server, with a storage that lasts through reloads."""
    context = browser.new_context(viewport={"width": size[0], "height": size[1]})
    context.set_default_timeout(TIMEOUT_MS)
    faults, allowed = [], (*LOCAL, server) if server else LOCAL

    def watch(page):
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("request", lambda request: request.url.startswith(allowed) or faults.append(request.url))
        page.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))

    context.on("page", watch)
    try:
        page = context.new_page()
        if browser.browser_type.name == "chromium" and not server:
            context.set_offline(True)
        page.goto(f"{server}/{path}" if server else path.resolve().as_uri())
        yield page
    finally:
        context.close()
        assert not faults, faults


def second_tab(page):
    tab = page.context.new_page()
    tab.goto(page.url)
    return tab


def hold(page, key, repeats=30):
    for _ in range(repeats):
        page.keyboard.down(key)
    page.keyboard.up(key)


def double_click(page, x, y):
    if page.context.browser.browser_type.name == "chromium":
        return page.mouse.dblclick(x, y, delay=60)
    # Firefox counts no clicks across Playwright's commands, so the second is given its count.
    page.mouse.click(x, y)
    page.evaluate("() => Reflect.defineProperty(MouseEvent.prototype, 'detail', {value: 2, configurable: 1})")
    page.mouse.click(x, y)
    page.evaluate("() => delete MouseEvent.prototype.detail")


def scrolls_sideways(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


def download(page, selector, path):
    """Clicks, and keeps the file that the page then saves. Returns the name that the page gave it."""
    if page.context.browser.browser_type.name == "firefox":
        return _download_in_firefox(page, selector, path)
    with page.expect_download() as started:
        page.click(selector)
    started.value.save_as(path)
    return started.value.suggested_filename


def _download_in_firefox(page, selector, path):
    """Playwright hears of no download there, so the folder is watched."""
    page.click(selector)
    for _ in range(TIMEOUT_MS // 50):
        page.wait_for_timeout(50)
        for file in page.context.browser.downloads.glob("*.csv"):
            if file.stat().st_size:  # it is empty until the whole takes its place
                path.parent.mkdir(exist_ok=True)
                shutil.move(file, path)
                return file.name
    raise AssertionError("nothing was downloaded")
