"""The default learner's search: its parts against brute force, and its trees as a user meets them."""

from itertools import combinations

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier
from tables import assert_same_tree, mixed_table, suite_table

import treewise as tw
from treewise import jit
from treewise.errors import TreewiseError
from treewise.learn.search import sample
from treewise.learn.search.bins import BinnedTable, Bins
from treewise.learn.search.cuts import Orders
from treewise.learn.search.graph import Option, SearchNode, pick, solve
from treewise.learn.search.objective import Objective


def leaf_rows(model):
    return model.tree_.rows[model.tree_.n_children == 0]


def loans(seed, n_rows):
    """A rare class whose risk runs from under 1% to about 20%, and is 0 for secured loans."""
    random = np.random.default_rng(seed)
    X = pl.DataFrame(
        {
            "debt": random.normal(size=n_rows),
            "income": random.normal(size=n_rows),
            "secured": random.random(n_rows) < 0.2,
            "shoe": random.normal(size=n_rows),
        }
    )
    risk = 1 / (1 + np.exp(3.2 - 0.8 * X["debt"] + 0.5 * X["income"]).to_numpy())
    return X, random.random(n_rows) < np.where(X["secured"], 0.002, risk)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("n_classes", [0, 2])
def test_each_columns_best_cut_is_that_of_brute_force(seed, n_classes):
    random = np.random.default_rng(seed)
    columns = np.where(random.random((2, 60)) < 0.15, np.nan, random.integers(0, 6, (2, 60)))
    y = random.integers(0, n_classes or 9, 60).astype(float)
    bins = [Bins.of_numbers(columns[0], 48), Bins.of_categories(columns[1])]
    table = BinnedTable(
        bins, np.array([each.codes(column) for each, column in zip(bins, columns, strict=True)])
    )
    amounts, orders = sample.amounts_of(np.ones(60), y[:, None], 60), Orders(table)
    cuts = orders.cuts([table.count(amounts, np.arange(60))], Objective(n_classes, None, 1, 0))

    def impurity(values):
        shares = np.unique(values, return_counts=True)[1] / len(values)
        return len(values) * (-(shares * np.log(shares)).sum() if n_classes else values.var() / 2)

    number, category = columns[0], np.nan_to_num(columns[1], nan=6)
    sides = [
        [(number <= at) | (np.isnan(number) & gaps) for at in range(6) for gaps in (False, True)],
        [np.isin(category, group) for size in range(1, 7) for group in combinations(range(7), size)],
    ]
    for column, tried in enumerate(sides):
        least = min(impurity(y[side]) + impurity(y[~side]) for side in tried if 0 < side.sum() < 60)
        cut = np.where(orders.column_at == column, cuts.gain[0], -np.inf).argmax()
        assert cuts.gain[0, cut] == pytest.approx(impurity(y) - least, abs=1e-6)
        first, second = table.divide(np.arange(60), *cuts.split(0, cut))
        assert impurity(y[first]) + impurity(y[second]) == pytest.approx(least)


@pytest.mark.parametrize("seed", range(8))
def test_the_best_tree_of_each_size_is_that_of_brute_force(seed):
    random = np.random.default_rng(seed)

    def grown(depth):
        node = SearchNode(np.zeros(3), random.random() * 2**depth)
        for _ in range(random.integers(depth == 3, 3) if depth else 0):
            node.add(
                Option(0, np.zeros(2, bool), (grown(depth - 1), grown(depth - 1)), random.random() / 9, False)
            )
        return node

    def every_tree(node):
        return [(1, node.loss)] + [
            (left + right, one + other + option.charge)
            for option in node.options
            for left, one in every_tree(option.children[0])
            for right, other in every_tree(option.children[1])
        ]

    root = grown(3)
    trees = every_tree(root)
    for size, loss in enumerate(solve(root, 6), 1):
        assert loss == pytest.approx(min(each for leaves, each in trees if leaves == size))
        picks = list(pick(root, size).walk())
        assert sum(not each.option for each in picks) == size
        assert sum(each.option.charge if each.option else each.node.loss for each in picks) == pytest.approx(
            loss
        )


