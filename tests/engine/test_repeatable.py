"""The same rows give the same tree, however the work is done."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from tables import assert_same_tree, mixed_table

import treewise as tw
from treewise import jit, threads

CASES = [(algorithm, n_classes) for algorithm in ("id3", "c45", "cart", "auto") for n_classes in (2, 4, 0)]


def estimator(algorithm, n_classes, **settings):
    return (tw.TreeClassifier if n_classes else tw.TreeRegressor)(algorithm, **settings)


@pytest.mark.parametrize(("algorithm", "n_classes"), CASES)
def test_any_number_of_threads(algorithm, n_classes):
    X, y = mixed_table(1, 45_000, n_classes, gaps=0.05)
    weights = np.exp(np.random.default_rng(0).normal(0, 4, len(y))) if n_classes == 2 else None
    one, *more = (
        estimator(algorithm, n_classes, n_jobs=n_jobs, cv=2, max_depth=12).fit(X, y, weights)
        for n_jobs in (1, 2, 5)
    )
    for model in more:
        assert_same_tree(one.tree_, model.tree_)
        np.testing.assert_array_equal(one.predict(X), model.predict(X))


@pytest.mark.parametrize(("algorithm", "n_classes"), CASES)
def test_compiled_and_uncompiled(algorithm, n_classes, monkeypatch):
    X, y = mixed_table(2, 200, n_classes)
    results = []
    for mode in ("always", "never"):
        monkeypatch.setattr(jit, "_forced", mode)
        model = estimator(algorithm, n_classes, cv=3).fit(X, y)
        results.append((model.tree_, model.predict(X)))
    assert_same_tree(results[0][0], results[1][0])
    np.testing.assert_allclose(results[0][1], results[1][1])


def test_memory_order_and_precision_do_not_matter():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 100, (5000, 30)), random.integers(0, 2, 5000)
    first = tw.TreeClassifier("cart", max_depth=6).fit(X.astype(float), y)
    for other in (
        X,
        np.asfortranarray(X),
        X.astype(np.float32),
        X.astype(">f8"),
        np.repeat(X, 2, axis=1)[:, ::2],
    ):
        other.flags.writeable = False
        assert_same_tree(first.tree_, tw.TreeClassifier("cart", max_depth=6).fit(other, y).tree_)
        np.testing.assert_array_equal(first.apply(other), first.apply(X.astype(float)))


def test_fits_in_several_threads_at_once():
    X, y = mixed_table(3, 20_000)
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: tw.TreeClassifier("cart").fit(X, y).tree_, range(8))
    for tree in others:
        assert_same_tree(first, tree)


def test_jobs_share_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "usable_cores", lambda: 4)
    with threads.team(None, 3) as first, threads.team(None, 8) as second, threads.team(None, 8) as third:
        assert (first.size, second.size, third.size) == (3, 1, 1)


def test_a_joblib_worker_keeps_to_its_share(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with threads.team(None, 8) as team:
        assert team.size == 1


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_the_first_perfect_column_wins_under_lopsided_weights(n_jobs):
    model = tw.TreeRegressor("cart", n_jobs=n_jobs)
    assert model.fit({"a": ["p", "q"], "b": [0.0, 1.0]}, [14.0, 8.0], [4, 8e5]).tree_.feature[0] == 0


def test_weights_beyond_an_integer_compiled_and_uncompiled(monkeypatch):
    random = np.random.default_rng(2)
    X, y, trees = {"x": random.integers(0, 20, 80).astype(str)}, random.integers(0, 7, 80), []
    for mode in ("always", "never"):
        monkeypatch.setattr(jit, "_forced", mode)
        trees.append(tw.TreeClassifier("cart", max_depth=1).fit(X, y, np.full(80, 1e20)).tree_)
    assert_same_tree(*trees)
