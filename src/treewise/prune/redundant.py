"""Remove splits whose branches all predict the same class."""

from itertools import pairwise

import numpy as np

from treewise.prune.verdicts import Pruning, cut_where
from treewise.tree.nodes import Tree

# Such a split stays if it removes this part of the whole table's impurity, which is how a rare
# class still gets a ranking of its risk.
CLEAR_SHARE = 0.02


def drop_redundant(tree: Tree) -> Pruning:
    """Bottom up, cut a split that changes no predicted class and does not clearly improve the probabilities."""
    as_leaf = tree.impurity * tree.weight
    as_split = tree.sum_children(as_leaf)
    matters = (as_leaf - as_split >= CLEAR_SHARE * as_leaf[0]) & (tree.n_children > 0)
    for below, _ in pairwise(reversed(tree.levels)):
        parents = tree.parent[below]
        matters[parents[matters[below] | (tree.label[below] != tree.label[parents])]] = True
    same_class = np.flatnonzero(~matters)
    return cut_where("same-class", "weight x impurity", tree, ~matters, same_class[::-1], as_leaf, as_split)
