"""Editing a fitted tree."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from tables import mixed_table

import treewise as tw

CASES = pytest.mark.parametrize(
    ("settings", "n_classes"),
    [
        ({"algorithm": "cart", "max_depth": 3}, 0),
        ({"algorithm": "cart", "max_depth": 3, "missing": "median", "class_weight": "balanced"}, 3),
        ({"algorithm": "cart", "max_leaf_nodes": 6, "min_samples_leaf": 0.05}, 2),
        ({"algorithm": "cart", "ccp_alpha": 0.01}, 2),
        ({"algorithm": "id3", "max_depth": 2, "missing": "fractional"}, 2),
    ],
    ids=str,
)


def fitted(settings, n_classes, tmp_path=None):
    X, y = mixed_table(0, 160, n_classes)
    weights = np.random.default_rng(0).random(160) + 0.1
    model = (tw.TreeClassifier if n_classes else tw.TreeRegressor)(**settings).fit(X, y, weights)
    return reloaded(model, tmp_path) if tmp_path else model, X, y, weights


def reloaded(model, tmp_path):
    model.save(tmp_path / "model.json")
    return tw.load(tmp_path / "model.json")


def answers(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


@CASES
def test_regrowing_a_collapsed_node_gives_the_tree_back(settings, n_classes, tmp_path):
    model, X, y, weights = fitted(settings, n_classes)
    for node in np.flatnonzero(model.tree_.n_children)[:3]:
        cut = reloaded(model.collapse(node), tmp_path)
        assert cut.get_n_leaves() < model.get_n_leaves()
        np.testing.assert_allclose(answers(cut.regrow(node, X, y, weights), X), answers(model, X))


@CASES
def test_refitting_the_training_rows_changes_nothing(settings, n_classes, tmp_path):
    model, X, y, weights = fitted(settings, n_classes, tmp_path)
    assert reloaded(model.refit(X, y, weights), tmp_path).export("text") == model.export("text")


def test_refit_takes_each_leafs_value_from_the_new_rows():
    model = fitted({"algorithm": "cart", "max_depth": 3}, 0)[0]
    X, y = mixed_table(5, 300, 0)
    again, leaves = model.refit(X, y), model.apply(X)
    np.testing.assert_array_equal(again.apply(X), leaves)
    np.testing.assert_allclose(again.predict(X), [np.mean(y[leaves == leaf]) for leaf in leaves])


def test_a_candidate_is_the_stump_that_its_column_alone_would_grow(tmp_path):
    model, X, y, weights = fitted({"algorithm": "cart", "max_depth": 1}, 2, tmp_path)
    here, found = model.apply(X) == 2, model.candidates(2, X, y, weights)
    varied = {column.name for column in X.filter(here) if column.n_unique() > 1}
    assert set(found["column"]) == varied and found["gain"].is_sorted(descending=True)
    for name, gain in found.select("column", "gain").rows():
        stump = tw.TreeClassifier("cart", max_depth=1).fit(X.filter(here)[[name]], y[here], weights[here])
        tree = stump.tree_
        assert gain == pytest.approx(tree.impurity[0] - tree.impurity[1:] @ tree.share[1:])
        edited = reloaded(model.split(2, X, y, name, sample_weight=weights), tmp_path)
        np.testing.assert_allclose(edited.predict_proba(X)[here], stump.predict_proba(X.filter(here)))
        np.testing.assert_array_equal(edited.predict_proba(X)[~here], model.predict_proba(X)[~here])
        assert edited.tree_.by_hand.tolist() == [False, False, True, False, False]


def test_a_rounder_threshold_keeps_the_branches_below():
    X, y = mixed_table(0, 200, gaps=0)
    model = tw.TreeClassifier("cart", max_depth=3, first_splits=["smooth"]).fit(X, y)
    moved = model.split(0, X, y, at=0.5)
    assert moved.tree_.threshold[0] == 0.5 != model.tree_.threshold[0]
    np.testing.assert_array_equal(moved.tree_.feature, model.tree_.feature)
    assert moved.tree_.rows[1] == (X["smooth"] <= 0.5).sum()


def test_a_split_set_by_hand_survives_regrowing_and_pruning():
    model, X, y, _ = fitted({}, 2)
    grown = model.split(0, X, y, column="noise", at=0).regrow(0, X, y)
    assert grown.get_n_leaves() > 2
    assert "noise <= 0" in grown.pruned(alpha=9).export("text", node_ids=True).splitlines()[1]
    assert "set by hand" in grown.export("dot") and "node 2" in grown.export("dot", node_ids=True)


@pytest.mark.parametrize(
    ("column", "at", "first_rows"),
    [
        ("town", ["a", "C"], [0, 2, 4]),
        ("town", "b", [1, 3]),
        ("size", "M", [0, 1, 2]),
        ("size", ["L", "XL"], [0, 1, 2]),
        ("day", date(2024, 1, 2), [0, 1]),
        ("day", "2024-01-03", [0, 1, 2]),
        ("x", 2, [0, 1, 4]),  # the gap joins the rows that it is like
    ],
)
def test_a_chosen_value_or_subset(column, at, first_rows, tmp_path):
    X = pl.DataFrame(
        {
            "town": list("abcba"),
            "size": pl.Series(["S", "M", "M", "L", "XL"], dtype=pl.Enum(["S", "M", "L", "XL"])),
            "day": [date(2024, 1, 1) + timedelta(days) for days in range(5)],
            "x": [1, 2, 3, 4, None],
        }
    )
    y = [1.0, 1.0, 5.0, 6.0, 1.0]
    model = reloaded(tw.TreeRegressor("cart", max_depth=0).fit(X, y), tmp_path)
    edited = reloaded(model.split(0, X, y, column, at), tmp_path)
    assert np.flatnonzero(edited.apply(X) == 1).tolist() == first_rows


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda model, X, y: model.collapse(1), "is a leaf"),
        (lambda model, X, y: model.collapse(9), "nodes are 0 to 2"),
        (lambda model, X, y: model.split(1, X, y, at=1), "name the column"),
        (lambda model, X, y: model.split(1, X, y, "smoth"), "Did you mean 'smooth'"),
        (lambda model, X, y: model.split(1, X, y, "noise", "big"), "must be one number"),
        (lambda model, X, y: model.split(1, X, y, "noise", 99), "on one side"),
        (lambda model, X, y: model.split(1, X, y, "few", ["f9"]), "no category 'f9'"),
        (lambda model, X, y: model.split(1, X.drop("noise"), y, "noise"), "no values of 'noise'"),
        (lambda model, X, y: model.regrow(1, X, y), "max_depth=1"),
        (lambda model, X, y: model.refit(X, y + 1), "a class that the tree does not"),
    ],
)
def test_a_bad_edit_is_refused(edit, message):
    X, y = mixed_table(0, gaps=0)
    with pytest.raises(tw.TreewiseError, match=message):
        edit(tw.TreeClassifier("cart", max_depth=1).fit(X, y), X, y)
