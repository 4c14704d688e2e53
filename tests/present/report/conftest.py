import shutil

import pytest

import treewise as tw


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    executable = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if executable is None:
        pytest.skip("Chromium is not on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=executable)


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens a model's report. Any script error, policy violation or request fails the test."""
    context, faults = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True), []

    def opened(model, X, y):
        path, page = tmp_path / "report.html", context.new_page()
        tw.write_report(model, X, y, path)
        page.on("pageerror", faults.append)
        page.on("console", faults.append)
        page.on(
            "request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request)
        )
        page.goto(path.as_uri())
        return page

    yield opened
    context.close()
    assert not faults
