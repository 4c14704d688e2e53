"""A limit on leaves: the splits that gain most are made first.

A node's split does not depend on when it is made, so the tree grows level by level as usual and
the order is applied afterwards.
"""

from heapq import heappop, heappush
from math import inf

import numpy as np

from treewise.arrays import Floats
from treewise.engine.assemble import Grown
from treewise.engine.layout import N_CHILDREN, SPLIT_GAIN

LEAF_LIMIT = -1  # a reason to stop, beside those in `layout`


class GainFloor:
    """The gain below which no two-way split can be among the first `max_leaves - 1`.

    A split's turn comes no sooner than that of the weakest split above it, so splits rank by that gain.
    """

    def __init__(self, max_leaves: int) -> None:
        self._n_splits = max_leaves - 1
        self._best = np.empty(0)
        self._inherited = np.array([inf])

    def after(self, nodes: Floats) -> float:
        """Take in a level whose splits are chosen."""
        n_children = nodes[:, N_CHILDREN].astype(np.int64)
        weakest = np.minimum(self._inherited, nodes[:, SPLIT_GAIN])
        self._inherited = np.repeat(weakest, n_children)
        self._best = np.sort(np.append(self._best, weakest[n_children > 0]))[-self._n_splits :]
        return float(self._best[0]) if len(self._best) == self._n_splits else -inf


def best_first(grown: Grown, max_leaves: int) -> Grown:
    tree = grown.tree
    cut = tree.n_children > 0
    # Rounding makes equal gains equal, so that the earlier node goes first.
    priority = -np.round(grown.gain / max(grown.gain.max(), 1e-300), 12)
    waiting, n_leaves = [(0.0, 0)], 1
    while waiting and n_leaves < max_leaves:
        _, node = heappop(waiting)
        children = tree.children(node)
        if children and n_leaves + len(children) - 1 <= max_leaves:
            cut[node], n_leaves = False, n_leaves + len(children) - 1
            for child in children:
                heappush(waiting, (priority[child], child))
    kept = tree.surviving(cut)
    stop = np.where(cut, LEAF_LIMIT, grown.stop)
    return Grown(tree.select(kept, cut[kept]), grown.gain[kept], stop[kept], grown.number[kept])