def test_a_limit_on_leaves_gets_a_better_tree_than_greedy_growth():
    """The column that gains most at the root has no place in the best tree."""
    random = np.random.default_rng(0)
    X = random.integers(0, 2, (1000, 3))
    y = X[:, 0] ^ X[:, 1]
    X[:, 2] = np.where(random.random(1000) < 0.7, y, 1 - y)
    assert DecisionTreeClassifier(max_leaf_nodes=4).fit(X, y).score(X, y) < 0.9
    model = tw.TreeClassifier(max_leaf_nodes=4).fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1.0, 4)


@pytest.mark.parametrize("n_rows", [400, 30_000])
def test_a_sharp_threshold_is_found_exactly(n_rows):
    X = np.random.default_rng(0).random((n_rows, 3))
    y = (X[:, 0] > 0.3712) & (X[:, 1] < 0.8163)
    model = tw.TreeClassifier().fit(X, y)
    assert (model.score(X, y), model.get_n_leaves()) == (1.0, 3)
    steps = tw.TreeRegressor().fit(X, 10.0 * y)
    assert (steps.score(X, 10.0 * y), steps.get_n_leaves()) == (1.0, 3)


@pytest.mark.parametrize("kind", [tw.TreeClassifier, tw.TreeRegressor])
def test_noise_gives_a_leaf_or_so_and_says_why(kind, tmp_path):
    models = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        n_rows = (100, 400, 2000)[seed % 3]
        X = np.column_stack([random.normal(size=(n_rows, 4)), random.integers(0, 30, n_rows)])
        y = random.integers(0, 2, n_rows) if kind is tw.TreeClassifier else random.normal(size=n_rows)
        models.append(kind(categorical_features=[4]).fit(X, y))
    sizes = [model.get_n_leaves() for model in models]
    assert sizes.count(1) >= 9 and max(sizes) <= 4
    models[sizes.index(1)].save(tmp_path / "model.json")
    assert "one leaf, because" in tw.load(tmp_path / "model.json").export("text")


def test_a_limit_that_forbids_every_split_is_named():
    X, y = mixed_table(0, 200)
    assert "within the limits" in tw.TreeClassifier(min_samples_leaf=150).fit(X, y).export("text")


def test_a_rare_risk_is_ranked_and_calibrated_in_every_leaf():
    model, (X, y) = tw.TreeClassifier().fit(*loans(0, 5000)), loans(1, 200_000)
    risk = model.predict_proba(X)[:, 1]
    assert 4 <= model.get_n_leaves() <= 24 and roc_auc_score(y, risk) > 0.75
    for claimed in np.unique(risk):
        assert 1 / 3 < y[risk == claimed].mean() / claimed < 3


def test_costs_give_a_shallow_tree_that_costs_less():
    (X, y), (new, truth) = loans(0, 5000), loans(1, 50_000)
    model = tw.TreeClassifier(costs={True: {False: 12}}).fit(X, y)
    predicted = model.predict(new)
    cost = 12 * (truth & ~predicted).sum() + (~truth & predicted).sum()
    assert model.get_depth() <= 8 and cost < 0.85 * 12 * truth.sum()


def test_a_numbers_leaf_is_the_mean_of_more_than_a_handful_of_rows():
    X, y = mixed_table(0, 1500, n_classes=0)
    model = tw.TreeRegressor().fit(X, y)
    leaves, predicted = model.apply(X), model.predict(X)
    assert model.get_n_leaves() > 4 and leaf_rows(model).min() > 5
    for leaf in np.unique(leaves):
        assert predicted[leaves == leaf] == pytest.approx(y[leaves == leaf].mean())


@pytest.mark.parametrize("seed", range(6))
def test_no_penguin_is_a_rule_by_itself(seed):
    model = tw.train("examples/penguins.csv", target="Species", random_state=seed).model
    assert leaf_rows(model).min() > 5


