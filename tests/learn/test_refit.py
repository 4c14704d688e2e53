"""`refit` against the grower's own counts, scikit-learn's trees and rows counted by hand."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from sklearn.tree import DecisionTreeRegressor
from tables import assert_same_tree, mixed_table

import treewise as tw
from treewise.learn import training
from treewise.learn.dataset import Dataset
from treewise.learn.draft import Draft
from treewise.learn.learner import Outcome
from treewise.learn.refit import refit, tally
from treewise.tree.model import Model
from treewise.tree.nodes import BLEND


def assert_same_statistics(found, expected):
    assert_same_tree(found, expected)
    for name in ("rows", "weight", "totals", "impurity"):
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-9, err_msg=name)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("n_classes", [3, 0])
@pytest.mark.parametrize(
    "settings",
    [{"algorithm": name} for name in ("id3", "c45", "cart")] + [{"algorithm": "cart", "missing": "median"}],
    ids=str,
)
def test_a_structure_gets_back_the_growers_statistics(settings, n_classes):
    X, y = mixed_table(0, 150, n_classes)
    weights = np.random.default_rng(0).integers(0, 4, 150)
    tree = (tw.TreeClassifier if n_classes else tw.TreeRegressor)(**settings).fit(X, y, weights).tree_
    data = Dataset.of(X.select(reversed(X.columns)), y, tree.target.task, weights)
    assert tree.n_leaves > 3
    assert_same_statistics(refit(Draft.of(tree), data, tree.loss), tree)


@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_each_loss_has_scikit_learns_figures(criterion):
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 3))
    y = random.poisson(np.exp(1 + X[:, 0])).astype(float)
    tree = tw.from_sklearn(DecisionTreeRegressor(criterion=criterion, max_depth=4).fit(X, y)).tree_
    data = Dataset.of(X, y, "regression")
    assert_same_statistics(refit(Draft.of(tree), data, tree.loss), tree)
    np.testing.assert_allclose(tree.loss.errors(tree, tally(tree, data)), tree.loss.errors(tree), atol=1e-9)


def test_an_absolute_error_tree_has_its_true_spread():
    X, y = np.zeros((3, 1)), [100, 200, 900]
    tree = tw.from_sklearn(DecisionTreeRegressor(criterion="absolute_error").fit(X, y)).tree_
    assert (tree.loss.value_name, tree.value[0, 0]) == ("median", 200)
    assert (tree.loss.spread_name, tree.spread[0]) == ("mean absolute deviation", pytest.approx(800 / 3))


@pytest.fixture
def people():
    X = pl.DataFrame({"age": [20, 30, 70, 80, 90, None], "town": ["a", "b", "a", "b", "b", None]})
    return Dataset.of(X, list("nnynyy"), "classification")


def test_a_tree_built_by_hand(people):
    draft = Draft(people.source.schema)
    _, old = draft.root.split_at(0, 65)
    old.split_subsets(1, [0], [1])
    tree = refit(draft, people)
    assert tree.missing_branch.tolist() == [1, 0, 1, 0, 0]
    assert tree.totals.tolist() == [[3, 3], [2, 0], [1, 3], [0, 1], [1, 2]]
    old.collapse()
    draft.root.missing_branch = BLEND
    assert refit(draft, people).rows == pytest.approx([6, 2.4, 3.6])


def test_new_rows_replace_every_figure(people):
    draft = Draft(people.source.schema)
    draft.root.split_at(0, 65, BLEND)
    tree = refit(draft, people).with_values([[0.5, 0.5]] * 3)
    later = Dataset.of(pl.DataFrame({"age": [70.0, None]}), ["y", "y"], "classification", [2, 1])
    again = refit(tree, later)
    assert again.totals.tolist() == [[0, 3], [0, 0], [0, 3]]
    assert again.value.tolist() == [[0, 1]] * 3
    with pytest.raises(tw.TreewiseError, match="a class that the tree does not"):
        refit(tree, replace(later, target=replace(later.target, classes=("z",))))


def test_a_draft_that_does_not_suit_its_columns_is_refused(people):
    draft = Draft(people.source.schema)
    draft.root.split_at(1, 0.5)
    with pytest.raises(tw.TreewiseError, match="does not suit its column"):
        refit(draft, people)


def test_another_learner_gets_weights_fills_and_costs(monkeypatch, people):
    def stump(job):
        draft = Draft(job.data.source.schema)
        draft.root.split_at(0, 75)
        return Outcome(Model(job.refit(draft), {}))

    monkeypatch.setitem(training.LEARNERS, "cart", stump)
    model = tw.TreeClassifier("cart", missing=99, class_weight={"y": 2}, costs={"n": {"y": 9}})
    tree = model.fit(people.X, people.labels).tree_
    assert tree.totals.tolist() == [[3, 6], [2, 2], [1, 4]]
    assert (tree.missing_branch[0], tree.prediction(2)) == (1, "n")
