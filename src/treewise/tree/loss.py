"""What a node's value, spread and error are.

A node's *value* is the prediction that makes its loss least: class shares, a mean or a median. Its
*impurity* is that least loss for one unit of weight, and its *spread* says the same in the target's
own units. For the targets 1, 2 and 9, squared error has the value 4, the impurity 38/3 and the spread
3.56 (its root); absolute error has the value 2, and 8/3 as both impurity and spread.

A *tally* sums up some rows at every node, so that `errors` can say what each node would lose on them
if it were a leaf.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints, ratio
from treewise.table.schema import Task

if TYPE_CHECKING:
    from treewise.tree.nodes import Tree

_NODES_AT_ONCE = 512
_LEAST_RATE = 1e-150  # a rate of 0 would make the deviance of any count infinite


class LeafRows(NamedTuple):
    """Rows at the leaves that they reach. A row that is blended has an entry for each of its leaves."""

    leaf: Ints
    y: Array  # the position of its class, or its number
    weight: Floats  # the row's weight times `share`
    share: Floats


@dataclass(frozen=True)
class Loss(ABC):
    """A subclass's fields are its parameters, which the model file keeps."""

    name: ClassVar[str]
    task: ClassVar[Task]
    value_name: ClassVar[str]
    impurity_name: ClassVar[str]
    spread_name: ClassVar[str]
    skill_name: ClassVar[str]  # the usual score, in which higher is better
    is_quantile: ClassVar[bool] = False  # whether the value is a median or another quantile, and not a mean

    @abstractmethod
    def figures(self, tree: "Tree", rows: LeafRows) -> tuple[Floats, Floats]:
        """`Tree.totals` and `Tree.impurity`, for a tree whose `weight` is already that of `rows`."""

    @abstractmethod
    def own_value(self, tree: "Tree") -> Floats:
        """A new array of each node's value on its own rows."""

    @abstractmethod
    def value(self, tree: "Tree") -> Floats:
        """`own_value` under the tree's shrinkage. An empty node takes its parent's."""

    @abstractmethod
    def spread(self, tree: "Tree") -> Floats: ...

    @abstractmethod
    def tally(self, tree: "Tree", rows: LeafRows) -> Floats: ...

    @abstractmethod
    def errors(self, tree: "Tree", tally: Floats | None = None) -> Floats:
        """What each node loses on the tallied rows, or else on its training rows."""

    @abstractmethod
    def error_names(self, tree: "Tree") -> tuple[str, str]:
        """What `errors` counts: as a total, and for one row."""

    def scaled_totals(self, totals: Floats, factor: float) -> Floats:
        """`Tree.totals`, were every weight multiplied by `factor`."""
        return totals


