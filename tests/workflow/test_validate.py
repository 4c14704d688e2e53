import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, cross_val_predict

import treewise as tw
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import Settings
from treewise.workflow.validate import validate

CART = Settings(algorithm="cart", max_depth=3)


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.normal(size=(120, 2))
    return X, X[:, 0] + random.normal(size=120)


def test_cross_validation_matches_sklearn_with_a_class_of_one_row(data):
    X, y = data[0], np.where(data[1] > 0, "up", "down")
    y[0] = "a"
    result = validate(Dataset.of(X, y, "classification"), CART, cv=KFold(4))
    predicted = cross_val_predict(tw.TreeClassifier(algorithm="cart", max_depth=3), X, y, cv=KFold(4))
    np.testing.assert_array_equal(result.evaluation.confusion, metrics.confusion_matrix(y, predicted))
    assert result.model.tree.rows[0] == result.training.rows == 120


def test_each_folds_baseline_comes_from_its_own_training_rows(data):
    result = validate(Dataset.of(*data, "regression"), CART, cv=KFold(4))
    guesses = cross_val_predict(DummyRegressor(), *data, cv=KFold(4))
    assert result.evaluation.baseline_rmse == pytest.approx(metrics.root_mean_squared_error(data[1], guesses))


def test_nothing_is_learned_from_held_out_rows():
    X = pl.DataFrame({"name": [f"n{row}" for row in range(100)]})
    result = validate(Dataset.of(X, np.arange(100) % 2, "classification"), Settings(algorithm="id3"))
    assert len(result.model.tree.schema.columns[0].categories) == 80
    assert (result.training.accuracy, result.evaluation.accuracy) == (1, 0.5)
    assert "never saw in 20 of 20" in result.notes[0]


def test_the_baseline_is_the_commonest_training_class():
    train, test = (Dataset.of([[0]] * len(y), list(y), "classification") for y in ("abb", "aaab"))
    settings = Settings(algorithm="cart", class_weight="balanced")
    assert validate(train, settings, test=test).evaluation.baseline == 0.25


def test_progress_rises_to_the_end(data):
    shares = []
    validate(Dataset.of(*data, "regression"), CART, cv=3, progress=shares.append)
    assert shares == sorted(shares) and 0.75 <= shares[-1] <= 1
