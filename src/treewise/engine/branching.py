"""Apply the chosen splits: give each row its branch, and describe the children."""

from math import inf

from treewise.arrays import Array, Floats, Ints
from treewise.engine.categories import best_grouping
from treewise.engine.criteria import ROUNDING, add_entries, purity, sum_terms
from treewise.engine.groups import Groups
from treewise.engine.layout import (
    CATEGORIES,
    COST,
    COUNT,
    EDGE,
    FEATURE,
    GAP_SHARE,
    KNOWN,
    N_CHILDREN,
    NUMBERS,
    ROWS,
    SPLIT_DETAIL,
    TERMS,
    TOTALS,
    WEIGHT,
    Columns,
    Level,
    Rows,
    Rules,
    budget,
    first_at_rank,
    first_gap,
    rank_at,
    row_of,
    span_of,
)
from treewise.jit import inline, int64, jitable, u


@budget.kernel
def describe_root(rules: Rules, rows: Rows, column: Ints, root: Floats) -> None:
    _tally(rules, rows, column, int64(0), len(column), 1.0, root)
    _finish(rules, rows, root)


@budget.kernel
def branch_numbers(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    level: Level,
    first_child: Ints,
    children: Floats,
    branch: Array,
) -> None:
    """Apply the splits on this shard's number columns. `children` and `branch` start as zeros."""
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        slot = _own_slot(columns, node, NUMBERS)
        if slot < 0:
            continue
        column, (start, end) = columns.entries[u(slot)], span_of(level, position)
        family = children[first_child[u(position)] : first_child[u(position + 1)]]
        detail, known_end = int64(node[SPLIT_DETAIL]), first_gap(rows, column, start, end)
        cut = start + (detail >> 1)
        for side in range(2):
            low, high = (cut, known_end) if side else (start, cut)
            _send(rules, rows, column, low, high, side, family, branch)
            row = row_of(rows, int64(column[u(cut - 1 + side)]))
            family[side, EDGE] = rows.origin[u(row)] if len(rows.origin) else row
        _send_gaps(rules, rows, column, known_end, end, 1 - (detail & 1), family, branch)


@budget.kernel
def branch_categories(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    level: Level,
    first_child: Ints,
    children: Floats,
    branch: Array,
    groups: Groups,
    listed: Ints,
) -> int:
    """The same for category columns. List (node, code, branch) for the subsets; return how many."""
    n_listed = 0
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        slot = _own_slot(columns, node, CATEGORIES)
        if slot < 0:
            continue
        column, (start, end) = columns.entries[u(slot)], span_of(level, position)
        family = children[first_child[u(position)] : first_child[u(position + 1)]]
        if not rules.multiway:
            # Searching the winner again costs less than keeping every column's subset.
            best_grouping(rules, rows, column, start, end, node, -inf, groups)
        known_end, group = first_gap(rows, column, start, end), 0
        while start < known_end:
            code = rank_at(rows, column, start)
            stop = first_at_rank(rows, column, start + 1, known_end, code + 1)
            side = code if rules.multiway else int64(groups.side[u(group)] != groups.side[0])
            _send(rules, rows, column, start, stop, side, family, branch)
            if not rules.multiway:
                listed[n_listed, 0], listed[n_listed, 1], listed[n_listed, 2] = (
                    level.open[u(position)],
                    code,
                    side,
                )
                n_listed += 1
            start, group = stop, group + 1
        side = len(family) - 1 if rules.multiway else int64(groups.side[u(group)] != groups.side[0])
        _send_gaps(rules, rows, column, known_end, end, side, family, branch)
    return n_listed


@inline
def _own_slot(columns: Columns, node: Floats, kind: int) -> int:
    """Where this shard keeps the column that a node splits on, if it has it and it is of this kind."""
    position = int64(node[FEATURE]) - columns.first
    if node[N_CHILDREN] and 0 <= position < len(columns.kind) and columns.kind[u(position)] == kind:
        return int64(columns.slot[u(position)])
    return -1


@inline
def _send(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, side: int, family: Floats, branch: Array
) -> None:
    _tally(rules, rows, column, start, end, 1.0, family[u(side)])
    family[u(side), KNOWN] += end - start
    _mark(rows, column, start, end if side else start, side, branch)


@inline
def _mark(rows: Rows, column: Ints, start: int, end: int, side: int, branch: Array) -> None:
    for position in range(start, end):
        branch[u(row_of(rows, int64(column[u(position)])))] = side


@inline
def _send_gaps(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, side: int, family: Floats, branch: Array
) -> None:
    """Send a node's gaps to `side`, or share them out, and complete its children."""
    if rules.fractional:
        known = 0.0
        for child in range(len(family)):
            known += family[u(child), WEIGHT]
        for child in range(len(family)):
            share = family[u(child), GAP_SHARE] = family[u(child), WEIGHT] / known
            _tally(rules, rows, column, start, end if share else start, share, family[u(child)])
        _mark(rows, column, start, end, rows.gap_branch, branch)
    else:
        if start == end:
            side = 0
            for child in range(len(family)):
                side = child if family[u(child), WEIGHT] > family[u(side), WEIGHT] * (1 + ROUNDING) else side
        _send(rules, rows, column, start, end, side, family, branch)
        family[u(side), GAP_SHARE] = 1.0
    for child in range(len(family)):
        _finish(rules, rows, family[u(child)])


@jitable
def _tally(rules: Rules, rows: Rows, column: Ints, start: int, end: int, scale: float, node: Floats) -> None:
    if start == end:
        return
    if not rules.n_classes and not node[COUNT]:
        # Residuals about one of the node's own targets stay accurate when targets are large and close.
        node[TOTALS] = rows.target[u(row_of(rows, int64(column[u(start)])))]
    node[COST] += add_entries(rules, rows, column, start, end, node[TOTALS], scale, node[WEIGHT:])
    node[COUNT] += end - start
    parts = 0.0 if len(rows.part) else float(end - start)
    for position in range(start, end if len(rows.part) else start):
        parts += rows.part[u(row_of(rows, int64(column[u(position)])))]
    node[ROWS] += parts * scale


@inline
def _finish(rules: Rules, rows: Rows, node: Floats) -> None:
    weight = float(node[WEIGHT])
    if weight <= 0:
        return
    if rules.n_classes:
        n_present = 0
        for slot in range(TOTALS, len(node)):
            n_present += int64(node[u(slot)] > 0)
        node[TERMS] = sum_terms(rules, rows, node[WEIGHT:])
        cost = (0.0 if rules.entropy else weight) - purity(rules, rows, node[TERMS], weight)
        node[COST] = max(cost, 0.0) if n_present > 1 else 0.0
    else:
        pivot, residuals = float(node[TOTALS]), float(node[TOTALS + 1])
        node[COST] = max(node[COST] - residuals * (residuals / weight), 0.0)
        node[TOTALS] = pivot + residuals / weight
        node[TOTALS + 1] = residuals - weight * (node[TOTALS] - pivot)