class ClassLoss(Loss):
    """The value is the classes' shares, and the error is the weight misclassified, or its cost."""

    task, value_name, spread_name = "classification", "probabilities", "share in other classes"
    skill_name = "accuracy"

    @abstractmethod
    def surprise(self, shares: Floats) -> Floats:
        """The loss on a row whose class was given this share."""

    def impurity(self, totals: Floats) -> Floats:
        shares = ratio(totals, totals.sum(axis=1, keepdims=True))
        impurity: Floats = (shares * self.surprise(shares)).sum(axis=1) + 0.0
        return impurity

    def figures(self, tree: "Tree", rows: LeafRows) -> tuple[Floats, Floats]:
        totals = _class_weights(tree, rows)
        return totals, self.impurity(totals)

    def own_value(self, tree: "Tree") -> Floats:
        return ratio(tree.totals, tree.weight[:, None])

    def value(self, tree: "Tree") -> Floats:
        """A node's class weights gain `shrinkage` rows' worth of its parent's probabilities.

        Under a `prior`, they gain up to one row of each of two classes instead, so that 0 in 400 reads as
        about 1 in 400. A class gains less where few of its rows would be expected in a node of that size.
        """
        value = self.own_value(tree)
        if tree.prior:
            by_class = np.ones(len(tree.classes)) if tree.class_weights is None else tree.class_weights
            overall = tree.true_totals[0] / tree.true_weight[0]
            # A block at a time, since a tree of many classes has little memory to spare.
            for start in range(1, tree.n_nodes, _NODES_AT_ONCE):
                nodes = slice(start, start + _NODES_AT_ONCE)
                rows = tree.true_weight[nodes, None] / tree.prior
                expected = rows * overall
                counts = tree.true_totals[nodes] / tree.prior + expected / (expected + 1) / max(
                    len(tree.classes) - 1, 1
                )
                counts *= by_class
                value[nodes] = ratio(counts, counts.sum(axis=1, keepdims=True))
        if tree.shrinkage or not tree.weight.all():
            pull = _pull(tree, tree.weight)
            for level in tree.levels[1:]:
                value[level] += pull[level] * (value[tree.parent[level]] - value[level])
        return value

    def spread(self, tree: "Tree") -> Floats:
        return ratio(tree.weight - tree.totals.max(axis=1), tree.weight)

    def tally(self, tree: "Tree", rows: LeafRows) -> Floats:
        """Node, class and weight, for each class that occurs at a node. Of many classes, most do not."""
        return _occurring(_class_weights(tree, rows))

    def errors(self, tree: "Tree", tally: Floats | None = None) -> Floats:
        def cost(nodes: Ints, classes: Ints) -> Array:
            return (
                classes != tree.label[nodes] if tree.costs is None else tree.costs[classes, tree.label[nodes]]
            )

        return self.total(tree, tally, cost)

    def total(self, tree: "Tree", tally: Floats | None, cost: Callable[[Ints, Ints], Array]) -> Floats:
        """For each node, the sum of `cost(node, class)` over the tallied rows, or else its training rows."""
        nodes, classes, weight = _occurring(tree.totals) if tally is None else tally
        nodes, classes = nodes.astype(np.intp), classes.astype(np.intp)
        return np.bincount(nodes, weight * cost(nodes, classes), tree.n_nodes).astype(float, copy=False)

    def error_names(self, tree: "Tree") -> tuple[str, str]:
        return ("errors", "error rate") if tree.costs is None else ("cost", "mean cost")

    def scaled_totals(self, totals: Floats, factor: float) -> Floats:
        return totals * factor


class Entropy(ClassLoss):
    name, impurity_name = "entropy", "entropy, in bits"

    def surprise(self, shares: Floats) -> Floats:
        bits: Floats = -np.log2(np.where(shares > 0, shares, 1))
        return bits


class Gini(ClassLoss):
    name, impurity_name = "gini", "Gini impurity"

    def surprise(self, shares: Floats) -> Floats:
        return 1 - shares


class NumberLoss(Loss):
    """A subclass needs `row_errors`, and `centres` and `best_constant` unless its value is the mean."""

    task, value_name, skill_name = "regression", "mean", "D²"
    error_name: ClassVar[str]
    score_name: ClassVar[str]  # of `score_scale` times the mean error, which is how it is usually quoted
    score_scale: ClassVar[float] = 1.0

    @abstractmethod
    def row_errors(self, y: Floats, predicted: Floats) -> Floats: ...

    def centres(self, tree: "Tree", rows: LeafRows) -> Floats:
        # Residuals about one of the targets stay accurate when targets are large and close.
        residuals = np.bincount(rows.leaf, rows.weight * (rows.y - rows.y[0]), tree.n_nodes)
        means: Floats = rows.y[0] + ratio(tree.sum_subtrees(residuals), tree.weight)
        return means

    def best_constant(self, y: Floats, weights: Floats | None) -> float:
        """The one prediction that loses least on these rows."""
        return float(np.average(y, weights=weights))

    def errors_about(self, centres: Floats, tree: "Tree", rows: LeafRows) -> Floats:
        errors = np.zeros(tree.n_nodes)
        for entries, nodes in _by_depth(tree, rows.leaf):
            np.add.at(errors, nodes, rows.weight[entries] * self.row_errors(rows.y[entries], centres[nodes]))
        return errors

    def figures(self, tree: "Tree", rows: LeafRows) -> tuple[Floats, Floats]:
        centres = np.where(tree.weight > 0, self.centres(tree, rows), 0.0)
        return centres[:, None], ratio(self.errors_about(centres, tree, rows), tree.weight)

    def own_value(self, tree: "Tree") -> Floats:
        return tree.totals.copy()

    def value(self, tree: "Tree") -> Floats:
        """Each step in value from a parent of weight w counts w / (w + shrinkage)."""
        value = self.own_value(tree)
        if tree.shrinkage or not tree.weight.all():
            pull = _pull(tree, tree.weight[np.maximum(tree.parent, 0)])
            step = (1 - pull) * (value - value[tree.parent])
            for level in tree.levels[1:]:
                inherited = value[tree.parent[level]]
                if tree.shrinkage:
                    value[level] = inherited + step[level]
                else:
                    value[level] += pull[level] * (inherited - value[level])
        return value

    def tally(self, tree: "Tree", rows: LeafRows) -> Floats:
        return self.errors_about(tree.value[:, 0], tree, rows)

    def errors(self, tree: "Tree", tally: Floats | None = None) -> Floats:
        return tree.impurity * tree.weight if tally is None else tally

    def error_names(self, tree: "Tree") -> tuple[str, str]:
        return self.error_name, f"mean {self.error_name}"


