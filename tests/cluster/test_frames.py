"""Dask DataFrames give what the same table in memory gives."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client
from tables import assert_same_tree, mixed_table

import treewise as tw


def tables(n_classes=3, n_rows=240):
    X, y = mixed_table(0, n_rows, n_classes)
    frame = X.to_pandas()
    frame["twin"] = frame["smooth"]  # ties with a column on the other worker
    frame["late"] = np.where(np.arange(n_rows) > 200, "only at the end", frame["few"])
    frame["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.argsort(y) % 50, "h")
    return frame, pd.Series(y, name="y")


def spread(*parts):
    return [dd.from_pandas(part, npartitions=3) for part in parts]


@pytest.mark.parametrize(
    ("n_classes", "weighted", "settings"),
    [
        (3, False, {"algorithm": "cart"}),
        (3, False, {"algorithm": "id3", "categorical_features": ["tied"]}),
        (3, False, {"algorithm": "c45"}),
        (2, True, {"algorithm": "c45", "max_depth": 4}),
        (3, False, {"algorithm": "id3", "max_leaf_nodes": 6}),
        (2, False, {"cv": 2, "max_depth": 4}),
        (3, True, {"algorithm": "cart", "missing": "median", "max_leaf_nodes": 6}),
        (2, False, {"prune": "holdout", "class_weight": "balanced", "max_depth": 4}),
        (0, True, {"cv": 2, "max_depth": 3}),
        (0, False, {"algorithm": "cart", "missing": "fractional", "max_depth": 4}),
    ],
)
def test_the_tree_is_the_local_one(client, n_classes, weighted, settings):
    X, y = tables(n_classes)
    weights = pd.Series(np.arange(len(y)) % 4 * 0.75) if weighted else None
    kind = tw.TreeClassifier if n_classes else tw.TreeRegressor
    local = kind(**settings).fit(X, y, weights)
    remote = kind(**settings).fit(*spread(X, y, weights) if weighted else spread(X, y))
    assert local.get_n_leaves() > 2
    assert remote.tree_.schema == local.tree_.schema and remote.tree_.target == local.tree_.target
    assert_same_tree(remote.tree_, local.tree_)


def test_validation_rows_may_stay_on_the_cluster(client):
    X, y = tables()
    model = tw.TreeClassifier(prune="holdout", max_depth=4)
    local = model.fit(X[:150], y[:150], X_val=X[150:], y_val=y[150:]).tree_
    X_train, X_val, y_val = spread(X[:150], X[150:], y[150:])
    assert_same_tree(model.fit(X_train, y[:150], X_val=X_val, y_val=y_val).tree_, local)


def test_prediction_is_lazy_and_scoring_runs_by_partition(client):
    X, y = tables()
    y = y.map("class {}".format)
    model = tw.TreeClassifier("c45").fit(X, y)
    far_X, far_y = spread(X, y)
    predicted = model.predict(far_X)
    assert predicted.npartitions == 3
    assert list(predicted.compute()) == list(model.predict(X))
    np.testing.assert_array_equal(model.predict_proba(far_X).compute(), model.predict_proba(X))
    np.testing.assert_array_equal(model.apply(far_X).compute(), model.apply(X))
    assert model.score(far_X, far_y) == model.score(X, y)
    assert tw.evaluate(model, far_X, far_y).to_dict() == tw.evaluate(model, X, y).to_dict()
    assert tw.segments(model, far_X, far_y).equals(tw.segments(model, X, y))
    with pytest.raises(tw.TreewiseError, match="decision_path does not run on a cluster"):
        model.decision_path(far_X)
    assert tw.permutation_importances(model, far_X, far_y) == tw.permutation_importances(model, X, y)


def test_mistakes(client):
    X, y = tables()
    with pytest.raises(tw.TreewiseError, match="'optimal' does not run on a cluster"):
        tw.TreeClassifier("optimal").fit(*spread(X, y))
    with pytest.raises(tw.TreewiseError, match="not in the order"):
        tw.TreeClassifier().fit(*spread(X, y.set_axis(y.index + 1)))
    with pytest.raises(tw.TreewiseError, match="'noise' holds an infinite"):
        tw.TreeClassifier().fit(*spread(X.assign(noise=np.inf), y))
    with pytest.raises(tw.TreewiseError, match="which the table does not have"):
        tw.TreeClassifier("cart").fit(X, y).predict(*spread(X.drop(columns="smooth")))
    with pytest.raises(tw.TreewiseError, match="in memory"):
        tw.compare(*spread(X, y))


def test_workers_with_several_threads_in_one_process():
    X, y = tables()
    model = tw.TreeClassifier("c45", max_depth=3)
    local = model.fit(X, y).tree_
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with Client(processes=False, n_workers=2, threads_per_worker=2, **loopback):
        assert_same_tree(model.fit(*spread(X, y)).tree_, local)


def test_a_tree_of_one_leaf_on_columns_without_names(client):
    X, y = spread(pd.DataFrame(np.ones((9, 1))), pd.Series([0, 1, 1] * 3))
    model = tw.TreeClassifier(cv=2).fit(X, y)
    assert model.predict(X).compute().tolist() == [1] * 9
    assert tw.evaluate(model, X, y).accuracy == 2 / 3


def test_a_client_is_needed():
    with pytest.raises(tw.TreewiseError, match="Client first"):
        tw.TreeClassifier().fit(*spread(*tables()))


def test_kinds_and_ranges_are_learnt_as_in_memory(client):
    step = np.arange(60)
    X = pd.DataFrame(
        {
            "waited": pd.to_timedelta(np.where(step % 7, step, np.nan), "min"),
            "month": pd.PeriodIndex.from_ordinals(600 + step % 11, freq="M"),
            "code": pd.array([2**60 + int(at % 3) if at else None for at in step]),
        }
    )
    y = pd.Series((step > 40) ^ (step % 11 > 5) ^ (step % 3 == 1))
    weights = pd.Series(np.where(step < 55, 1.0, 0.0))
    here, there = (
        tw.TreeClassifier("cart", categorical_features=["code"]).fit(*parts).tree_
        for parts in ((X, y, weights), spread(X, y, weights))
    )
    assert_same_tree(here, there)
    assert here.schema == there.schema
    assert [column.kind for column in there.schema.columns] == ["duration", "date", "category"]
    assert there.schema.columns[0].bounds == (60, 54 * 60)


def test_a_number_of_threads_is_refused(client):
    with pytest.raises(tw.TreewiseError, match="n_jobs does not apply on a cluster"):
        tw.TreeClassifier("cart", n_jobs=1).fit(*spread(*tables()))


@pytest.mark.parametrize("n_classes", [3, 0])
def test_counted_columns_give_the_local_tree(client, n_classes):
    X, y = tables(n_classes, n_rows=2_400)
    kind = tw.TreeClassifier if n_classes else tw.TreeRegressor
    local, remote = (kind("cart", max_depth=5).fit(*given).tree_ for given in ((X, y), spread(X, y)))
    assert_same_tree(local, remote)
    np.testing.assert_array_equal(local.gaps_seen, remote.gaps_seen)
