"""A page in the system's Chromium, with no network."""

import contextlib
import shutil


@contextlib.contextmanager
def open_page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        flags = ["--host-resolver-rules=MAP * ~NOTFOUND"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)
        page, problems = browser.new_page(viewport={"width": 1200, "height": 760}, offline=True), []
        page.on("pageerror", problems.append)
        page.on("request", lambda r: r.url.startswith(("file:", "data:")) or problems.append(r.url))
        page.set_default_timeout(20_000)
        yield page
        browser.close()
    assert not problems, problems
