import numpy as np
import pytest
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeRegressor

import treewise as tw
from treewise.assess.importance import gain_importances


@pytest.fixture
def data():
    random = np.random.default_rng(0)
    X = random.integers(0, 50, size=(150, 4)).astype(float)
    return X, 2 * X[:, 1] + X[:, 3] + random.normal(size=150)


def test_gains_match_sklearn(data):
    ours = tw.TreeRegressor(algorithm="cart", max_depth=3).fit(*data)
    theirs = DecisionTreeRegressor(max_depth=3).fit(*data)
    assert gain_importances(ours) == pytest.approx(theirs.feature_importances_)


@pytest.mark.parametrize("kind", ["regression", "classes", "blend"])
def test_permutation_matches_sklearn(data, kind):
    X, y = data
    if kind == "regression":
        model = tw.TreeRegressor(algorithm="cart", max_depth=3)
    else:
        model, y = tw.TreeClassifier(algorithm="c45" if kind == "blend" else "cart", max_depth=3), y > 75
        X[::4, 1] = np.nan
    ours = tw.permutation_importances(model.fit(X, y), X, y, repeats=20)
    theirs = permutation_importance(model, X, y, n_repeats=20, random_state=0).importances_mean
    assert list(ours.values()) == pytest.approx(theirs, rel=0.1, abs=0.02)


def test_a_bare_root_has_no_importances():
    X, y = [[0, 1], [1, 0]], ["a", "a"]
    model = tw.TreeClassifier().fit(X, y)
    assert gain_importances(model).tolist() == [0, 0]
    assert tw.permutation_importances(model, X, y) == {"x0": 0, "x1": 0}
