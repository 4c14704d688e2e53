"""A large tree on a laptop, on a phone and on paper."""

import re

import numpy as np
import polars as pl
import pytest
from drawn_trees import chain, grow
from large_report import IN_FRAME, loans, report, squeezed, trained

import treewise as tw
from treewise.export.rules import rules
from treewise.present.report import nodes, page

WIDTHS = pytest.mark.parametrize("width", [1280, 390])
SMALLEST_TYPE = """Math.min(...[...document.querySelectorAll("#stage :is(b, small, span:not(.bar), .fold)")]
  .map(text => parseFloat(getComputedStyle(text).fontSize))) * viewer.viewport.scale"""


def in_frame(locator):
    return [element.evaluate(IN_FRAME) for element in locator.all()]


def listed_leaves(page):
    return page.eval_on_selector_all("[data-leaf]", "rows => rows.map(row => +row.dataset.leaf)")


@WIDTHS
def test_it_opens_in_readable_type_with_a_leaf_in_view(open_html, width):
    page = open_html(report(), width)
    assert page.evaluate(SMALLEST_TYPE) >= 10
    assert all(in_frame(page.locator(".card")))
    assert page.locator(".card.leaf").count()
    assert all(re.search(r"\d+% bad = [01]", text) for text in page.locator(".card.folded").all_inner_texts())


@WIDTHS
def test_unfolded_children_and_the_focus_stay_in_view(open_html, width):
    page, tree = open_html(report(), width), trained().model.tree_
    for _ in range(8):
        fold = page.locator(".fold[aria-expanded=false]:visible").last
        node = int(fold.get_attribute("aria-label").split()[-1])
        fold.dispatch_event("click")
        assert all(page.locator(f"[data-node='{child}']").evaluate(IN_FRAME) for child in tree.children(node))
    page.get_by_role("button", name="Unfold a level").click()
    assert page.evaluate(SMALLEST_TYPE) >= 10
    page.locator("#viewport").focus()
    for _ in range(page.locator("#stage button:visible").count()):
        page.keyboard.press("Tab")
        assert page.locator("#stage :focus").evaluate(IN_FRAME)
        box = page.locator(":focus").bounding_box()
        assert -1 <= box["y"] <= 801 - box["height"]


@WIDTHS
def test_the_form_shows_every_field_that_a_path_needs(open_html, width):
    page, model = open_html(report(), width), trained().model
    assert page.locator("[data-column]:visible").count() < len(model.tree_.used_features)
    for row in loans()[:3].iter_slices(1):
        page.get_by_role("button", name="Clear").click()
        filled = []
        while empty := [
            field for field in page.locator(".asked [data-column]").all() if not field.input_value()
        ]:
            assert all(field.is_visible() for field in empty)
            assert not filled or "empty, and the path needs" in page.inner_text("#result")
            filled.append(name := empty[0].get_attribute("data-column"))
            if name == "country":
                empty[0].select_option(label=row[name][0])
            else:
                empty[0].fill(str(row[name][0]))
        assert "empty" not in page.inner_text("#result")
        assert page.inner_text("#prediction") == f"bad = {model.predict(row)[0]}"
        assert page.locator("#result li b").all_inner_texts() == [
            step.column for step in model.explain(row).paths[0].steps
        ]
        assert in_frame(page.locator(".leaf.lit")) == [True] and all(in_frame(page.locator(".card.lit")))
    assert page.eval_on_selector("#fields", "box => box.scrollHeight <= box.clientHeight")

    answer = page.inner_text("#result")
    page.get_by_role("button", name="Reset").click()
    page.get_by_role("button", name="Show", exact=True).last.click()
    assert page.inner_text("#result") == answer
    assert page.locator(f"[data-column='{filled[0]}']").input_value()
    assert in_frame(page.locator("[aria-current=true]")) == [True]


