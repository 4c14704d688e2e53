"""The search for Poisson deviance, quantiles and monotonic constraints, against brute force."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.special import xlogy
from sklearn.tree import DecisionTreeRegressor

import treewise as tw
from treewise.tree.predict import features_for, stops

pytestmark = pytest.mark.usefixtures("both_ways")

ROW_LOSSES = {
    "squared_error": lambda y, value: (y - value) ** 2,
    "poisson": lambda y, value: xlogy(y, y) - xlogy(y, value) - y + value,
    "absolute_error": lambda y, value: abs(y - value),
    "quantile": lambda y, value: np.maximum(0.8 * (y - value), 0.2 * (value - y)),
    "gini": lambda y, value: 2 * (y - value) ** 2,
    "entropy": lambda y, value: -(xlogy(y, value) + xlogy(1 - y, 1 - value)) / np.log(2),
}


def table(seed, criterion, n_rows=70, n_towns=4):
    random = np.random.default_rng(seed)
    rising, falling = random.normal(size=n_rows), random.integers(0, 6, n_rows)
    town = random.integers(0, n_towns, n_rows)
    signal = 0.5 * rising - 0.2 * falling + np.sin(3 * rising) + random.normal(size=n_towns)[town]
    y = random.poisson(np.exp(signal)) if criterion == "poisson" else signal + random.normal(size=n_rows)
    columns = {"rising": rising, "falling": falling * 1.0, "town": [f"t{code}" for code in town]}
    X = pl.DataFrame(
        {name: [None if random.random() < 0.1 else cell for cell in cells] for name, cells in columns.items()}
    )
    return X, (y > np.median(y)) * 1.0 if criterion in ("gini", "entropy") else y, random.random(n_rows) + 0.2


def every_split(column, values):
    """Each left side, and the direction that it must keep."""
    gaps, distinct = np.isnan(values), np.unique(values[~np.isnan(values)])
    if column.is_category:
        sides = (
            np.isin(values, chosen)
            for size in range(len(distinct))
            for chosen in combinations(distinct, size + 1)
        )
    else:
        sides = (values <= value for value in distinct)
    for left in sides:
        direction = 0 if (left | gaps).all() else column.direction
        yield from ((side, direction) for side in (left, left | gaps) if not side.all())


def best_loss(criterion, y, weights):
    """The least loss, and the value that has it."""
    tried = y if criterion in ("absolute_error", "quantile") else [np.average(y, weights=weights)]
    return min((weights @ ROW_LOSSES[criterion](y, value), value) for value in tried)


def check_every_node(criterion, X, y, weights, monotone, min_leaf):
    kind = tw.TreeClassifier if criterion in ("gini", "entropy") else tw.TreeRegressor
    tree = (
        kind(
            "cart",
            criterion=criterion,
            quantile=0.8 if criterion == "quantile" else None,
            monotonic_cst={"rising": 1, "falling": -1} if monotone else None,
            min_samples_leaf=min_leaf,
            max_depth=4,
        )
        .fit(X, y, weights)
        .tree_
    )
    encoded = tw.table.encode.encode(X, tree.schema, range(3))
    leaves = stops(tree, features_for(tree, X))
    under = [np.isin(leaves, list(tree.walk(node))) for node in range(tree.n_nodes)]

    def loss(rows):
        return best_loss(criterion, y[rows], weights[rows])

    assert tree.n_leaves > 3
    for node in np.flatnonzero(tree.depth < 4):
        here, found = np.flatnonzero(under[node]), []
        own = loss(here)[0]
        assert tree.impurity[node] * tree.weight[node] == pytest.approx(own, abs=1e-9)
        for feature, column in enumerate(tree.schema.columns):
            for left, direction in every_split(column, encoded.column(feature)[here]):
                sides = here[left], here[~left]
                if min(map(len, sides)) < min_leaf or (
                    criterion == "poisson" and not all(y[s].any() for s in sides)
                ):
                    continue
                (first, before), (second, after) = (loss(side) for side in sides)
                if (after - before) * direction >= 0:
                    found.append(first + second)
        made = sum(loss(under[child])[0] for child in tree.children(node) or [node])
        assert made == pytest.approx(min([*found, own]), abs=1e-9)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error", "quantile"])
def test_every_split_is_the_best(criterion, seed):
    check_every_node(criterion, *table(seed, criterion), monotone=False, min_leaf=1 + seed)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("criterion", ROW_LOSSES)
def test_every_constrained_split_is_the_best_that_is_allowed(criterion, seed):
    check_every_node(criterion, *table(seed, criterion), monotone=True, min_leaf=1 + seed)


def test_many_categories_are_split_best_in_order_of_their_means():
    check_every_node("squared_error", *table(0, "squared_error", 90, n_towns=9), monotone=True, min_leaf=1)


@pytest.mark.parametrize("criterion", ["absolute_error", "poisson"])
def test_many_categories_of_two_kinds_are_told_apart(criterion):
    towns = np.arange(200) % 20
    y = np.where(towns % 3 == 0, 10, 2) + np.random.default_rng(0).random(200)
    model = tw.TreeRegressor("cart", criterion=criterion, max_depth=1, categorical_features="all")
    assert ((model.fit(towns[:, None], y).predict(towns[:, None]) > 5) == (towns % 3 == 0)).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("criterion", ["poisson", "absolute_error"])
def test_cart_grows_scikit_learns_tree(criterion, weighted):
    random = np.random.default_rng(1)
    X = random.normal(size=(400, 4)).astype(np.float32)
    y = random.gamma(2, np.exp(X[:, 0] - X[:, 1] ** 2 / 3))
    weights = random.random(400) + 0.5 if weighted else None
    settings = {"criterion": criterion, "max_depth": 3, "min_samples_leaf": 15}
    ours = tw.TreeRegressor("cart", **settings).fit(X, y, weights)
    theirs = DecisionTreeRegressor(**settings, random_state=0).fit(X, y, weights)
    # Without weights, neighbouring cuts tie in absolute error, so only the losses must agree.
    compared = abs(y - theirs.predict(X)).sum(), abs(y - ours.predict(X)).sum()
    if weighted or criterion == "poisson":
        compared = theirs.predict(X), ours.predict(X)
    np.testing.assert_allclose(*compared, rtol=1e-9)


def test_the_splits_that_met_a_gap_are_known():
    X, y, _ = table(0, "absolute_error")
    model = tw.TreeRegressor("cart", criterion="absolute_error").fit(X, y)
    seen = model.tree_.gaps_seen
    assert 0 < seen.sum() < model.get_n_leaves() - 1
    np.testing.assert_array_equal(seen, model.refit(X, y).tree_.gaps_seen)
