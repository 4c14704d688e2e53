"""Sum up a category column at one node.

A *group* is the node's entries that share one category; the gaps form a last group.
"""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.engine.criteria import add_entries, amount_of, fill, is_pair
from treewise.engine.layout import AMOUNT, Rows, Rules, class_of, first_at_rank, rank_at, weight_of
from treewise.jit import inline, int64, u

# From this many entries a group, it pays to find each group's end first: with two classes or in
# regression, and with more classes.
_LONG_PAIR_GROUP, _LONG_GROUP = 24, 8
# The most groups whose subsets are ever all tried.
MOST_EXHAUSTIVE = 12


class Groups(NamedTuple):
    """Scratch space. A *cell* is one class's weight in one group, or a group's AMOUNT."""

    start: Ints  # each group's first entry, then the end of the last
    rank: Ints  # counted columns only
    weight: Floats
    first_cell: Ints
    cell_slot: Ints
    cell_amount: Floats
    side: Ints  # the best subset found: 1 for the groups on the left
    trial: Ints  # the subset being tried
    order: Ints
    key: Floats
    left: Floats  # sums
    total: Floats  # sums over all groups
    last_cell: Ints  # for each class
    table: Floats  # see `subsets`


def group_space(n_entries: int, n_categories: int, n_sums: int) -> Groups:
    size = min(n_entries, n_categories + 1) + 1
    cells = min(n_entries, size * n_sums) + 1
    start, rank, first_cell, side, trial, order = np.zeros((6, size), np.int64)
    weight, key = np.empty((2, size))
    left, total = np.empty((2, n_sums))
    return Groups(
        start,
        rank,
        weight,
        first_cell,
        np.empty(cells, np.int64),
        np.empty(cells),
        side,
        trial,
        order,
        key,
        left,
        total,
        np.empty(n_sums, np.int64),
        np.empty((4, 2 ** (MOST_EXHAUSTIVE - 1) + 8)),
    )


@inline
def collect(rules: Rules, rows: Rows, column: Ints, start: int, end: int, mean: float, groups: Groups) -> int:
    """Describe the groups in `start .. end`, and return how many there are."""
    groups.start[0], groups.first_cell[0] = start, 0
    most_groups = min(rank_at(rows, column, end - 1) - rank_at(rows, column, start) + 1, len(groups.weight))
    long_group = _LONG_PAIR_GROUP if is_pair(rules) else max(_LONG_GROUP, rules.n_classes)
    if end - start < long_group * most_groups:
        n_groups = _short_groups(rules, rows, column, start, end, mean, groups)
    else:
        n_groups = _long_groups(rules, rows, column, start, end, mean, groups)
    total = groups.total
    fill(total, 0.0)
    weight, amount = 0.0, 0.0
    for group in range(n_groups):
        weight += groups.weight[u(group)]
        if is_pair(rules):
            amount += groups.cell_amount[u(group)]
            groups.cell_slot[u(group)], groups.first_cell[u(group + 1)] = AMOUNT, group + 1
    for cell in range(0 if is_pair(rules) else groups.first_cell[u(n_groups)]):
        total[u(groups.cell_slot[u(cell)])] += groups.cell_amount[u(cell)]
    total[0] = weight
    if is_pair(rules):
        total[1], total[AMOUNT] = weight - amount if rules.n_classes else 0.0, amount
    return n_groups


@inline
def _short_groups(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, mean: float, groups: Groups
) -> int:
    """Every entry writes its group's sums so far, so that no jump depends on where groups end."""
    group, rank, weight, amount = 0, rank_at(rows, column, start), 0.0, 0.0
    first_cell = n_cells = 0
    for slot in range(0 if is_pair(rules) else len(groups.last_cell)):
        groups.last_cell[u(slot)] = -1
    for position in range(start, end):
        entry = int64(column[u(position)])
        same, rank = int64(entry >> rows.rank_shift == rank), entry >> rows.rank_shift
        group += 1 - same
        one = weight_of(rows, entry)
        weight = groups.weight[u(group)] = weight * same + one
        groups.start[u(group + 1)] = position + 1
        if is_pair(rules):
            amount = groups.cell_amount[u(group)] = amount * same + one * amount_of(rules, rows, entry, mean)
            continue
        first_cell = max(first_cell, n_cells & (same - 1))
        slot, groups.cell_amount[u(n_cells)] = 1 + class_of(rows, entry), 0.0
        fresh = int64(groups.last_cell[u(slot)] < first_cell)
        cell = groups.last_cell[u(slot)] = max(int64(groups.last_cell[u(slot)]), n_cells & -fresh)
        groups.cell_slot[u(cell)] = slot
        groups.cell_amount[u(cell)] += one
        n_cells = groups.first_cell[u(group + 1)] = n_cells + fresh
    return group + 1


@inline
def _long_groups(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, mean: float, groups: Groups
) -> int:
    sums, n_groups, n_cells = groups.left, 0, 0
    while start < end:
        stop = first_at_rank(rows, column, start + 1, end, rank_at(rows, column, start) + 1)
        fill(sums, 0.0)
        add_entries(rules, rows, column, start, stop, mean, 1.0, sums)
        if is_pair(rules):
            groups.cell_amount[u(n_groups)] = sums[AMOUNT]
        for slot in range(1, 0 if is_pair(rules) else len(sums)):
            groups.cell_slot[u(n_cells)], groups.cell_amount[u(n_cells)] = slot, sums[u(slot)]
            n_cells += int64(sums[u(slot)] > 0)
        groups.weight[u(n_groups)] = sums[0]
        start, n_groups = stop, n_groups + 1
        groups.start[u(n_groups)], groups.first_cell[u(n_groups)] = stop, n_cells
    return n_groups
