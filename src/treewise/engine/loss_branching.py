"""Apply the splits that `loss_search` found: give each row its branch, and describe the children."""

from math import inf

from treewise.arrays import Array, Floats, Ints
from treewise.engine.criteria import ROUNDING, amount_of
from treewise.engine.layout import (
    COST,
    COUNT,
    EDGE,
    FEATURE,
    GAP_SHARE,
    N_CHILDREN,
    NUMBERS,
    ROWS,
    SPLIT_DETAIL,
    TOTALS,
    WEIGHT,
    Columns,
    Level,
    Rows,
    Rules,
    budget,
    first_gap,
    rank_at,
    row_of,
    span_of,
    weight_of,
)
from treewise.engine.loss_search import Space, best_subset
from treewise.engine.loss_sweeps import Ranked, divergence, is_quantile, pinball
from treewise.jit import inline, int64, jitable, u


@budget.kernel
def describe_root(rules: Rules, rows: Rows, by_target: Ints, root: Floats) -> None:
    _describe(rules, rows, by_target, root)


@budget.kernel
def branch_out(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    by_target: Ints,
    level: Level,
    ranked: Ranked,
    space: Space,
    first_child: Ints,
    children: Floats,
    branch: Array,
    listed: Ints,
) -> int:
    """As the kernels of `branching`, for this shard's columns of either kind."""
    n_listed = 0
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        own = int64(node[FEATURE]) - columns.first
        if not (node[N_CHILDREN] and 0 <= own < len(columns.kind)):
            continue
        column, (start, end) = columns.entries[columns.slot[own]], span_of(level, position)
        family = children[first_child[u(position)] :][:2]
        known_end = first_gap(rows, column, start, end)
        if columns.kind[own] == NUMBERS:
            detail = int64(node[SPLIT_DETAIL])
            cut, gap_side = start + (detail >> 1), 1 - (detail & 1)
            _mark(rows, column, cut, end if gap_side else known_end, branch)
            for side in range(2):
                family[side, EDGE] = row_of(rows, int64(column[u(cut - 1 + side)]))
        else:
            best_subset(rules, rows, column, start, end, node, ranked, space, -inf)
            group, gap_side = 0, 0
            while space.start[group] < end:
                low, gap_side = int64(space.start[group]), int64(space.side[group] != space.side[0])
                _mark(rows, column, low, int64(space.start[group + 1]) if gap_side else low, branch)
                if low < known_end:
                    listing = listed[n_listed]
                    listing[0], listing[1], listing[2] = (
                        level.open[position],
                        rank_at(rows, column, low),
                        gap_side,
                    )
                    n_listed += 1
                group += 1
        _describe_both(rules, rows, by_target[start:end], branch, space.arranged, family)
        if known_end == end:
            gap_side = int64(family[1, WEIGHT] > family[0, WEIGHT] * (1 + ROUNDING))
        family[gap_side, GAP_SHARE] = 1.0
    return n_listed


@inline
def _mark(rows: Rows, column: Ints, start: int, end: int, branch: Array) -> None:
    for position in range(start, end):
        branch[u(row_of(rows, int64(column[u(position)])))] = 1


@inline
def _describe_both(
    rules: Rules, rows: Rows, entries: Ints, branch: Array, spare: Ints, family: Floats
) -> None:
    for side in range(2):
        size = 0
        for position in range(len(entries)):
            entry = spare[u(size)] = int64(entries[u(position)])
            size += int64(branch[u(row_of(rows, entry))] == side)
        _describe(rules, rows, spare[:size], family[side])


@jitable
def _describe(rules: Rules, rows: Rows, entries: Ints, node: Floats) -> None:
    """For a quantile, the entries are in order of their targets."""
    pivot = 0.0 if rules.n_classes else float(rows.target[u(row_of(rows, int64(entries[0])))])
    weight, amount, other = 0.0, 0.0, 0.0
    for position in range(len(entries)):
        entry = int64(entries[u(position)])
        one, offset = weight_of(rows, entry), amount_of(rules, rows, entry, pivot)
        weight, amount, other = weight + one, amount + one * offset, other + one * (1 - offset)
    node[COUNT], node[ROWS], node[WEIGHT] = len(entries), len(entries), weight
    if rules.n_classes:
        share = amount / (amount + other)
        node[TOTALS], node[TOTALS + 1] = other, amount
        node[COST] = other * divergence(rules, 0.0, 0.0, share) + amount * divergence(rules, 0.0, 1.0, share)
        node[COST] *= other > 0 and amount > 0
        return
    centre = _quantile(rules, rows, entries, weight) if is_quantile(rules) else pivot + amount / weight
    cost, amount = 0.0, 0.0
    for position in range(len(entries)):
        entry = int64(entries[u(position)])
        one, offset = weight_of(rows, entry), amount_of(rules, rows, entry, centre)
        cost += one * (
            pinball(rules, offset) if is_quantile(rules) else divergence(rules, centre, offset, 0.0)
        )
        amount += one * offset
    node[TOTALS], node[TOTALS + 1], node[COST] = centre, amount, max(cost, 0.0)


@inline
def _quantile(rules: Rules, rows: Rows, entries: Ints, weight: float) -> float:
    """Where it falls between two rows it is their mean, as the median of an even number is."""
    wanted, below, low, high = rules.quantile * weight, 0.0, 0.0, 0.0
    for position in range(len(entries)):
        entry = int64(entries[u(position)])
        high = float(rows.target[u(row_of(rows, entry))])
        low = high if below < wanted - 1e-9 * weight or not position else low
        below += weight_of(rows, entry)
        if below >= wanted + 1e-9 * weight:
            break
    return low / 2 + high / 2
