"""Apply the chosen splits: give each row its branch, and describe the children."""

from treewise.arrays import Array, Floats, Ints
from treewise.engine.criteria import ROUNDING, add_entries, purity, sum_terms, term
from treewise.engine.layout import (
    COST,
    COUNT,
    COUNTED,
    EDGE,
    FEATURE,
    GAP_SHARE,
    GAPS_MET,
    KNOWN,
    MOST_GAIN,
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
    add_to_node(rules, rows, column, int64(0), len(column), 1.0, root)
    _finish(rules, rows, root)


@budget.kernel
def branch_sorted(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    level: Level,
    subsets: Array,
    first_child: Ints,
    children: Floats,
    branch: Array,
    listed: Ints,
) -> int:
    """Apply the splits on this shard's sorted columns. `children` and `branch` start as zeros.

    List (node, code, branch) for the subsets, and return how many.
    """
    n_listed = 0
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        own = int64(node[FEATURE]) - columns.first
        if not (node[N_CHILDREN] and 0 <= own < len(columns.kind) and columns.kind[u(own)] != COUNTED):
            continue
        column, (start, end) = columns.entries[u(columns.slot[u(own)])], span_of(level, position)
        family = children[first_child[u(position)] : first_child[u(position + 1)]]
        detail, known_end = int64(node[SPLIT_DETAIL]), first_gap(rows, column, start, end)
        if columns.kind[u(own)] == NUMBERS:
            cut, gap_side = start + (detail >> 1), 1 - (detail & 1)
            for side in range(2):
                low, high = (cut, known_end) if side else (start, cut)
                _send(rules, rows, column, low, high, side, family, branch)
                row = row_of(rows, int64(column[u(cut - 1 + side)]))
                family[side, EDGE] = rows.origin[u(row)] if len(rows.origin) else row
        else:
            subset, group = subsets[u(columns.subset_row[u(own)]), start:], 0
            while start < known_end:
                code = rank_at(rows, column, start)
                stop = first_at_rank(rows, column, start + 1, known_end, code + 1)
                side = code if rules.multiway else int64(subset[u(group)]) & 1
                _send(rules, rows, column, start, stop, side, family, branch)
                if not rules.multiway:
                    n_listed = list_subset(listed, n_listed, level.open[u(position)], code, side)
                start, group = stop, group + 1
            gap_side = len(family) - 1 if rules.multiway else int64(subset[u(group)]) & 1
        if not rules.fractional:
            _send(rules, rows, column, known_end, end, gap_side, family, branch)
        elif known_end < end:
            _share_gaps(rules, rows, column, known_end, end, family, branch)
        finish_family(rules, rows, family, gap_side if known_end < end else -1)
    return n_listed


@inline
def list_subset(listed: Ints, n_listed: int, node: int, code: int, side: int) -> int:
    listed[u(n_listed), 0], listed[u(n_listed), 1], listed[u(n_listed), 2] = node, code, side
    return n_listed + 1


@inline
def _send(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, side: int, family: Floats, branch: Array
) -> None:
    add_to_node(rules, rows, column, start, end, 1.0, family[u(side)])
    family[u(side), KNOWN] += end - start
    _mark(rows, column, start, end if side else start, side, branch)


@inline
def _mark(rows: Rows, column: Ints, start: int, end: int, side: int, branch: Array) -> None:
    for position in range(start, end):
        branch[u(row_of(rows, int64(column[u(position)])))] = side


@inline
def _share_gaps(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, family: Floats, branch: Array
) -> None:
    _set_shares(family)
    for child in range(len(family)):
        share = float(family[u(child), GAP_SHARE])
        add_to_node(rules, rows, column, start, end if share else start, share, family[u(child)])
    _mark(rows, column, start, end, rows.gap_branch, branch)


@inline
def _set_shares(family: Floats) -> None:
    known = 0.0
    for child in range(len(family)):
        known += family[u(child), WEIGHT]
    for child in range(len(family)):
        family[u(child), GAP_SHARE] = family[u(child), WEIGHT] / known


@inline
def finish_family(rules: Rules, rows: Rows, family: Floats, gap_side: int) -> None:
    """Complete a node's children, which have all their entries. `gap_side` is -1 if there were no gaps."""
    family[0, GAPS_MET] = gap_side >= 0
    if not rules.fractional:
        side = max(gap_side, 0)
        for child in range(len(family) if gap_side < 0 else 0):
            side = child if family[u(child), WEIGHT] > family[u(side), WEIGHT] * (1 + ROUNDING) else side
        family[u(side), GAP_SHARE] = 1.0
    elif gap_side < 0:
        _set_shares(family)
    for child in range(len(family)):
        _finish(rules, rows, family[u(child)])


@jitable
def add_to_node(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, scale: float, node: Floats
) -> None:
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
    node[MOST_GAIN] = _most_gain(rules, rows, node)


@inline
def _most_gain(rules: Rules, rows: Rows, node: Floats) -> float:
    """No split of the node gains more. Two branches cannot separate three classes, so it may be below COST.

    The best that they can do is to set the largest class apart: always under Gini, and under entropy
    where that class has half of the weight.
    """
    weight, largest = float(node[WEIGHT]), 0.0
    if rules.n_classes <= 2 or rules.multiway or rules.fractional or len(rows.weight):
        return float(node[COST])
    for slot in range(rules.n_classes):
        largest = max(largest, node[u(TOTALS + slot)])
    if rules.entropy and 2 * largest < weight:
        return weight
    own = term(rules, rows, largest)
    apart = purity(rules, rows, own, largest) + purity(rules, rows, node[TERMS] - own, weight - largest)
    return apart - purity(rules, rows, node[TERMS], weight)
