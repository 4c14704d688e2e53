import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from tables import assert_same_tree, mixed_table, textbook_table

import treewise as tw


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, DecisionTreeRegressor])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.usefixtures("both_ways")
def test_the_path_is_scikit_learns(kind, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(400, 4))
    y = X[:, 0] + random.normal(size=400)
    y = y > 0 if kind is DecisionTreeClassifier else y
    theirs = kind(random_state=0).cost_complexity_pruning_path(X, y)
    model = tw.from_sklearn(kind(random_state=0).fit(X, y))
    ours = model.cost_complexity_pruning_path()
    last_of_each = np.append(np.diff(theirs.ccp_alphas) > 1e-13, True)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas[last_of_each], atol=1e-12)
    np.testing.assert_allclose(ours.impurities, theirs.impurities[last_of_each], atol=1e-12)
    for step in (3, len(ours.ccp_alphas) // 2, -2):
        expected = kind(random_state=0, ccp_alpha=ours.ccp_alphas[step] * (1 + 1e-8)).fit(X, y)
        pruned = model.pruned(alpha=ours.ccp_alphas[step])
        assert pruned.get_n_leaves() == expected.get_n_leaves() == ours.n_leaves[step]
        np.testing.assert_allclose(pruned.predict(X), expected.predict(X))


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
def test_pruning_again_equals_refitting(algorithm):
    X, y = mixed_table(0, 300)
    full = tw.TreeClassifier(algorithm).fit(X, y)
    assert_same_tree(
        full.pruned(alpha=0.01).tree_, tw.TreeClassifier(algorithm, ccp_alpha=0.01).fit(X, y).tree_
    )
    sizes = [full.pruned(leaves=limit).get_n_leaves() for limit in range(1, 20)]
    assert all(size <= limit for limit, size in enumerate(sizes, 1))
    assert algorithm == "id3" or sizes == list(range(1, 20))


@pytest.mark.parametrize("n_classes", [3, 0])
def test_cross_validation_equals_refitting_each_fold(n_classes):
    X, y = mixed_table(1, 200, n_classes)
    kind, folds = tw.TreeClassifier if n_classes else tw.TreeRegressor, KFold(4)
    best = kind("cart", prune="cv", cv=folds, max_depth=4).fit(X, y)
    curve = best.model_.curve
    alphas = np.array(curve.alphas)
    errors = []
    for alpha in np.append(np.sqrt(alphas[1:] * alphas[:-1]), 1e9):
        predicted = np.concatenate(
            [
                kind("cart", ccp_alpha=alpha, max_depth=4).fit(X[train], y[train]).predict(X[test])
                for train, test in folds.split(y)
            ]
        )
        errors.append(np.mean(predicted != y) if n_classes else np.mean((predicted - y) ** 2))
    np.testing.assert_allclose(curve.validation_error, errors)
    assert errors[curve.chosen] == pytest.approx(min(errors))
    assert best.get_n_leaves() == curve.leaves[curve.chosen]
    within = np.flatnonzero(np.array(errors) <= min(errors) + curve.standard_error[int(np.argmin(errors))])
    cautious = kind("cart", prune="cv", cv=folds, cv_rule="1se", max_depth=4).fit(X, y)
    assert cautious.get_n_leaves() == curve.leaves[within[-1]]


@pytest.mark.parametrize(("prune", "right"), [("none", 3), ("early", 5), ("holdout", 5)])
def test_the_watermelon_example(shared, prune, right):
    X, y, entry = textbook_table(shared, "watermelon-2.0")
    example = entry["pruning"]
    X = X.select(example["book_tie_order"]["gain_ties_go_to_first_of"])
    train, held = (np.array(example[part]) - 1 for part in ("train_ids", "validation_ids"))
    validation = {} if prune == "none" else {"X_val": X[held], "y_val": y[held]}
    model = tw.TreeClassifier("id3", prune=prune).fit(X[train], y[train], **validation)
    assert model.score(X[held], y[held]) == pytest.approx(right / 7)
    assert model.get_n_leaves() == {"none": 11, "early": 3, "holdout": 7}[prune]


@pytest.mark.parametrize("prune", ["holdout", "early"])
def test_held_out_rows_do_not_grow_the_tree(prune):
    X, y = mixed_table(2, 400)
    model = tw.TreeClassifier("cart", prune=prune, validation_fraction=0.25).fit(X, y)
    assert model.tree_.rows[0] == 300
    assert 1 < model.get_n_leaves() < tw.TreeClassifier("cart").fit(X, y).get_n_leaves()


@pytest.mark.parametrize("algorithm", ["id3", "cart"])
@pytest.mark.usefixtures("both_ways")
def test_pessimistic_pruning_keeps_counts_true(algorithm):
    X, y = mixed_table(3, 600, 3)
    sizes = []
    for confidence in (0.5, 0.25, 0.01):
        model = tw.TreeClassifier(algorithm, prune="pessimistic", confidence=confidence).fit(X, y)
        tree = model.tree_
        np.testing.assert_array_equal(
            np.bincount(model.apply(X), minlength=tree.n_nodes), tree.rows * (tree.n_children == 0)
        )
        sizes.append(tree.n_leaves)
    assert sizes[0] > sizes[1] > sizes[2]


def test_auto_gives_play_tennis_a_real_tree(examples):
    table = pl.read_csv(examples / "play-tennis.csv")
    X, y = table[:, :-1], table[:, -1]
    model = tw.TreeClassifier().fit(X, y)
    assert 3 <= model.get_n_leaves() <= 7
    assert model.score(X, y) >= 12 / 14


def test_auto_ranks_the_risk_of_a_rare_class():
    random = np.random.default_rng(0)
    X = random.normal(size=(40_000, 5))
    risk = 1 / (1 + np.exp(4.5 - X[:, 0] - 0.5 * X[:, 1]))
    y = random.random(len(X)) < risk
    model = tw.TreeClassifier().fit(X[:10_000], y[:10_000])
    assert roc_auc_score(y[10_000:], model.predict_proba(X[10_000:])[:, 1]) > roc_auc_score(y, risk) - 0.07


def test_auto_finds_nothing_in_noise_or_names():
    random = np.random.default_rng(0)
    signal = random.normal(size=1000)
    X = pl.DataFrame(
        {
            "name": random.integers(0, 700, 1000).astype(str),
            "noise": random.normal(size=1000),
            "signal": signal,
        }
    )
    y = (signal > 0) ^ (random.random(1000) < 0.15)
    assert tw.TreeClassifier().fit(X, y).tree_.used_features == (2,)


def test_auto_finds_an_interaction_that_no_single_split_shows():
    random = np.random.default_rng(0)
    X = random.uniform(-1, 1, size=(3000, 2))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    assert tw.TreeClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.95
    assert (
        tw.TreeClassifier().fit([[a, b] for a in "ft" for b in "ft"] * 25, [0, 1, 1, 0] * 25).get_n_leaves()
        == 4
    )


def test_auto_keeps_a_rare_class_that_can_be_told_apart():
    X = np.random.default_rng(0).uniform(size=(20_000, 3))
    y = (X > 0.85).all(axis=1)
    assert tw.TreeClassifier().fit(X, y).score(X, y) == 1.0


@pytest.mark.parametrize(
    ("risks", "leaves", "measure"), [((0.2, 0.2), 2, "error rate"), ((0.0, 0.35), 3, "log loss")]
)
def test_greedy_auto_keeps_a_split_that_changes_no_class_only_for_its_probabilities(risks, leaves, measure):
    group = np.arange(3000) % 3
    y = np.random.default_rng(0).random(3000) < np.array([*risks, 0.9])[group]
    model = tw.TreeClassifier(criterion="gain_ratio").fit(group[:, None], y)
    assert (model.get_n_leaves(), model.model_.curve.measure) == (leaves, measure)


@pytest.mark.parametrize("prune", ["holdout", "early"])
@pytest.mark.parametrize("kind", [tw.TreeClassifier, tw.TreeRegressor])
def test_validation_rows_keep_their_weights(kind, prune):
    X, y = [[0], [1]] * 10, [0, 1] * 10
    rows = {"X_val": [[0], [1]] + [[1]] * 5, "y_val": [0, 1] + [0] * 5}
    assert kind("cart", prune=prune).fit(X, y, **rows).get_n_leaves() == 1
    for weight in (0, 0.01):
        model = kind("cart", prune=prune).fit(X, y, **rows, sample_weight_val=[1, 1] + [weight] * 5)
        assert model.get_n_leaves() == 2


def test_huge_regression_targets():
    X, y = mixed_table(0, 200, n_classes=0)
    small, huge = (tw.TreeRegressor().fit(X, y * scale).predict(X) for scale in (1, 2.0**400))
    np.testing.assert_allclose(huge / 2.0**400, small)


@pytest.mark.parametrize("seed", [10, 13, 14])
def test_the_lean_rule_keeps_no_lucky_tree_on_noise(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(400, 3)), rng.integers(2, size=400)
    assert tw.TreeClassifier(criterion="entropy").fit(X, y).get_n_leaves() == 1


def test_the_lean_rule_ranks_a_risk_that_changes_no_class():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    model = tw.TreeClassifier(criterion="entropy").fit(
        X, rng.random(3000) < np.where(X[:, 0] > 0.5, 0.11, 0.025)
    )
    assert model.tree_.used_features == (0,) and not model.predict(X).any()
