import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not shutil.which("chromium"):
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def page_of(browser, tmp_path):
    """Opens a report, which must make no request and raise no error."""

    def opened(html, width=1280, height=720, **options):
        path = tmp_path / "report.html"
        path.write_text(html)
        page, events = browser.new_page(viewport={"width": width, "height": height}, **options), []
        for event in ("request", "dialog", "pageerror", "console"):
            page.on(event, lambda each: events.append(getattr(each, "url", each)))
        page.goto(path.as_uri())
        assert events == [path.as_uri()]
        return page

    yield opened
    for context in browser.contexts:
        context.close()
