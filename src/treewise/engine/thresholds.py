"""The best threshold on one number column at one node.

Every threshold is a candidate, but most are ruled out a block at a time: one quick pass sums each
block, and only the blocks whose best possible gain could win are scanned entry by entry. A block is
extended to the end of its last value. That extension holds no threshold, so it is never scanned.
"""

from math import inf, log2, sqrt

from treewise.arrays import Floats, Ints
from treewise.engine.criteria import (
    WEIGHT_SLACK,
    add_entries,
    amount_of,
    bit_price,
    copy,
    fill,
    is_pair,
    move_left,
    pair_gain,
    purity,
    side_terms,
    squares_scale,
    sum_terms,
    tolerance,
    xlogx,
)
from treewise.engine.layout import (
    AMOUNT,
    COST,
    TERMS,
    TOTALS,
    WEIGHT,
    Rows,
    Rules,
    class_of,
    first_at_rank,
    first_gap,
    rank_at,
    weight_of,
)
from treewise.jit import inline, int64, u

MAX_BLOCKS = 1024
# Rows of the scratch array of sums. Row `_PREFIX + b` holds the sums before block b, and row
# `_ENDS + b` holds where that block ends and the gain of a cut there.
_GAPS, _KNOWN, _PREFIX = range(3)
_ENDS = _PREFIX + MAX_BLOCKS + 1
SCRATCH_ROWS = _ENDS + MAX_BLOCKS
# A search gives up on gains this many tolerances below the best known. The margin is wide, so that
# which near-ties it sees does not depend on which other columns share its thread.
MARGIN = 1000.0
_SCANNED_WHOLE = 64


@inline
def best_threshold(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    node: Floats,
    to_beat: float,
    scratch: Floats,
) -> tuple[float, float, float, float]:
    """A finding: merit, gain, split information and detail. The column must vary at the node.

    The merit is -inf unless it nears `to_beat`.
    """
    slack = tolerance(rules, node)
    known_end = first_gap(rows, column, start, end)
    total, terms, mean, gaps = node[WEIGHT:], float(node[TERMS]), float(node[TOTALS]), scratch[_GAPS]
    n_gaps = end - known_end
    if n_gaps:
        fill(gaps, 0.0)
        add_entries(rules, rows, column, known_end, end, mean, 1.0, gaps)
        if rules.fractional:
            for slot in range(len(total)):
                scratch[_KNOWN, u(slot)] = total[u(slot)] - gaps[u(slot)]
            total, end, n_gaps = scratch[_KNOWN], known_end, 0
            terms = sum_terms(rules, rows, total)
    least = least_weight(rules, total[0])

    penalty, best, best_cut, best_weight, best_side = 0.0, -inf, -1, 0.0, 0
    for gaps_left in range(2 if n_gaps else 1):
        left = scratch[_PREFIX]
        for slot in range(len(left)):
            left[u(slot)] = gaps[u(slot)] if gaps_left else 0.0
        stop = known_end if gaps_left else end
        first, last = cut_range(rules, rows, column, start, stop, n_gaps * gaps_left, left[0], least)
        if rules.cut_penalty and not gaps_left:
            cuts = count_cuts(rows, column, first, last) * (2 if n_gaps else 1)
            penalty = rules.cut_penalty * log2(max(cuts, 1)) * bit_price(rules, node)
        floor = max(best, to_beat + penalty) - MARGIN * slack
        if first > last or floor > node[COST]:
            continue
        gain, cut, weight = _sweep(
            rules, rows, column, start, first, last, total, mean, terms, floor, slack, scratch
        )
        if cut >= 0 and (gain > best + slack or (gain >= best - slack and cut < best_cut)):
            best, best_cut, best_weight, best_side = gain, cut, weight, gaps_left
    if best_cut < 0:
        return -inf, 0.0, 0.0, 0.0
    split_info = 0.0
    if rules.every_column:
        split_info = xlogx(rows, node[WEIGHT]) - xlogx(rows, node[WEIGHT] - total[0])
        split_info -= xlogx(rows, best_weight) + xlogx(rows, total[0] - best_weight)
    return min(best, float(node[COST])) - penalty, best, split_info, float(2 * (best_cut - start) + best_side)


@inline
def least_weight(rules: Rules, weight: float) -> float:
    """The least weight on either side. A side lighter than rounding could not be scored."""
    least = rules.min_cases
    if rules.scale_min_cases and rules.n_classes:
        least = max(least, min(0.1 * weight / rules.n_classes, 25.0))
    return max(least - WEIGHT_SLACK, rules.min_weight, 1e-13 * weight)


@inline
def cut_range(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, n_left: int, on_left: float, least: float
) -> tuple[int, int]:
    """The first and last cut that leave enough on both sides. Cut c sends `start .. c` left."""
    first, last, on_right = start, end, 0.0
    while first < end and on_left < least:
        on_left += weight_of(rows, int64(column[u(first)]))
        first += 1
    while last > start and on_right < least:
        last -= 1
        on_right += weight_of(rows, int64(column[u(last)]))
    return max(first, start + max(rules.min_leaf - n_left, 1)), min(last, end - rules.min_leaf)


@inline
def count_cuts(rows: Rows, column: Ints, first: int, last: int) -> int:
    cuts = 0
    for cut in range(first, last + 1):
        cuts += rank_at(rows, column, cut - 1) != rank_at(rows, column, cut)
    return cuts


