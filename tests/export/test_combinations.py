"""Settings and edits drawn at random, so that features are tested where they meet."""

import json
import os
import pickle
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from export.engines import RUNNERS
from sklearn.base import clone

import treewise as tw

LEVELS = ["none", "low", "some", "high"]
GOOD_TO_BAD = ["good", "bad"]


def table(random, rows):
    x, level, day = (
        random.normal(size=rows).round(2),
        random.integers(4, size=rows),
        random.integers(60, size=rows),
    )
    region = random.choice(list("NESW"), rows)
    X = pl.DataFrame(
        {
            "x": x,
            "risk": pl.Series(np.take(LEVELS, level), dtype=pl.Enum(LEVELS)),
            "region": region,
            "day": [date(2024, 1, 1) + timedelta(each) for each in day.tolist()],
        }
    )
    signal = np.sin(2 * x) + x / 2 + (level == 2) + (region == "N") + 1.5 * (day % 7 > 4)
    return X.select(pl.when(pl.Series(random.random(rows) > 0.06)).then(name) for name in X.columns), signal


def drawn_job(random):
    """An estimator, its rows, and what else `fit` and the edits take."""

    def maybe(share=0.35, **given):
        return given if random.random() < share else {}

    X, signal = table(random, rows := 240)
    algorithm = str(random.choice(["auto", "auto", "auto", "cart", "optimal"]))
    kind = random.choice(
        ["classes", "classes", "mean", "rate", "quantile"][: 3 if algorithm == "optimal" else 5]
    )
    settings = {"max_depth": 2 if algorithm == "optimal" else 4} | maybe(max_leaf_nodes=5)
    settings |= maybe(min_samples_leaf=8) | maybe(calendar=True)
    per_row = maybe(sample_weight=random.choice([0, 0.5, 1, 3], rows))
    if algorithm != "optimal":
        settings |= maybe(monotonic_cst={"x": 1, "risk": -1}) | maybe(first_splits=["region"])
        settings |= maybe(0.15, shrinkage=5)
    if kind == "classes":
        y = pl.Series("y", np.where(signal + random.normal(size=rows) > 2, "bad", "good"))
        y = y.cast(pl.Enum(GOOD_TO_BAD)) if random.random() < 0.5 else y
        settings |= maybe(class_weight="balanced") | maybe(costs={("bad", "good"): 3})
        settings |= maybe(positive=str(random.choice(GOOD_TO_BAD)))
        return tw.TreeClassifier(algorithm, **settings), X, y, per_row
    y = signal + random.normal(size=rows)
    if kind == "rate":
        per_row["exposure"] = random.uniform(0.1, 2, rows)
        y = random.poisson(np.exp(signal - 2) * per_row["exposure"])
    settings |= {"quantile": 0.8} if kind == "quantile" else {}
    return tw.TreeRegressor(algorithm, **settings), X, pl.Series("y", y), per_row


def answers(model, X):
    return model.predict(X) if model.tree_.is_regression else model.predict_proba(X)


def edited(model, random, X, y, per_row):
    node = int(random.choice(np.flatnonzero(model.tree_.rows > 40)))
    edit = random.choice(["split", "regrow", "refit", "prune"])
    if edit == "split" and len(columns := model.candidates(node, X, y, **per_row)["column"]):
        return model.split(node, X, y, columns[-1], **per_row)
    if edit == "regrow" and model.tree_.depth[node] < model.max_depth:
        return model.regrow(node, X, y, **per_row)
    if edit == "prune":
        return model.pruned(leaves=4)
    return model.refit(X[:90], y[:90], **{name: values[:90] for name, values in per_row.items()})


def assert_monotone(model, rows):
    sweeps = {"x": np.linspace(-3, 3, 25).tolist(), "risk": LEVELS[::-1]}
    swept = (
        np.array([answers(model, rows.with_columns(pl.lit(at).alias(name))) for at in sweeps[name]])
        for name in sweeps
    )
    for found in swept:
        rising = found if found.ndim == 2 else found[..., 0 if model.positive == "bad" else 1]
        assert np.diff(rising, axis=0).min() >= -1e-12


def assert_whole(model, X, y, per_row, rows, path):
    """Every copy and every export gives the model's answers, and all that describes it agrees."""
    model.save(path)
    for copy in (tw.load(path), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(answers(copy, rows), answers(model, rows))
        np.testing.assert_array_equal(copy.predict(rows), model.predict(rows))
        assert copy.export("text") == model.export("text")
    plain = rows.with_columns(pl.col("risk").cast(pl.String))
    assert RUNNERS["python"](model.tree_, plain)[0] == model.predict(rows).tolist()
    for engine in ("sqlite", "onnx"):
        predictions, probabilities = RUNNERS[engine](model.tree_, plain)
        assert predictions == model.predict(rows).tolist()
        np.testing.assert_allclose(
            probabilities if probabilities is not None else predictions, answers(model, rows)
        )
    if model.monotonic_cst:
        assert_monotone(model, rows)
    if model.tree_.loss.name == "poisson":
        assert model.predict(rows).min() > 0
    segments = tw.segments(model, X, y, **per_row)
    assert set(model.apply(X[np.flatnonzero(per_row.get("sample_weight", np.ones(len(X))))])) <= set(
        segments["leaf"]
    )
    assert segments["share"].sum() == pytest.approx(1) == segments["training_share"].sum()
    json.dumps(tw.evaluate(model, X, y, **per_row).to_dict(), allow_nan=False)
    assert model.export("dot") and str(model.explain(rows[:2]))


@pytest.mark.parametrize("seed", range(int(os.environ.get("TREEWISE_TEST_COMBINATIONS", "24"))))
def test_a_model_is_whole_before_and_after_an_edit(seed, tmp_path):
    random, path = np.random.default_rng(seed), tmp_path / "model.json"
    model, X, y, per_row = drawn_job(random)
    rows, groups = table(random, 60)[0], np.arange(len(X)) // 3 if seed % 3 == 0 else None
    model.fit(X, y, groups=groups, **per_row)
    assert clone(model).fit(X, y, groups=groups, **per_row).export("text") == model.export("text")
    assert model.get_depth() <= model.max_depth and model.get_n_leaves() <= (model.max_leaf_nodes or 16)
    assert_whole(model, X, y, per_row, rows, path)
    np.testing.assert_allclose(answers(tw.load(path).refit(X, y, **per_row), rows), answers(model, rows))
    changed = edited(tw.load(path) if seed % 2 else model, random, X, y, per_row)
    assert_whole(changed, X, y, per_row, rows, path)
