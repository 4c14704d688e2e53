"""Kernels that send rows down a tree."""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.jit import Budget, inline, int64, prefetch, u

budget = Budget()

# `limit` is the threshold. A leaf is its own child and has no value above its limit, so rows stay there.
# `way` is twice the first child, plus 1 where a gap takes the second.
STEP = np.dtype([("limit", "f8"), ("way", "u4"), ("slot", "u4")], align=True)
# A node's *exits* are the nodes that come next: for a gap, then for each side of its threshold or for
# each code up to `last_code`. They start at `first`.
EXITS = np.dtype([("first", "u4"), ("last_code", "f4")], align=True)
# Rows walk in groups, a step each in turn, so that the processor overlaps their cache misses.
GROUP = 128
# Those that have arrived leave their group after this many steps.
_STRIDE = 4
_WIDEST_FETCHED = 64


class Routes(NamedTuple):
    """A tree in the form that kernels read."""

    steps: Array  # STEP; the limit of a category node is NaN, which no value is at or above
    exits: Array  # EXITS; empty where the steps say it all
    exit_to: Array
    unlisted: Ints  # 1 for a node with too many categories to be given exits; empty if there is none
    first_child: Ints
    missing_branch: Ints
    n_children: Ints
    first_listed: Ints  # one more than nodes
    listed_code: Ints
    listed_branch: Ints
    share: Floats  # empty unless the tree blends


@inline
def branch_of(routes: Routes, node: int, value: float) -> int:
    """The branch that a value takes at a node; negative where it is blended."""
    if value != value:
        return routes.missing_branch[u(node)]  # type: ignore[no-any-return]
    limit = routes.steps[u(node)]["limit"]
    if limit == limit:
        return 1 if value > limit else 0
    code, low, end = int(value), routes.first_listed[u(node)], routes.first_listed[u(node + 1)]
    if low == end:
        return code
    size = end - low
    while size > 1:
        half = size >> 1
        low += half if routes.listed_code[u(low + half)] <= code else 0
        size -= half
    found = routes.listed_code[u(low)] == code
    return routes.listed_branch[u(low)] if found else routes.missing_branch[u(node)]  # type: ignore[no-any-return]


@inline
def _past_unlisted(routes: Routes, node: int, value: float) -> int:
    branch = branch_of(routes, node, value)
    return int64(routes.first_child[u(node)]) + branch if branch >= 0 else node


@budget.kernel
def descend(routes: Routes, cells: Floats, row_step: int, slot_step: int, reached: Ints, group: Ints) -> None:
    """Find where each row stops: at a leaf, or at a node that blends it.

    Row r's value in slot s is `cells[r * row_step + s * slot_step]`. `group` is scratch, of (3, GROUP).
    """
    steps, exits, exit_to = routes.steps, routes.exits, routes.exit_to
    rows, at, before = group[0], group[1], group[2]
    n_started, n_moving = 0, 0
    while n_moving or n_started < len(reached):
        n_new = min(len(rows) - n_moving, len(reached) - n_started)
        for position in range(n_new):
            rows[u(n_moving + position)], at[u(n_moving + position)] = n_started + position, 0
        # Rows that lie whole in memory are read in no order that the processor could foresee.
        for cell in range(0, n_new * row_step if slot_step == 1 and row_step <= _WIDEST_FETCHED else 0, 8):
            prefetch(cells, (n_started + len(rows)) * row_step + cell)
        n_started, n_walking, n_moving = n_started + n_new, n_moving + n_new, 0
        # No jump in these two loops depends on the data.
        for _ in range(0 if len(exits) else _STRIDE):
            for position in range(n_walking):
                step = steps[u(at[u(position)])]
                value = cells[u(rows[u(position)] * row_step + int64(step["slot"]) * slot_step)]
                at[u(position)] = ((int64(step["way"]) + int64(value != value)) >> 1) + (
                    value > step["limit"]
                )
        for _ in range(_STRIDE if len(exits) else 0):
            for position in range(n_walking):
                node = before[u(position)] = at[u(position)]
                step, own = steps[u(node)], exits[u(node)]
                value = cells[u(rows[u(position)] * row_step + int64(step["slot"]) * slot_step)]
                code, last = value if value > 0 else 0.0, np.float64(own["last_code"])
                taken = int64(code if code < last else last) + int64(value > step["limit"]) + (value == value)
                at[u(position)] = exit_to[u(int64(own["first"]) + taken)]
        for position in range(n_walking if len(routes.unlisted) else 0):
            node = before[u(position)] = int64(at[u(position)])
            slot = int64(steps[u(node)]["slot"])
            value = cells[u(rows[u(position)] * row_step + slot * slot_step)]
            at[u(position)] = _past_unlisted(routes, node, value) if routes.n_children[u(node)] else node
        for position in range(n_walking):
            row, node = rows[u(position)], at[u(position)]
            reached[u(row)], rows[u(n_moving)], at[u(n_moving)] = node, row, node
            is_leaf = int64(steps[u(node)]["way"]) >> 1 == node
            n_moving += int64(not is_leaf) & int64(node != before[u(position)] or not len(exits))


def descend_together(routes: Routes, cells: Floats, row_step: int, slot_step: int, reached: Ints) -> None:
    """`descend` in NumPy, for work that would not repay compiling: all rows take each step at once."""
    limit, slot = routes.steps["limit"], routes.steps["slot"].astype(np.int64) * slot_step
    rows, at = np.arange(len(reached)), np.zeros(len(reached), np.int64)
    while len(rows):
        values = cells.take(rows * row_step + slot.take(at))
        beyond = values > limit.take(at)
        if len(routes.exits):
            own = routes.exits.take(at)
            code = np.minimum(np.fmax(values, 0), own["last_code"]).astype(np.int64)
            after = routes.exit_to.take(own["first"] + code + beyond + (values == values)).astype(np.int64)
        else:
            after = ((routes.steps["way"][at].astype(np.int64) + np.isnan(values)) >> 1) + beyond
        if len(routes.unlisted):
            budget.spend(len(searched := np.flatnonzero(routes.unlisted.take(at))))
            after[searched] = [_past_unlisted(routes, at[row], values[row]) for row in searched]
        reached[rows] = after
        moving = np.flatnonzero((after != at) & (routes.n_children.take(after) > 0))
        rows, at = rows.take(moving), after.take(moving)


@budget.kernel
def spread(
    routes: Routes,
    cells: Floats,
    row_step: int,
    slot_step: int,
    rows: Ints,
    waiting: tuple[Ints, Floats],
    found: tuple[Ints, Ints, Floats],
) -> tuple[int, int]:
    """List every (row, leaf, share) that `rows` reach. Return how many rows and entries fitted in `found`."""
    nodes, shares = waiting
    count = 0
    for position in range(len(rows)):
        row, before = rows[position], count
        nodes[0], shares[0], size = 0, 1.0, 1
        while size:
            size -= 1
            node, share = nodes[size], shares[size]
            if routes.n_children[node] == 0:
                if count == len(found[0]):
                    return position, before
                found[0][count], found[1][count], found[2][count] = row, node, share
                count += 1
                continue
            first, slot = routes.first_child[node], int64(routes.steps[node]["slot"])
            branch = branch_of(routes, node, cells[row * row_step + slot * slot_step])
            if branch >= 0:
                nodes[size] = first + branch
                size += 1
                continue
            for child in range(first + routes.n_children[node] - 1, first - 1, -1):
                if routes.share[child] > 0:
                    nodes[size], shares[size] = child, share * routes.share[child]
                    size += 1
    return len(rows), count
