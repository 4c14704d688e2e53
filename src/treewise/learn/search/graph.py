"""Everything that the search has tried, and the best tree of each size within it.

A node may have several *options*, each a split with two nodes below it. Picking one option or none at
each node gives a tree. A node's `best[k - 1]` is the least loss of such a tree with k leaves. For an
option, that is the best way to share k leaves between its two nodes: with losses (9, 5) and (8, 7) for
one and two leaves, it has 17 for two, min(5 + 8, 9 + 7) = 13 for three, and 12 for four.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from treewise.arrays import Bools, Floats

# Losses this close are equal, and the earlier option is kept.
_ROUNDING = 1e-7


@dataclass(eq=False, slots=True)
class SearchNode:
    sums: Floats  # of its rows' amounts
    loss: float  # as a leaf
    parent: "SearchNode | None" = None
    depth: int = 0
    must_ask: tuple[int, ...] = ()  # columns to split on before any other
    options: list["Option"] = field(default_factory=list)
    is_widened: bool = False  # whether more than its best single split has been tried
    best: Floats | None = None  # None until `solve` has seen all its options

    def add(self, option: "Option") -> None:
        self.options.append(option)
        node: SearchNode | None = self
        while node is not None and node.best is not None:
            node.best, node = None, node.parent


@dataclass(eq=False, slots=True)
class Option:
    column: int
    goes_second: Bools  # for each bin
    children: tuple[SearchNode, SearchNode]
    charge: float
    is_forced: bool
    best: Floats = field(default_factory=lambda: np.empty(0))  # for 2 leaves, 3, and so on

    def loss_at(self, leaves: int) -> float:
        return float(self.best[leaves - 2]) if leaves - 2 < len(self.best) else np.inf


@dataclass(eq=False, slots=True)
class Pick:
    """A node of one tree within the graph."""

    node: SearchNode
    leaves: int
    option: Option | None = None
    children: tuple["Pick", ...] = ()

    def walk(self) -> Iterator["Pick"]:
        picks = [self]
        for pick in picks:
            yield pick
            picks += pick.children


def solve(root: SearchNode, most_leaves: int) -> Floats:
    """Bring `best` up to date wherever options were added, and return the root's."""
    stale = [root] if root.best is None else []
    for node in stale:
        stale += [child for option in node.options for child in option.children if child.best is None]
    for node in reversed(stale):
        for option in node.options:
            first, second = (_best(child)[: most_leaves - 1] for child in option.children)
            option.best = _shared(first, second)[: most_leaves - 1] + option.charge
        node.best = np.full(1 + max((len(option.best) for option in node.options), default=0), np.inf)
        node.best[0] = node.loss
        for option in node.options:
            split = node.best[1 : 1 + len(option.best)]
            np.minimum(split, option.best, out=split)
    return _best(root)[:most_leaves]


def pick(root: SearchNode, leaves: int) -> Pick:
    """The best tree of this many leaves, in a solved graph."""
    top = Pick(root, leaves)
    for each in top.walk():
        if (size := each.leaves) > 1:
            least = _best(each.node)[size - 1] + _ROUNDING
            each.option = next(option for option in each.node.options if option.loss_at(size) <= least)
            first, second = each.option.children
            shares = np.arange(max(1, size - len(_best(second))), min(len(_best(first)), size - 1) + 1)
            share = int(shares[np.argmin(_best(first)[shares - 1] + _best(second)[size - shares - 1])])
            each.children = Pick(first, share), Pick(second, size - share)
    return top


def _best(node: SearchNode) -> Floats:
    assert node.best is not None
    return node.best


def _shared(first: Floats, second: Floats) -> Floats:
    """For each total, the least of `first[i] + second[total - i]`."""
    short, long = sorted((first, second), key=len)
    if len(short) < 2:
        return long + short
    sums = np.full((len(short), len(short) + len(long)), np.inf)
    np.add(short[:, None], long, out=sums[:, : len(long)])
    # Read with rows one shorter, each row moves a place to the right, so a column holds one total.
    least: Floats = sums.ravel()[: -len(short)].reshape(len(short), -1).min(axis=0)
    return least
