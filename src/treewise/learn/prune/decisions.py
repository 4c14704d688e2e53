"""What a pruning step decided, and the bottom-up rule that several steps share."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.tree.model import PruningCurve
from treewise.tree.nodes import Tree

KEEP, CUT, RAISE = range(3)


@dataclass(frozen=True, eq=False)
class Pruning:
    """One pruning step. The arrays have an entry for each decision, in the order they were made."""

    method: str
    measure: str  # what `as_leaf`, `as_split` and `as_raised` count; less is better
    before: Tree
    after: Tree
    node: Ints  # in `before`
    action: Ints  # KEEP, CUT or RAISE
    as_leaf: Floats
    as_split: Floats
    as_raised: Floats | None = None  # were the node replaced by its heaviest branch
    curve: PruningCurve | None = None
    trace: Floats | None = None  # of pessimistic pruning: see `raising.Work`


def cut_where(
    method: str, measure: str, tree: Tree, cut: Bools, nodes: Ints, as_leaf: Floats, as_split: Floats
) -> Pruning:
    """Cut the nodes in `cut` that are not protected, and record the figures of the splits among `nodes`."""
    nodes, cut = nodes[tree.n_children[nodes] > 0], cut & ~tree.protected
    action = np.where(cut[nodes], CUT, KEEP)
    return Pruning(method, measure, tree, tree.collapse(cut), nodes, action, as_leaf[nodes], as_split[nodes])


def cut_upward(method: str, measure: str, tree: Tree, as_leaf: Floats, margin: float) -> Pruning:
    """From the deepest splits up, cut each that does not beat a leaf by more than `margin`."""
    as_split, best = np.zeros(tree.n_nodes), as_leaf.astype(float)
    cut = np.zeros(tree.n_nodes, dtype=bool)
    for below, level in pairwise(reversed(tree.levels)):
        inner = level.start + np.flatnonzero(tree.n_children[level])
        as_split[inner] = np.add.reduceat(best[below], tree.first_child[inner] - below.start)
        cut[inner] = (as_leaf[inner] <= as_split[inner] + margin) & ~tree.protected[inner]
        best[inner] = np.where(cut[inner], as_leaf[inner], as_split[inner])
    return cut_where(method, measure, tree, cut, np.argsort(-tree.depth, kind="stable"), as_leaf, as_split)
