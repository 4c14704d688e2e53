"""Each column's best split at each node, for the losses and constraints of `loss_sweeps`.

A sweep needs its entries in order. So gaps that go left, and categories in order of their values, are
first *arranged* in a spare column.
"""

from math import inf, log2
from typing import NamedTuple

from treewise.arrays import Floats, Ints
from treewise.engine.criteria import amount_of, bit_price, tolerance
from treewise.engine.layout import (
    CONSTANT,
    COST,
    MERIT,
    NUMBERS,
    TOTALS,
    WEIGHT,
    Columns,
    Level,
    Move,
    Rows,
    Rules,
    budget,
    first_gap,
    rank_at,
    row_of,
    span_of,
    weight_of,
)
from treewise.engine.loss_sweeps import (
    CutRange,
    Ranked,
    centre_of,
    gain_of_means,
    is_quantile,
    pinball,
    sweep,
)
from treewise.engine.ordering import order_by
from treewise.engine.partition import partition
from treewise.engine.thresholds import MARGIN, count_cuts, cut_range, least_weight
from treewise.jit import inline, int64, jitable, u

# Every subset is tried for this many categories. Under a quantile's loss each takes a pass over the rows,
# so a large node gets fewer.
MOST_EXHAUSTIVE, _MOST_IN_LARGE_NODE, _LARGE_NODE = 8, 6, 2048


class Space(NamedTuple):
    """Scratch space. A *group* is a node's entries of one category; the gaps form a last group."""

    arranged: Ints
    start: Ints  # each group's first entry, then the end of the last
    weight: Floats
    amount: Floats
    value: Floats
    order: Ints
    side: Ints  # the best subset found


@budget.kernel
def regroup(rows: Rows, columns: Columns, move: Move, nodes: Floats, no_rows: Ints) -> None:
    """Move every column's entries from the last level's nodes to this level's."""
    spare = len(columns.kind)
    for position in range(len(columns.kind)):
        if columns.kind[position] == CONSTANT:
            continue
        source, target = columns.entries[columns.slot[position]], columns.entries[columns.slot[spare]]
        columns.slot[position], columns.slot[spare] = columns.slot[spare], columns.slot[position]
        for parent in range(len(move.start) - 1):
            first = int64(move.first_child[u(parent)])
            if move.first_child[u(parent + 1)] > first and max(move.place[first], move.place[first + 1]) >= 0:
                partition(rows, move, parent, nodes, source, target, no_rows, no_rows)


@budget.kernel
def rank_targets(rows: Rows, by_target: Ints, level: Level, ranked: Ranked) -> None:
    for node in range(len(level.open)):
        (start, end), centre = span_of(level, node), float(level.nodes[u(level.open[u(node)]), TOTALS])
        for place in range(start + 1, end + 1):
            entry = int64(by_target[u(place - 1)])
            ranked.place[u(row_of(rows, entry))], ranked.weight[u(place)] = place, weight_of(rows, entry)
            ranked.offset[u(place)] = rows.target[u(row_of(rows, entry))] - centre


@budget.kernel
def search(
    rules: Rules,
    rows: Rows,
    columns: Columns,
    directions: Ints,
    level: Level,
    ranked: Ranked,
    space: Space,
    findings: Floats,
) -> None:
    for position in range(len(level.open)):
        node, (start, end) = level.nodes[u(level.open[u(position)])], span_of(level, position)
        must_gain = rules.must_gain and not rules.show_working and node[WEIGHT] < rules.always_split_weight
        to_beat, slack = 0.0 if must_gain else -inf, tolerance(rules, node)
        for own in range(len(columns.kind)):
            column, found = columns.entries[columns.slot[own]], (-inf, 0.0, 0.0, 0.0)
            varies = columns.kind[own] != CONSTANT and rank_at(rows, column, start) != rank_at(
                rows, column, end - 1
            )
            if varies and to_beat < node[COST] - slack / 2:
                floor = to_beat - MARGIN * slack
                if columns.kind[own] == NUMBERS:
                    cuts = CutRange(
                        start, end, start, end, int64(directions[own]), first_gap(rows, column, start, end)
                    )
                    found = _best_threshold(rules, rows, column, cuts, node, ranked, space, floor)
                else:
                    found = best_subset(rules, rows, column, start, end, node, ranked, space, floor)
            for field in range(4):
                findings[field, u(columns.first + own), u(position)] = found[field]
            to_beat = to_beat if rules.every_column else max(to_beat, found[MERIT])