class SquaredError(NumberLoss):
    """Its tally does not depend on the values, so one tally scores any shrinkage."""

    name, error_name, score_name, skill_name = "squared_error", "squared error", "MSE", "R²"
    impurity_name, spread_name = "variance", "standard deviation"

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        return (y - predicted) ** 2

    def errors_about(self, centres: Floats, tree: "Tree", rows: LeafRows) -> Floats:
        """About the means, a node's squares are its children's plus those between its children."""
        within = np.bincount(
            rows.leaf, rows.weight * self.row_errors(rows.y, centres[rows.leaf]), tree.n_nodes
        )
        between = tree.sum_children(tree.weight * self.row_errors(centres, centres[tree.parent]))
        return tree.sum_subtrees(within + between)

    def spread(self, tree: "Tree") -> Floats:
        return np.sqrt(tree.impurity)

    def tally(self, tree: "Tree", rows: LeafRows) -> Floats:
        """The weight, the residuals about the root's mean, and their squares."""
        residual = rows.y - tree.totals[0, 0]
        sums = [np.bincount(rows.leaf, rows.weight * residual**power, tree.n_nodes) for power in range(3)]
        return tree.sum_subtrees(np.column_stack(sums))

    def errors(self, tree: "Tree", tally: Floats | None = None) -> Floats:
        if tally is None:
            return tree.weight * (tree.impurity + self.row_errors(tree.totals[:, 0], tree.value[:, 0]))
        offset = tree.value[:, 0] - tree.totals[0, 0]
        squares: Floats = np.maximum(tally[:, 2] - 2 * offset * tally[:, 1] + offset**2 * tally[:, 0], 0.0)
        return squares


class _QuantileLoss(NumberLoss):
    is_quantile = True

    @property
    def level(self) -> float:
        """The share of the weight that lies below the value."""
        return 0.5

    def centres(self, tree: "Tree", rows: LeafRows) -> Floats:
        found = np.zeros(tree.n_nodes)
        for entries, nodes in _by_depth(tree, rows.leaf):
            shares = rows.weight[entries] / tree.weight[nodes]
            found[np.unique(nodes)] = _quantiles(rows.y[entries], shares, nodes, self.level)
        return found

    def best_constant(self, y: Floats, weights: Floats | None) -> float:
        shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
        return float(_quantiles(y, shares, np.zeros(len(y), int), self.level)[0])

    def spread(self, tree: "Tree") -> Floats:
        return tree.impurity


class AbsoluteError(_QuantileLoss):
    name, error_name, value_name, score_name = "absolute_error", "absolute error", "median", "MAE"
    impurity_name = spread_name = "mean absolute deviation"

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        return np.abs(y - predicted)


@dataclass(frozen=True)
class Quantile(_QuantileLoss):
    """The pinball loss. At the quantile 0.9, a prediction 1 too low costs 0.9, and 1 too high 0.1."""

    name, error_name, score_name = "quantile", "pinball loss", "Pinball loss"
    impurity_name = spread_name = "mean pinball loss"
    quantile: float = 0.5

    @property
    def level(self) -> float:
        return self.quantile

    @property
    def value_name(self) -> str:  # type: ignore[override]
        return f"{self.quantile:g} quantile"

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        return np.maximum(self.quantile * (y - predicted), (1 - self.quantile) * (predicted - y))