def test_a_pattern_with_no_noise_may_have_small_leaves(shared):
    X, y = suite_table(shared, "car")
    model = tw.TreeClassifier().fit(X, y)
    assert leaf_rows(model).min() <= 5 and model.score(X, y) > 0.98


@pytest.mark.parametrize("seed", range(10))
def test_every_limit_holds(seed, monkeypatch):
    random = np.random.default_rng(seed)
    # Half the time the search sees only some of the rows.
    monkeypatch.setattr(sample, "MOST_ROWS", 300 if seed % 2 else 10**6)
    X, y = mixed_table(seed, 600, n_classes=(0, 2, 4)[seed % 3])
    depth, leaves, least, to_split = (
        int(random.integers(*ends)) for ends in [(1, 6), (2, 12), (2, 60), (2, 200)]
    )
    model = (tw.TreeClassifier if seed % 3 else tw.TreeRegressor)(
        max_depth=depth, max_leaf_nodes=leaves, min_samples_leaf=least, min_samples_split=to_split
    ).fit(X, y, sample_weight=random.uniform(1, 3, 600))
    tree = model.tree_
    assert 1 < tree.n_leaves <= leaves and tree.max_depth <= depth and tree.rows[0] == 600
    assert tree.rows.min() >= least and tree.rows[tree.n_children > 0].min() >= to_split


@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_tree_is_the_same_compiled_or_not(n_classes, monkeypatch):
    X, y = mixed_table(1, 700, n_classes)
    trees = []
    for mode, n_jobs in (("never", 1), ("always", 2)):
        monkeypatch.setattr(jit, "_forced", mode)
        trees.append((tw.TreeClassifier if n_classes else tw.TreeRegressor)(n_jobs=n_jobs).fit(X, y).tree_)
    assert trees[0].n_leaves > 3
    assert_same_tree(*trees)


def test_the_weights_decide_and_their_scale_does_not():
    random = np.random.default_rng(0)
    X, trusted = random.random((1200, 2)), np.arange(1200) % 3 == 0
    y, weights = np.where(trusted, X[:, 0], X[:, 1]) > 0.5, np.where(trusted, 1.0, 0.01)
    small, large = (tw.TreeClassifier().fit(X, y, sample_weight=weights * scale) for scale in (4, 4096))
    assert small.score(X[trusted], y[trusted]) > 0.98
    assert_same_tree(small.tree_, large.tree_)


def test_a_table_of_counts_is_read_as_its_rows():
    cells = [(a, b, y) for a in range(2) for b in range(3) for y in range(2)]
    counts = [400 if y == (a == 1 and b > 0) else 100 for a, b, y in cells]
    X, y = np.array(cells)[:, :2], np.array(cells)[:, 2]
    model = tw.TreeClassifier().fit(X, y, sample_weight=counts)
    assert model.get_n_leaves() == 3
    np.testing.assert_allclose(model.predict_proba(X).max(axis=1), 0.8, atol=0.005)


def test_names_do_not_win_by_luck():
    random = np.random.default_rng(0)
    X = pl.DataFrame(
        {"name": [f"n{code}" for code in random.integers(0, 200, 1000)], "x": random.random(1000)}
    )
    y = random.random(1000) < np.where(X["x"] > 0.5, 0.7, 0.3)
    assert tw.TreeClassifier().fit(X, y).tree_.used_features == (1,)


def test_a_wide_table_keeps_its_strong_and_its_forced_columns():
    X = np.random.default_rng(0).random((300, 250))
    y = X[:, 217] > 0.5
    assert tw.TreeClassifier().fit(X, y).tree_.used_features == (217,)
    assert tw.TreeClassifier(first_splits=["x3"]).fit(X, y).tree_.feature[0] == 3


