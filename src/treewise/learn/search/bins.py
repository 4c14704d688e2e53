"""Columns as bins, and count tables over them.

A *bin* is a category, or a range of a column's numbers. A column's last bin holds its gaps, if it has any.
Each row carries a few *amounts*, such as its weight, and a *count table* sums them over some rows for
every bin of every column. Amounts are multiples of a power of two, so their sums are exact: they do not
depend on the order of the rows, and a branch's table is its parent's minus its sibling's.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from treewise.arrays import Array, Bools, Floats, Ints
from treewise.jit import Budget, u

# In a column of many categories, one with fewer rows than this is binned with the gaps, which is where
# the unseen categories of new rows will go.
_RARE_ROWS = 3
_MANY_CATEGORIES = 8
_MOST_CATEGORIES = 600
# NumPy adds this many amounts in the time of one step of a `Budget`.
_AMOUNTS_A_STEP = 400

budget = Budget()


def exact(amounts: Floats, bits: int = 20) -> Floats:
    return np.rint(amounts * 2.0**bits) / 2.0**bits


@dataclass(frozen=True, eq=False)
class Bins:
    """One column's bins."""

    is_ordered: bool
    keys: Floats  # ascending: each bin's category, or the largest number in it
    has_gaps: bool
    is_exact: bool = True  # whether every threshold lies between two bins

    @staticmethod
    def of_numbers(values: Floats, most: int) -> "Bins":
        """Bins of about equal counts. A value that fills several is counted as filling one."""
        keys, counts = _distinct(values)
        if not (is_exact := len(keys) <= most):
            below = np.cumsum(np.minimum(counts, counts.sum() / most))
            keys = keys[np.unique(np.searchsorted(below, below[-1] * (np.arange(1, most + 1) / most)))]
        return Bins(True, keys, counts.sum() < len(values), is_exact)

    @staticmethod
    def of_categories(values: Floats) -> "Bins":
        keys, counts = _distinct(values)
        kept = np.sort(np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES])
        kept = kept[counts[kept] >= _RARE_ROWS] if len(keys) > _MANY_CATEGORIES else kept
        return Bins(False, keys[kept], counts[kept].sum() < len(values))

    @property
    def gap(self) -> int:
        return len(self.keys)

    @property
    def size(self) -> int:
        return self.gap + int(self.has_gaps)

    def divided_at(self, values: Sequence[float]) -> "Bins":
        return replace(self, keys=np.union1d(self.keys, values))

    def codes(self, values: Floats) -> Array:
        codes = np.searchsorted(self.keys, values)
        if not self.is_ordered:
            codes[np.append(self.keys, np.nan)[codes] != values] = self.gap
        return codes.astype(np.uint16)


def _distinct(values: Floats) -> tuple[Floats, Ints]:
    return np.unique(values[~np.isnan(values)], return_counts=True)


class BinnedTable:
    def __init__(self, bins: Sequence[Bins], codes: Array) -> None:
        """`codes` is (columns, rows): each value's bin within its column."""
        self.bins, self.codes = bins, codes
        self.first_bin = np.cumsum([0, *(column.size for column in bins)])
        self._cells = np.ascontiguousarray(codes.T) + self.first_bin[:-1].astype(np.uint16)

    def with_rows(self, codes: Array) -> "BinnedTable":
        return BinnedTable(self.bins, np.hstack([self.codes, codes]))

    def divide(self, rows: Ints, column: int, goes_second: Bools) -> tuple[Ints, Ints]:
        """The rows of each branch, in their order. `goes_second` has an entry for each bin."""
        second = goes_second.take(self.codes[column].take(rows))
        return rows.compress(~second), rows.compress(second)

    def count(self, amounts: Floats, rows: Ints) -> Floats:
        """The count table of these rows: (bins, amounts)."""
        n_columns, n_bins = len(self.bins), int(self.first_bin[-1])
        if not _add_rows.compiled:
            budget.spend(len(rows) * n_columns * amounts.shape[1] / _AMOUNTS_A_STEP)
            cells = self._cells.take(rows, axis=0).astype(np.intp).ravel()
            by_amount = amounts.take(rows, axis=0).T
            sums = [np.bincount(cells, each.repeat(n_columns), n_bins) for each in by_amount]
            return np.array(sums, float).T
        table = np.zeros((n_bins, amounts.shape[1]))
        _add_rows(self._cells, amounts, rows, table)
        return table

    def count_both(self, amounts: Floats, parent: Floats, first: Ints, second: Ints) -> tuple[Floats, Floats]:
        """Two siblings' count tables, from their parent's and the smaller one's rows."""
        smaller = self.count(amounts, min(first, second, key=len))
        return (smaller, parent - smaller) if len(first) <= len(second) else (parent - smaller, smaller)


@budget.kernel
def _add_rows(cells: Array, amounts: Floats, rows: Ints, table: Floats) -> None:
    n_amounts = amounts.shape[1]
    for position in range(len(rows)):
        row = u(rows[position])
        if n_amounts == 3:  # two classes, or a number
            first, second, third = amounts[row, 0], amounts[row, 1], amounts[row, 2]
            for column in range(cells.shape[1]):
                cell = cells[row, column]
                table[cell, 0] += first
                table[cell, 1] += second
                table[cell, 2] += third
        else:
            for column in range(cells.shape[1]):
                cell = cells[row, column]
                for amount in range(n_amounts):
                    table[cell, amount] += amounts[row, amount]
