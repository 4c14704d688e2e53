"""The best cut of a node's entries under Poisson deviance, a quantile's loss, or monotonic constraints.

On a column with a *direction*, a cut is made only if the values of its two sides are in that order.
Values are *offsets* from the node's own, which keeps large, close targets accurate.

A mean's loss follows from sums. A quantile's does not, so the node's rows are linked in order of their
targets and taken out one by one, while a pointer follows the quantile of those that are left. For the
targets 1, 2, 9 it is at 2; without the 1 it stays, and without the 2 as well it moves to 9.
"""

from math import inf, log, log1p, log2
from typing import NamedTuple

from treewise.arrays import Array, Floats, Ints
from treewise.engine.criteria import amount_of, squares_scale, tolerance
from treewise.engine.layout import ABSOLUTE, POISSON, TOTALS, WEIGHT, Rows, Rules, rank_at, row_of, weight_of
from treewise.jit import inline, int64, jitable, u

# As in scikit-learn, a Poisson leaf needs a count. Less than this part of the node's is rounding.
_NO_COUNT = 1e-11
_TINY = 1e-150


class Ranked(NamedTuple):
    """For quantiles: each node's rows in order of their targets, at the *places* `start + 1 .. end + 1`."""

    place: Array  # of each row
    offset: Floats  # the rest are by place
    weight: Floats
    group: Array  # of the category column being searched
    before: Array
    after: Array
    loss: Floats  # (2, cuts): of the side before each cut, and of the side after it
    value: Floats


class CutRange(NamedTuple):
    """Which cuts of the entries `start .. end` may be made. Cut c sends `start .. c` left."""

    start: int
    end: int
    first: int
    last: int
    direction: int
    before_gaps: int  # this cut parts values from gaps, so it has no direction


@inline
def is_quantile(rules: Rules) -> bool:
    return rules.loss >= ABSOLUTE


@inline
def centre_of(rules: Rules, node: Floats) -> float:
    """What the node's offsets are from. A class's share needs no centre."""
    return 0.0 if rules.n_classes else float(node[TOTALS])


@inline
def divergence(rules: Rules, centre: float, mean: float, predicted: float) -> float:
    """What rows with this mean lose, for a unit of weight, if they are predicted something else."""
    if mean == predicted:
        return 0.0
    if rules.loss == POISSON:
        rate, expected = centre + mean, max(centre + predicted, _TINY)
        if abs(mean - predicted) < expected / 32:  # here the quicker logarithm would lose digits
            return rate * log1p((mean - predicted) / expected) - (mean - predicted)
        return (rate * log(rate / expected) if rate > 0 else 0.0) - (mean - predicted)
    if not rules.entropy:
        return (2.0 if rules.n_classes else 1.0) * (mean - predicted) ** 2
    bits = mean * log2(mean / max(predicted, _TINY)) if mean > 0 else 0.0
    return bits + ((1 - mean) * log2((1 - mean) / max(1 - predicted, _TINY)) if mean < 1 else 0.0)


@inline
def pinball(rules: Rules, residual: float) -> float:
    """A quantile's loss on one row. At the median, twice that is the absolute error."""
    return _scale(rules) * max(rules.quantile * residual, (rules.quantile - 1) * residual)


@inline
def _scale(rules: Rules) -> float:
    return 2.0 if rules.loss == ABSOLUTE else 1.0


@jitable
def gain_of_means(rules: Rules, node: Floats, weight: float, amount: float, direction: int) -> float:
    """`weight` and `amount` are the left side's."""
    centre, total_weight, total_amount = centre_of(rules, node), float(node[WEIGHT]), float(node[TOTALS + 1])
    rest = total_weight - weight
    left, right = amount / weight, (total_amount - amount) / rest
    if rules.loss == POISSON and (
        min((centre + left) * weight, (centre + right) * rest) <= _NO_COUNT * centre * total_weight
    ):
        return -inf
    if (right - left) * direction < 0:
        return -inf
    parent = total_amount / total_weight
    return weight * divergence(rules, centre, left, parent) + rest * divergence(rules, centre, right, parent)


@jitable
def sweep(
    rules: Rules, rows: Rows, column: Ints, cuts: CutRange, node: Floats, ranked: Ranked, floor: float
) -> tuple[float, int]:
    """The best gain above `floor`, and its cut or -1."""
    if cuts.first > cuts.last:
        return floor, -1
    if is_quantile(rules):
        return _sweep_quantiles(rules, rows, column, cuts, node, ranked, floor)
    return _sweep_means(rules, rows, column, cuts, node, floor)


