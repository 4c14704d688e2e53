"""Counted columns give the trees that sorted ones do."""

import numpy as np
import polars as pl
import pytest
from tables import assert_same_tree, mixed_table

import treewise as tw
from treewise import jit
from treewise.engine import categories, counted_store
from treewise.learn.refit import _gaps_met
from treewise.tree.predict import features_for

SETTINGS = [
    {"algorithm": "cart"},
    {"algorithm": "cart", "criterion": "entropy"},
    {"algorithm": "cart", "min_samples_leaf": 4, "max_leaf_nodes": 12},
    {"algorithm": "cart", "missing": "mean", "first_splits": ["more"]},
    {"algorithm": "cart", "ordered": {"more": [f"m{level}" for level in (3, 0, 5, 1, 2, 4)]}},
    {"algorithm": "id3"},
    {"algorithm": "c45", "missing": "learn"},
    {"algorithm": "c45", "category_split": "subset", "missing": "learn", "prune": "cv", "cv": 2},
]


@pytest.fixture
def fit(monkeypatch):
    """Fits with columns of up to `most` values counted, however small the table."""
    for name, value in {
        "LEAST_ROWS": 0,
        "_ROWS_A_COUNT": 1e-3,
        "_LARGE_ROWS_A_COUNT": 0.2,
        "_LEAST_LARGE": 8,
    }.items():
        monkeypatch.setattr(counted_store, name, value)

    def fit(X, y, most, **settings):
        monkeypatch.setattr(counted_store, "_MOST_VALUES", most)
        kind = tw.TreeRegressor if y.dtype.kind == "f" else tw.TreeClassifier
        return kind(**settings).fit(X, y).tree_

    return fit


@pytest.mark.parametrize("n_classes", [2, 5, 0])
@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_either_store(fit, both_ways, settings, n_classes):
    if not n_classes and "criterion" in settings:
        settings = {"algorithm": "cart", "min_weight_fraction_leaf": 0.03}
    X, y = mixed_table(n_classes, 160, n_classes)
    expected = fit(X, y, 0, **settings)
    for most, n_jobs in ((8, 1), (200, 3)):
        tree = fit(X, y, most, n_jobs=n_jobs, **settings)
        assert_same_tree(expected, tree)
        np.testing.assert_array_equal(expected.gaps_seen, tree.gaps_seen)
        np.testing.assert_allclose(expected.impurity, tree.impurity, atol=1e-12)


def test_an_outlier_leaves_no_rounding_in_its_sibling(fit):
    random = np.random.default_rng(0)
    X = random.integers(0, 6, (3000, 4)).astype(float)
    y = X[:, 1] * 1e-3 + random.normal(size=3000) * 1e-3 + 1e13 * (X[:, 0] == 5)
    assert_same_tree(fit(X, y, 0, algorithm="cart", max_depth=5), fit(X, y, 8, algorithm="cart", max_depth=5))


def test_zeros_and_gaps_of_any_bit_pattern_are_one_value(fit):
    x = np.tile([0.0, -0.0, np.nan, -np.nan, 1.0, -1e-320], 20)[:, None]
    y = np.tile([0, 1, 0, 1, 2, 3], 20)
    assert_same_tree(fit(x, y, 0, algorithm="cart"), tree := fit(x, y, 8, algorithm="cart"))
    assert tree.n_leaves == 4


def test_an_infinite_value_is_refused(fit):
    with pytest.raises(tw.TreewiseError, match="'x1' holds an infinite value"):
        fit(np.array([[0, 1], [1, np.inf]] * 10), np.arange(20) % 2, 8, algorithm="cart")


@pytest.mark.parametrize("min_samples_leaf", [1, 3])
def test_the_table_of_subsets_finds_what_trying_each_does(fit, monkeypatch, min_samples_leaf):
    random = np.random.default_rng(1)
    X = pl.DataFrame({f"c{size}": random.integers(0, size, 300).astype(str) for size in (3, 7, 10, 12)})
    y, settings = random.integers(0, 6, 300), {"algorithm": "cart", "min_samples_leaf": min_samples_leaf}
    tree = fit(X, y, 16, **settings)
    monkeypatch.setattr(categories, "EXACT_WEIGHT", 0)
    monkeypatch.setattr(jit, "_forced", "never")
    assert_same_tree(tree, fit(X, y, 16, **settings))


@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_the_grower_knows_where_it_met_gaps(algorithm):
    X, y = mixed_table(5, 300, 3, gaps=0.03)
    tree = tw.TreeClassifier(algorithm, prune="none").fit(X, y).tree_
    expected = _gaps_met(features_for(tree, X), tree, list(tree.used_features))
    assert 0 < expected.sum() < np.count_nonzero(tree.n_children)
    np.testing.assert_array_equal(tree.gaps_seen, expected)
