"""Segments against a plain count by leaf; their intervals, marks and notes by simulation."""

import warnings
from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy import stats
from tables import loans, mixed_table

import treewise as tw

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(scope="module")
def risk():
    model = tw.TreeClassifier("cart", max_leaf_nodes=14, min_samples_leaf=200).fit(*loans(0, 12_000))
    assert len(model.tree_.used_features) == 4
    return model


@pytest.mark.parametrize("algorithm", ["id3", "c45", "cart"])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_each_leaf_is_counted(algorithm, n_classes):
    X, y = mixed_table(0, 600, n_classes)
    model = (tw.TreeClassifier if n_classes else tw.TreeRegressor)(algorithm, max_depth=2).fit(
        X[:300], y[:300]
    )
    X, y = X[300:], np.asarray(y[300:])
    table, leaves = tw.segments(model, X, y), model.apply(X)
    assert sorted(table["leaf"]) == sorted(model.rules()["leaf"])
    assert table["share"].sum() == pytest.approx(1) == table["training_share"].sum()
    assert tw.segments(model, X).equals(table.drop("observed", "low", "high", "lift", "moved"))
    for row in table.filter(pl.col("rows") > 4).iter_rows(named=True):
        wanted = row.get("prediction") if n_classes != 2 else model.tree_.target.positive
        outcomes = y == wanted if n_classes else y
        own = outcomes[leaves == row["leaf"]]
        assert (row["rows"], row["observed"]) == (len(own), pytest.approx(own.mean()))
        if n_classes:
            interval = stats.binomtest(int(own.sum()), len(own)).proportion_ci(method="wilson")
            assert row["lift"] == pytest.approx(own.mean() / outcomes.mean())
        else:
            interval = stats.t.interval(0.95, len(own) - 1, own.mean(), stats.sem(own))
        assert (row["low"], row["high"]) == pytest.approx(tuple(interval), abs=0.005 * own.std() + 1e-9)


def test_the_stability_index():
    model = tw.TreeClassifier("cart").fit([[0], [1]] * 500, [0, 1] * 500)
    table = tw.segments(model, [[0]] * 600 + [[1]] * 400)
    assert table["psi"].sum() == pytest.approx(0.1 * np.log(0.6 / 0.5) - 0.1 * np.log(0.4 / 0.5))


@pytest.mark.parametrize("kind", ["plain", "weighted", "grouped"])
@pytest.mark.parametrize("task", ["rate", "mean"])
def test_the_intervals_cover(kind, task):
    rng, size = np.random.default_rng(0), 40
    codes = np.repeat(np.arange(500), size)
    X, rates = pl.DataFrame({"code": codes.astype(str)}), np.linspace(0.05, 0.6, 500)
    model = tw.TreeRegressor("id3").fit(X, rates[codes])
    y = rates[codes] + rng.normal(size=len(codes))
    if task == "rate":
        model = tw.TreeClassifier("id3", positive=True).fit(X, np.arange(len(codes)) % size < codes % size)
        y = rng.random(len(codes)) < rates[codes]
    rows = np.repeat(np.arange(len(codes)), 3 if kind == "grouped" else 1)
    more = {"weighted": {"sample_weight": rng.random(len(rows))}, "grouped": {"groups": rows}}.get(kind, {})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "No leaf is marked")
        table = tw.segments(model, X[rows], y[rows], **more)
    truth = pl.DataFrame({"leaf": model.apply(X[::size]), "truth": rates})
    covered = table.join(truth, "leaf").select(pl.col("truth").is_between("low", "high"))
    assert len(covered) == 500 and 0.92 <= covered.to_series().mean() <= 0.985


def test_a_leaf_that_has_moved_is_marked(risk):
    X, y = loans(1, 6000, shock=4)
    shocked = X.select((pl.col("income") < 25_000) & (pl.col("rate") <= 18)).to_series()
    share = pl.DataFrame({"leaf": risk.apply(X), "shocked": shocked}).group_by("leaf").mean()
    table = tw.segments(risk, X, y).join(share, "leaf")
    assert table["moved"].any() and (table.filter("moved")["shocked"] > 0.05).all()


@pytest.mark.parametrize(
    "settings", [{"criterion": "squared_error"}, {"criterion": "quantile", "quantile": 0.9}]
)
def test_a_number_that_has_moved_is_marked(settings):
    rng, X = np.random.default_rng(0), np.arange(2000)[:, None] % 2
    old, new = 5 * X[:, 0] + rng.exponential(size=(2, 2000))
    model = tw.TreeRegressor("cart", **settings).fit(X, old)
    assert tw.segments(model, X, new)["moved"].to_list() == [False, False]
    assert tw.segments(model, X, new + X[:, 0])["moved"].to_list() == [True, False]


@pytest.mark.parametrize("settings", [{"max_leaf_nodes": 12}, {}])
def test_sound_rows_raise_no_alarm(settings):
    """A tree that was never pruned flatters its training rows, and that must not pass for a change."""
    for seed in range(5):
        model = tw.TreeClassifier("cart", **settings).fit(*loans(seed, 1500))
        for n_rows in (1, 2, 10, 50, 300, 3000):
            X, y = loans(100 * n_rows + seed, n_rows)
            assert not tw.segments(model, X, y)["moved"].any()


@pytest.mark.parametrize(
    ("change", "told"),
    [
        (pl.lit(None).alias("income"), "'income' .* empty in 100% of the rows, against 0%"),
        (pl.when(pl.int_range(pl.len()) % 3 > 0).then("income"), "'income' .* empty in 33%"),
        (
            pl.col("purpose").str.to_uppercase(),
            "'purpose' .* 100% of its values are ones that training never",
        ),
        (pl.col("rate") / 100, "'rate' .* 100% of its values lie outside the training range, 3 to 25"),
        (pl.col("used") / 100, "'used' .* run only from .* training rows were above"),
    ],
)
def test_a_column_that_has_gone_wrong_is_named(risk, change, told):
    X, y = loans(1, 300)
    X = X.with_columns(change)
    with pytest.warns(UserWarning, match=told) as caught:
        tw.segments(risk, X)
    assert len(caught) == 1 and str(caught[0].message) in tw.evaluate(risk, X, y).notes
    assert tw.evaluate(risk, X[:1], y[:1]).notes == []


def test_later_dates_are_named_but_an_untested_column_is_not():
    days = pl.date_range(date(2024, 1, 1), date(2024, 3, 31), eager=True)
    X, y = pl.DataFrame({"day": days, "other": 1.0}), days > date(2024, 2, 10)
    model = tw.TreeClassifier("cart").fit(X, y)
    later = X.with_columns(pl.col("day").dt.offset_by("1y"), other=None)
    [note] = [note for note in tw.evaluate(model, later, y).notes if "changed" in note]
    assert "'day'" in note and "2024-01-01 to 2024-03-31 (they run from 2025-01-01" in note


def test_rows_weighted_otherwise_are_not_compared():
    X, y = loans(0, 1000)
    model = tw.TreeClassifier("cart", max_depth=2).fit(X, y, sample_weight=np.where(y == "bad", 1, 20))
    with pytest.warns(UserWarning, match="not weighted as in training"):
        assert tw.segments(model, X, y)["moved"].null_count() == model.get_n_leaves()