@inline
def _price(rules: Rules, node: Floats) -> float:
    """The likelihood that goes with a quantile's loss is Laplace's, which halves the price of a bit."""
    return bit_price(rules, node) / (2 if is_quantile(rules) else 1)


@inline
def _finding(
    node: Floats, gain: float, penalty: float, on_left: float, detail: int
) -> tuple[float, float, float, float]:
    weight, split_info = float(node[WEIGHT]), 0.0
    if 0 < on_left < weight:
        split_info = on_left * log2(weight / on_left) + (weight - on_left) * log2(weight / (weight - on_left))
    return min(gain, float(node[COST])) - penalty, gain, split_info, float(detail)


@inline
def _best_threshold(
    rules: Rules,
    rows: Rows,
    column: Ints,
    whole: CutRange,
    node: Floats,
    ranked: Ranked,
    space: Space,
    floor: float,
) -> tuple[float, float, float, float]:
    start, end, n_gaps, slack = whole.start, whole.end, whole.end - whole.before_gaps, tolerance(rules, node)
    least, penalty = least_weight(rules, node[WEIGHT]), 0.0
    best, best_detail, on_left = -inf, -1, 0.0
    for gaps_left in range(2 if n_gaps else 1):
        entries, shift = space.arranged if gaps_left else column, n_gaps * gaps_left
        for at in range(start, end if gaps_left else start):
            entries[u(at + shift if at + shift < end else at + shift - (end - start))] = column[u(at)]
        first, last = cut_range(rules, rows, entries, start, end, 0, 0.0, least)
        if rules.cut_penalty and not gaps_left:
            n_cuts = count_cuts(rows, column, first, last) * (2 if n_gaps else 1)
            penalty = rules.cut_penalty * log2(max(n_cuts, 1)) * _price(rules, node)
        cuts = CutRange(
            start, end, max(first, start + shift + 1), last, whole.direction, whole.before_gaps + shift
        )
        gain, cut = sweep(
            rules, rows, entries, cuts, node, ranked, max(best - MARGIN * slack, floor + penalty)
        )
        detail = 2 * (cut - start - shift) + gaps_left
        if cut >= 0 and (gain > best + slack or (gain >= best - slack and detail < best_detail)):
            best, best_detail, on_left = gain, detail, 0.0
            for at in range(start, cut if rules.gain_ratio or rules.show_working else start):
                on_left += weight_of(rows, int64(entries[u(at)]))
    return _finding(node, best, penalty, on_left, best_detail)


@jitable
def best_subset(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    ranked: Ranked,
    space: Space,
    floor: float,
) -> tuple[float, float, float, float]:
    """A finding. The subset is left in `space.side`."""
    n_groups = _collect(rules, rows, column, start, end, centre_of(rules, node), ranked, space)
    is_large = is_quantile(rules) and end - start > _LARGE_NODE
    if n_groups <= (_MOST_IN_LARGE_NODE if is_large else MOST_EXHAUSTIVE):
        gain = _try_every_subset(rules, n_groups, node, ranked, space)
    else:
        gain = _try_prefixes(rules, rows, column, n_groups, node, ranked, space)
    penalty, on_left = rules.level_penalty * (n_groups - 2) * _price(rules, node), 0.0
    for group in range(n_groups):
        on_left += space.weight[u(group)] * space.side[u(group)]
    return _finding(node, gain if gain - penalty >= floor else -inf, penalty, on_left, 0)


@inline
def _collect(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, centre: float, ranked: Ranked, space: Space
) -> int:
    group, rank = -1, -1
    for at in range(start, end):
        entry = int64(column[u(at)])
        if entry >> rows.rank_shift != rank:
            group, rank = group + 1, entry >> rows.rank_shift
            space.start[u(group)], space.weight[u(group)], space.amount[u(group)] = at, 0.0, 0.0
            space.side[u(group)] = 0
        space.weight[u(group)] += weight_of(rows, entry)
        if is_quantile(rules):
            ranked.group[u(ranked.place[u(row_of(rows, entry))])] = group
        else:
            space.amount[u(group)] += weight_of(rows, entry) * amount_of(rules, rows, entry, centre)
    space.start[u(group + 1)] = end
    return group + 1


