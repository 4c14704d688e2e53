"""Search the counted columns at each node, and apply their splits.

A threshold's DETAIL here holds the ranks of the values on either side of it, then 1 if gaps go left.
"""

from math import inf, log2

from treewise.arrays import Array, Floats, Ints
from treewise.engine.branching import add_to_node, finish_family, list_subset
from treewise.engine.categories import all_right, best_grouping, gain_of, move_group
from treewise.engine.counted import Counted, Kept, add_rows, mark_present, remove_rows, row_ahead
from treewise.engine.criteria import bit_price, copy, is_pair, purity, squares_scale, tolerance, xlogx
from treewise.engine.findings import NOTHING, Finding, Findings, is_settled, least_to_win, record
from treewise.engine.groups import Groups
from treewise.engine.layout import (
    AMOUNT,
    COST,
    EDGE,
    FEATURE,
    N_CHILDREN,
    SPLIT_DETAIL,
    TERMS,
    TOTALS,
    WEIGHT,
    Level,
    Rows,
    Rules,
    budget,
    row_of,
    span_of,
)
from treewise.engine.thresholds import MARGIN, least_weight
from treewise.jit import inline, int64, lowest_bit, prefetch, u


@budget.kernel
def search_counted(
    rules: Rules,
    rows: Rows,
    counted: Counted,
    level: Level,
    entries: Ints,
    kept: Kept,
    scratch: Floats,
    present: Ints,
    classes: Ints,
    groups: Groups,
    findings: Findings,
) -> None:
    """`scratch` has room for one node's counts, and `present` for its bits. Both start and end as zeros."""
    n_sums, n_columns = max(rules.n_classes, 2), len(counted.feature)
    for position in range(len(level.open)):
        node, (start, end) = level.nodes[u(level.open[u(position)])], span_of(level, position)
        is_kept, slack = kept.slot[u(position)] >= 0, tolerance(rules, node)
        counts = kept.counts[u(kept.slot[u(position)])] if is_kept else scratch
        if is_kept:
            mark_present(rules, counted, counts, present)
        else:
            add_rows(rules, rows, counted, entries, start, end, node[TOTALS], counts, present)
        copy(node[WEIGHT : TOTALS + n_sums], groups.total)
        n_classes = 0
        for slot in range(rules.n_classes):
            classes[u(n_classes)] = slot
            n_classes += int64(node[u(TOTALS + slot)] > 0)
        for column in range(n_columns):
            feature, subset_row = counted.feature[u(column)], counted.subset_row[u(column)]
            if not is_kept and is_settled(rules, findings, feature, position, node):
                remove_rows(rules, rows, counted, entries[start:end], column, counts, present)
                break
            floor = least_to_win(findings, feature, position, slack)
            if is_pair(rules):
                n_groups = _take_pairs(rules, counted, column, counts, present, is_kept, node, floor, groups)
            else:
                n_groups = _take_classes(
                    rules, counted, column, counts, present, is_kept, classes[:n_classes], groups
                )
            if n_groups < 2:
                continue
            has_gaps = groups.rank[u(n_groups - 1)] == counted.gap[u(column)]
            if subset_row < 0:
                found = _best_cut(rules, rows, groups, n_groups, has_gaps, node, findings.best[u(position)])
            else:
                subset = findings.subsets[u(subset_row), start:]
                found = best_grouping(
                    rules, rows, groups, n_groups, has_gaps, node, node[TERMS], floor, subset
                )
            record(rules, findings, feature, position, found)


