"""Score many splits at once, each with the best stump on either side. A stump is a tree of one split.

A set of rows has an error of its `base` less its `gain`. For classes, the base is the cost of the worst
guess for every row, and the gain is what the leaves' guesses save. For numbers, the base is the sum of
squares, and a leaf gains its sum squared over its weight.

A batch has up to BATCH splits. Each side of each is a lane, and one pass along an order serves all the
lanes, in loops that the compiler turns into vector instructions.
"""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.jit import Budget, inline, jitable, u
from treewise.learn.optimal.problem import Problem

BATCH = 32
LANES = 2 * BATCH  # the first sides of the batch's splits, and then their second sides
_BITS = 1 << np.arange(BATCH, dtype=np.uint32)
_NEVER = -1e30
# Where each running figure starts in `Lanes.running`.
_BEST, _AT_CUT, _COUNT, _ROWS, _WEIGHT, _SUM, _ALL_WEIGHT, _ALL_SUM = range(0, 8 * LANES, LANES)
# The rows of `Lanes.found`.
_BASE, _LEAF_GAIN, _STUMP_GAIN, LEAF, STUMP = range(5)

budget = Budget()


class Lanes(NamedTuple):
    """One thread's working space."""

    members: Ints  # for each row, a bit for each split that sends it to the first side
    running: Array
    by_class: Array  # for each class: its gain in each lane as the first leaf's guess, then as the second's
    found: Floats

    @staticmethod
    def of(problem: Problem) -> "Lanes":
        dtype = problem.weight.dtype
        return Lanes(
            np.zeros(len(problem.weight), np.uint32),
            np.zeros(8 * LANES, dtype),
            np.zeros(2 * LANES * problem.n_classes, dtype),
            np.zeros((5, LANES)),
        )


@budget.kernel
def score_whole(problem: Problem, lanes: Lanes, orders: Ints, trials: Floats) -> tuple[float, float, float]:
    """All the rows' objective as a leaf, as a leaf or stump, and as either with leaves of any size."""
    divide(problem, lanes, orders, trials[:0, 0], trials[:0, 0])
    score(problem, lanes, orders, 1)
    lower = lanes.found[STUMP, BATCH]
    if problem.min_leaf > 1:
        score(problem, lanes, orders, problem.min_leaf)
    return lanes.found[LEAF, BATCH], lanes.found[STUMP, BATCH], 0.0 if problem.stop[0] else lower


@jitable
def divide(problem: Problem, lanes: Lanes, orders: Ints, chosen: Floats, cuts: Floats) -> None:
    """Give lane i the first `cuts[i]` rows of order `chosen[i]`, and lane BATCH + i the others."""
    members, running, found = lanes.members, lanes.running, lanes.found
    base = weight = total = 0.0
    for entry in orders[0]:
        row = u(entry >> 1)
        members[row] = 0
        base, weight, total = (
            base + problem.base[row],
            weight + problem.weight[row],
            total + problem.sums[row],
        )
    for lane in range(BATCH):
        order, cut = (orders[int(chosen[lane])], int(cuts[lane])) if lane < len(cuts) else (orders[0], 0)
        own_base = own_weight = own_total = 0.0
        for position in range(cut):
            row = u(order[u(position)] >> 1)
            members[row] |= _BITS[lane]
            own_base += problem.base[row]
            if not problem.n_classes:
                own_weight, own_total = own_weight + problem.weight[row], own_total + problem.sums[row]
        other = BATCH + lane
        found[_BASE, lane], found[_BASE, other] = own_base, base - own_base
        running[_ROWS + lane], running[_ROWS + other] = cut, orders.shape[1] - cut
        running[_ALL_WEIGHT + lane], running[_ALL_WEIGHT + other] = own_weight, weight - own_weight
        running[_ALL_SUM + lane], running[_ALL_SUM + other] = own_total, total - own_total


@jitable
def score(problem: Problem, lanes: Lanes, orders: Ints, min_leaf: int) -> bool:
    """Find each lane's objective as a LEAF, and as a leaf or STUMP. False if the search was stopped.

    The objectives are then those of real trees, but perhaps not the best.
    """
    found = lanes.found
    for lane in range(LANES):
        found[_STUMP_GAIN, lane] = _NEVER
    for order in range(len(orders)):
        if order and problem.stop[0]:
            break
        if problem.n_classes:
            _scan_classes(problem, lanes, orders[order], min_leaf)
        else:
            _scan_numbers(problem, lanes, orders[order], min_leaf)
    for lane in range(LANES):
        leaf = found[_BASE, lane] - found[_LEAF_GAIN, lane] + problem.price
        found[LEAF, lane] = leaf
        found[STUMP, lane] = min(leaf, found[_BASE, lane] - found[_STUMP_GAIN, lane] + 2 * problem.price)
    return not problem.stop[0]


