import json
from datetime import date

import numpy as np
import polars as pl
import pytest
from drawn_trees import AWKWARD, awkward_table, chain, fan, grow, mixed_table

import treewise as tw
from treewise.export.rules import rules
from treewise.files import read
from treewise.present.report import render_report
from treewise.present.scorecard import evaluate
from treewise.tree import predict, wording
from treewise.tree.conditions import branch_conditions

COSTS = {AWKWARD[0]: {AWKWARD[1]: 4, AWKWARD[2]: 0.5}}
RECIPES = [
    ("classification", {"algorithm": "id3"}),
    ("classification", {"algorithm": "c45", "prune": "none"}),
    ("classification", {"algorithm": "cart", "missing": "fractional", "costs": COSTS, "max_depth": 5}),
    (
        "classification",
        {"algorithm": "cart", "missing": "median", "class_weight": "balanced", "shrinkage": 5},
    ),
    ("classification", {"algorithm": "c45", "class_weight": {AWKWARD[0]: 5}}),
    ("regression", {"algorithm": "cart", "max_depth": 6}),
    ("regression", {"algorithm": "cart", "missing": "fractional", "shrinkage": 3, "max_depth": 5}),
]
ENTER_ROWS = """rows => rows.map(row => {
  for (const control of document.querySelectorAll("[data-column]")) {
    const text = row[control.dataset.column];
    control.value = control.options ? [...control.options].find(option => option.label === text).value : text;
  }
  document.forms.row.dispatchEvent(new Event("input"));
  return [document.querySelector("#prediction").textContent, document.querySelector("#result").dataset.value,
          [...document.querySelectorAll(".leaf.lit")].map(card => +card.dataset.node)];
})"""


def grown(seed):
    task, settings = RECIPES[seed]
    X, labels, numbers = mixed_table(seed)
    y = numbers if task == "regression" else labels
    return grow(X, y, task, **settings), X, y


def new_rows(tree, seed):
    """Rows with gaps, unseen categories, and numbers on and next to thresholds."""
    random = np.random.default_rng(seed)
    X = mixed_table(100 + seed, rows=40)[0]
    X = X.with_columns(pl.col("name").replace("R&D", "never seen"))
    if len(cuts := tree.threshold[(tree.feature == 0) & (tree.split == 1)]):
        near = random.choice([*cuts, *np.nextafter(cuts, np.inf), np.nan], len(X))
        X = X.with_columns(size=pl.Series(near, nan_to_null=True))
    return pl.concat([X, X.clear(1)])


def as_entered(column, value):
    if not column.is_category:
        return "" if value is None else value.isoformat() if isinstance(value, date) else repr(value)
    if value in column.categories:
        return wording.value_text(column, column.categories.index(value))
    return "(missing)" if value is None else "(any other value)"


@pytest.mark.parametrize("seed", range(len(RECIPES)))
def test_the_page_predicts_and_words_conditions_as_python_does(open_report, seed):
    model, X, y = grown(seed)
    page, tree = open_report(model, X, y), model.tree

    rows = new_rows(tree, seed)
    entered = [{c.name: as_entered(c, row[c.name]) for c in tree.schema.columns} for row in rows.to_dicts()]
    shown, values, lit = zip(*page.evaluate(ENTER_ROWS, entered), strict=True)
    features = predict.features_for(tree, rows)
    np.testing.assert_allclose(
        list(map(json.loads, values)), predict.predict_value(tree, features), atol=1e-12
    )
    predicted = predict.predict_encoded(tree, features)
    if tree.is_regression:
        np.testing.assert_allclose(list(map(float, shown)), predicted, rtol=1e-5)
    else:
        assert list(shown) == [tree.classes[label] for label in predicted]
    if not tree.blends:
        assert list(lit) == predict.apply(tree, features)[:, None].tolist()

    answers = page.evaluate("range(1, tree.size).map(node => spelled(inFull(tree.wordsOf(node).answer)))")
    conditions = [test for node in range(tree.n_nodes) for test in branch_conditions(tree, node)]
    assert answers == [wording.answer(test, brief=True) for test in conditions]

    listed = page.evaluate("""() => {
      const found = {}, next = document.querySelector("#rules-on");
      for (let more = true; more; more = !next.disabled, next.click())
        for (const row of document.querySelectorAll("[data-leaf]")) {
          for (const expander of row.querySelectorAll(".link")) expander.click();
          const [premise, then] = row.cells;
          found[row.dataset.leaf] =
            [premise.textContent.replaceAll(" show fewer", ""), then.innerText.trim()];
        }
      return found;
    }""")
    assert listed == {
        str(rule.leaf): [rule.premise(brief=True), wording.prediction_text(tree, rule.leaf)]
        for rule in rules(tree)
    }