class Poisson(NumberLoss):
    """As in scikit-learn, the error is half the deviance."""

    name, error_name = "poisson", "half Poisson deviance"
    score_name, score_scale = "Poisson deviance", 2.0
    impurity_name, spread_name = "mean half Poisson deviance", "estimated standard deviation"

    def row_errors(self, y: Floats, predicted: Floats) -> Floats:
        excess = np.where(y > 0, y, 1) / np.maximum(predicted, _LEAST_RATE)
        return np.maximum(y * np.log(excess) - y + predicted, 0.0)

    def value(self, tree: "Tree") -> Floats:
        """A rate of 0 would call any count impossible, so a node with no count takes part of its parent's."""
        value = super().value(tree)
        for node in np.flatnonzero(value[1:, 0] == 0) + 1:
            above = value[tree.parent[node], 0]
            expected = min(above * tree.weight[node], tree.rows[node])  # amounts may be in any unit
            value[node] = above / (expected + 1)
        return value

    def spread(self, tree: "Tree") -> Floats:
        """The mean deviance estimates the variance over the mean."""
        return np.sqrt(2 * tree.impurity) * np.sqrt(np.abs(tree.totals[:, 0]))

    def tally(self, tree: "Tree", rows: LeafRows) -> Floats:
        """The weight, the count, and the error of predicting the root's mean."""
        parts = (1, rows.y, self.row_errors(rows.y, tree.totals[0]))
        return tree.sum_subtrees(
            np.column_stack([np.bincount(rows.leaf, rows.weight * part, tree.n_nodes) for part in parts])
        )

    def errors(self, tree: "Tree", tally: Floats | None = None) -> Floats:
        if tally is None:
            return tree.weight * (tree.impurity + self.row_errors(tree.totals[:, 0], tree.value[:, 0]))
        (weight, count, at_root), root = tally.T, max(tree.totals[0, 0], _LEAST_RATE)
        value = np.maximum(tree.value[:, 0], _LEAST_RATE)
        errors: Floats = np.maximum(at_root + weight * (value - root) - count * np.log(value / root), 0.0)
        return errors


LOSSES: dict[str, Loss] = {
    loss.name: loss for loss in (Entropy(), Gini(), SquaredError(), AbsoluteError(), Quantile(), Poisson())
}


def _quantiles(y: Floats, shares: Floats, groups: Ints, level: float) -> Floats:
    """For each group, whose shares sum to 1. Between two rows, a quantile is their mean."""
    order = np.lexsort((y, groups))
    first = np.flatnonzero(np.diff(groups[order], prepend=-1))
    below, last = np.cumsum(shares[order]), np.append(first[1:], len(y)) - 1
    wanted = below[first] - shares[order[first]] + level
    low, high = (y[order[below.searchsorted(wanted + side).clip(first, last)]] for side in (-1e-9, 1e-9))
    middle: Floats = low / 2 + high / 2
    return middle


def _class_weights(tree: "Tree", rows: LeafRows) -> Floats:
    width = len(tree.classes)
    cells = np.bincount(rows.leaf * width + rows.y, rows.weight, tree.n_nodes * width)
    return tree.sum_subtrees(cells.reshape(-1, width))


def _occurring(weights: Floats) -> Floats:
    nodes, classes = np.nonzero(weights)
    return np.array([nodes, classes, weights[nodes, classes]], dtype=float)


def _pull(tree: "Tree", behind: Floats) -> Floats:
    """How far each node moves toward its parent: the less, the more weight is `behind` its own value."""
    pull = np.divide(tree.shrinkage, behind + tree.shrinkage, np.ones(tree.n_nodes), where=tree.weight > 0)
    return np.reshape(pull, (-1, 1))


def _by_depth(tree: "Tree", leaf: Ints) -> Iterator[tuple[Ints, Ints]]:
    """From the deepest level up: the entries that pass through it, and the node that each passes."""
    nodes = leaf.copy()
    for level in reversed(tree.levels):
        entries = np.flatnonzero(nodes >= level.start)
        yield entries, nodes[entries]
        nodes[entries] = tree.parent[nodes[entries]]