@inline
def _sweep(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    first: int,
    last: int,
    total: Floats,
    mean: float,
    terms: float,
    floor: float,
    slack: float,
    scratch: Floats,
) -> tuple[float, int, float]:
    """The best gain above `floor`, its cut (or -1) and its left weight. The left starts as `_PREFIX`."""
    parent = purity(rules, rows, terms, total[0])
    size, n_blocks, high = last - start, 0, start
    if size > max(_SCANNED_WHOLE, 4 * rules.n_classes) and rules.n_classes:
        size = max(int64(sqrt(size)) // 16 * 16, 16, 2 * rules.n_classes, size // MAX_BLOCKS + 1)
        while high < last:
            low, high, gain = high, min(high + size, last), -inf
            rank = rank_at(rows, column, high - 1)
            if rank == rank_at(rows, column, high):
                high = first_at_rank(rows, column, high, last, rank + 1)
            left = scratch[u(_PREFIX + n_blocks + 1)]
            copy(scratch[u(_PREFIX + n_blocks)], left)
            add_entries(rules, rows, column, low, high, mean, 1.0, left)
            if high >= first and rank != rank_at(rows, column, high):
                gain = _gain_at(rules, rows, left, left, total, parent, floor)
                floor = max(floor, gain - MARGIN * slack)
            scratch[u(_ENDS + n_blocks), 0], scratch[u(_ENDS + n_blocks), 1] = high, gain
            n_blocks += 1
    best_cut, best_weight, high = -1, 0.0, start
    for block in range(max(n_blocks, 1)):
        low, high = high, int64(scratch[u(_ENDS + block), 0]) if n_blocks else last
        left, after = scratch[u(_PREFIX + block)], scratch[u(_PREFIX + block + 1)]
        if not n_blocks or (
            high >= first
            and rank_at(rows, column, low) != rank_at(rows, column, high - 1)
            and _bound(rules, rows, left, after, total, parent, floor) >= floor
        ):
            gain, cut, weight = _scan(
                rules, rows, column, low, min(low + size, high), first, left, total, mean, terms, floor, slack
            )
            if cut >= 0:
                floor, best_cut, best_weight = gain, cut, weight
        if n_blocks and scratch[u(_ENDS + block), 1] > floor + slack:
            floor, best_cut, best_weight = float(scratch[u(_ENDS + block), 1]), high, float(after[0])
    return floor, best_cut, best_weight


@inline
def _gain_at(
    rules: Rules, rows: Rows, left: Floats, through: Floats, total: Floats, parent: float, floor: float
) -> float:
    """The gain with `left` on the left and all that follows `through` on the right."""
    if is_pair(rules):
        return pair_gain(rules, rows, left[0], left[AMOUNT], total[0], total[AMOUNT], parent, floor)
    left_terms, right_terms = side_terms(rules, rows, left, through, total)
    between = 0.0 if rules.entropy else float(through[0] - left[0])
    sides = purity(rules, rows, left_terms, left[0]) + purity(rules, rows, right_terms, total[0] - through[0])
    return sides + between - parent


@inline
def _bound(
    rules: Rules, rows: Rows, before: Floats, after: Floats, total: Floats, parent: float, floor: float
) -> float:
    """No cut inside a block gains more than this."""
    if not is_pair(rules):
        # Adding rows to a side never lowers its cost, so count the block's rows as costing nothing.
        return _gain_at(rules, rows, before, after, total, parent, floor)
    # Gain is convex in the two class weights on the left, so it peaks at a corner of their range.
    bound = -inf
    for corner in range(4):
        other = float(after[1] if corner & 1 else before[1])
        amount = float(after[AMOUNT] if corner & 2 else before[AMOUNT])
        bound = max(
            bound, pair_gain(rules, rows, other + amount, amount, total[0], total[AMOUNT], parent, floor)
        )
    return bound


@inline
def _scan(
    rules: Rules,
    rows: Rows,
    column: Ints,
    start: int,
    end: int,
    first: int,
    left: Floats,
    total: Floats,
    mean: float,
    terms: float,
    best: float,
    slack: float,
) -> tuple[float, int, float]:
    """Move entries left one by one, and score each cut between different values."""
    weight, total_weight = float(left[0]), float(total[0])
    parent, best_cut, best_weight = purity(rules, rows, terms, total_weight), -1, 0.0
    if is_pair(rules):
        amount, total_amount = float(left[AMOUNT]), float(total[AMOUNT])
        average, scale = total_amount / total_weight, squares_scale(rules, total_weight, total_amount)
        for cut in range(start + 1, end + 1):
            entry = int64(column[u(cut - 1)])
            one = weight_of(rows, entry)
            weight += one
            amount += one * amount_of(rules, rows, entry, mean)
            # Most cuts fail this test, which takes no division or logarithm.
            excess = amount - weight * average
            if excess * (excess * scale) < best * (weight * (total_weight - weight)):
                continue
            if entry >> rows.rank_shift != rank_at(rows, column, cut):
                gain = pair_gain(rules, rows, weight, amount, total_weight, total_amount, parent, best)
                if gain > best + slack and cut >= first:
                    best, best_cut, best_weight = gain, cut, weight
        return best, best_cut, best_weight
    left_terms, right_terms = side_terms(rules, rows, left, left, total) if weight else (0.0, terms)
    for cut in range(start + 1, end + 1):
        entry = int64(column[u(cut - 1)])
        one = weight_of(rows, entry)
        weight += one
        left_change, right_change = move_left(rules, rows, left, total, 1 + class_of(rows, entry), one)
        left_terms += left_change
        right_terms += right_change
        if entry >> rows.rank_shift != rank_at(rows, column, cut):
            gain = (
                purity(rules, rows, left_terms, weight)
                + purity(rules, rows, right_terms, total_weight - weight)
                - parent
            )
            if gain > best + slack and cut >= first:
                best, best_cut, best_weight = gain, cut, weight
    return best, best_cut, best_weight
