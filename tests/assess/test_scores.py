import json

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyClassifier

import treewise as tw
from treewise.assess.outcomes import Baseline, Outcomes
from treewise.assess.scores import score
from treewise.table.schema import Target


def noisy(seed, rows=120):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, 3))
    return X, X[:, 0] + random.normal(size=rows), random.integers(0, 4, rows) if seed % 2 else None


@pytest.mark.parametrize("seed", range(4))
def test_class_scores_match_sklearn(seed):
    X, signal, weights = noisy(seed)
    y = np.array(["low", "mid", "top"])[np.digitize(signal, [0, 1])]
    model = tw.TreeClassifier(algorithm="cart", max_depth=3).fit(X[:60], y[:60])
    result, predicted = tw.evaluate(model, X, y, sample_weight=weights), model.predict(X)
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        y, predicted, sample_weight=weights, zero_division=np.nan, average=None
    )
    counted = slice(None) if weights is None else weights > 0
    assert result.accuracy == pytest.approx(metrics.accuracy_score(y, predicted, sample_weight=weights))
    assert result.baseline == pytest.approx(DummyClassifier().fit(X[:60], y[:60]).score(X, y, weights))
    np.testing.assert_allclose([result.precision, result.recall], [precision, recall])
    np.testing.assert_array_equal(result.confusion, metrics.confusion_matrix(y[counted], predicted[counted]))


@pytest.mark.parametrize("seed", range(4))
def test_regression_scores_match_sklearn(seed):
    X, y, weights = noisy(seed)
    y += 1e9
    model = tw.TreeRegressor(algorithm="cart", max_depth=2).fit(X[:60], y[:60])
    result = tw.evaluate(model, X, y, sample_weight=weights)
    predicted, mean = model.predict(X), np.full(len(y), y[:60].mean())
    for ours, metric, guess in [
        (result.r2, metrics.r2_score, predicted),
        (result.rmse, metrics.root_mean_squared_error, predicted),
        (result.mae, metrics.mean_absolute_error, predicted),
        (result.baseline_rmse, metrics.root_mean_squared_error, mean),
        (result.baseline_mae, metrics.mean_absolute_error, mean),
    ]:
        assert ours == pytest.approx(metric(y, guess, sample_weight=weights))


@pytest.mark.parametrize("right", [0, 13, 20])
def test_the_accuracy_interval_is_wilsons(right):
    from scipy.stats import binomtest

    predicted = (np.arange(20) >= right).astype(int)
    result = score(Outcomes(Target("y", ("a", "b")), predicted * 0, predicted, Baseline(0, 0)), "given", "")
    assert result.interval == pytest.approx(tuple(binomtest(right, 20).proportion_ci(method="wilson")))


def test_the_r2_interval_covers_the_truth():
    samples = np.random.default_rng(0).normal(size=(500, 2, 80))
    results = (
        score(Outcomes(Target("y"), 2 * x + noise, 2 * x, Baseline(0, 0)), "given", "")
        for x, noise in samples
    )
    assert 0.92 < np.mean([result.interval[0] < 0.8 < result.interval[1] for result in results]) < 0.98


def test_labels_match_by_value_and_new_ones_are_wrong():
    X = [[0], [1], [2]]
    result = tw.evaluate(tw.TreeClassifier(algorithm="cart").fit(X, [1, 2, 2]), X, ["1.0", "2", "zero"])
    assert result.classes == (1, 2, "zero")
    assert result.confusion.tolist() == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["precision"] == [1, 0.5, None]


def test_class_weights_do_not_weaken_the_baseline():
    X, y = [[0]] * 10, ["a"] * 2 + ["b"] * 8
    assert tw.evaluate(tw.TreeClassifier(class_weight={"a": 9}).fit(X, y), X, y).baseline == 0.8


def test_mean_cost():
    X, y = [[0]] * 10, ["sick"] * 2 + ["well"] * 8
    result = tw.evaluate(tw.TreeClassifier(costs={"sick": {"well": 10}}).fit(X, y), X, y)
    assert (result.cost, result.baseline_cost) == pytest.approx((0.8, 0.8))


def test_it_prints_text_as_text():
    X, y = pl.DataFrame({"x": [0, 1]}), ["<b>x</b>", "R&D"]
    result = tw.evaluate(tw.TreeClassifier(algorithm="cart").fit(X, y), X, y)
    assert "<b>x</b>" in str(result) and "the 2 rows given" in repr(result)
    assert "&lt;b&gt;x" in result._repr_html_() and "<b>x" not in result._repr_html_()


def test_the_baseline_of_an_absolute_error_tree_is_named_as_the_median():
    from sklearn.tree import DecisionTreeRegressor

    X, y = [[0], [1], [2], [3], [4]], [1.0, 2.0, 3.0, 4.0, 90.0]
    model = tw.from_sklearn(DecisionTreeRegressor(criterion="absolute_error", max_depth=1).fit(X, y))
    result = tw.evaluate(model, X, y)
    assert result.baseline_description == "always the training median"
    assert result.baseline_mae == pytest.approx(np.abs(np.array(y) - 3).mean())
