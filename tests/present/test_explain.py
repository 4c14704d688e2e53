import numpy as np
import polars as pl
import pytest

import treewise as tw
from treewise.present.explain import explain


def mixed(seed, colours):
    random = np.random.default_rng(seed)
    size = np.where(random.random(80) < 0.2, np.nan, random.integers(0, 9, 80))
    X = pl.DataFrame({"size": size, "colour": random.choice(np.array([*colours, None]), 80).tolist()})
    return X, np.nan_to_num(size) + 3 * (X["colour"] == "red").fill_null(False).to_numpy() + random.normal(
        size=80
    )


@pytest.mark.parametrize(
    "estimator",
    [
        tw.TreeClassifier(algorithm="id3"),
        tw.TreeClassifier(algorithm="c45"),
        tw.TreeClassifier(algorithm="cart", missing="median", max_depth=3),
        tw.TreeClassifier(),
        tw.TreeRegressor(algorithm="cart", missing="fractional", max_depth=3),
    ],
    ids=repr,
)
def test_the_steps_add_up_to_the_prediction(estimator):
    X, y = mixed(0, ["red", "blue", "green"])
    tree = estimator.fit(X, y if isinstance(estimator, tw.TreeRegressor) else y > 4).tree_
    new, _ = mixed(1, ["red", "blue", "teal"])
    explanation = explain(estimator, new)
    assert [path.prediction for path in explanation.paths] == estimator.predict(new).tolist()
    for path in explanation.paths:
        ends = [step.share * tree.value[step.node] for step in path.steps if tree.is_leaf(step.node)]
        assert sum(ends) == pytest.approx(path.value)
    assert "70 more rows" in str(explanation)


@pytest.mark.parametrize(
    ("settings", "value", "words"),
    [
        ({"algorithm": "cart"}, 1.0, "size is 1, which is 4 or fewer"),
        ({"algorithm": "cart"}, np.nan, "size is missing, so it follows 5 or more"),
        (
            {"algorithm": "cart", "missing": -1},
            np.nan,
            "size is missing and is filled with -1, so it follows 4 or fewer",
        ),
        ({"algorithm": "c45"}, np.nan, "size is missing, so 40% of the row follows 4 or fewer"),
    ],
)
def test_wording(settings, value, words):
    X = pl.DataFrame({"size": np.arange(1.0, 11)})
    model = tw.TreeClassifier(**settings).fit(X, X["size"] > 4)
    assert words in str(explain(model, pl.DataFrame({"size": [value]})))
