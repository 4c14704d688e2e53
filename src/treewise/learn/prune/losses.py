"""What each node would lose on some rows if it were a leaf."""

import numpy as np

from treewise.arrays import Array, Floats
from treewise.table.encode import Features
from treewise.tree.nodes import Tree
from treewise.tree.predict import visits


def leaf_sums(features: Features, y: Array, weights: Floats, tree: Tree) -> Floats:
    """For each leaf, the weight of each class among the rows that reach it. A table's parts add up.

    Regression: the weight, then the residuals about the root's mean, then their squares.
    """
    width = 3 if tree.is_regression else len(tree.classes)
    sums = np.zeros((tree.n_nodes, width))
    for row, leaf, share in visits(tree, features):
        weight = weights[row] * share
        if tree.is_regression:
            residual = y[row] - tree.totals[0, 0]
            for power in range(width):
                sums[:, power] += np.bincount(leaf, weight * residual**power, tree.n_nodes)
        else:
            np.add.at(sums.ravel(), leaf * width + y[row], weight)
    return sums


def training_sums(tree: Tree) -> Floats:
    """`leaf_sums` of the training rows, added up to every node."""
    if not tree.is_regression:
        return tree.totals
    residual = tree.totals[:, 0] - tree.totals[0, 0]
    means = np.column_stack([np.ones(tree.n_nodes), residual, tree.impurity + residual**2])
    sums: Floats = tree.weight[:, None] * means
    return sums


def total_weight(tree: Tree, sums: Floats) -> float:
    return float(sums[0, 0] if tree.is_regression else sums[0].sum())


def errors(tree: Tree, sums: Floats) -> Floats:
    """The weight misclassified, its cost, or the squared error. `sums` covers every node."""
    if tree.is_regression:
        offset = tree.value[:, 0] - tree.totals[0, 0]
        squared: Floats = np.maximum(sums[:, 2] - 2 * offset * sums[:, 1] + offset**2 * sums[:, 0], 0.0)
        return squared
    if tree.costs is not None:
        cost: Floats = np.einsum("nk,nk->n", sums, tree.costs.T[tree.label])
        return cost
    wrong: Floats = sums.sum(axis=1) - sums[np.arange(tree.n_nodes), tree.label]
    return wrong


def log_loss(tree: Tree, sums: Floats) -> Floats:
    """The surprise at each row's class, in bits."""
    loss: Floats = -np.einsum("nk,nk->n", sums, np.log2(np.maximum(tree.value, 1e-9)))
    return loss


def error_names(tree: Tree) -> tuple[str, str]:
    """What `errors` counts: as a total, and for one row."""
    if tree.is_regression:
        return "squared error", "mean squared error"
    return ("errors", "error rate") if tree.costs is None else ("cost", "mean cost")
