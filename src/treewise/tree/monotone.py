"""Keep a tree's values monotone in the columns that have a `direction`.

Each node has bounds, and its value is moved within them. The root has none. At a cut on a rising column, a
point between the two children's values becomes the upper bound of the first and the lower bound of the
second. So every leaf on one side is at most every leaf on the other, however the tree is later pruned.
With two classes, the value is the probability of the second.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from treewise.arrays import Floats

if TYPE_CHECKING:
    from treewise.tree.nodes import Tree


class Bounds(NamedTuple):
    low: Floats
    high: Floats


def bounds(tree: "Tree", values: Floats) -> Bounds:
    """`values` are the nodes' without any constraint. Children in the wrong order meet at their mean."""
    low, high = np.full(tree.n_nodes, -np.inf), np.full(tree.n_nodes, np.inf)
    for level in tree.levels[1:]:
        parents = tree.parent[level]
        low[level], high[level] = low[parents], high[parents]
        cuts = np.unique(parents[tree.direction[parents] != 0])
        falls = tree.direction[cuts] < 0
        lower, upper = tree.first_child[cuts] + falls, tree.first_child[cuts] + ~falls
        least, most = (values[side, -1].clip(low[cuts], high[cuts]) for side in (lower, upper))
        share = tree.weight[lower] / np.where(tree.weight[cuts] > 0, tree.weight[cuts], 1)
        middle = np.where(least <= most, least / 2 + most / 2, most + (least - most) * share)
        high[lower] = low[upper] = middle.clip(low[cuts], high[cuts])
    return Bounds(low, high)


def held_monotone(tree: "Tree", values: Floats) -> Floats:
    if not tree.direction.any():
        return values
    held = values[:, -1:].clip(*(side[:, None] for side in bounds(tree, values)))
    return np.hstack([1 - held, held]) if tree.classes else held
