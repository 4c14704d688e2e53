import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor, ExtraTreeClassifier

from treewise.errors import TreewiseError
from treewise.tree import modelfile, predict
from treewise.tree.from_sklearn import model_from_sklearn
from treewise.tree.nodes import Split

needs_categories = pytest.mark.skipif(
    "categorical_features" not in DecisionTreeClassifier().get_params(), reason="needs scikit-learn 1.10"
)


def assert_same(estimator, rows):
    tree = modelfile.loads(modelfile.dumps(model_from_sklearn(estimator))).tree
    features = predict.features_for(tree, rows)
    encoded = predict.predict_encoded(tree, features)
    if tree.is_regression:
        assert encoded.tolist() == estimator.predict(rows).tolist()
    else:
        assert [tree.classes[label] for label in encoded] == estimator.predict(rows).tolist()
        np.testing.assert_allclose(
            predict.predict_value(tree, features), estimator.predict_proba(rows), atol=1e-8
        )
    assert (tree.n_leaves, tree.max_depth) == (estimator.get_n_leaves(), estimator.get_depth())


def edge_rows(rng, estimator, count=1500):
    """Values on and beside the thresholds of both trees, and gaps."""
    tree, columns = model_from_sklearn(estimator).tree, []
    for feature in range(estimator.n_features_in_):
        theirs = estimator.tree_.threshold[estimator.tree_.feature == feature]
        cuts = np.concatenate([theirs[np.isfinite(theirs)], tree.threshold[tree.feature == feature]])
        pool = np.concatenate([cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), [0, np.nan]])
        columns.append(rng.choice(pool, count))
    return np.column_stack(columns)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(
    "estimator",
    [
        DecisionTreeClassifier(),
        DecisionTreeClassifier(criterion="log_loss", max_leaf_nodes=12, class_weight="balanced"),
        ExtraTreeClassifier(min_samples_leaf=2),
        DecisionTreeRegressor(),
        DecisionTreeRegressor(criterion="poisson", max_depth=np.int64(4)),
    ],
    ids=repr,
)
def test_predictions_match_on_and_beside_every_threshold(estimator, gaps):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 4)) * [1, 1e-3, 1e30, 1] + [0, 0, 0, 2**24]
    X[rng.random(X.shape) < gaps] = np.nan
    estimator.set_params(random_state=0).fit(X, rng.integers(3, size=200), sample_weight=rng.random(200))
    assert_same(estimator, edge_rows(rng, estimator))


def test_an_infinite_threshold_is_a_test_for_gaps():
    X = np.array([[1], [2], [np.nan], [np.nan]])
    estimator = DecisionTreeClassifier().fit(X, ["a", "a", "b", "b"])
    assert model_from_sklearn(estimator).tree.split[0] == Split.PRESENCE
    assert_same(estimator, np.array([[3e38], [np.nan]]))


def test_a_lead_of_rounding_noise_still_wins():
    X = np.zeros((3, 1))
    estimator = DecisionTreeClassifier().fit(X, [False, True, True], sample_weight=[0.3, 0.1, 0.2])
    assert estimator.predict(X).all()
    assert_same(estimator, X)


def test_names_come_from_the_table_or_the_caller():
    X = pd.DataFrame({"a": [0, 1], "b": [0, 0]})
    estimator = DecisionTreeClassifier().fit(X, pd.Series(["no", "yes"]))
    assert model_from_sklearn(estimator).tree.schema.names == ("a", "b")
    assert model_from_sklearn(estimator, np.array(["c", "d"])).tree.schema.names == ("c", "d")
    assert_same(estimator, X)
    for names in (["c"], ["c", "c"]):
        with pytest.raises(TreewiseError, match="2 different names"):
            model_from_sklearn(estimator, names)


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (DecisionTreeClassifier(), "not fitted"),
        (DecisionTreeRegressor().fit([[0], [1]], [[0, 1], [1, 0]]), "2 outputs"),
        (RandomForestClassifier(), "one scikit-learn decision tree"),
    ],
)
def test_refusals(estimator, message):
    with pytest.raises(TreewiseError, match=message):
        model_from_sklearn(estimator)


@needs_categories
def test_splits_on_categories():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.random(300), "code": rng.integers(70, size=300) * 2.0})
    X["word"] = rng.choice(np.array(["b", "a", "C", np.nan], object), 300)
    estimator = DecisionTreeClassifier(categorical_features=["code", "word"]).fit(
        X[:150], rng.integers(2, size=150)
    )
    assert_same(estimator, X)


@needs_categories
def test_random_splits_on_categories_are_refused():
    estimator = ExtraTreeClassifier(categorical_features=[0]).fit(np.array([[0], [1]]), [0, 1])
    with pytest.raises(TreewiseError, match='splitter="best"'):
        model_from_sklearn(estimator)
