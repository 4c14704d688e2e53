"""A shard's work on one level, for its sorted columns.

Each column's entries are still grouped by the last level's nodes. They are regrouped by this level's
nodes (see `partition`), and then each node's entries are searched for that column's best split.
There is a kernel for each search, so that a job compiles only those that it uses.
"""

from collections.abc import Callable
from typing import Any

from treewise.arrays import Floats, Ints
from treewise.engine.categories import best_grouping
from treewise.engine.criteria import sum_terms, tolerance
from treewise.engine.findings import NOTHING, Finding, Findings, is_settled, least_to_win, record
from treewise.engine.groups import Groups, collect
from treewise.engine.layout import (
    CATEGORIES,
    NUMBERS,
    TERMS,
    TOTALS,
    Columns,
    Level,
    Move,
    Rows,
    Rules,
    budget,
    first_gap,
    rank_at,
    span_of,
)
from treewise.engine.partition import partition
from treewise.engine.thresholds import best_threshold
from treewise.jit import inline, int64, u

_PLAIN_GINI, _PLAIN_ENTROPY = Rules(n_classes=2, entropy=False), Rules(n_classes=2, entropy=True)
# The rules that the threshold search never reads. Any other, a new one included, rules out the fast path.
UNREAD_BY_THRESHOLDS = ("multiway", "min_split", "max_depth", "max_leaves", "least_decrease", "placement")

# The columns, the entries that they have now, the move and the level, and `partition`'s two arrays.
Descent = tuple[Columns, Ints, Move, Level, Ints, Ints]


def is_plain(rules: Rules) -> bool:
    """Whether thresholds are searched for two classes with no constraint."""
    unread = {name: Rules._field_defaults[name] for name in UNREAD_BY_THRESHOLDS}
    return rules._replace(**unread) in (_PLAIN_GINI, _PLAIN_ENTROPY)


@budget.kernel
def search_numbers(rules: Rules, rows: Rows, descent: Descent, scratch: Floats, findings: Findings) -> None:
    _advance(NUMBERS, _on_numbers, rules, rows, descent, scratch, findings)


@budget.kernel
def search_plain(rules: Rules, rows: Rows, descent: Descent, scratch: Floats, findings: Findings) -> None:
    """`search_numbers` for plain rules and no weights. They go in as constants, which makes leaner code."""
    _advance(NUMBERS, _on_plain, rules, rows, descent, scratch, findings)


@budget.kernel
def search_categories(rules: Rules, rows: Rows, descent: Descent, groups: Groups, findings: Findings) -> None:
    _advance(CATEGORIES, _on_categories, rules, rows, descent, groups, findings)


@inline
def _advance(
    kind: int,
    search: Callable[..., Finding],
    rules: Rules,
    rows: Rows,
    descent: Descent,
    space: Any,
    findings: Findings,
) -> None:
    """Partition every column of one kind, and search it. At the root, the move has no parents."""
    columns, source, move, level, renumbered, cursor = descent
    n_parents, spare = len(move.start) - 1, len(columns.kind)
    for position in range(len(columns.kind)):
        if columns.kind[position] != kind:
            continue
        feature, before = columns.first + position, source[columns.slot[position]]
        if n_parents:
            columns.slot[position], columns.slot[spare] = columns.slot[spare], columns.slot[position]
        column, parent = columns.entries[columns.slot[position]], 0
        subsets = findings.subsets[u(max(columns.subset_row[position], 0))]
        for node in range(len(level.open)):
            index = int64(level.open[u(node)])
            # A parent is partitioned just before its children are searched, while it is in cache.
            if n_parents and index >= move.first_child[u(parent)]:
                while index >= move.first_child[u(parent + 1)]:
                    parent += 1
                partition(rows, move, parent, level.nodes, before, column, renumbered, cursor)
                parent += 1
            (start, end), sums = span_of(level, node), level.nodes[u(index)]
            varies = rank_at(rows, column, start) != rank_at(rows, column, end - 1)
            if varies and not is_settled(rules, findings, feature, node, sums):
                least = least_to_win(findings, feature, node, tolerance(rules, sums))
                best = findings.best[u(node)] if kind == NUMBERS else least
                found = search(rules, rows, column, start, end, sums, best, space, subsets)
                record(rules, findings, feature, node, found)


@inline
def _on_numbers(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    best: float,
    space: Floats,
    _: Ints,
) -> Finding:
    return best_threshold(rules, rows, column, start, end, node, best, space)


@inline
def _on_plain(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    best: float,
    space: Floats,
    _: Ints,
) -> Finding:
    rows = Rows(
        1,
        rows.row_mask,
        rows.rank_shift,
        rows.gap_rank,
        rows.gap_branch,
        rows.weight[:0],
        rows.target,
        rows.part,
        rows.origin,
        rows.xlogx,
    )
    if rules.entropy:
        return best_threshold(_PLAIN_ENTROPY, rows, column, start, end, node[: TOTALS + 2], best, space)
    return best_threshold(_PLAIN_GINI, rows, column, start, end, node[: TOTALS + 2], best, space)


@inline
def _on_categories(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    best: float,
    groups: Groups,
    subsets: Ints,
) -> Finding:
    known_end = first_gap(rows, column, start, end) if rules.fractional else end
    if rank_at(rows, column, start) == rank_at(rows, column, known_end - 1):
        return NOTHING
    n_groups = collect(rules, rows, column, start, known_end, node[TOTALS], groups)
    terms = float(node[TERMS]) if known_end == end else sum_terms(rules, rows, groups.total)
    has_gaps = rank_at(rows, column, known_end - 1) == rows.gap_rank
    return best_grouping(rules, rows, groups, n_groups, has_gaps, node, terms, best, subsets[start:])