@inline
def _try_every_subset(rules: Rules, n_groups: int, node: Floats, ranked: Ranked, space: Space) -> float:
    start, end, total = int64(space.start[0]), int64(space.start[u(n_groups)]), float(node[WEIGHT])
    least, slack, best, chosen = least_weight(rules, total), tolerance(rules, node), -inf, 0
    for subset in range(1, 1 << (n_groups - 1)):
        entries, weight, amount = 0, 0.0, 0.0
        for group in range(n_groups):
            if (subset >> group) & 1:
                entries += int64(space.start[u(group + 1)] - space.start[u(group)])
                weight, amount = (
                    weight + float(space.weight[u(group)]),
                    amount + float(space.amount[u(group)]),
                )
        if min(entries, end - start - entries) < rules.min_leaf or min(weight, total - weight) < least:
            continue
        if is_quantile(rules):
            gain = _gain_of_quantiles(rules, subset, weight, start, end, node, ranked)
        else:
            gain = gain_of_means(rules, node, weight, amount, int64(0))
        if gain > best + slack:
            best, chosen = gain, subset
    for group in range(n_groups):
        space.side[u(group)] = (chosen >> group) & 1
    return best


@inline
def _gain_of_quantiles(
    rules: Rules, subset: int, weight: float, start: int, end: int, node: Floats, ranked: Ranked
) -> float:
    """`weight` is that of the groups in `subset`."""
    inside, outside = 0.0, 0.0
    short_in, short_out = rules.quantile * weight, rules.quantile * (float(node[WEIGHT]) - weight)
    for place in range(start + 1, end + 1):
        is_in, one = (subset >> int64(ranked.group[u(place)])) & 1, float(ranked.weight[u(place)])
        inside = float(ranked.offset[u(place)]) if short_in > 0 else inside
        outside = float(ranked.offset[u(place)]) if short_out > 0 else outside
        short_in, short_out = short_in - one * is_in, short_out - one * (1 - is_in)
    gain = float(node[COST])
    for place in range(start + 1, end + 1):
        value = inside if (subset >> int64(ranked.group[u(place)])) & 1 else outside
        gain -= float(ranked.weight[u(place)]) * pinball(rules, float(ranked.offset[u(place)]) - value)
    return gain


@inline
def _try_prefixes(
    rules: Rules, rows: Rows, column: Ints, n_groups: int, node: Floats, ranked: Ranked, space: Space
) -> float:
    """Cut the groups in order of their own values. For a mean, no other subset gains more."""
    start, end = int64(space.start[0]), int64(space.start[u(n_groups)])
    for group in range(n_groups):
        space.value[u(group)] = space.amount[u(group)] / space.weight[u(group)]
    for place in range(start + 1, end + 1 if is_quantile(rules) else start):
        group = int64(ranked.group[u(place)])
        if space.amount[u(group)] < rules.quantile * space.weight[u(group)]:
            space.value[u(group)] = ranked.offset[u(place)]
            space.amount[u(group)] += ranked.weight[u(place)]
    order_by(space.value[:n_groups], space.order, space.side)
    at, without_rank = start, (1 << rows.rank_shift) - 1
    for rank in range(n_groups):
        group = int64(space.order[u(rank)])
        for position in range(space.start[u(group)], space.start[u(group + 1)]):
            space.arranged[u(at)] = (int64(column[u(position)]) & without_rank) | (rank << rows.rank_shift)
            at += 1
    first, last = cut_range(
        rules, rows, space.arranged, start, end, 0, 0.0, least_weight(rules, node[WEIGHT])
    )
    cuts = CutRange(start, end, first, last, int64(0), end)
    gain, cut = sweep(rules, rows, space.arranged, cuts, node, ranked, -inf)
    for rank in range(n_groups):
        space.side[u(space.order[u(rank)])] = cut >= 0 and rank < rank_at(rows, space.arranged, cut)
    return gain