def test_rules_are_sorted_searched_and_filtered(open_html):
    page, found = open_html(report()), {rule.leaf: rule for rule in rules(trained().model)}
    tree = trained().model.tree_
    rate = tree.own_value[:, tree.target.positive]
    for pick in (max, min):
        page.locator("#rule-heads").get_by_role("button", name=re.compile("^Rate")).click()
        rates = rate[listed_leaves(page)].tolist()
        assert rates == sorted(rates, reverse=pick is max)
        assert rates[0] == pick(rate[list(found)])
    page.get_by_label("Search the rules").fill("MEASURE 11")
    page.get_by_label("Show the rules that predict").select_option(label="bad = 1")
    wanted = {leaf for leaf, rule in found.items() if rule.prediction == 1 and "measure 11" in rule.premise()}
    assert wanted == set(listed_leaves(page)) != set()
    assert "filtered from 50" in page.inner_text("#rule-range")

    page.goto("data:text/html,elsewhere")
    page.go_back()
    page.wait_for_function("() => new Promise(done => setTimeout(done, 50, true))")
    shown = {found[leaf].prediction for leaf in listed_leaves(page)}
    assert shown == ({1} if page.input_value("#rule-class") else {0, 1})


def test_a_long_list_opens(open_html):
    page = open_html(report())
    clause = page.locator("#rule-rows .clause", has_text="Land").first
    assert "and 6 more" in clause.inner_text()
    clause.get_by_role("button", name="show all").click()
    assert clause.inner_text().count("Land") == 12


def test_a_node_tells_its_rule_figures_sides_and_rivals(open_html):
    page, result = open_html(report()), trained()
    tree, grown_on, scored_on = result.model.tree_, result.validated.grown_on, result.validated.scored_on

    def odd(data):
        table = data.X.with_columns(bad=data.labels)
        return table.filter(pl.col("country").is_in([f"Land {letter}" for letter in "BDFHJLNPRTVX"]))

    training, held_out = odd(grown_on), odd(scored_on)
    [node] = [child for child in tree.children(0) if tree.rows[child] == len(training)]
    page.locator(f"[data-node='{node}']").click()
    assert "country is" in page.inner_text("#panel-body p")
    lines = page.eval_on_selector_all(
        "#panel .line",
        "lines => lines.map(line => [line.firstChild.firstChild.data, line.lastChild.innerText])",
    )
    figures = dict(lines)
    assert (figures["Rows"], figures["Held-out rows"]) == (str(len(training)), str(len(held_out)))
    positive = tree.classes[tree.target.positive]
    assert figures["Rate"] == f"{(training['bad'] == positive).mean():.1%}"
    assert figures["Held-out rate"] == f"{(held_out['bad'] == positive).mean():.1%}"

    column, cut = tree.schema.names[tree.feature[node]], tree.threshold[node]
    below = training.filter(pl.col(column) <= cut)[column]
    assert f"from {below.min():g} to {below.max():g}" in page.inner_text("#panel")
    assert page.locator(".histogram .cut").count() == 1

    def gain(name):
        def gini(y):
            return len(y) * y.mean() * (1 - y.mean())

        x, y = training[name].to_numpy(), training["bad"].to_numpy()
        return 1 - min(gini(y[x <= at]) + gini(y[x > at]) for at in np.unique(x)[:-1]) / gini(y)

    best = sorted(((gain(name), name) for name in training.drop("bad", "country").columns), reverse=True)
    rivals = [line for line in lines[-4:] if line[0] != "country"]
    assert rivals == [[name, f"{share:.1%}"] for share, name in best[: len(rivals)]]


