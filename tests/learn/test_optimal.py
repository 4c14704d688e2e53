"""The optimal learner against brute force and published optima, and at its limits."""

import json
import signal
import threading
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import treewise as tw
from treewise.learn import training
from treewise.learn.optimal import orders, search
from treewise.learn.parameters import Settings
from treewise.present.learner_notes import learner_notes

GRADES = ["low", "fair", "good", "top"]


def small_table(rng, n_rows):
    table = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows).round(1),
            "count": rng.integers(4, size=n_rows).astype(float),
            "colour": rng.choice(list("abcde")[: rng.integers(2, 6)], n_rows),
            "grade": pd.Categorical(rng.choice(GRADES, n_rows), GRADES, ordered=True),
        }
    )
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.2], 4))


def every_split(table):
    """Each as the set of rows on one side."""
    for _, column in table.items():
        gaps, values = frozenset(np.flatnonzero(column.isna())), column.dropna().unique()
        if column.name == "colour":
            groups = [group for size in range(len(values) + 1) for group in combinations(values, size)]
            masks = [column.isin(group) for group in groups]
        else:
            masks = [column <= value for value in values]
        for mask in masks:
            yield from (frozenset(np.flatnonzero(mask)), frozenset(np.flatnonzero(mask)) | gaps)


def brute_force(table, leaf_error, depth, min_leaf):
    """For each number of leaves, the least error."""
    splits = set(every_split(table))

    @cache
    def least(rows, depth):
        found = {1: leaf_error(np.array(sorted(rows)))}
        for first in {rows & split for split in splits} if depth else ():
            if min_leaf <= len(first) <= len(rows) - min_leaf:
                for left, left_error in least(first, depth - 1).items():
                    for right, right_error in least(rows - first, depth - 1).items():
                        found[left + right] = min(found.get(left + right, np.inf), left_error + right_error)
        return found

    return least(frozenset(range(len(table))), depth)


def check_against_brute_force(seed, n_rows, depth):
    rng = np.random.default_rng(seed)
    table, n_classes = small_table(rng, n_rows), [2, 3, 0][seed % 3]
    weights = [np.ones(n_rows), rng.integers(1, 4, n_rows), rng.random(n_rows)][rng.integers(3)]
    settings = {
        "max_depth": depth,
        "min_samples_leaf": int(rng.choice([1, 1, 2, 4])),
        "max_leaf_nodes": int(rng.choice([2**depth, rng.integers(1, 2**depth + 1)])),
        "ccp_alpha": rng.choice([0, 0, 0.031]),
    }
    if n_classes:
        y, costs = rng.permutation(n_rows) % n_classes, 1 - np.eye(n_classes)
        if rng.random() < 0.4:
            costs *= rng.integers(1, 9, costs.shape) / rng.choice([1, 2])
            settings["costs"] = {true: dict(enumerate(row)) for true, row in enumerate(costs.tolist())}
        model = tw.TreeClassifier("optimal", **settings).fit(table, y, weights)
        error = weights @ costs[y, model.predict(table)]

        def leaf_error(rows):
            return (weights[rows] @ costs[y[rows]]).min()
    else:
        y = rng.normal(size=n_rows).round(rng.choice([0, 3])) + 100
        model = tw.TreeRegressor("optimal", **settings).fit(table, y, weights)
        error = weights @ (y - model.predict(table)) ** 2

        def leaf_error(rows):
            return weights[rows] @ (y[rows] - np.average(y[rows], weights=weights[rows])) ** 2

    price = settings["ccp_alpha"] * weights.sum()
    by_leaves = brute_force(table, leaf_error, depth, settings["min_samples_leaf"])
    allowed = {n: least + n * price for n, least in by_leaves.items() if n <= settings["max_leaf_nodes"]}
    best = min(allowed.values())
    assert error + price * model.get_n_leaves() == pytest.approx(best, abs=1e-9)
    assert model.get_n_leaves() == min(n for n, value in allowed.items() if value < best + 1e-9)
    assert model.get_depth() <= depth
    assert model.tree_.rows.min() >= settings["min_samples_leaf"]
    assert model.optimality_gap_ == 0