@inline
def _take_pairs(
    rules: Rules,
    counted: Counted,
    column: int,
    counts: Floats,
    present: Ints,
    is_kept: bool,
    node: Floats,
    floor: float,
    groups: Groups,
) -> int:
    """Turn a column's counts into groups, for two classes or regression. Clear its bits and its scratch.

    Return how many groups there are, or 0 if a bound shows that no split gains more than `floor`.
    """
    total, total_amount = float(node[WEIGHT]), float(node[WEIGHT + AMOUNT])
    average, least = total_amount / total, floor / squares_scale(rules, total, total_amount)
    first, first_word = int64(counted.first_value[u(column)]), int64(counted.first_word[u(column)])
    n_groups, rank, kept, has_classes = 0, 0, 1.0 if is_kept else 0.0, 1.0 if rules.n_classes else 0.0
    on_left, amounts, separate, weight, amount, nearest = 0.0, 0.0, 0.0, 0.0, 0.0, -inf
    for word in range(first_word, counted.first_word[u(column + 1)]):
        waiting, present[u(word)] = present[u(word)], 0
        while waiting:
            rank = 64 * (word - first_word) + lowest_bit(waiting)
            waiting &= waiting - 1
            weight, amount = counts[u(2 * (first + rank))], counts[u(2 * (first + rank) + 1)]
            counts[u(2 * (first + rank))], counts[u(2 * (first + rank) + 1)] = weight * kept, amount * kept
            weight += amount * has_classes
            # The cut before this group: see `criteria.squares_scale`. There is none before the first.
            excess = amounts - on_left * average
            margin = excess * excess - least * (on_left * (total - on_left))
            nearest = margin if n_groups and margin > nearest else nearest
            excess = amount - weight * average
            separate += excess * excess / weight
            on_left, amounts = on_left + weight, amounts + amount
            groups.rank[u(n_groups)], groups.weight[u(n_groups)] = rank, weight
            groups.cell_amount[u(n_groups)], groups.start[u(n_groups + 1)] = amount, int64(on_left)
            n_groups += 1
    groups.total[AMOUNT] = amounts
    # Gaps, like categories, may join any of the values.
    in_order = counted.subset_row[u(column)] < 0 and rank != counted.gap[u(column)]
    return n_groups if (nearest if in_order else separate - least * total) >= 0 else 0


@inline
def _take_classes(
    rules: Rules,
    counted: Counted,
    column: int,
    counts: Floats,
    present: Ints,
    is_kept: bool,
    classes: Ints,
    groups: Groups,
) -> int:
    """The same for more classes, of which the node has `classes`."""
    first, first_word = int64(counted.first_value[u(column)]), int64(counted.first_word[u(column)])
    # A cell for each class, empty or not, makes the threshold search's loops predictable.
    is_padded, kept = int64(counted.subset_row[u(column)] < 0), 1.0 if is_kept else 0.0
    n_groups, n_cells, on_left = 0, 0, 0.0
    for word in range(first_word, counted.first_word[u(column + 1)]):
        waiting, present[u(word)] = present[u(word)], 0
        while waiting:
            rank, weight = 64 * (word - first_word) + lowest_bit(waiting), 0.0
            waiting &= waiting - 1
            for listed in range(len(classes)):
                slot = classes[u(listed)]
                amount = counts[u((first + rank) * rules.n_classes + slot)]
                counts[u((first + rank) * rules.n_classes + slot)] = amount * kept
                groups.cell_slot[u(n_cells)], groups.cell_amount[u(n_cells)] = 1 + slot, amount
                n_cells += int64(amount > 0) | is_padded
                weight += amount
            on_left += weight
            groups.rank[u(n_groups)], groups.weight[u(n_groups)] = rank, weight
            groups.first_cell[u(n_groups + 1)], groups.start[u(n_groups + 1)] = n_cells, int64(on_left)
            n_groups += 1
    return n_groups


@inline
def _best_cut(
    rules: Rules, rows: Rows, groups: Groups, n_groups: int, has_gaps: bool, node: Floats, to_beat: float
) -> Finding:
    """`thresholds.best_threshold`, for groups."""
    slack, total = tolerance(rules, node), float(node[WEIGHT])
    parent = purity(rules, rows, node[TERMS], total) if rules.n_classes else 0.0
    least, penalty = max(least_weight(rules, total), rules.min_leaf), 0.0
    if rules.cut_penalty:
        n_cuts = 0
        for cut in range(1, n_groups):
            n_cuts += int64(min(groups.start[u(cut)], total - groups.start[u(cut)]) >= least)
        penalty = rules.cut_penalty * log2(max(n_cuts * (1 + has_gaps), 1)) * bit_price(rules, node)
    best, best_cut, best_weight, best_side = -inf, 0, 0.0, 0
    for gaps_left in range(1 + has_gaps):
        sides = all_right(rules, groups, node[TERMS])
        if gaps_left:
            sides = move_group(rules, rows, groups, sides, n_groups - 1, 1)
        gain, cut, weight = max(best, to_beat + penalty) - MARGIN * slack, 0, 0.0
        for group in range(n_groups - 1 - gaps_left):
            sides = move_group(rules, rows, groups, sides, group, 1)
            tried = gain_of(rules, rows, groups, sides, parent, gain)
            if tried > gain + slack and min(sides.weight, total - sides.weight) >= least:
                gain, cut, weight = tried, group + 1, sides.weight
        if cut and (gain > best + slack or (gain >= best - slack and cut < best_cut)):
            best, best_cut, best_weight, best_side = gain, cut, weight, gaps_left
    if not best_cut:
        return NOTHING
    split_info = 0.0
    if rules.every_column:
        split_info = xlogx(rows, total) - (xlogx(rows, best_weight) + xlogx(rows, total - best_weight))
    detail = (groups.rank[u(best_cut - 1)] << 17) | (groups.rank[u(best_cut)] << 1) | best_side
    return min(best, float(node[COST])) - penalty, best, split_info, float(detail)


