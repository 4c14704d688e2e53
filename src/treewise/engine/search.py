"""A shard's work on one level: bring its columns' entries down, and find their best splits."""

from math import inf

from treewise.arrays import Floats, Ints
from treewise.engine.categories import best_grouping
from treewise.engine.criteria import tolerance
from treewise.engine.groups import Groups
from treewise.engine.layout import (
    CONSTANT,
    COST,
    DETAIL,
    GAIN,
    MERIT,
    NUMBERS,
    SPLIT_INFO,
    TOTALS,
    WEIGHT,
    Columns,
    Level,
    Move,
    Rows,
    Rules,
    budget,
    rank_at,
    span_of,
)
from treewise.engine.partition import partition
from treewise.engine.thresholds import best_threshold
from treewise.jit import inline, int64, u


@budget.kernel
def advance(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    source: Ints,
    move: Move,
    level: Level,
    renumbered: Ints,
    cursor: Ints,
    scratch: Floats,
    groups: Groups,
    to_beat: Floats,
    findings: Floats,
) -> None:
    """Partition every column, and search it. At the root, `move` has no parents.

    `to_beat` gets the best merit at each open node, below which later columns need not look.
    """
    n_open, n_parents, spare = len(level.open), len(move.start) - 1, len(columns.kind)
    for node in range(n_open):
        always_split = level.nodes[u(level.open[u(node)]), WEIGHT] >= rules.always_split_weight
        to_beat[u(node)] = 0.0 if rules.must_gain and not (always_split or rules.show_working) else -inf
    for position in range(len(columns.kind)):
        feature, kind = columns.first + position, columns.kind[position]
        before = source[columns.slot[position]]
        if n_parents and kind != CONSTANT:
            columns.slot[position], columns.slot[spare] = columns.slot[spare], columns.slot[position]
        column, parent = columns.entries[columns.slot[position]], 0
        for node in range(n_open):
            index = int64(level.open[u(node)])
            # A parent is partitioned just before its children are searched, while it is in cache.
            if n_parents and kind != CONSTANT and index >= move.first_child[u(parent)]:
                while index >= move.first_child[u(parent + 1)]:
                    parent += 1
                partition(rows, move, parent, level.nodes, before, column, renumbered, cursor)
                parent += 1
            start, end = span_of(level, node)
            found, record, best = (-inf, 0.0, 0.0, 0.0), level.nodes[u(index)], float(to_beat[u(node)])
            varies = kind != CONSTANT and rank_at(rows, column, start) != rank_at(rows, column, end - 1)
            # After a perfect split, a later column could at best tie.
            if varies and best < record[COST] - tolerance(rules, record) / 2:
                if kind == NUMBERS:
                    found = _search(rules, rows, column, start, end, record, best, scratch)
                else:
                    found = best_grouping(rules, rows, column, start, end, record, best, groups)
            _record(rules, found, feature, node, to_beat, findings)


@inline
def _search(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    to_beat: float,
    scratch: Floats,
) -> tuple[float, float, float, float]:
    """`best_threshold`. The commonest rules go in as constants, so that their compiled copy is leaner."""
    limited = rules.min_leaf > 1 or rules.min_weight > 0 or rules.min_cases > 0 or rules.scale_min_cases
    plain = not (limited or rules.cut_penalty or rules.fractional or rules.every_column or len(rows.weight))
    if not plain or rules.n_classes != 2:
        return best_threshold(rules, rows, column, start, end, node, to_beat, scratch)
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
        return best_threshold(
            _plain_rules(True), rows, column, start, end, node[: TOTALS + 2], to_beat, scratch
        )
    return best_threshold(_plain_rules(False), rows, column, start, end, node[: TOTALS + 2], to_beat, scratch)


@inline
def _plain_rules(entropy: bool) -> Rules:
    return Rules(
        n_classes=2,
        entropy=bool(entropy),
        gain_ratio=False,
        multiway=False,
        fractional=False,
        min_split=2,
        min_leaf=1,
        min_weight=0.0,
        min_cases=0.0,
        scale_min_cases=False,
        cut_penalty=0.0,
        level_penalty=0.0,
        must_gain=False,
        always_split_weight=inf,
        every_column=False,
        show_working=False,
    )


@inline
def _record(
    rules: Rules,
    found: tuple[float, float, float, float],
    feature: int,
    node: int,
    to_beat: Floats,
    findings: Floats,
) -> None:
    findings[MERIT, u(feature), u(node)] = found[MERIT]
    if found[MERIT] > -inf:
        findings[GAIN, u(feature), u(node)] = found[GAIN]
        findings[SPLIT_INFO, u(feature), u(node)] = found[SPLIT_INFO]
        findings[DETAIL, u(feature), u(node)] = found[DETAIL]
        if not rules.every_column:
            to_beat[u(node)] = max(to_beat[u(node)], found[MERIT])