@pytest.mark.parametrize("seed", range(36))
def test_it_equals_brute_force(seed):
    depth = [1, 2, 2, 3, 3, 4][seed // 3 % 6]
    check_against_brute_force(seed, {1: 30, 2: 40, 3: 18, 4: 12}[depth], depth)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("seed", range(100, 106))
def test_the_kernels_both_ways(seed):
    check_against_brute_force(seed, 9, 2 + seed % 2)


@pytest.mark.parametrize("name", ["diabetes", "glass", "ionosphere", "segment", "iris"])
def test_published_optima(name, shared):
    expected = json.loads((shared / "reference" / "optimal.json").read_text())["errors_by_depth"][name]
    table = tw.read_table(shared / "suite" / f"{name}.csv")
    X, y = table[:, :-1], table[:, -1]
    for depth, errors in expected.items():
        model = tw.TreeClassifier("optimal", max_depth=int(depth)).fit(X, y)
        assert ((model.predict(X) != y.to_numpy()).sum(), model.optimality_gap_) == (errors, 0)


@pytest.mark.parametrize("n_levels", range(2, 9))
def test_the_orders_give_each_grouping_once(n_levels):
    groups = [
        tuple(ranks <= rank) for ranks in orders._every_grouping(n_levels) for rank in np.unique(ranks)[:-1]
    ]
    assert len(groups) == len(set(groups)) == 2 ** (n_levels - 1) - 1
    assert not any(group[-1] for group in groups)


def noisy(n_rows, n_columns, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_columns)).round(2)
    return X, (X[:, 0] * X[:, 1] > 0) ^ (rng.random(n_rows) < 0.15)


def test_ties_go_to_the_first_column_with_any_threads_and_any_cache(monkeypatch):
    X, y = noisy(400, 6)
    X = np.hstack([X, X])
    models = [tw.TreeClassifier("optimal", n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, 5)]
    monkeypatch.setattr(search, "_MOST_CACHED", 3)
    models.append(tw.TreeClassifier("optimal").fit(X, y))
    assert len({model.export("text") for model in models}) == 1
    assert max(models[0].tree_.used_features) < 6


@pytest.mark.parametrize("settings", [{}, {"min_samples_leaf": 20}, {"max_leaf_nodes": 5}])
@pytest.mark.parametrize("trials", [0, 3, 40, 150])
def test_a_search_cut_short_has_a_true_bound(monkeypatch, settings, trials):
    X, y = noisy(300, 5)
    best = (tw.TreeClassifier("optimal", **settings).fit(X, y).predict(X) != y).sum()
    default = tw.TreeClassifier(max_depth=3, prune="none", shrinkage=0, **settings).fit(X, y)
    left, try_cut = iter(range(trials)), search.BranchAndBound._try

    def run_out(self, *arguments):
        self.problem.stop[0] |= next(left, None) is None
        return try_cut(self, *arguments)

    monkeypatch.setattr(search.BranchAndBound, "_try", run_out)
    model = tw.TreeClassifier("optimal", **settings).fit(X, y)
    errors = (model.predict(X) != y).sum()
    assert 0 <= errors - model.optimality_gap_ <= best <= errors <= (default.predict(X) != y).sum()
    assert model.tree_.rows.min() >= settings.get("min_samples_leaf", 1)
    assert model.get_n_leaves() <= settings.get("max_leaf_nodes", 8)


def test_the_time_limit_is_told_and_saved(tmp_path):
    X, y = noisy(2000, 10)
    model = tw.TreeClassifier("optimal", max_depth=6, time_limit=0.2).fit(X, y)
    model.save(tmp_path / "model.json")
    loaded = tw.load(tmp_path / "model.json")
    assert loaded.optimality_gap_ == model.optimality_gap_ > 0
    assert loaded.model_.proof == model.model_.proof
    claim, stopped, _ = learner_notes(loaded.model_)
    assert f"might make up to {model.optimality_gap_:.0f} fewer" in claim
    assert "time limit" in stopped
    tw.write_report(loaded, X[:50], y[:50], tmp_path / "report.html")
    assert claim in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not hasattr(loaded.pruned(leaves=2), "optimality_gap_")