def test_nothing_is_off_the_edge_of_a_phone(open_html, examples):
    table = tw.read_table(examples / "penguins.csv")
    worksheet = tw.steps(table.drop("Species"), table["Species"], "c45").to_html()
    for html in (report(), worksheet):
        page = open_html(html, 390)
        assert page.evaluate("""[...document.querySelectorAll("td, th, .tw-listing span, .tw-sums span")]
          .every(cell => cell.getBoundingClientRect().right <= 390)""")
        assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_segment_can_be_read_on_a_phone_and_leads_to_its_leaf(open_html):
    page = open_html(report(), 390)
    segment = page.locator("#segments tbody tr").first
    assert segment.locator("td").first.bounding_box()["width"] > 300
    leaf = int(segment.locator("button").inner_text())
    segment.locator("button").click()
    assert page.evaluate("viewer.selected") == leaf


def test_no_card_is_clipped_where_the_nearest_leaf_is_far_to_one_side(open_report):
    X, y = np.arange(64)[:, None], np.arange(64) * 1.5
    page = open_report(grow(X, y, "regression", algorithm="cart"), X, y)
    page.set_viewport_size({"width": 390, "height": 844})
    page.click("#refold")
    assert page.locator(".card.leaf").count()
    assert all(in_frame(page.locator(".card")))


def test_a_scrolled_confusion_matrix_keeps_its_labels(open_report):
    X, y = np.arange(26)[:, None], [f"class {letter}" for letter in "abcdefghijklmnopqrstuvwxyz"]
    page = open_report(grow(X, y), X, y)
    page.set_viewport_size({"width": 390, "height": 500})
    assert page.eval_on_selector(
        ".tw-confusion",
        """box => {
          box.scrollTo(9999, 9999);
          const edges = (selector) => box.querySelector(selector).getBoundingClientRect();
          const { left, top } = box.getBoundingClientRect();
          const isScrolled = box.scrollLeft && box.scrollTop;
          return isScrolled && edges("td").left >= left - 1 && edges("th").top >= top - 1;
        }""",
    )


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_print_holds_every_rule_column_and_node(open_html, read_pdf, paper):
    page, model = open_html(report()), trained().model
    page.get_by_label("Show the rules that predict").select_option(label="bad = 1")
    text, smallest = read_pdf(page.pdf(format=paper))
    assert smallest >= 7
    assert "All50rules" in text
    for rule in rules(model):
        assert squeezed(f"{rule.premise(brief=True)} bad = {rule.prediction} {rule.rows:g}") in text
    assert all(squeezed(name) in text.partition("Howeachcolumnwasread")[2] for name in loans().columns)
    drawn = text.partition("Part1.")[2].partition("Howwellitpredicts")[0]
    assert len(re.findall(r"bad=[01][\d,]+rows?[<>\d]", drawn)) == 50


def test_print_names_its_limits(open_report, read_pdf, monkeypatch):
    monkeypatch.setattr(page, "_PRINTED_RULES", 30)
    monkeypatch.setattr(page, "_PRINTED_PARTS", 2)
    text, _ = read_pdf(open_report(trained().model, loans().drop("bad"), loans()["bad"]).pdf(format="A4"))
    assert "Printstopsat30ofthe50rules" in text and "Onlythe2parts" in text


def test_a_worksheet_prints_its_whole_tree(open_html, read_pdf, examples):
    table = tw.read_table(examples / "penguins.csv")
    sheet = tw.steps(table.drop("Species"), table["Species"], "id3", depth=0)
    text, _ = read_pdf(open_html(sheet.to_html()).pdf(format="A4"))
    assert all(squeezed(line.lstrip("│├└─ ")) in text for line in sheet.blocks()[-1].blocks[0].lines)


def test_the_form_uses_the_nodes_that_the_page_leaves_out(open_report, monkeypatch):
    monkeypatch.setattr(nodes, "MOST_NODES", 20)
    model, X, y = chain(60)
    page = open_report(model, X, y)
    assert "shows the 20 nodes with the most rows, of 119" in page.inner_text("#tree")
    for value in (0, 31, 58, 59):
        page.locator("[data-column]").fill(str(value))
        assert page.inner_text("#prediction").endswith(f"= {y[value]}")
