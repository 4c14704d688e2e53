"""A limit on leaves: the splits that gain most are made first.

A node's split does not depend on when it is made, so the tree grows level by level as usual and
the order is applied afterwards. The exception is a split with more branches than there are leaves to
spare. Then the tree is grown again: the splits made so far stay, and the rest are the best that fit.
"""

from heapq import heappop, heappush
from math import inf

import numpy as np

from treewise.arrays import Floats, Ints, spans
from treewise.engine.assemble import Allowance, Grown
from treewise.engine.layout import DETAIL, MERIT, N_CHILDREN, SPLIT_GAIN, Level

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


class BranchLimit:
    """Applies an Allowance in the level loop."""

    def __init__(self, allowance: Allowance) -> None:
        self._allowance, self._levels = allowance, list[Ints]()
        self._enter(np.array([-1 if allowance.made is None else 0]))

    def _enter(self, in_made: Ints) -> None:
        """`in_made` is each node's number in the tree of splits already made, or -1."""
        self._in_made, when_made = in_made, self._allowance.branches_when_made
        self._levels.append(np.full(len(in_made), self._allowance.branches))
        if when_made is not None:
            self._levels[-1][in_made >= 0] = when_made[in_made[in_made >= 0]]

    def rule_out(self, findings: Floats, level: Level, n_branches: Ints) -> None:
        spare = self._levels[-1][level.open] - n_branches[:, None]
        findings[MERIT][(n_branches[:, None] > 0) & (findings[DETAIL] > spare)] = -inf

    def descend(self, nodes: Floats) -> None:
        """Go on to the children of a level whose splits are chosen."""
        n_children, made = nodes[:, N_CHILDREN].astype(np.int64), self._allowance.made
        in_made = np.full(n_children.sum(), -1)
        if made is not None:
            is_made = (self._in_made >= 0) & (made.n_children[self._in_made] > 0)
            in_made[np.repeat(is_made, n_children)] = spans(
                made.first_child[self._in_made[is_made]], n_children[is_made]
            )
        self._enter(in_made)

    def of_nodes(self) -> Ints:
        """The most branches that each node was allowed."""
        return np.concatenate(self._levels)


def best_first(grown: Grown, max_leaves: int, allowed: Ints | None) -> tuple[Grown, Allowance | None]:
    """The tree within the limit and, if a split did not fit, the allowance to grow it again under."""
    tree = grown.tree
    cut = tree.n_children > 0
    # Rounding makes equal gains equal, so that the earlier node goes first.
    priority = -np.round(grown.gain / max(grown.gain.max(), 1e-300), 12)
    priority[tree.by_hand] = -inf
    if allowed is not None and grown.allowance:
        priority[allowed > grown.allowance.branches] = -inf  # these were made before
    waiting, fitting = [(0.0, 0)], max_leaves
    while waiting and fitting > 1 and tree.n_children[waiting[0][1]] <= fitting:
        _, node = heappop(waiting)
        if children := tree.children(node):
            cut[node], fitting = False, fitting - len(children) + 1
            for child in children:
                heappush(waiting, (priority[child], child))
    kept = tree.surviving(cut)
    made, stop = tree.select(kept, cut[kept]), np.where(cut, LEAF_LIMIT, grown.stop)
    within = Grown(made, grown.gain[kept], stop[kept], grown.number[kept], grown.allowance)
    if allowed is None or not waiting or fitting == 1:
        return within, None
    when_made = np.where(made.n_children > 0, allowed[kept], fitting)
    return within, Allowance(fitting, made, when_made)
