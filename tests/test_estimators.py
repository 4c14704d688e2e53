import pickle
from dataclasses import replace
from datetime import date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import assert_same_tree, mixed_table

import treewise as tw

ALGORITHMS = ["auto", "id3", "c45", "cart"]


@parametrize_with_checks(
    [kind(algorithm) for kind in (tw.TreeClassifier, tw.TreeRegressor) for algorithm in ALGORITHMS]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_model_selection_on_text_columns():
    X, y = mixed_table(0, 300)
    X = X.to_pandas()
    search = GridSearchCV(
        Pipeline([("tree", tw.TreeClassifier())]), {"tree__algorithm": ALGORITHMS}, cv=3
    ).fit(X, y)
    assert search.best_score_ == pytest.approx(
        cross_val_score(clone(search.best_estimator_), X, y, cv=3).mean()
    )
    assert search.best_score_ > 0.6
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(X), search.predict(X))


def test_every_kind_of_table_gives_one_tree():
    X, y = mixed_table(1, 200)
    X = X.with_columns(flag=pl.col("noise") > 0)
    first, frame = tw.TreeClassifier("cart").fit(X, y), X.to_pandas()
    categorical = frame.astype({"few": pd.CategoricalDtype(["f2", "unused", "f0", "f1"])})
    tables = [
        frame,
        frame.convert_dtypes(),
        frame.convert_dtypes(dtype_backend="pyarrow"),
        frame.astype(object),
        categorical,
    ]
    tables += [
        X.to_arrow(),
        X.rows(),
        X.to_dicts(),
        frame.to_numpy(),
        X.with_columns(pl.col("more").cast(pl.Categorical)),
    ]
    for table in tables:
        assert_same_tree(first.tree_, tw.TreeClassifier("cart").fit(table, y).tree_)
        np.testing.assert_array_equal(first.predict(table), y)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "a"],
        [True, False],
        [7, -1],
        [2.5, 0.5],
        [2**60 + 1, 2**60],
        [date(2021, 1, 2), date(2020, 1, 1)],
    ],
)
def test_labels_come_back_as_given(labels):
    for y in (labels, np.array(labels), pd.Series(labels), pl.Series(labels)):
        model = tw.TreeClassifier("cart").fit([[0], [1]], y)
        assert model.predict([[0], [1]]).tolist() == labels
        assert model.classes_.tolist() == sorted(labels)
        assert model.score([[0], [0]], y, sample_weight=[3, 1]) == 0.75


def test_columns_and_values_match_by_name():
    model = tw.TreeClassifier("id3", categorical_features=["code"]).fit(
        pl.DataFrame({"unused": [0, 0, 0], "code": [1, 2, 3]}), list("abc")
    )
    for codes in ([3, 1], [3.0, 1.0], ["3", "1"]):
        assert model.predict(pl.DataFrame({"code": codes, "extra": [0, 0]})).tolist() == ["c", "a"]
    with pytest.raises(tw.TreewiseError, match=r"tests 'code'.*Did you mean 'Code'"):
        model.predict(pl.DataFrame({"Code": [1]}))


def test_dates_are_ordered():
    days = [date(2020, 1, 1), date(2020, 1, 4)]
    model = tw.TreeClassifier("cart").fit(pl.DataFrame({"day": days}), [0, 1])
    assert "day <= 2020-01-02" in model.export("text")
    for later in (
        [date(2020, 1, 2), date(2020, 1, 3)],
        [datetime(2020, 1, 2, 23), datetime(2020, 1, 3)],
        ["2020-01-02", "2020-01-03"],
    ):
        assert model.predict(pd.DataFrame({"day": later})).tolist() == [0, 1]


@pytest.mark.parametrize("missing", [None, "median", "mean"])
@pytest.mark.parametrize("n_classes", [3, 0])
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_weight_equals_copies(algorithm, n_classes, missing):
    X, y = mixed_table(2, 200, n_classes)
    weights = np.random.default_rng(0).integers(0, 4, 200)
    copies, fold = np.repeat(np.arange(200), weights), np.arange(200) % 3

    def fitted(rows, weights):
        folds = [
            (np.flatnonzero(fold[rows] != part), np.flatnonzero(fold[rows] == part)) for part in range(3)
        ]
        kind = tw.TreeClassifier if n_classes else tw.TreeRegressor
        return (
            kind(
                algorithm,
                cv=folds if algorithm == "auto" or (algorithm, n_classes) == ("c45", 0) else None,
                missing=missing,
            )
            .fit(X[rows], y[rows], weights)
            .tree_
        )

    weighted = fitted(np.arange(200), weights)
    assert_same_tree(weighted, fitted(copies, None))
    assert (weighted.rows[0], weighted.weight[0]) == (np.count_nonzero(weights), weights.sum())


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_weights_that_sum_to_one_change_nothing(algorithm):
    X, y = mixed_table(3, 300)
    assert_same_tree(
        *(tw.TreeClassifier(algorithm).fit(X, y, weights).tree_ for weights in (None, np.full(300, 1 / 300)))
    )


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_inside_ensembles(algorithm):
    X = np.random.default_rng(0).normal(size=(900, 4))
    y, tree = X.sum(axis=1) > 0, tw.TreeClassifier(algorithm, max_depth=2)
    alone = clone(tree).fit(X[:500], y[:500]).score(X[500:], y[500:])
    for ensemble in (AdaBoostClassifier, BaggingClassifier):
        assert (
            ensemble(tree, n_estimators=20, random_state=0).fit(X[:500], y[:500]).score(X[500:], y[500:])
            > alone
        )


