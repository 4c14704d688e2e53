"""A shard's work on one level.

Each column's entries are still grouped by the last level's nodes. They are regrouped by this level's
nodes (see `partition`), and then each node's entries are searched for that column's best split.
"""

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

_PLAIN_GINI, _PLAIN_ENTROPY = Rules(n_classes=2, entropy=False), Rules(n_classes=2, entropy=True)
# The rules that the threshold search never reads. Any other, a new one included, rules out the fast path.
UNREAD_BY_THRESHOLDS = ("multiway", "min_split", "max_depth", "max_leaves", "least_decrease", "placement")


def is_plain(rules: Rules) -> bool:
    """Whether thresholds are searched for two classes with no constraint."""
    unread = {name: Rules._field_defaults[name] for name in UNREAD_BY_THRESHOLDS}
    return rules._replace(**unread) in (_PLAIN_GINI, _PLAIN_ENTROPY)


@budget.kernel
def advance(
    rules: Rules,
    plain: bool,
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
    """Partition every column, and search it. At the root, `move` has no parents. `plain` is `is_plain`.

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
                    found = _search(rules, plain, rows, column, start, end, record, best, scratch)
                else:
                    found = best_grouping(rules, rows, column, start, end, record, best, groups)
            _record(rules, found, feature, node, to_beat, findings)


@inline
def _search(
    rules: Rules,
    plain: bool,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    to_beat: float,
    scratch: Floats,
) -> tuple[float, float, float, float]:
    """`best_threshold`. Plain rules go in as constants, so that their compiled copy is leaner."""
    if not plain or len(rows.weight):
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
        return best_threshold(_PLAIN_ENTROPY, rows, column, start, end, node[: TOTALS + 2], to_beat, scratch)
    return best_threshold(_PLAIN_GINI, rows, column, start, end, node[: TOTALS + 2], to_beat, scratch)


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
