"""Categories and classes that have an order of their own."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import log_loss

import treewise as tw

LEVELS = ["Low", "Medium", "Fair", "High", "Very high"]
CODES = np.tile([0, 1, 3, 4], 30)  # no row is Fair
TEXTS = [LEVELS[code] for code in CODES]
CATEGORICAL = pd.Categorical(TEXTS, LEVELS, ordered=True)
TABLES = {
    "pandas": (pd.DataFrame({"risk": CATEGORICAL}), None),
    "arrow": (pa.Table.from_pandas(pd.DataFrame({"risk": CATEGORICAL})), None),
    "polars": (pl.DataFrame({"risk": pl.Series(TEXTS, dtype=pl.Enum(LEVELS))}), None),
    "keyword": (pl.DataFrame({"risk": TEXTS}), {"risk": LEVELS}),
}


@pytest.mark.parametrize("algorithm", ["auto", "cart"])
@pytest.mark.parametrize("source", TABLES)
def test_a_level_that_training_lacks_goes_with_its_neighbours(source, algorithm, tmp_path):
    X, ordered = TABLES[source]
    tw.TreeClassifier(algorithm, ordered=ordered).fit(X, CODES > 3).save(tmp_path / "model.json")
    model = tw.load(tmp_path / "model.json")
    assert model.predict(pl.DataFrame({"risk": LEVELS})).tolist() == [False] * 4 + [True]
    assert "risk is up to High" in model.export("text")
    assert "risk runs Low, Medium, Fair, High, Very high" in model.export("text")


@pytest.mark.parametrize("missing", ["learn", "fractional", "mode"])
@pytest.mark.parametrize(("seed", "n_rows"), [(0, 200), (1, 200), (2, 2500), (3, 2500)])
def test_levels_split_as_their_positions_would(seed, n_rows, missing):
    random = np.random.default_rng(seed)
    codes = np.where(random.random(n_rows) < 0.15, np.nan, random.integers(0, 5, n_rows))
    y, weights = (
        random.normal(size=6)[np.nan_to_num(codes, nan=5).astype(int)],
        None if seed % 2 else random.random(n_rows) + 0.5,
    )
    named = pd.DataFrame(
        {"risk": pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(int), LEVELS, True)}
    )
    trees = [
        tw.TreeRegressor("cart", max_depth=2, missing=missing).fit(X, y, weights).predict(X)
        for X in (named, codes[:, None])
    ]
    np.testing.assert_allclose(*trees)


def test_many_way_branches_come_in_order():
    model = tw.TreeClassifier("id3").fit(TABLES["pandas"][0], CODES == 1)
    places = [model.export("text").index(f"risk = {level}") for level in LEVELS]
    assert places == sorted(places)


def test_numbers_take_the_order_given():
    X = np.array([[9], [1], [2], [3]] * 5)
    model = tw.TreeClassifier("cart", ordered={0: [1, 2, 9, 3, 4]}).fit(X, X[:, 0] == 3)
    assert model.get_n_leaves() == 2
    assert model.predict([[9], [4]]).tolist() == [False, True]


@pytest.mark.parametrize("by_keyword", [False, True])
def test_classes_are_listed_in_order_and_scikit_learn_still_scores_them(by_keyword):
    X, y = CODES[:, None], pd.Series(TEXTS if by_keyword else CATEGORICAL, name="risk")
    model = tw.TreeClassifier("cart", ordered={"risk": LEVELS} if by_keyword else None).fit(X, y)
    assert tw.evaluate(model, X, y).classes == ("Low", "Medium", "High", "Very high")
    assert model.predict(X).tolist() == TEXTS
    assert model.classes_[model.predict_proba(X).argmax(axis=1)].tolist() == TEXTS
    assert log_loss(TEXTS, model.predict_proba(X)) < 1e-9


def test_the_order_of_an_untested_column_is_not_saved(tmp_path):
    X = pl.DataFrame({"x": CODES, "risk": TEXTS})
    tw.TreeClassifier("cart", ordered={"risk": LEVELS}).fit(X, CODES > 3).save(tmp_path / "model.json")
    assert "Medium" not in (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(
    ("ordered", "message"),
    [
        ({"risk": LEVELS[:4]}, "'risk' holds 'Very high', which ordered does not list"),
        ({"risc": LEVELS}, "Did you mean 'risk'"),
        ({"risk": [*LEVELS, "Low"]}, "each once"),
        ({"risk": [*LEVELS, "LOW"]}, "twice"),
        ({"risk": set(LEVELS)}, "from low to high"),
        (["risk"], "ordered must be a dict"),
    ],
)
def test_a_bad_order_is_refused(ordered, message):
    with pytest.raises(tw.TreewiseError, match=message):
        tw.TreeClassifier(ordered=ordered).fit(TABLES["keyword"][0], CODES > 3)
