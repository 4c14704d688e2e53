"""How `auto` sizes a tree that it grew greedily: by cross-validation, with a price on size."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from treewise.arrays import Floats
from treewise.learn.prune.complexity import Path, impurity_path, weakest_links
from treewise.learn.prune.crossval import FoldErrors, FoldTree, PathErrors
from treewise.learn.prune.decisions import Pruning
from treewise.tree.loss import ClassLoss
from treewise.tree.nodes import Tree

# Twice the leaves must buy this much accuracy or R²: 0.3 of a point...
DOUBLING_PRICE = 0.003
# ...or, where one class dominates and there is little error to remove, this part of that error.
DOUBLING_SHARE = 0.01
# Splits that change no class return until the tree has this part of the possible gain in log loss.
PROBABILITY_SHARE = 0.85


def lean(tree: Tree, folds: Iterable[FoldTree]) -> Pruning:
    if tree.is_regression:
        return _for_numbers(tree, folds)
    by_errors, by_log_loss = zip(*map(_score_fold, folds), strict=True)
    found = PathErrors.of(_class_path(tree), by_errors)
    worst_mistake = 1.0 if tree.costs is None else float(tree.costs.max())
    price = min(DOUBLING_PRICE * worst_mistake, DOUBLING_SHARE * found.error[-1])
    chosen = _chosen(found, price)
    return _for_probabilities(found.path, by_errors, by_log_loss, chosen) or found.keep(chosen)


def _score_fold(fold: FoldTree) -> tuple[FoldErrors, FoldErrors]:
    """By errors, and by log loss. Nothing is kept that has an entry for each node and class."""
    tree, tally, weight = fold
    path = replace(_class_path(tree), tree=replace(tree, totals=np.empty((tree.n_nodes, 0))))
    return (
        FoldErrors(path, tree.loss.errors(tree, tally), weight),
        FoldErrors(impurity_path(path.tree), _log_loss(tree, tally), weight),
    )


def _log_loss(tree: Tree, tally: Floats | None = None) -> Floats:
    assert isinstance(tree.loss, ClassLoss)
    return tree.loss.total(tree, tally, lambda *cell: -np.log(np.maximum(tree.value[cell], 1e-9)))


def _chosen(found: PathErrors, price: float) -> int:
    """The best subtree at this price, of those that beat the smallest by a standard error or more."""
    tree, doublings = found.path.tree, np.log2(found.path.leaves(found.path.alphas))
    luck = found.standard_error(found.by_fold[:, -1:] - found.by_fold)
    if tree.classes:
        # On noise, every size errs about as often as the root, and a large one is the best of many tries.
        # Folds that are repeated test the same rows again, which makes their mean no surer.
        luck *= np.sqrt(doublings * max(found.fold_weights.sum() / tree.weight[0], 1))
    is_real = found.error[-1] - found.error >= luck
    return found.smallest_within(np.where(is_real, found.error + price * doublings, np.inf))


def _for_numbers(tree: Tree, folds: Iterable[FoldTree]) -> Pruning:
    found = PathErrors.of(impurity_path(tree), map(FoldErrors.of, folds))
    return found.keep(_chosen(found, DOUBLING_PRICE * found.error[-1]))


def _class_path(tree: Tree) -> Path:
    """Subtrees ranked by a cautious count of their errors, without the splits that change no class.

    A leaf's risk is its errors plus one standard deviation of them, so a few rows' luck earns little.
    """
    errors = squares = tree.loss.errors(tree)
    if tree.costs is not None:
        squares = np.einsum("nk,nk->n", tree.totals, (tree.costs**2).T[tree.label])
    variance = np.maximum(squares - errors * (errors / np.where(tree.weight > 0, tree.weight, 1)), 0)
    collapse_at = weakest_links(tree, (errors + np.sqrt(variance)) / tree.weight[0])
    # A split lasts only as long as some split at or below it that changes the class.
    lasts = np.full(tree.n_nodes, -1.0)
    changing = tree.parent[1:][tree.label[1:] != tree.label[tree.parent[1:]]]
    lasts[changing] = collapse_at[changing]
    for level in tree.levels[:0:-1]:
        np.maximum.at(lasts, tree.parent[level], lasts[level])
    return Path(tree, lasts, "estimated error")


def _for_probabilities(
    path: Path, by_errors: Sequence[FoldErrors], by_log_loss: Sequence[FoldErrors], chosen: int
) -> Pruning | None:
    """A larger tree, if its probabilities are clearly better, so that a rare class gets its risk ranked."""

    def beyond(kept: Path, alpha: float, by_impurity: Path) -> Path:
        return Path(kept.tree, np.where(kept.cut(alpha), by_impurity.collapse_at, np.inf))

    main = beyond(path, path.alphas[chosen], impurity_path(path.tree))
    folds = (
        fold._replace(path=beyond(kept.path, path.typical[chosen], fold.path))
        for kept, fold in zip(by_errors, by_log_loss, strict=True)
    )
    found = PathErrors.of(main, folds)
    at_root = sum(fold.errors[0] for fold in by_log_loss) / found.fold_weights.sum()
    best = int(np.argmin(found.error))
    noise = found.standard_error(found.by_fold[:, -1] - found.by_fold[:, best])
    larger = found.smallest_within(found.error, (1 - PROBABILITY_SHARE) * max(at_root - found.error[best], 0))
    if larger == len(main.alphas) - 1 or found.error[-1] - found.error[best] <= 2 * noise:
        return None
    return found.keep(larger, ("log loss", _log_loss(path.tree)))