def test_a_category_seen_only_at_weight_zero_gets_no_branch():
    model = tw.TreeClassifier("id3").fit([["a"], ["b"], ["c"]], [0, 1, 1], [1, 0, 1])
    assert model.tree_.schema.columns[0].categories == ("a", "c")


def test_class_weights_multiply_row_weights():
    X, y = mixed_table(4, 200)
    by_class = tw.TreeClassifier("cart", class_weight={1: 3}).fit(X, y).tree_
    by_row = tw.TreeClassifier("cart").fit(X, y, 1 + 2 * y).tree_
    assert_same_tree(replace(by_class, class_weights=None), by_row)
    assert (by_class.label == by_row.label).all()
    balanced = tw.TreeClassifier(class_weight="balanced").fit(X, np.arange(200) < 20).tree_
    assert balanced.totals[0] == pytest.approx([100, 100])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_costs_pick_the_cheapest_class(algorithm):
    X, y = [[0]] * 100 + [[1]] * 100, ["well"] * 170 + ["ill"] * 30
    model = tw.TreeClassifier(algorithm, costs={"ill": {"well": 5}}).fit(X, y)
    assert model.predict([[0], [1]]).tolist() == ["well", "ill"]
    assert model.predict_proba([[1]])[0, 0] == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize(("missing", "fill"), [("median", 2), ("mean", 4), ("mode", 1), (-1, -1)])
def test_a_gap_predicts_as_its_fill(missing, fill):
    X = pl.DataFrame({"x": [1, 1, 2, 6, 10, None]})
    model = tw.TreeClassifier("cart", missing=missing).fit(X, list("aabcde"))
    assert model.tree_.schema.columns[0].fill == fill
    assert model.apply([[None]]) == model.apply([[fill]])


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.parametrize(("missing", "fill"), [("median", "b"), (-1, "-1")])
def test_a_gap_in_a_category_predicts_as_its_fill(algorithm, missing, fill):
    model = tw.TreeClassifier(algorithm, missing=missing).fit(
        [["a"], ["b"], ["b"], ["c"], [None]], [0, 1, 1, 0, 2]
    )
    assert len(set(model.apply([[None], ["unseen"], [fill]]))) == 1
    assert model.predict([["a"], ["b"]]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"algorithm": "c4.5"}, {}, "Did you mean 'c45'"),
        ({"max_depth": -1}, {}, "max_depth must be a whole number"),
        ({"min_samples_leaf": 0}, {}, "min_samples_leaf must be"),
        ({"ccp_alpha": float("nan")}, {}, "ccp_alpha must be"),
        ({"criterion": "squared_error"}, {}, "does not apply to classification"),
        ({"missing": "medain"}, {}, "Did you mean 'median'"),
        ({"cv": [([0, 99], [1])]}, {}, "cv must be"),
        ({"categorical_features": ["x9"]}, {}, "no column 'x9'"),
        ({"costs": {"yse": {"no": 2}}}, {}, "Did you mean 'yes'"),
        ({"class_weight": {"no": -1}}, {}, "not negative"),
        ({}, {"sample_weight": [1, -1]}, "row 2 has -1"),
        ({}, {"X_val": [[0]], "y_val": ["no"]}, "Validation rows are used only by"),
    ],
)
def test_bad_input_names_its_cause(settings, arguments, message):
    with pytest.raises(tw.TreewiseError, match=message):
        tw.TreeClassifier(**settings).fit([[0], [1]], ["no", "yes"], **arguments)


def test_folds_without_weight_are_refused():
    with pytest.raises(tw.TreewiseError, match="No fold of cv"):
        tw.TreeClassifier(cv=[([0, 1], [2])]).fit([[0], [1], [2]], [0, 1, 1], [1, 1, 0])


def test_a_loaded_model_refits_with_its_settings(tmp_path):
    X, y = mixed_table(5, 200)
    model = tw.TreeClassifier(
        "c45", costs={(1, 0): 3}, class_weight={0: 2}, categorical_features=["tied"]
    ).fit(X, y)
    model.save(tmp_path / "model.json")
    refitted = clone(tw.load(tmp_path / "model.json")).fit(X, y)
    assert_same_tree(model.tree_, refitted.tree_)
    assert refitted.tree_.costs.tolist() == [[0, 1], [3, 0]]


def test_the_last_possible_moment_can_be_shown():
    X = pd.DataFrame({"until": [datetime(2020, 1, 1), datetime.max]})
    assert "9999-12-31 23:59:59" in str(tw.TreeClassifier("cart").fit(X, [0, 1]).explain(X))
