"""Columns that are asked first."""

import numpy as np
import polars as pl
import pytest
from tables import mixed_table

import treewise as tw


def names_by_depth(tree):
    return [{tree.schema.names[at] for at in tree.feature[level] if at >= 0} for level in tree.levels]


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"algorithm": "cart", "ccp_alpha": 9},
        {"algorithm": "cart", "cv": 3},
        {"algorithm": "cart", "max_leaf_nodes": 4},
        {"algorithm": "cart", "min_impurity_decrease": 9},
        {"algorithm": "c45"},
        {"algorithm": "id3", "prune": "holdout"},
        {"prune": "early"},
    ],
    ids=str,
)
@pytest.mark.parametrize("n_classes", [0, 2])
def test_they_come_first_in_order_and_pruning_keeps_them(settings, n_classes, tmp_path):
    X, y = mixed_table(1, 150, n_classes, gaps=0.05)
    kind = tw.TreeClassifier if n_classes else tw.TreeRegressor
    kind(first_splits=["noise", "tied"], **settings).fit(X, y).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert names_by_depth(model.tree_)[:2] == [{"noise"}, {"tied"}]
    assert model.tree_.by_hand.tolist() == ((model.tree_.depth < 2) & (model.tree_.feature >= 0)).tolist()
    assert names_by_depth(model.pruned(alpha=1e9).tree_) == [{"noise"}, {"tied"}, set()]
    assert "set by hand" in model.export("text")
    with pytest.raises(tw.TreewiseError, match="set by hand"):
        model.pruned(leaves=2)


def test_the_split_is_the_columns_best():
    X, y = mixed_table(2, 150)
    forced = tw.TreeClassifier("cart", first_splits="more", max_depth=1).fit(X, y)
    alone = tw.TreeClassifier("cart", max_depth=1).fit(X.select("more"), y)
    np.testing.assert_array_equal(forced.predict_proba(X), alone.predict_proba(X))


def test_a_column_with_nothing_left_to_split_gives_way_to_the_next():
    X, y = mixed_table(3, 150, gaps=0)
    X = X.with_columns(flag=pl.col("noise") > 0)
    model = tw.TreeClassifier("cart", first_splits=["flag", "flag", "few"]).fit(X, y)
    assert names_by_depth(model.tree_)[:2] == [{"flag"}, {"few"}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"first_splits": ["nois"]}, "Did you mean 'noise'"),
        ({"first_splits": ["noise", "few"], "max_depth": 1}, "max_depth=1 leaves no room"),
        ({"first_splits": ["same"]}, "cannot split these rows"),
    ],
)
def test_an_impossible_request_is_refused(settings, message):
    X, y = mixed_table(0)
    with pytest.raises(tw.TreewiseError, match=message):
        tw.TreeClassifier(**settings).fit(X.with_columns(same=1), y)