@inline
def _sweep_means(
    rules: Rules, rows: Rows, column: Ints, cuts: CutRange, node: Floats, best: float
) -> tuple[float, int]:
    centre, total_weight, total_amount = centre_of(rules, node), float(node[WEIGHT]), float(node[TOTALS + 1])
    average, scale = total_amount / total_weight, squares_scale(rules, total_weight, total_amount)
    is_poisson, slack = rules.loss == POISSON, tolerance(rules, node)
    scale = scale / centre if is_poisson else scale
    weight, amount, cut, best_cut = 0.0, 0.0, cuts.start, -1
    while cut < cuts.last:
        # No gain exceeds chi-squared, which rules out most cuts in a loop that calls nothing.
        while True:
            entry = int64(column[u(cut)])
            one, cut = weight_of(rows, entry), cut + 1
            weight += one
            amount += one * amount_of(rules, rows, entry, centre)
            excess, rest = amount - weight * average, total_weight - weight
            squares, needed = excess * (excess * scale), best * (weight * rest)
            if cut == cuts.last or (
                squares >= needed and entry >> rows.rank_shift != rank_at(rows, column, cut)
            ):
                break
        if squares < needed or entry >> rows.rank_shift == rank_at(rows, column, cut) or cut < cuts.first:
            continue
        # Half the deviance is at most chi-squared / (2 - s), where one side falls short by the share s.
        expected = centre * (weight if excess < 0 else rest)
        if is_poisson and squares * expected < needed * (2 * expected - abs(excess)):
            continue
        gain = gain_of_means(rules, node, weight, amount, 0 if cut == cuts.before_gaps else cuts.direction)
        if gain > best + slack:
            best, best_cut = gain, cut
    return best, best_cut


@inline
def _sweep_quantiles(
    rules: Rules, rows: Rows, column: Ints, cuts: CutRange, node: Floats, ranked: Ranked, best: float
) -> tuple[float, int]:
    for side in range(2):
        _shrink_side(rules, rows, column, cuts, node, ranked, side)
    whole, slack, best_cut = float(ranked.loss[0, u(cuts.end)]), tolerance(rules, node), -1
    for cut in range(cuts.first, cuts.last + 1):
        if rank_at(rows, column, cut - 1) == rank_at(rows, column, cut):
            continue
        gain = whole - float(ranked.loss[0, u(cut)]) - float(ranked.loss[1, u(cut)])
        direction = 0 if cut == cuts.before_gaps else cuts.direction
        if gain > best + slack and (ranked.value[1, u(cut)] - ranked.value[0, u(cut)]) * direction >= 0:
            best, best_cut = gain, cut
    return best, best_cut


@inline
def _shrink_side(
    rules: Rules, rows: Rows, column: Ints, cuts: CutRange, node: Floats, ranked: Ranked, side: int
) -> None:
    """Fill in one side's loss and value at every cut, from the whole node down."""
    start, end, level, scale = cuts.start, cuts.end, rules.quantile, _scale(rules)
    offsets, weights, before, after = ranked.offset, ranked.weight, ranked.before, ranked.after
    losses, values = ranked.loss[side], ranked.value[side]
    weight, amount = float(node[WEIGHT]), float(node[TOTALS + 1])
    for place in range(start + 1, end + 1):
        before[u(place)], after[u(place)] = place - 1, place + 1

    # The pointer is `at`, and the rows linked before it sum to `weight_below` and `amount_below`.
    at, weight_below, amount_below, rank = start + 1, 0.0, 0.0, -1
    cut, step = (start, 1) if side else (end, -1)
    for _ in range(cuts.last - start + 1 if side else end - cuts.first + 1):
        entry = int64(column[u(cut - 1 + side)])
        if entry >> rows.rank_shift != rank:
            rank, wanted = entry >> rows.rank_shift, level * weight
            while weight_below > wanted and before[u(at)] > start:
                at = int64(before[u(at)])
                weight_below -= weights[u(at)]
                amount_below -= weights[u(at)] * offsets[u(at)]
            while weight_below + weights[u(at)] < wanted and after[u(at)] <= end:
                weight_below += weights[u(at)]
                amount_below += weights[u(at)] * offsets[u(at)]
                at = int64(after[u(at)])
            value = values[u(cut)] = float(offsets[u(at)])
            losses[u(cut)] = scale * (level * (amount - value * weight) + value * weight_below - amount_below)
        place = int64(ranked.place[u(row_of(rows, entry))])
        one, offset = float(weights[u(place)]), float(offsets[u(place)])
        previous, following = int64(before[u(place)]), int64(after[u(place)])
        after[u(previous)], before[u(following)] = following, previous
        weight, amount, was_below = weight - one, amount - one * offset, one * (place < at)
        weight_below, amount_below = weight_below - was_below, amount_below - was_below * offset
        if place == at:
            at = following if following <= end else previous
            if following > end:
                weight_below -= weights[u(at)]
                amount_below -= weights[u(at)] * offsets[u(at)]
        cut += step