@budget.kernel
def branch_counted(
    rules: Rules,
    rows: Rows,
    counted: Counted,
    column_of: Ints,
    level: Level,
    entries: Ints,
    spare: Ints,
    side_of: Ints,
    ends: Ints,
    subsets: Array,
    first_child: Ints,
    children: Floats,
    branch: Array,
    listed: Ints,
) -> int:
    """As `branching.branch_sorted`. `column_of` gives each feature's position in `counted`, or -1.

    `side_of` is scratch for each rank, with one place to spare at its end.
    """
    n_listed = 0
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        column = column_of[u(int64(node[FEATURE]))] if node[N_CHILDREN] else -1
        if column < 0:
            continue
        (start, end), detail = span_of(level, position), int64(node[SPLIT_DETAIL])
        family = children[first_child[u(position)] : first_child[u(position + 1)]]
        first, gap = int64(counted.first_value[u(column)]), int64(counted.gap[u(column)])
        n_values, subset_row = counted.first_value[u(column + 1)] - first, counted.subset_row[u(column)]
        if subset_row < 0:
            family[0, EDGE] = counted.example[u(first + (detail >> 17))]
            family[1, EDGE] = counted.example[u(first + ((detail >> 1) & 0xFFFF))]
            for rank in range(n_values):
                side_of[u(rank)] = rank > detail >> 17
            side_of[gap] = 1 - (detail & 1)
        elif rules.multiway:
            for rank in range(gap):
                side_of[u(rank)] = rank
            side_of[gap] = len(family) - 1
        else:
            for group in range(detail):
                chosen = int64(subsets[u(subset_row), u(start + group)])
                side_of[u(chosen >> 1)] = chosen & 1
                if chosen >> 1 != gap:
                    n_listed = list_subset(listed, n_listed, level.open[u(position)], chosen >> 1, chosen & 1)
        # Two sides are written from both ends of `spare`, with no jump that depends on the data.
        left, highest = 0, 0
        for at in range(start, end):
            ahead = row_ahead(rows, entries, at)
            prefetch(counted.by_row, ahead * len(counted.feature) + column)
            prefetch(rows.target, 0 if rules.n_classes else ahead)
            entry = spare[u(left)] = spare[u(end - 1 - at + left)] = int64(entries[u(at)])
            rank = int64(counted.by_row[u(entry >> rows.class_bits), u(column)])
            side = branch[u(entry >> rows.class_bits)] = int64(side_of[u(rank)])
            left, highest = left + 1 - (side & 1), max(highest, rank)
        ends[0], ends[1] = left, end - start
        if len(family) > 2:
            _sort_by_branch(rows, entries[start:end], branch, spare, ends[: len(family)])
        for child in range(len(family)):
            low = int64(ends[u(child - 1)]) if child else 0
            add_to_node(rules, rows, spare, low, int64(ends[u(child)]), 1.0, family[u(child)])
        finish_family(rules, rows, family, int64(side_of[gap]) if highest == gap else -1)
    return n_listed


@inline
def _sort_by_branch(rows: Rows, entries: Ints, branch: Array, target: Ints, ends: Ints) -> None:
    for child in range(len(ends)):
        ends[u(child)] = 0
    for at in range(len(entries)):
        ends[u(branch[u(row_of(rows, int64(entries[u(at)])))])] += 1
    start = 0
    for child in range(len(ends)):
        ends[u(child)], start = start, start + int64(ends[u(child)])
    for at in range(len(entries)):
        child = int64(branch[u(row_of(rows, int64(entries[u(at)])))])
        target[u(ends[u(child)])] = entries[u(at)]
        ends[u(child)] += 1
