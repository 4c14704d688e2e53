"""Columns that are asked first, in order, whatever the others would gain."""

from collections.abc import Sequence

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.engine import layout
from treewise.engine.layout import Level

ASKED_FIRST = -2  # a node's STOP, where its column was not chosen by gain


class FirstSplits:
    """Overrules the level loop's choices. It needs every column's findings, however poor.

    A column that cannot split a node, as when it has one value there, gives way to the next.
    """

    def __init__(self, features: Sequence[int]) -> None:
        self._features = features
        self._due = np.zeros(1, np.int64)  # for each node of the level, the position of the next to ask

    def overrule(self, level: Level, findings: Floats, n_branches: Ints, first_child: Ints) -> int:
        """As `choosing.choose`, and after it."""
        nodes, due = level.nodes, self._due[level.open]
        waiting = np.ones(len(due), bool)
        for position, feature in enumerate(self._features):
            asked = waiting & (due <= position) & (findings[layout.MERIT, feature] > -np.inf)
            at, found = level.open[asked], findings[:, feature, asked]
            nodes[at, layout.FEATURE], nodes[at, layout.STOP] = feature, ASKED_FIRST
            nodes[at, layout.SPLIT_GAIN], nodes[at, layout.SPLIT_DETAIL] = found[[layout.GAIN, layout.DETAIL]]
            nodes[at, layout.N_CHILDREN] = (
                n_branches[feature] + found[layout.DETAIL] if n_branches[feature] else 2
            )
            due[asked], waiting[asked] = position + 1, False
        n_children = nodes[level.open, layout.N_CHILDREN].astype(np.int64)
        self._due = np.repeat(np.where(waiting, len(self._features), due), n_children)
        np.cumsum(n_children, out=first_child[1:])
        return int(first_child[-1])
