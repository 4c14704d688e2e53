"""Choose a subtree on the cost-complexity path by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treewise.arrays import Floats
from treewise.learn.prune import losses
from treewise.learn.prune.complexity import Path, impurity_path
from treewise.learn.prune.decisions import Pruning
from treewise.tree.nodes import Tree

# A fold's tree, and the `losses.leaf_sums` of its held-out rows, added up to every node.
FoldTree = tuple[Tree, Floats]
Loss = Callable[[Tree, Floats], Floats]


@dataclass(frozen=True, eq=False)
class Validation:
    """The held-out loss of each subtree on a path."""

    path: Path
    loss: Loss
    by_fold: Floats  # (folds, subtrees), for one row
    fold_weights: Floats

    @cached_property
    def error(self) -> Floats:
        error: Floats = np.maximum(np.average(self.by_fold, axis=0, weights=self.fold_weights), 0.0)
        return error

    def standard_error(self, by_fold: Floats) -> Floats:
        """Of a mean over the folds, from its spread among them."""
        deviations = by_fold - np.average(by_fold, axis=0, weights=self.fold_weights)
        scale = max(float(np.abs(deviations).max()), 1e-300)  # squared errors may overflow if squared again
        variance = np.average((deviations / scale) ** 2, axis=0, weights=self.fold_weights)
        spread: Floats = scale * np.sqrt(variance / max(len(by_fold) - 1, 1))
        return spread

    def smallest_within(self, scores: Floats, allowance: float = 0.0) -> int:
        """The smallest subtree whose score is no more than `allowance` above the least."""
        return int(np.flatnonzero(scores <= scores.min() + allowance + 1e-12 * self.error[-1])[-1])

    def keep(self, chosen: int, measure: str) -> Pruning:
        path, tree = self.path, self.path.tree
        training = path.total(self.loss(tree, losses.training_sums(tree)), path.alphas) / tree.weight[0]
        curve = path.thinned(measure, chosen, training, self.error, self.standard_error(self.by_fold))
        return replace(path.prune(path.alphas[chosen]), curve=curve)


def validate(path: Path, fold_paths: Sequence[Path], folds: Sequence[FoldTree], loss: Loss) -> Validation:
    weights = np.array([losses.total_weight(tree, sums) for tree, sums in folds])
    totals = [
        fold.total(loss(fold.tree, sums), path.typical)
        for fold, (_, sums) in zip(fold_paths, folds, strict=True)
    ]
    return Validation(path, loss, np.array(totals) / weights[:, None], weights)


def cross_validated(tree: Tree, folds: Sequence[FoldTree], one_standard_error: bool) -> Pruning:
    """Keep the subtree with the least error, or the smallest within one standard error of it."""
    found = validate(impurity_path(tree), [impurity_path(fold) for fold, _ in folds], folds, losses.errors)
    spread = found.standard_error(found.by_fold)[np.argmin(found.error)] if one_standard_error else 0.0
    return found.keep(found.smallest_within(found.error, spread), losses.error_names(tree)[1])
