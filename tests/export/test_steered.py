"""Exports of trees with calendar parts, ordered categories, constraints and edits, really executed."""

from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
from export.engines import RUNNERS
from export.samples import assert_agrees

import treewise as tw

LEVELS = ["none", "low", "some", "high"]


def table(seed, zone=None):
    random = np.random.default_rng(seed)
    hours = random.integers(-(10**6), 10**6, 250).tolist()
    moments = [datetime(1970, 1, 1) + timedelta(hours=hour, microseconds=-(hour % 2)) for hour in hours]
    X = pl.DataFrame(
        {
            "when": pl.Series(moments).dt.replace_time_zone(zone),
            "day": [moment.date() for moment in moments[::-1]],
            "risk": pl.Series(random.choice(LEVELS, 250), dtype=pl.Enum(LEVELS)),
        }
    )
    return X.select(pl.when(pl.Series(random.random(250) > 0.1)).then(name) for name in X.columns)


def for_engine(run, X):
    """Rules name a part, which a reader works out from the date."""
    X = X.with_columns(pl.col("risk").cast(pl.String))
    if run is not RUNNERS["rules"]:
        return X
    forms = {"weekday": "%A", "month": "%B"}
    named = {f"{part} of {of}": X[of].dt.strftime(forms[part]) for part in forms for of in ("when", "day")}
    return X.with_columns(**named, **{"hour of when": X["when"].dt.hour()})


@pytest.mark.parametrize(("missing", "zone"), [("learn", None), ("learn", "UTC"), ("fractional", None)])
def test_calendar_parts(run, missing, zone):
    X, y = table(0), np.random.default_rng(0).normal(size=250)
    first = ["hour of when", "weekday of day", "month of when", "weekday of when", "month of day"]
    model = tw.TreeRegressor("cart", calendar=True, first_splits=first, max_depth=5, missing=missing)
    tree, rows = model.fit(X, y).tree_, table(1, zone)
    assert len(tree.used_features) >= 5
    if zone and getattr(run, "func", run).__name__ == "run_mysql":
        pytest.skip("MySQL has no type with a time zone")
    assert_agrees(tree, rows, *run(tree, for_engine(run, rows)))


@pytest.mark.parametrize("criterion", ["gini", "poisson", "absolute_error"])
def test_a_constrained_tree_after_an_edit(run, criterion):
    X, random = table(2), np.random.default_rng(2)
    y = random.poisson(X["risk"].to_physical().fill_null(1).to_numpy() + 1.0)
    kind, y = (tw.TreeClassifier, y > 2) if criterion == "gini" else (tw.TreeRegressor, y)
    model = kind("cart", criterion=criterion, max_depth=3, monotonic_cst={"risk": 1, "day": -1}, shrinkage=3)
    tree, rows = model.fit(X, y).split(0, X, y, "risk", "some").regrow(0, X, y).tree_, table(3)
    assert_agrees(tree, rows, *run(tree, for_engine(run, rows)))


@pytest.mark.parametrize("engine", ["onnx", "sqlite"])
def test_ordered_classes_have_their_probabilities_in_the_order_of_predict_proba(engine):
    X = pl.DataFrame({"x": np.arange(8.0)})
    model = tw.TreeClassifier("cart").fit(X, pl.Series(LEVELS * 2, dtype=pl.Enum(LEVELS)))
    np.testing.assert_array_equal(RUNNERS[engine](model.tree_, X)[1], model.predict_proba(X))
