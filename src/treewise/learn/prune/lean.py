"""How `auto` sizes a tree: by cross-validation, with a price on size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from treewise.arrays import Floats
from treewise.learn.prune import losses
from treewise.learn.prune.complexity import Path, impurity_path, weakest_links
from treewise.learn.prune.crossval import FoldTree, Validation, validate
from treewise.learn.prune.decisions import Pruning
from treewise.tree.nodes import Tree

# Twice the leaves must buy this much accuracy or R²: 0.3 of a point...
DOUBLING_PRICE = 0.003
# ...or, where one class dominates and there is little error to remove, this part of that error.
DOUBLING_SHARE = 0.01
# Splits that change no class return until the tree has this part of the possible gain in log loss.
PROBABILITY_SHARE = 0.85
SHRINKAGES = (0.0, 2.0, 4.0, 8.0, 16.0, 32.0, 64.0)


def lean(tree: Tree, folds: Sequence[FoldTree], choose_shrinkage: bool) -> Pruning:
    trees = [tree, *(fold for fold, _ in folds)]
    if tree.is_regression:
        return _for_numbers([impurity_path(each) for each in trees], folds, choose_shrinkage)
    paths = [_class_path(each) for each in trees]
    found = validate(paths[0], paths[1:], folds, losses.errors)
    worst_mistake = 1.0 if tree.costs is None else float(tree.costs.max())
    price = min(DOUBLING_PRICE * worst_mistake, DOUBLING_SHARE * found.error[-1])
    chosen = found.smallest_within(_priced(found, price))
    return _for_probabilities(paths, folds, chosen) or found.keep(chosen, losses.error_names(tree)[1])


def _priced(found: Validation, price: float) -> Floats:
    return found.error + price * np.log2(found.path.leaves(found.path.alphas))


def _for_numbers(paths: list[Path], folds: Sequence[FoldTree], choose_shrinkage: bool) -> Pruning:
    tried = []
    for shrinkage in SHRINKAGES if choose_shrinkage else (paths[0].tree.shrinkage,):
        main, *others = (replace(path, tree=path.tree.shrunk(shrinkage)) for path in paths)
        found = validate(main, others, folds, losses.errors)
        tried.append((found, _priced(found, DOUBLING_PRICE * found.error[-1])))
    found, scores = min(tried, key=lambda attempt: attempt[1].min())
    return found.keep(found.smallest_within(scores), losses.error_names(found.path.tree)[1])


def _class_path(tree: Tree) -> Path:
    """Subtrees ranked by a cautious count of their errors, without the splits that change no class.

    A leaf's risk is its errors plus one standard deviation of them, so a few rows' luck earns little.
    """
    errors = squares = losses.errors(tree, tree.totals)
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


def _for_probabilities(paths: list[Path], folds: Sequence[FoldTree], chosen: int) -> Pruning | None:
    """A larger tree, if its probabilities are clearly better, so that a rare class gets its risk ranked."""
    kept = [paths[0].alphas[chosen]] + [paths[0].typical[chosen]] * len(folds)
    main, *others = (
        Path(path.tree, np.where(path.cut(alpha), impurity_path(path.tree).collapse_at, np.inf))
        for path, alpha in zip(paths, kept, strict=True)
    )
    found = validate(main, others, folds, losses.log_loss)
    at_root = sum(losses.log_loss(tree, sums)[0] for tree, sums in folds) / found.fold_weights.sum()
    best = int(np.argmin(found.error))
    noise = found.standard_error(found.by_fold[:, -1] - found.by_fold[:, best])
    larger = found.smallest_within(found.error, (1 - PROBABILITY_SHARE) * max(at_root - found.error[best], 0))
    if larger == len(main.alphas) - 1 or found.error[-1] - found.error[best] <= 2 * noise:
        return None
    return found.keep(larger, "log loss")
