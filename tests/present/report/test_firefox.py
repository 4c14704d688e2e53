"""The report in Firefox, which Playwright cannot drive as Debian builds it."""

import shutil
from base64 import b64decode

import pytest
from large_report import IN_FRAME, loans, report, squeezed, trained

from treewise.export.rules import rules


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    marionette = pytest.importorskip("marionette_driver.marionette")
    if not (executable := shutil.which("firefox-esr")):
        pytest.skip("firefox-esr is not on PATH")
    folder = tmp_path_factory.mktemp("firefox")
    (folder / "report.html").write_text(report(), encoding="utf-8")
    client = marionette.Marionette(bin=executable, headless=True, port=0, gecko_log=str(folder / "log"))
    client.start_session()
    client.set_window_rect(width=1280, height=900)
    client.navigate((folder / "report.html").as_uri())
    yield client
    client.quit(clean=True, in_app=False)
    client.cleanup()


def find(firefox, selector):
    return firefox.find_elements("css selector", selector)


def test_the_tree_the_panel_and_the_form(firefox):
    def in_frame(selector):
        return [
            firefox.execute_script(f"return ({IN_FRAME})(arguments[0])", [card])
            for card in find(firefox, selector)
        ]

    assert all(in_frame(".card")) and in_frame(".leaf")
    find(firefox, "[data-node='0']")[0].click()
    assert "closest rival splits" in find(firefox, "#panel")[0].text
    find(firefox, "#all-fields")[0].click()
    row = loans()[:1]
    for field in find(firefox, "[data-column]"):
        value = str(row[field.get_attribute("data-column")][0])
        if field.tag_name == "select":
            field.find_element("css selector", f"[label='{value}']").click()
        else:
            field.send_keys(value)
    assert find(firefox, "#prediction")[0].text == f"bad = {trained().model.predict(row)[0]}"
    assert in_frame(".leaf.lit") == [True]


def test_the_list_follows_the_filter_after_back(firefox):
    find(firefox, "#rule-class [value='1']")[0].click()
    firefox.navigate("about:blank")
    firefox.go_back()
    firefox.execute_async_script("setTimeout(arguments[0], 100)")
    is_filtered = find(firefox, "#rule-class")[0].get_property("value")
    assert {cell.text for cell in find(firefox, "#rule-rows b")} == {
        "bad = 1",
        *([] if is_filtered else ["bad = 0"]),
    }


def test_print_holds_every_rule(firefox, read_pdf):
    options = {"page": {"width": 21.0, "height": 29.7}, "background": True}
    text, smallest = read_pdf(b64decode(firefox._send_message("WebDriver:Print", options, key="value")))
    assert smallest >= 7
    assert all(squeezed(rule.premise(brief=True)) in text for rule in rules(trained().model))
