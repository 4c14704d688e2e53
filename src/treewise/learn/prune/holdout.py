"""Pruning against validation rows. Both methods act only where those rows strictly gain."""

import numpy as np

from treewise.arrays import Floats
from treewise.learn.prune.decisions import Pruning, cut_upward, cut_where
from treewise.tree.nodes import Tree


def reduced_error(tree: Tree, tally: Floats) -> Pruning:
    """Bottom up, cut a subtree that does worse than a leaf."""
    as_leaf = tree.loss.errors(tree, tally)
    return cut_upward(
        "reduced-error", f"validation {tree.loss.error_names(tree)[0]}", tree, as_leaf, -_rounding(as_leaf)
    )


def stop_early(tree: Tree, tally: Floats) -> Pruning:
    """Top down, keep a split only if its branches, as leaves, do better than a leaf.

    This is pre-pruning: no split depends on what is below it, so cutting afterwards equals stopping.
    """
    as_leaf = tree.loss.errors(tree, tally)
    as_split = tree.sum_children(as_leaf)
    cut = as_split >= as_leaf - _rounding(as_leaf)
    measure = f"validation {tree.loss.error_names(tree)[0]}"
    return cut_where("pre-pruning", measure, tree, cut, tree.surviving(cut), as_leaf, as_split)


def _rounding(losses: Floats) -> float:
    return max(1e-12 * float(np.max(losses)), 1e-300)
