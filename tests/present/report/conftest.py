import shutil
import subprocess
from xml.etree import ElementTree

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
def open_html(browser, tmp_path):
    """Opens a page's text. Any script error, policy violation or request fails the test."""
    context, faults = browser.new_context(offline=True), []

    def opened(html, width=1280):
        path, page = tmp_path / "page.html", context.new_page()
        path.write_text(html, encoding="utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.set_default_timeout(10_000)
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


@pytest.fixture
def open_report(open_html, tmp_path):
    def opened(model, X, y, **options):
        tw.write_report(model, X, y, tmp_path / "report.html", **options)
        return open_html((tmp_path / "report.html").read_text(encoding="utf-8"))

    return opened


@pytest.fixture
def read_pdf(tmp_path):
    """Gives a PDF's text in the order it was drawn, without spaces, and its smallest type in points."""
    if not shutil.which("pdftohtml"):
        pytest.skip("Poppler's pdftohtml is not on PATH")

    def read(pdf):
        (tmp_path / "page.pdf").write_bytes(pdf)

        def poppler(*command):
            return subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout

        text = poppler("pdftotext", "-raw", "page.pdf", "-").decode()
        # Sizes are rounded to whole units, so the page is enlarged.
        layout = poppler("pdftohtml", "-xml", "-i", "-zoom", "3", "-stdout", "page.pdf")
        sizes = [float(font.get("size")) / 3 for font in ElementTree.fromstring(layout).iter("fontspec")]
        return "".join(text.split()), min(sizes)

    return read
