"""Kernels that send rows down a tree."""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.jit import Budget, inline, int64, u

budget = Budget()

# `limit` is the threshold. A leaf is its own child and has no value above its limit, so rows stay there.
STEP = np.dtype([("limit", "f8"), ("child", "i4"), ("slot", "i4")], align=True)
# Rows walk in groups, a step each in turn, so that the processor overlaps their cache misses.
GROUP = 128


class Routes(NamedTuple):
    """A tree in the form that kernels read."""

    steps: Array  # STEP; the limit of a category node is NaN, which no value is at or above
    missing_branch: Ints
    n_children: Ints
    first_listed: Ints  # one more than nodes
    listed_code: Ints
    listed_branch: Ints
    share: Floats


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


@budget.kernel
def descend(
    routes: Routes, cells: Floats, row_step: int, slot_step: int, reached: Ints, moving: Ints
) -> None:
    """Find where each row stops: at a leaf, or at a node that blends it. `reached` starts as zeros.

    Row r's value in slot s is `cells[r * row_step + s * slot_step]`. `moving` is scratch for a GROUP.
    """
    steps = routes.steps
    for start in range(0, len(reached), len(moving)):
        n_moving = min(len(moving), len(reached) - start)
        for position in range(n_moving):
            moving[u(position)] = start + position
        while n_moving:
            walked, n_moving = n_moving, 0
            for position in range(walked):
                row = moving[u(n_moving)] = moving[u(position)]
                node = reached[u(row)]
                step = steps[u(node)]
                value = cells[u(row * row_step + int(step["slot"]) * slot_step)]
                child = step["child"] + (value > step["limit"])
                if value != value or step["limit"] != step["limit"]:
                    branch = branch_of(routes, node, value)
                    child = step["child"] + branch if branch >= 0 else node
                reached[u(row)] = child
                n_moving += int64(child != node)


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
            step = routes.steps[node]
            branch = branch_of(routes, node, cells[row * row_step + int(step["slot"]) * slot_step])
            if branch >= 0:
                nodes[size] = step["child"] + branch
                size += 1
                continue
            for child in range(step["child"] + routes.n_children[node] - 1, step["child"] - 1, -1):
                if routes.share[child] > 0:
                    nodes[size], shares[size] = child, share * routes.share[child]
                    size += 1
    return len(rows), count