@jitable
def _scan_classes(problem: Problem, lanes: Lanes, order: Ints, min_leaf: int) -> None:
    """The work for a row does not grow with the classes, because gains only ever rise along the order.

    _BEST is the gain of the best first leaf that ends here, and _AT_CUT what that was at the latest cut.
    When a row adds to a class, the best stump whose second leaf guesses that class either goes on, or
    starts afresh from that cut.
    """
    running, by_class, found = lanes.running, lanes.by_class, lanes.found
    for lane in range(LANES):
        running[_BEST + lane], running[_AT_CUT + lane], running[_COUNT + lane] = 0, _NEVER, 0
        for label in range(problem.n_classes):
            by_class[2 * LANES * label + lane], by_class[2 * LANES * label + LANES + lane] = 0, _NEVER
    for entry in order:
        row, is_cut = u(entry >> 1), bool(entry & 1)
        bits, label, weight = lanes.members[row], problem.label[row], problem.weight[row]
        if min_leaf > 1:
            for lane in range(LANES * is_cut):
                fits = _fits(running, lane, min_leaf)
                running[_AT_CUT + lane] = running[_BEST + lane] if fits else running[_AT_CUT + lane]
            _count(running, bits)
            is_cut = False
        for saving in range(problem.first_saving[u(label)], problem.first_saving[u(label + 1)]):
            start, gain = 2 * LANES * problem.guess[u(saving)], weight * problem.saving[u(saving)]
            for lane in range(BATCH):
                share = gain if bits & _BITS[lane] else gain - gain
                _add_gain(running, by_class, start, lane, share, is_cut)
                _add_gain(running, by_class, start, BATCH + lane, gain - share, is_cut)
            is_cut = False
    for lane in range(LANES):
        best = max(found[_STUMP_GAIN, lane], running[_AT_CUT + lane])
        for label in range(problem.n_classes):
            best = max(best, by_class[2 * LANES * label + LANES + lane])
        found[_LEAF_GAIN, lane], found[_STUMP_GAIN, lane] = running[_BEST + lane], best


@inline
def _add_gain(running: Array, by_class: Array, start: int, lane: int, gain: float, is_cut: bool) -> None:
    best, earlier = running[u(_BEST + lane)], running[u(_AT_CUT + lane)]
    at_cut = best if is_cut else earlier
    first, second = by_class[u(start + lane)] + gain, by_class[u(start + LANES + lane)]
    by_class[u(start + lane)] = first
    by_class[u(start + LANES + lane)] = (second if second > at_cut else at_cut) + gain
    running[u(_BEST + lane)], running[u(_AT_CUT + lane)] = first if first > best else best, at_cut


@jitable
def _scan_numbers(problem: Problem, lanes: Lanes, order: Ints, min_leaf: int) -> None:
    running, found = lanes.running, lanes.found
    for lane in range(LANES):
        running[_BEST + lane] = _NEVER
        running[_COUNT + lane] = running[_WEIGHT + lane] = running[_SUM + lane] = 0
    for entry in order:
        for lane in range(LANES * (entry & 1)):
            left, left_sum = running[_WEIGHT + lane], running[_SUM + lane]
            right, right_sum = running[_ALL_WEIGHT + lane] - left, running[_ALL_SUM + lane] - left_sum
            gain = (left_sum * left_sum * right + right_sum * right_sum * left) / (left * right)
            is_better = _fits(running, lane, min_leaf) & (right > 0) & (gain > running[_BEST + lane])
            running[_BEST + lane] = gain if is_better else running[_BEST + lane]
        row = u(entry >> 1)
        bits, weight, total = lanes.members[row], problem.weight[row], problem.sums[row]
        _count(running, bits)
        for lane in range(BATCH):
            share = 1.0 if bits & _BITS[lane] else 0.0
            running[_WEIGHT + lane] += share * weight
            running[_SUM + lane] += share * total
            running[_WEIGHT + BATCH + lane] += (1 - share) * weight
            running[_SUM + BATCH + lane] += (1 - share) * total
    for lane in range(LANES):
        weight, total = running[_WEIGHT + lane], running[_SUM + lane]
        found[_LEAF_GAIN, lane] = total * total / weight if weight > 0 else 0.0
        found[_STUMP_GAIN, lane] = max(found[_STUMP_GAIN, lane], running[_BEST + lane])


@inline
def _count(running: Array, bits: int) -> None:
    for lane in range(BATCH):
        share = np.float32(1 if bits & _BITS[lane] else 0)
        running[_COUNT + lane] += share
        running[_COUNT + BATCH + lane] += np.float32(1) - share


@inline
def _fits(running: Array, lane: int, min_leaf: int) -> bool:
    """Whether a cut here leaves enough of the lane's rows on both sides."""
    count, least = running[_COUNT + lane], np.float32(min_leaf)
    return (count >= least) & (running[_ROWS + lane] - count >= least)  # type: ignore[no-any-return]
