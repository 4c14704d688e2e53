"""Every split that the search covers, as a cut in some order of the rows.

A column of numbers or ordered categories has one order, or two if it has gaps: one with the gaps last and
one with them first. Other categories get enough orders that every group of them starts or ends one.

An order is an array of entries. An entry is twice a row's number, plus 1 if there is a cut just before it.
"""

from collections.abc import Iterator

import numpy as np

from treewise.arrays import Array, Bools, Floats, Ints
from treewise.jit import u
from treewise.learn.dataset import Dataset
from treewise.learn.optimal.stumps import budget
from treewise.limits import MOST_GROUPED, MOST_SINGLED
from treewise.table.schema import Column


def sort_keys(values: Floats, column: Column, data: Dataset) -> Iterator[Array]:
    """For each of a column's orders, a key for every row. There is a cut wherever the sorted keys change."""
    gaps = np.isnan(values)
    if not column.is_category or column.ordered:
        for end in (np.inf, -np.inf) if gaps.any() else (np.inf,):
            yield np.where(gaps, end, values)
        return
    _, level, counts = np.unique(np.where(gaps, np.inf, values), return_inverse=True, return_counts=True)
    is_few = len(counts) <= MOST_GROUPED
    for ranks in _every_grouping(len(counts)) if is_few else _likely_groupings(level, counts, data):
        yield ranks[level]


def is_covered(values: Floats, column: Column) -> bool:
    """Whether the column's orders give every split of it."""
    return not column.is_category or column.ordered or len(np.unique(values)) <= MOST_GROUPED


def _every_grouping(n_levels: int) -> Iterator[Ints]:
    """Rankings of the levels whose cuts give each division in two exactly once.

    The last level stays on the second side. The subsets of the others fall into the fewest chains, in which
    each subset adds a level to the one before, by the construction of de Bruijn, Tengbergen and Kruyswijk.
    """
    chains: list[list[list[int]]] = [[[]]]
    for level in range(n_levels - 1):
        longer = [[*chain, [*chain[-1], level]] for chain in chains]
        chains = longer + [[[*subset, level] for subset in chain[:-1]] for chain in chains if len(chain) > 1]
    for chain in chains:
        yield np.array([sum(level not in subset for subset in chain) for level in range(n_levels)])


def _likely_groupings(level: Ints, counts: Ints, data: Dataset) -> Iterator[Array]:
    """The levels by their mean, or by their rate of each common class; then single levels, two at a time."""
    weights = np.ones(len(data)) if data.weights is None else data.weights
    targets = [data.y]
    if data.target.classes:
        common = np.argsort(-np.bincount(data.y, weights), kind="stable")
        targets = [data.y == label for label in common[: 1 if len(common) == 2 else MOST_GROUPED]]
    for target in targets:
        rates = np.bincount(level, weights * target) / np.bincount(level, weights)
        yield np.argsort(np.argsort(rates, kind="stable"))
    commonest = np.argsort(-counts, kind="stable")[:MOST_SINGLED]
    for start in range(0, len(commonest), 2):
        pair, ranks = commonest[start : start + 2], np.ones(len(counts))
        ranks[pair] = (0, 2)[: len(pair)]
        yield ranks


def entries(keys: Array) -> Ints:
    rows = np.argsort(keys, kind="stable")
    ordered = keys[rows]
    return np.array(2 * rows + np.append(False, ordered[1:] != ordered[:-1]), np.int32)


def split_orders(orders: Ints, order: int, cut: int, is_first: Bools) -> tuple[Ints, Ints]:
    """The orders of the rows on each side of a cut. `is_first` is working space, by row."""
    sides = np.empty((len(orders), cut), np.int32), np.empty((len(orders), orders.shape[1] - cut), np.int32)
    _split_orders(orders, order, is_first, *sides)
    return sides


@budget.kernel
def _split_orders(orders: Ints, chosen: int, is_first: Bools, first: Ints, second: Ints) -> None:
    for position in range(orders.shape[1]):
        is_first[u(orders[chosen, position] >> 1)] = position < first.shape[1]
    for order in range(len(orders)):
        for side, wanted in ((first[order], True), (second[order], False)):
            position = count = passed_cut = 0
            while count < len(side):
                entry = orders[order, u(position)]
                is_kept = is_first[u(entry >> 1)] == wanted
                side[u(count)] = entry | passed_cut
                passed_cut = 0 if is_kept else passed_cut | entry & 1
                position, count = position + 1, count + is_kept
            side[0] &= ~1