def test_typing_folding_zooming_and_panning(open_report):
    X, y = pl.DataFrame({"age": range(8)}), list("aabbccdd")
    page = open_report(grow(X, y), X, y)
    page.get_by_label("age").fill("1.5")
    assert page.inner_text("#prediction") == "a"
    assert page.locator(".card.lit").count() == 3
    page.get_by_label("age").fill("1..5")
    assert not page.locator("#prediction, .lit").count()
    page.get_by_role("button", name="Clear").click()

    root = page.locator("[data-node='0']")
    page.get_by_role("button", name="Fold node 0", exact=True).first.click()
    assert page.locator(".card").count() == 1
    page.get_by_role("button", name="Unfold a level").click()
    assert page.locator(".card").count() == 7

    before = root.bounding_box()
    page.get_by_role("button", name="Zoom out").click()
    zoomed = root.bounding_box()
    assert zoomed["width"] == pytest.approx(0.8 * before["width"], abs=0.1)
    page.mouse.move(zoomed["x"] + 9, zoomed["y"] + 9)
    page.mouse.down()
    page.mouse.move(zoomed["x"] + 59, zoomed["y"] + 9)
    page.mouse.up()
    assert root.bounding_box()["x"] == pytest.approx(zoomed["x"] + 50, abs=1)
    assert page.locator(".card").count() == 7
    assert page.locator("#panel").is_hidden()  # a drag is no click


@pytest.mark.parametrize(("make", "typed", "row"), [(chain, "2399", 2399), (fan, "c4321", 4321)])
def test_deep_and_wide_trees_draw_only_what_is_unfolded(open_report, make, typed, row):
    model, X, y = make()
    page = open_report(model, X[:20], y[:20])
    assert page.locator(".card").count() < 30
    page.locator("[data-column]").fill(typed)
    assert page.inner_text("#prediction") == f"{model.tree.target.name} = {y[row]}"
    assert page.locator(".leaf.lit").count() == 1


def test_awkward_names_stay_text_and_fit_a_phone(open_report):
    X, y = awkward_table()
    page = open_report(grow(X, y), X, y)
    assert page.inner_text("h1") == y.name
    page.locator(".card.folded").click()
    for place in (
        ".leaf b",
        ".answer span",
        ".live .tw-legend span",
        ".tw-confusion td:first-child",
        "#rule-rows b",
        "#fields option",
    ):
        assert set(AWKWARD) <= {text.removesuffix(" *") for text in page.locator(place).all_text_contents()}
    assert page.locator("script").count() == 2
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_bare_root(open_report):
    page = open_report(grow([[1], [2]], ["a", "a"]), [[1]], ["a"])
    assert (page.inner_text("#prediction"), page.inner_text(".premise")) == ("a", "always")


def test_picture_text_stays_in_its_box_with_a_wider_font(browser):
    X, y, _ = mixed_table(0)
    X = X.rename({"name": "A rather long NAME with Mm and Ww (mm)", "size": "根蒂和敲声的综合得分"})
    page = browser.new_page()
    page.set_content(tw.plot(grow(X, y), max_depth=2).svg + "<style>svg {font-family: 'DejaVu Sans'}</style>")
    assert page.evaluate("""[...document.querySelectorAll(".node text, .edge text")].every(text => {
      const inner = text.getBBox(), outer = text.parentNode.querySelector("path:not([fill=none])").getBBox();
      return inner.x >= outer.x && inner.x + inner.width <= outer.x + outer.width;
    })""")


def test_the_page_tells_how_the_table_was_read(examples):
    reading = read(examples / "penguins.csv")
    X, y = reading.frame.drop("Species", "Sex"), reading.frame["Species"]
    model = grow(X, y, max_depth=2)
    parts = {
        "columns": reading.columns,
        "left_out": {"Sex": "<dropped>"},
        "notes": ["R&D"],
        "source": "$x$.csv",
    }
    page = render_report(model, evaluate(model, X, y), **parts)
    assert page == render_report(model, evaluate(model, X, y), **parts)
    for words in (
        "left out",
        "&lt;dropped&gt;",
        "R&amp;D",
        "$x$.csv",
        "95% interval",
        "Baseline",
        "Torgersen",
    ):
        assert words in page
