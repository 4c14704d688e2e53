"""Score every way to cut every column in two, from the count tables of many nodes at once.

An *order* lists one column's bins, and a *cut* sends the bins up to some place in it to the first branch.
Numbers have one order, or two where gaps can come last or first. Categories are ordered afresh at each
node, by their mean target. All the orders lie end to end, so a cut is one position in that list.

The first amount in a count table is the weight, the last is the number of real rows, and those between
are the weighted targets.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.learn.search.bins import BinnedTable

WEIGHT, TARGETS, ROWS = 0, slice(1, -1), -1


class CutScore(Protocol):
    """How to score cuts. The best of many gains something by luck, so it pays a charge."""

    @property
    def least_rows(self) -> float: ...

    @property
    def category_charge(self) -> float:
        """For each category beyond two."""

    @property
    def threshold_charge(self) -> float:
        """For each factor of e in the number of thresholds."""

    def impurity(self, sums: Floats) -> Floats:
        """Of each set of rows, from (amounts, ...) sums. A term that is linear in them may be left out."""


@dataclass(frozen=True, eq=False)
class ScoredCuts:
    orders: "Orders"
    gain: Floats  # (nodes, positions), after the charge; -inf where a branch would be too small
    charge: Floats  # (nodes, orders)
    first: Floats  # (amounts, nodes, positions): the sums of the first branch
    total: Floats  # (amounts, nodes)
    bins: Ints  # (nodes, positions)

    def split(self, node: int, position: int) -> tuple[int, Bools]:
        """The column of a cut, and whether each of its bins goes to the second branch."""
        orders, table = self.orders, self.orders.table
        column, end = int(orders.column_at[position]), orders.start[orders.order_at[position] + 1]
        goes_second = np.zeros(table.bins[column].gap + 1, bool)
        goes_second[self.bins[node, position + 1 : end] - table.first_bin[column]] = True
        return column, goes_second


class Orders:
    def __init__(self, table: BinnedTable) -> None:
        fixed, by_target = [], []
        for column, bins in enumerate(table.bins):
            listed = table.first_bin[column] + np.arange(bins.size)
            if not bins.is_ordered and bins.size > 2:
                by_target.append((column, listed))
            else:
                fixed.append((column, listed))
                fixed += [(column, np.roll(listed, 1))] if bins.has_gaps and bins.size > 2 else []
        columns, listings = zip(*fixed, *by_target, strict=True)
        sizes = list(map(len, listings))
        self.table, self.start = table, np.cumsum([0, *sizes])
        self.order_at = np.repeat(np.arange(len(sizes)), sizes)
        self.column_at = np.repeat(columns, sizes)
        self._bins = np.concatenate(listings)
        self._is_by_target = np.arange(len(sizes)) >= len(fixed)
        self._by_target = slice(int(self.start[len(fixed)]), None)
        self._category_start = self.start[len(fixed) : -1] - self._by_target.start
        self._category_at = self.order_at[self._by_target] - len(fixed)

    def cuts(self, tables: Sequence[Floats], score: CutScore) -> ScoredCuts:
        stacked = np.empty((tables[0].shape[1], len(tables), len(tables[0])))
        for node, table in enumerate(tables):
            stacked[:, node] = table.T
        total = stacked[:, :, : self.table.first_bin[1]].sum(axis=2, keepdims=True)
        bins, listed = self._listed(stacked, total)
        present = np.add.reduceat(listed[ROWS] > 0, self.start[:-1], axis=1, dtype=float)
        by_category = score.category_charge * np.maximum(present - 2, 0)
        by_threshold = score.threshold_charge * np.log(np.maximum(present - 1, 1))
        charge = np.where(self._is_by_target, by_category, by_threshold)
        repeats_a_cut = listed[WEIGHT] <= 0
        # Each order sums to the total, so taking that off at its start restarts the running sum.
        listed[:, :, self.start[1:-1]] -= total
        first = np.cumsum(listed, axis=2, out=listed)
        second = total - first
        gain = (score.impurity(total) - charge).take(self.order_at, axis=1)
        gain -= score.impurity(first) + score.impurity(second)
        gain[(np.minimum(first[ROWS], second[ROWS]) < score.least_rows) | repeats_a_cut] = -np.inf
        return ScoredCuts(self, gain, charge, first, total[:, :, 0], bins)

    def _listed(self, tables: Floats, total: Floats) -> tuple[Ints, Floats]:
        """The bin at each position for each node, and its sums."""
        n_amounts, n_nodes, n_bins = tables.shape
        if not len(self._category_start):
            bins = np.broadcast_to(self._bins, (n_nodes, len(self._bins)))
            return bins, tables if len(self._bins) == n_bins else tables.take(self._bins, axis=2)
        bins, categories = np.tile(self._bins, (n_nodes, 1)), self._bins[self._by_target]
        key = self._sort_key(tables.take(categories, axis=2), total)
        # Squeezed to within a half and added to its column's number, one sort orders every column.
        order = np.argsort(key / (2.1 * (1 + np.abs(key))) + self._category_at, axis=1, kind="stable")
        bins[:, self._by_target] = categories[order]
        return bins, tables.reshape(n_amounts, -1).take(bins + np.arange(n_nodes)[:, None] * n_bins, axis=1)

    def _sort_key(self, sums: Floats, total: Floats) -> Floats:
        """Each category's mean target. Of several classes, its place on their first principal component."""
        excess = sums[TARGETS] - sums[WEIGHT] * (total[TARGETS] / np.maximum(total[WEIGHT], 1e-9))
        means: Floats = excess / (sums[WEIGHT] + 1e-3)
        if len(means) == 1:
            return means[0]  # type: ignore[no-any-return]
        spread = np.add.reduceat(excess * means, self._category_start, axis=2)
        direction = np.arange(len(means))[:, None, None] == spread.argmax(axis=0)
        for _ in range(2):
            key = (means * direction.take(self._category_at, axis=2)).sum(axis=0)
            direction = np.add.reduceat(excess * key, self._category_start, axis=2)
            direction /= np.abs(direction).max(axis=0) + 1e-12
        place: Floats = (means * direction.take(self._category_at, axis=2)).sum(axis=0)
        return place
