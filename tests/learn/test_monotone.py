"""Monotonic constraints hold for every row, whatever is done to the tree."""

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor

import treewise as tw
from treewise.tree import monotone

GRADES = ["D", "C", "unseen", "B", "A"]
DIRECTIONS = {"income": -1, "grade": 1}


def loans(seed, is_number, n_rows=250):
    """The target goes both ways with each constrained column."""
    random = np.random.default_rng(seed)
    income, grade, other = (
        random.normal(size=n_rows),
        random.choice([0, 1, 3, 4], n_rows),
        random.random(n_rows),
    )
    y = (
        np.sin(3 * income)
        - 0.7 * income
        + np.array([0, 2, 0, 1, 3])[grade] * other
        + random.normal(size=n_rows)
    )
    X = pl.DataFrame(
        {
            "income": income,
            "grade": pl.Series([GRADES[code] for code in grade], dtype=pl.Enum(GRADES)),
            "other": other,
        }
    )
    X = X.select(pl.when(pl.Series(random.random(n_rows) > 0.1)).then(name) for name in X.columns)
    return X, np.exp(y / 2) if is_number else np.where(y > 0.8, "yes", "no"), random.random(n_rows) + 0.2


def assert_monotone(model, X):
    tree = model.tree_
    cuts = np.unique(tree.threshold[tree.feature == 0])
    sweeps = {"income": np.append(cuts, 9.0), "grade": GRADES}
    for name, values in sweeps.items():
        rows = X[:60].drop(name).join(pl.DataFrame({name: values}), how="cross", maintain_order="left_right")
        told = model.predict(rows) if tree.is_regression else model.predict_proba(rows)[:, 1]
        assert (DIRECTIONS[name] * np.diff(told.reshape(60, -1)) >= 0).all()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("is_number", "settings"),
    [
        (False, {}),
        (True, {}),
        (False, {"algorithm": "cart", "shrinkage": 5, "class_weight": {"yes": 3}}),
        (False, {"algorithm": "cart", "prune": "pessimistic", "missing": "median"}),
        (True, {"algorithm": "cart", "criterion": "poisson", "max_leaf_nodes": 12, "shrinkage": 20}),
        (True, {"algorithm": "cart", "quantile": 0.3, "max_depth": 5}),
    ],
    ids=str,
)
def test_they_hold_after_pruning_smoothing_and_editing(is_number, settings, seed, tmp_path):
    X, y, weights = loans(seed, is_number)
    kind = tw.TreeRegressor if is_number else tw.TreeClassifier
    kind(monotonic_cst=DIRECTIONS, **settings).fit(X, y, weights).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert model.get_n_leaves() > 1
    opposite = X.with_columns(-pl.col("income"))
    for edited in (
        model,
        model.pruned(leaves=3),
        model.refit(opposite, y),
        model.split(0, opposite, y, "income", 0).regrow(0, X, y),
        model.split(0, X, y, "grade", "C").regrow(2, X, y),
    ):
        assert_monotone(edited, X)


def test_the_array_form_is_scikit_learns():
    X, y, _ = loans(0, False)
    by_name, by_position = (
        tw.TreeClassifier("cart", monotonic_cst=given) for given in (DIRECTIONS, [-1, 1, 0])
    )
    np.testing.assert_array_equal(by_name.fit(X, y).predict_proba(X), by_position.fit(X, y).predict_proba(X))


@pytest.mark.parametrize(
    ("labels", "options", "rising"),
    [
        ((0, 1), {}, 1),
        (("no", "yes"), {}, "yes"),
        (("bad", "good"), {}, "bad"),
        (("bad", "good"), {"positive": "good"}, "good"),
        (("low", "high"), {"ordered": {"y": ["low", "high"]}}, "high"),
    ],
)
def test_what_up_means_to_train(labels, options, rising):
    x = np.arange(120.0)
    table = pl.DataFrame({"x": x, "y": [labels[int(20 < value < 100)] for value in x]})
    model = tw.train(table, "y", algorithm="cart", monotone={"x": 1}, **options).model
    chances = model.predict_proba(table)[:, model.classes_.tolist().index(rising)]
    assert (np.diff(chances) >= 0).all() and chances[0] < chances[-1]
    assert "as x rises" in model.export("text")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"monotonic_cst": [1, 0]}, "each of the 3 columns"),
        ({"monotonic_cst": {"income": "rising"}}, "1, 0 or -1"),
        ({"monotonic_cst": {"grade": 1}}, "have no order"),
        ({"monotonic_cst": {"income": 1}, "missing": "fractional"}, "missing='fractional'"),
    ],
)
def test_mistakes_are_refused(settings, message):
    X, y, _ = loans(0, False)
    with pytest.raises(tw.TreewiseError, match=message):
        tw.TreeClassifier(**settings).fit(X.cast({"grade": pl.String}), y)


def test_more_than_two_classes_and_a_split_out_of_order_are_refused():
    X, y, _ = loans(0, False)
    with pytest.raises(tw.TreewiseError, match="has 3 classes"):
        tw.TreeClassifier(monotonic_cst=DIRECTIONS).fit(X, np.arange(len(y)) % 3)
    with pytest.raises(tw.TreewiseError, match="cut at one level"):
        tw.TreeClassifier(monotonic_cst=DIRECTIONS).fit(X, y).split(0, X, y, "grade", ["D", "A"])


def test_a_constraint_that_the_rows_keep_costs_nothing():
    X = np.array([[income, age] for income in (0, 1) for age in (0, 1)] * 5)
    y = np.array([1, 30, 25, 60] * 5)
    np.testing.assert_array_equal(
        tw.TreeRegressor("cart", monotonic_cst=[1, 0], first_splits=[0]).fit(X, y).predict(X), y
    )


def test_only_the_leaves_out_of_order_are_pooled():
    X = np.array([[income, age] for income in (0, 1) for age in (0, 1)] * 5)
    model = tw.TreeRegressor("cart", monotonic_cst=[1, 0], first_splits=[0]).fit(X, [1, 30, 50, 20] * 5)
    assert model.predict(X[:4]).tolist() == [1, 25, 50, 25]
    assert "adjusted from 30" in model.export("text")


def test_they_hold_in_a_tree_too_large_to_pool(monkeypatch):
    monkeypatch.setattr(monotone, "MOST_POOLED", 5)
    X, y, weights = loans(0, True)
    assert_monotone(tw.TreeRegressor("cart", monotonic_cst=DIRECTIONS).fit(X, y, weights), X)


def test_a_tree_from_scikit_learn_keeps_its_constraints_when_refitted():
    X = np.random.default_rng(0).normal(size=(200, 2))
    theirs = DecisionTreeRegressor(max_depth=3, monotonic_cst=[1, 0]).fit(X, X[:, 0] + X[:, 1] ** 2)
    ours = tw.from_sklearn(theirs)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
    sweep = np.column_stack([np.linspace(-3, 3, 50), np.zeros(50)])
    assert (np.diff(ours.refit(X, -X[:, 0]).predict(sweep)) >= 0).all()


def test_a_direction_may_be_a_word_as_in_the_command():
    table = pl.DataFrame({"x": np.arange(60.0), "y": np.arange(60.0)})
    options = {"algorithm": "cart", "max_depth": 1, "test_size": 0, "keep": ["x"]}
    leaves = [
        tw.train(table, "y", monotone={"x": way}, **options).model.get_n_leaves() for way in ("up", "down")
    ]
    assert leaves == [2, 1]
