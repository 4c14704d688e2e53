"""Choose a subtree on the cost-complexity path by cross-validation."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats
from treewise.learn.prune.complexity import Path, impurity_path
from treewise.learn.prune.decisions import Pruning
from treewise.tree.nodes import Tree


class FoldTree(NamedTuple):
    """A fold's tree, and the tally and the weight of its held-out rows."""

    tree: Tree
    tally: Floats
    weight: float


class FoldErrors(NamedTuple):
    """A fold's path, what each of its nodes loses on the held-out rows, and their weight."""

    path: Path
    errors: Floats
    weight: float

    @staticmethod
    def of(fold: FoldTree) -> "FoldErrors":
        return FoldErrors(impurity_path(fold.tree), fold.tree.loss.errors(fold.tree, fold.tally), fold.weight)


@dataclass(frozen=True, eq=False)
class SizeErrors:
    """The held-out error of trees of several sizes, largest first."""

    by_fold: Floats  # (folds, sizes), for one row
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


@dataclass(frozen=True, eq=False)
class PathErrors(SizeErrors):
    """Those of the subtrees on a path."""

    path: Path

    @staticmethod
    def of(path: Path, folds: Iterable[FoldErrors]) -> "PathErrors":
        scored = [(fold.total(errors, path.typical) / weight, weight) for fold, errors, weight in folds]
        by_fold, weights = map(np.array, zip(*scored, strict=True))
        return PathErrors(by_fold, weights, path)

    def keep(self, chosen: int, measure: tuple[str, Floats] | None = None) -> Pruning:
        """`measure` is the name of the errors and each node's on the training rows, if not the loss's."""
        path, tree = self.path, self.path.tree
        name, errors = measure or (tree.loss.error_names(tree)[1], tree.loss.errors(tree))
        training = path.total(errors, path.alphas) / tree.weight[0]
        curve = path.thinned(name, chosen, training, self.error, self.standard_error(self.by_fold))
        return replace(path.prune(path.alphas[chosen]), curve=curve)


def cross_validated(tree: Tree, folds: Iterable[FoldTree], one_standard_error: bool) -> Pruning:
    """Keep the subtree with the least error, or the smallest within one standard error of it."""
    found = PathErrors.of(impurity_path(tree), map(FoldErrors.of, folds))
    spread = found.standard_error(found.by_fold)[np.argmin(found.error)] if one_standard_error else 0.0
    return found.keep(found.smallest_within(found.error, spread))
