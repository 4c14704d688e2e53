"""Every split against a brute-force search written with none of the engine's code."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import mixed_table

import treewise as tw
from treewise.table.encode import encode_training
from treewise.tree.conditions import branch_conditions


def cost(y, weights, criterion):
    if not weights.sum():
        return 0.0
    if criterion == "squared_error":
        return np.sum(weights * (y - np.average(y, weights=weights)) ** 2)
    shares = np.bincount(y, weights) / weights.sum()
    shares = shares[shares > 0]
    return weights.sum() * (
        1 - np.sum(shares**2) if criterion == "gini" else -np.sum(shares * np.log2(shares))
    )


def candidates(values, is_category, multiway):
    """Each way to split, as a branch number for each row."""
    gaps = np.isnan(values)
    if not is_category:
        for value in np.unique(values[~gaps]):
            yield values <= value
            if gaps.any():
                yield (values <= value) | gaps
        return
    codes = np.where(gaps, -1, values)
    levels = np.unique(codes)
    if multiway:
        yield codes
        return
    for size in range(1, len(levels) // 2 + 1):
        yield from (np.isin(codes, subset) for subset in combinations(levels, size))


def best_gain(features, rows, y, weights, criterion, multiway, min_leaf, fractional):
    best = -np.inf
    for feature, column in enumerate(features.schema.columns):
        values = features.column(feature).astype(float)
        known = rows[~np.isnan(values[rows])] if fractional else rows
        for branches in candidates(values[known], column.is_category, multiway):
            parts = [known[branches == branch] for branch in np.unique(branches)]
            if len(parts) > 1 and min(map(len, parts)) >= min_leaf:
                after = sum(cost(y[part], weights[part], criterion) for part in parts)
                best = max(best, cost(y[known], weights[known], criterion) - after)
    return best


def assert_every_split_is_best(model, X, y, weights, criterion):
    tree, features = model.tree_, encode_training(X)
    fractional, multiway = model.missing == "fractional", model.algorithm == "id3"
    waiting = [(0, weights)]
    while waiting:
        node, reaching = waiting.pop()
        rows = np.flatnonzero(reaching)
        assert tree.weight[node] == pytest.approx(reaching.sum())
        assert tree.impurity[node] * tree.weight[node] == pytest.approx(
            cost(y, reaching, criterion), abs=1e-8
        )
        if tree.depth[node] == model.max_depth or tree.rows[node] < 1 or len(set(y[rows])) < 2:
            assert tree.is_leaf(node)
            continue
        best = best_gain(features, rows, y, reaching, criterion, multiway, model.min_samples_leaf, fractional)
        assert tree.is_leaf(node) == (best == -np.inf)
        if tree.is_leaf(node):
            continue
        values = features.column(tree.feature[node]).astype(float)
        parts = [
            reaching * [branch.share_of(value) for value in values]
            for branch in branch_conditions(tree, node)
        ]
        counted = ~np.isnan(values) if fractional else 1
        gain = cost(y, reaching * counted, criterion) - sum(
            cost(y, part * counted, criterion) for part in parts
        )
        assert gain == pytest.approx(best, abs=1e-8)
        waiting += zip(tree.children(node), parts, strict=True)


@pytest.mark.parametrize("seed", range(72))
@pytest.mark.usefixtures("both_ways")
def test_every_split_is_as_good_as_brute_force(seed):
    random = np.random.default_rng(seed)
    n_classes, large = (2, 4, 0)[seed % 3], seed % 4 == 0
    X, y = mixed_table(seed, 400 if large else 50, n_classes, gaps=random.choice([0, 0.2]))
    criterion = str(random.choice(["gini", "entropy"])) if n_classes else "squared_error"
    weights = random.uniform(0.1, 3, len(y)) if random.random() < 0.5 else np.ones(len(y))
    model = (tw.TreeClassifier if n_classes else tw.TreeRegressor)(
        str(random.choice(["cart", "id3"])),
        criterion=criterion,
        missing=str(random.choice(["learn", "learn", "fractional"])),
        min_samples_leaf=int(random.choice([1, 1, 4])),
        max_depth=2 if large else 5,
    )
    assert_every_split_is_best(model.fit(X, y, weights), X, y, weights, criterion)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize(
    "limit", [{"max_depth": 4}, {"max_leaf_nodes": 13}, {"min_impurity_decrease": 0.004}]
)
@pytest.mark.parametrize("tied", [False, True])
def test_large_nodes_split_as_in_scikit_learn(criterion, n_classes, limit, tied):
    random = np.random.default_rng(n_classes)
    X = random.normal(size=(20_000, 6)).astype(np.float32)
    y = np.digitize(
        X[:, :4] @ [1, 0.8, 0.6, 0.4] + random.normal(size=len(X)), np.linspace(-1, 1, n_classes - 1)
    )
    if tied:  # runs longer than a block, shorter than one, and one long run among distinct values
        X[:, 0], X[:, 1], X[:, 2] = X[:, 0].round(), X[:, 1].round(2), X[:, 2].clip(0)
    ours, theirs = (tw.TreeClassifier, DecisionTreeClassifier)
    if criterion == "squared_error":
        ours, theirs = (tw.TreeRegressor, DecisionTreeRegressor)
    ours, theirs = (
        ours("cart", criterion=criterion, **limit).fit(X, y),
        theirs(criterion=criterion, **limit).fit(X, y),
    )
    assert (
        len(set(zip(ours.apply(X), theirs.apply(X), strict=True)))
        == ours.get_n_leaves()
        == theirs.get_n_leaves()
    )


@pytest.mark.parametrize("n_rows", [600, 30_000])
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_hundreds_of_levels_split_at_the_best_prefix_of_their_means(criterion, n_rows):
    random = np.random.default_rng(n_rows)
    codes, weights = random.integers(0, 300, n_rows), random.uniform(0.1, 3, n_rows)
    y = (random.random(300)[codes] ** 4 > random.random(n_rows)).astype(int)
    kind = tw.TreeClassifier
    if criterion == "squared_error":  # skewed, so that many levels share one range of the sort
        kind, y = tw.TreeRegressor, random.lognormal(0, 3, 300)[codes] + random.normal(size=n_rows)
    means = np.bincount(codes, y * weights)[codes] / np.bincount(codes, weights)[codes]
    least = min(
        sum(cost(y[side], weights[side], criterion) for side in (means <= cut, means > cut))
        for cut in np.unique(means)
    )
    X = pl.DataFrame({"x": codes.astype(str)})
    tree = kind("cart", criterion=criterion, max_depth=1).fit(X, y, weights).tree_
    assert tree.impurity[1:] @ tree.weight[1:] == pytest.approx(least, rel=1e-9)


@pytest.mark.usefixtures("both_ways")
def test_subsets_of_many_levels_and_classes_are_nearly_the_best():
    shares = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        codes = random.integers(0, 13, 300)
        y = np.array([random.choice(5, p=odds) for odds in random.dirichlet(np.ones(5), 13)[codes]])
        X, ones = pl.DataFrame({"x": codes.astype(str)}), np.ones(300)
        tree = tw.TreeClassifier("cart", max_depth=1).fit(X, y).tree_
        found = tree.impurity @ (tree.weight * [1, -1, -1])
        shares.append(found / best_gain(encode_training(X), np.arange(300), y, ones, "gini", False, 1, False))
    assert min(shares) > 0.95
    assert np.mean(shares) > 0.99


def test_thousands_of_levels_and_hundreds_of_classes():
    codes = np.random.default_rng(0).integers(0, 3000, 12_000)
    X = pl.DataFrame({"x": codes.astype(str)})
    model = tw.TreeClassifier("cart").fit(X, codes % 300)
    assert (model.get_n_leaves(), model.score(X, codes % 300)) == (300, 1.0)