def test_ctrl_c_ends_the_search():
    before = set(threading.enumerate())
    settings = Settings("optimal", max_depth=6, time_limit=600)
    with pytest.raises(KeyboardInterrupt):
        training.fit(
            *noisy(2000, 10),
            settings,
            "classification",
            progress=lambda _: signal.raise_signal(signal.SIGINT),
        )
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_cross_validation_chooses_the_size():
    X, y = noisy(300, 3)
    model = tw.TreeClassifier("optimal", prune="cv", cv_rule="1se").fit(X, y)
    curve = model.model_.curve
    assert model.get_n_leaves() == curve.leaves[curve.chosen] == 4
    assert curve.training_error[curve.chosen] == pytest.approx(1 - model.score(X, y))
    assert "depth 3 with at most 4 leaves makes fewer errors" in learner_notes(model.model_)[0]


def test_many_categories_are_named_and_never_do_worse_than_the_default():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"town": rng.choice(list("abcdefghijkl"), 200), "x": rng.random(200)})
    y = rng.integers(3, size=200)
    model = tw.TreeClassifier("optimal", max_depth=2).fit(table, y)
    assert model.score(table, y) >= tw.TreeClassifier(max_depth=2, prune="none").fit(table, y).score(table, y)
    assert "only some splits of town" in learner_notes(model.model_)[1]


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_the_scale_of_the_target_does_not_matter(scale):
    X = np.arange(40.0)[:, None]
    assert tw.TreeRegressor("optimal").fit(X, X[:, 0] // 8 * scale).get_n_leaves() == 5


@pytest.mark.parametrize("kind", [tw.TreeClassifier, tw.TreeRegressor])
@pytest.mark.parametrize(
    ("X", "y"), [([[1]], [1]), ([[1], [1]], [0, 1]), ([[0], [1]], [1, 1]), ([[np.nan], [np.nan]], [0, 1])]
)
def test_tables_with_nothing_to_split(kind, X, y):
    for settings in ({}, {"prune": "cv"}, {"min_samples_leaf": 5}, {"max_depth": 0}):
        model = kind("optimal", **settings).fit(X, y)
        assert (model.get_n_leaves(), model.optimality_gap_) == (1, 0)


@pytest.mark.parametrize(
    "setting",
    [
        {"missing": "fractional"},
        {"criterion": "entropy"},
        {"prune": "holdout"},
        {"max_depth": 21},
        {"time_limit": 0},
    ],
)
def test_settings_that_it_cannot_honour(setting):
    with pytest.raises(tw.TreewiseError, match=next(iter(setting))):
        tw.TreeClassifier("optimal", **setting).fit(*noisy(20, 2))


@pytest.mark.parametrize("value", [np.inf, -np.inf])
def test_an_infinite_value_is_refused(value):
    with pytest.raises(tw.TreewiseError, match="'x0' holds an infinite value"):
        tw.TreeClassifier("optimal").fit([[value], [0]], [0, 1])


def test_dates_times_and_filled_gaps():
    hours = pd.to_timedelta(np.arange(40), "h")
    y = np.arange(40) // 10
    for values in (hours, pd.Timestamp("2024-01-01") + hours, (pd.Timestamp("2024-01-01") + hours / 2).time):
        model = tw.TreeClassifier("optimal").fit(table := pd.DataFrame({"x": values}), y)
        assert (model.score(table, y), model.get_n_leaves()) == (1, 4)
    X = np.where(y == 3, np.nan, y)[:, None]
    assert tw.TreeClassifier("optimal").fit(X, y).score(X, y) == 1
    assert tw.TreeClassifier("optimal", missing="median").fit(X, y).score(X, y) == 0.75


def test_compare_takes_it_on_request():
    X, y = noisy(200, 3)
    comparison = tw.compare(X, y, optimal=True, max_depth=2)
    assert comparison["optimal"].score > max(0.75, comparison["cart"].score)
    assert "optimal stopped at its time limit" in str(tw.compare(X, y, time_limit=1e-9, cv=2))
