"""Choose a subtree on the cost-complexity path by cross-validation."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from treewise.arrays import Floats
from treewise.prune import losses
from treewise.prune.complexity import Path
from treewise.prune.verdicts import Pruning
from treewise.tree.nodes import Tree


def cross_validated(
    tree: Tree, folds: Iterable[tuple[Tree, Floats]], standard_errors: float, by_probability: bool
) -> Pruning:
    """Keep the smallest subtree whose error is within `standard_errors` of the least.

    `folds` gives each fold's tree with its held-out `losses.leaf_sums`, added up to every node.
    """
    path = Path(tree)
    loss = losses.brier if by_probability else losses.errors
    # A subtree is best over a range of alphas; the range's geometric middle stands for it.
    typical = np.append(np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]), np.inf)
    totals, weights = [], []
    for fold_tree, sums in folds:
        totals.append(Path(fold_tree).total(loss(fold_tree, sums), typical))
        weights.append(losses.total_weight(fold_tree, sums))
    error = np.maximum(np.sum(totals, axis=0) / sum(weights), 0.0)
    deviations = np.array(totals) / np.array(weights)[:, None] - error
    spread = np.sqrt(np.average(deviations**2, axis=0, weights=weights) / max(len(weights) - 1, 1))
    best = int(np.argmin(error))
    chosen = int(
        np.flatnonzero(error <= error[best] + standard_errors * spread[best] + 1e-12 * error[-1])[-1]
    )
    training = path.total(loss(tree, losses.training_sums(tree)), path.alphas) / tree.weight[0]
    measure = "Brier score" if by_probability else losses.error_names(tree)[1]
    return replace(
        path.prune(path.alphas[chosen]), curve=path.thinned(measure, chosen, training, error, spread)
    )
