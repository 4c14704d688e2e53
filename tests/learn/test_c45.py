import json

import polars as pl
import pytest
from tables import suite_table, textbook_table

import treewise as tw

SUITE = """vote soybean credit-g credit-a breast-cancer labor hypothyroid mushroom adult car segment diabetes
ionosphere iris titanic titanic-no-ids kr-vs-kp splice letter colic""".split()  # noqa: SIM905


@pytest.fixture(scope="module")
def j48(shared):
    return json.loads((shared / "reference" / "j48.json").read_text(encoding="utf-8"))


def assert_matches(X, y, recorded, **settings):
    for name, prune in (("default", None), ("unpruned", "none")):
        model = tw.TreeClassifier("c45", prune=prune, **settings).fit(X, y)
        found = (model.get_n_leaves(), int((model.predict(X) == y.to_numpy()).sum()))
        assert found == (recorded[name]["leaves"], recorded[name]["train_correct"]), name


@pytest.mark.parametrize("name", SUITE)
def test_suite_matches_weka(shared, j48, name):
    X, y = suite_table(shared, name.removesuffix("-no-ids"))
    if name.endswith("-no-ids"):
        X = X.drop(json.loads((shared / "suite" / "index.json").read_text())["titanic"]["id_like"])
    assert_matches(X, y, j48["suite"][name])


@pytest.mark.parametrize(
    "name",
    ["watermelon-2.0", "watermelon-2.0-alpha", "watermelon-3.0", "loan", "weather-numeric", "contact-lenses"],
)
def test_textbook_tables_match_weka(shared, j48, name):
    X, y, _ = textbook_table(shared, name)
    assert_matches(X, y, j48["textbook"][name])


def test_threshold_is_a_training_value(shared):
    X, y, _ = textbook_table(shared, "weather-numeric")
    assert 75 in tw.TreeClassifier("c45").fit(X, y).tree_.threshold


@pytest.mark.usefixtures("both_ways")
def test_a_gap_blends_the_branches():
    X = pl.DataFrame({"x": ["a"] * 6 + ["b"] * 3})
    model = tw.TreeClassifier("c45").fit(X, [0] * 6 + [1] * 3)
    new = pl.DataFrame({"x": [None, "unseen", "b"]})
    assert model.predict_proba(new)[:, 1] == pytest.approx([1 / 3, 1 / 3, 1])