def test_an_infinite_value_is_refused_even_outside_the_sample(monkeypatch):
    monkeypatch.setattr(sample, "MOST_ROWS", 60)
    X = np.random.default_rng(0).random((2000, 2))
    X[1234, 1] = np.inf
    with pytest.raises(TreewiseError, match="'x1' holds an infinite value"):
        tw.TreeRegressor().fit(X, X[:, 0])


def test_the_worksheet_shows_why_each_split_won():
    X, y = mixed_table(2, 500)
    sheet = tw.steps(X, y, depth=2)
    assert_same_tree(sheet.tree, tw.TreeClassifier().fit(X, y).tree_)
    splits = [node for node in sheet.nodes if node.candidates]
    assert len(splits) > 2
    for node in splits:
        (chosen,) = (one for one in node.candidates if one.verdict == "chosen")
        assert (
            chosen.column == node.split and chosen.score >= max(one.score for one in node.candidates) - 1e-9
        )
        assert [branch.rows for branch in chosen.branches] == sheet.tree.rows[node.children].tolist()
    (kept,) = (size for size in sheet.figures.sizes if size.chosen)
    assert kept.leaves == sheet.tree.n_leaves
    assert kept.saving - kept.price == max(size.saving - size.price for size in sheet.figures.sizes)


@pytest.mark.parametrize("cv", [None, 3])
def test_train_says_what_other_sizes_would_score(cv):
    X, y = mixed_table(0, 1500)
    result = tw.train(X.with_columns(y=y), target="y", cv=cv)
    leaves, (smaller, larger) = result.model.get_n_leaves(), result.to_dict()["other_sizes"]
    assert smaller["leaves"] == -(-leaves // 2) and leaves < larger["leaves"] <= 2 * leaves
    assert f"{smaller['score']:.1%} with {smaller['leaves']} leaves" in " ".join(str(result).split())


@pytest.mark.parametrize("n_rows", [200, 30_000])
def test_a_limit_given_as_a_share_is_a_share_of_each_fold(n_rows):
    X = np.arange(n_rows)[:, None]
    for limit in ({"min_samples_leaf": 0.45}, {"min_samples_split": 0.9}):
        assert tw.TreeClassifier(**limit).fit(X, X[:, 0] < n_rows / 2).get_n_leaves() == 2


def test_of_columns_that_split_alike_the_first_is_used():
    x = np.random.default_rng(0).random(500)
    X = np.column_stack([x, np.exp(x), 10 * x])
    assert tw.TreeClassifier().fit(X, x > 0.4).tree_.used_features == (0,)
    assert tw.TreeClassifier(first_splits=["x2"]).fit(X, x > 0.4).tree_.used_features == (2,)


def test_the_worksheet_has_rivals_on_calendar_parts_that_the_tree_does_not_use():
    days = np.datetime64("2024-01-01") + np.arange(400)
    sheet = tw.steps(pl.DataFrame({"day": days}), np.arange(400) > 250)
    assert sheet.best.column == "day" and len({one.column for one in sheet.nodes[0].candidates}) > 1


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_columns", "n_parts", "is_binary"), [(12, 2, False), (20, 2, True), (5, 3, True)])
def test_columns_that_matter_only_together_are_found(seed, n_columns, n_parts, is_binary):
    X = np.random.default_rng(seed).random((3000, n_columns))
    X, y = X.round() if is_binary else X, (X[:, -n_parts:] > 0.5).sum(axis=1) % 2
    assert tw.TreeClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95


def test_a_class_weight_does_not_make_a_few_rows_many():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 4, (400, 4)), random.random(400) < 0.05
    assert tw.TreeClassifier(class_weight={True: 20}).fit(X, y).get_n_leaves() <= 3


@pytest.mark.parametrize("seed", range(6))
def test_both_ends_of_a_range_are_found_exactly(seed):
    X = np.random.default_rng(seed).random((1000, 2))
    y = (X[:, 0] > 0.375) & (X[:, 0] < 0.708)
    assert tw.TreeClassifier().fit(X, y).score(X, y) == 1.0
