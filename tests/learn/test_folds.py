"""Copies and groups stay on one side of every division, and forward folds never train on the future."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold

import treewise as tw
from treewise.learn.copies import joined
from treewise.learn.dataset import Dataset
from treewise.learn.folds import folds_of, held_out


def noise(rows, columns=3, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, columns)).round(3), rng.integers(0, 2, rows)


def wines(rng, rows):
    """Measurements of few digits that depend on each other."""
    return (rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 11))).round(1)


def votes(rng, rows):
    """Yes or no, mostly along party lines, so that rows repeat far more than independent columns would."""
    return 1.0 * (rng.random((rows, 16)) < 0.06) != (rng.random((rows, 1)) < 0.5)


@pytest.mark.parametrize(
    ("make", "repeat"),
    [
        (lambda rng: wines(rng, 800), lambda rng: np.r_[:800, rng.integers(0, 800, 150)]),
        (lambda rng: wines(rng, 800), lambda rng: rng.integers(0, 800, 800)),
        (lambda rng: wines(rng, 60), lambda rng: np.arange(600) % 60),
        (lambda rng: rng.normal(size=(400, 1)), lambda rng: np.r_[:400, :400]),
        (lambda rng: rng.integers(0, 4, (400, 14)), lambda rng: np.r_[:400, :150]),
        (lambda rng: rng.integers(0, 9, (400, 20)), lambda rng: np.r_[:400, rng.integers(0, 400, 60)]),
        (
            lambda rng: np.where(rng.random((400, 8)) < 0.2, np.nan, rng.normal(size=(400, 8))),
            lambda rng: np.r_[:400, :50],
        ),
    ],
)
def test_copies_are_found(make, repeat):
    rng = np.random.default_rng(1)
    X, source = make(rng), rng.permutation(repeat(rng))
    units = Dataset.of(X[source], rng.integers(0, 3, len(X))[source], "classification").units
    assert len(set(units)) == len(set(source)) == len(set(zip(units, source, strict=True)))


def test_an_oversampled_rare_class_is_copies():
    X, y = noise(5000)[0], np.arange(5000) < 12
    source = np.r_[:5000, np.arange(60) % 12]
    assert Dataset.of(X[source], y[source], "classification").units.max() + 1 == 5000


@pytest.mark.parametrize("rows", [60, 400, 20_000])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "make",
    [
        votes,
        lambda rng, rows: np.hstack([answers := votes(rng, rows), ~answers]),  # as indicator columns
        lambda rng, rows: rng.integers(0, 3, (rows, 5)),
        lambda rng, rows: rng.integers(0, 4, (rows, 9)),
        lambda rng, rows: rng.normal(size=(rows, 1)).round(2),
        lambda rng, rows: rng.normal(size=(rows, 2)).round(1),
        lambda rng, rows: rng.poisson(0.2, (rows, 12)),
        lambda rng, rows: rng.normal(size=(rows, 30)) * (rng.random((rows, 1)) < 0.6),  # idle accounts
    ],
)
def test_chance_repeats_are_not_copies(make, seed, rows):
    X = make(np.random.default_rng(seed), rows).astype(float)
    assert Dataset.of(X, X[:, 0] > np.median(X[:, 0]), "classification").units is None


def test_trials_at_the_same_settings_are_not_copies():
    X, y = noise(50, 6)[0][np.arange(1000) % 50], np.random.default_rng(1).random(1000) < 0.03
    assert Dataset.of(X, y, "classification").units is None


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("seed/train_titanic.csv", "Survived"),
        ("suite/vote.csv", "Class"),
        ("suite/breast-cancer.csv", "Class"),
        ("suite/soybean.csv", "class"),
    ],
)
def test_real_tables_of_few_values_have_no_copies(shared, file, target):
    table = pl.read_csv(shared / file)
    assert table.is_duplicated().any()
    assert Dataset.of(table.drop(target), table[target], "classification").units is None


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.integers(4, 120), st.integers(2, 40), st.integers(1, 30), st.booleans())
def test_no_division_parts_a_group_or_looks_ahead(seed, rows, n_groups, n_times, has_time):
    rng = np.random.default_rng(seed)
    groups, time = np.r_[0, 1, rng.integers(0, n_groups, rows - 2)], rng.integers(0, n_times, rows)
    X, y = noise(rows, seed=seed)
    data = Dataset.of(X, y, "classification").divided_by(groups, time if has_time else None)
    folds = folds_of(data, 4, seed)
    for train, test in [*folds, held_out(data, 0.2, seed)]:
        assert len(train) and len(test) and not set(groups[train]) & set(groups[test])
        if has_time and n_groups > 20 and n_times > 5 and rows > 30:
            assert time[train].max() < time[test].min()
    tested = np.concatenate([test for _, test in folds])
    assert len(set(tested)) == len(tested) and (has_time or len(tested) == rows)


def test_the_latest_rows_are_held_out_and_equal_times_stay_together():
    time = np.random.default_rng(0).permutation(np.r_[np.arange(100) // 5, [np.nan] * 3])
    data = Dataset.of(*noise(103), "classification").divided_by(time=time)
    assert set(held_out(data, 0.2, 0)[1]) == set(np.flatnonzero(time >= 16))
    assert [set(time[test]) for _, test in folds_of(data, 2, 0)] == [set(range(10, 15)), set(range(15, 20))]


def test_a_rare_class_of_groups_reaches_every_fold():
    groups = np.arange(1000) // 10
    data = Dataset.of(noise(1000)[0], groups < 5, "classification").divided_by(groups)
    assert [data.y[test].sum() for _, test in folds_of(data, 5, 0)] == [10] * 5


@pytest.mark.parametrize("seed", range(5))
def test_groups_and_copies_join_as_a_graph_does(seed):
    rng = np.random.default_rng(seed)
    groups, copies = rng.integers(0, 200, 300), rng.integers(0, 900, 300)
    edges = coo_array((np.ones(300), (groups, 200 + copies)), shape=(1100, 1100))
    expected, found = connected_components(edges, directed=False)[1][groups], joined(groups, copies)
    assert len(set(found)) == len(set(expected)) == len(set(zip(found, expected, strict=True)))


@pytest.mark.parametrize("parameters", [{}, {"prune": "holdout"}, {"algorithm": "cart", "prune": "cv"}])
def test_fit_does_not_learn_noise_from_copies_or_visits(parameters):
    X, y = noise(300)
    patient = np.arange(1200) % 300
    model = tw.TreeClassifier(**parameters)
    visits = X[patient] + np.random.default_rng(1).normal(size=(1200, 3)) / 1000
    fooled = model.fit(visits, y[patient]).get_n_leaves()
    assert fooled > 30
    assert model.fit(visits, y[patient], groups=patient).get_n_leaves() < fooled / 1.5
    assert model.fit(X[patient], y[patient]).get_n_leaves() < fooled / 1.5


def test_groups_may_be_any_column():
    X, y = noise(200)
    codes = np.arange(200) // 4
    texts = [f"p{code}" for code in codes]
    for groups in (texts, pd.Series(texts), pl.Series(texts), codes[:, None], pl.Series(codes + 2**60)):
        found = Dataset.of(X, y, "classification").divided_by(groups).groups
        assert len(set(found)) == len(set(zip(found, codes, strict=True))) == 50
    alone = Dataset.of(X[:4], y[:4], "classification").divided_by(["a", None, None, "a"]).units
    assert alone[0] == alone[3] and len(set(alone)) == 3
    with pytest.raises(tw.TreewiseError, match="one group for each of the 200 rows"):
        tw.TreeClassifier().fit(X, y, groups=codes[1:])
    tw.TreeClassifier("cart", prune="cv", cv=GroupKFold(3)).fit(X, y, groups=codes)
