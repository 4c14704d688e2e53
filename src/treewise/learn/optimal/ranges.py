"""The splits of one node that are still in the running, as ranges of cuts.

A cut is a position in an order: the rows before it go to the first side. More rows never have a lower
best objective, and one more row raises it by at most its `worst`. So the objectives at a cut bound those
at its neighbours. If the best tree so far makes 40 errors, and a cut leads to 25 + 30, the 15 cuts on
either side cannot beat it. This is the idea of ConTree (Brita, van der Linden and Demirović, 2025).

With a least leaf size, more rows can lower the objective. Bounds therefore come from trees that ignore it.
"""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.jit import inline, jitable, u
from treewise.learn.optimal.problem import Problem
from treewise.learn.optimal.stumps import BATCH, LEAF, STUMP, Lanes, budget, divide, score

# A range: its order, its row of `shares`, its first and last cut, and a lower bound for each side at each.
ORDER, SHARE, FIRST, LAST, LEFT_FIRST, RIGHT_FIRST, LEFT_LAST, RIGHT_LAST = range(8)
# A trial is a range with one of its cuts, then each side's lower bound there and the objective reached.
CUT, LEFT, RIGHT, VALUE = range(8, 12)
# `Frontier.state`: the number of ranges, the objective to beat, the trial that reached it, the least bound
# of a trial, a bound known beforehand, and whether an equal split that comes earlier counts as better.
COUNT, BEST, BEST_KEY, LOWER, FLOOR, TIES = range(6)


class Frontier(NamedTuple):
    orders: Ints  # the node's rows: see orders.py
    shares: Ints  # each way to share the leaves between the two sides
    ranges: Floats
    state: Floats

    @staticmethod
    def of(orders: Ints, shares: Ints, best: float, floor: float, ties: bool) -> "Frontier":
        n_ranges = len(orders) * len(shares)
        state = np.array([0, best, np.inf, np.inf, floor, ties], float)
        return Frontier(orders, shares, np.empty((2 * n_ranges + 8 * BATCH, CUT)), state)

    def with_room(self) -> "Frontier":
        if self.state[COUNT] + 2 * BATCH <= len(self.ranges):
            return self
        return self._replace(ranges=np.concatenate([self.ranges, self.ranges]))

    def lower(self) -> float:
        """No split has a lower objective. It ignores trials that are under way."""
        ranges, state = self.ranges[: int(self.state[COUNT])], self.state.tolist()
        untried = (ranges[:, LEFT_FIRST] + ranges[:, RIGHT_LAST]).min() if len(ranges) else np.inf
        return float(max(state[FLOOR], min(state[BEST], state[LOWER], untried)))

    def best_split(self) -> tuple[int, int, int] | None:
        """Its order, cut and share."""
        if self.state[BEST_KEY] == np.inf:
            return None
        place, share = divmod(int(self.state[BEST_KEY]), len(self.shares))
        order, cut = divmod(place, self.orders.shape[1])
        return order, cut, share


@budget.kernel
def open_ranges(problem: Problem, frontier: Frontier, whole: float) -> None:
    """Start with every cut. `whole` bounds a side that has all the rows."""
    for order in range(len(frontier.orders)):
        for share in range(len(frontier.shares)):
            new = frontier.ranges[_new_range(frontier)]
            new[ORDER], new[SHARE], new[FIRST], new[LAST] = order, share, 0, frontier.orders.shape[1]
            new[LEFT_FIRST] = new[RIGHT_LAST] = problem.price
            new[RIGHT_FIRST] = new[LEFT_LAST] = whole


@inline
def _new_range(frontier: Frontier) -> int:
    frontier.state[COUNT] += 1
    return int(frontier.state[COUNT]) - 1


@inline
def _copy(source: Floats, target: Floats) -> None:
    for field in range(CUT):
        target[field] = source[field]


@inline
def _key(frontier: Frontier, span: Floats, cut: float) -> float:
    """A split's place among equals: by order, then cut, then share."""
    return (span[ORDER] * frontier.orders.shape[1] + cut) * len(frontier.shares) + span[SHARE]  # type: ignore[no-any-return]


@inline
def _could_win(problem: Problem, frontier: Frontier, span: Floats, cut: float, bound: float) -> bool:
    state = frontier.state
    wins_ties = state[TIES] and _key(frontier, span, cut) < state[BEST_KEY]
    return max(bound, state[FLOOR]) < state[BEST] + (problem.rounding if wins_ties else -problem.rounding)  # type: ignore[no-any-return]


@jitable
def _narrow(problem: Problem, frontier: Frontier, span: Floats) -> bool:
    """Move both ends of a range inward to cuts that could win. False if there is none."""
    order, first, last = frontier.orders[int(span[ORDER])], int(span[FIRST]), int(span[LAST])
    left, right = span[LEFT_FIRST], span[RIGHT_LAST]
    if not _could_win(problem, frontier, span, first, left + right):
        return False
    most_right, most_left = span[RIGHT_FIRST], span[LEFT_LAST]
    while last == len(order) or not (
        order[u(last)] & 1 and _could_win(problem, frontier, span, last, max(left, most_left) + right)
    ):
        if last == first:
            return False
        last -= 1
        most_left -= problem.worst[u(order[u(last)] >> 1)]
    while not (
        order[u(first)] & 1 and _could_win(problem, frontier, span, first, left + max(right, most_right))
    ):
        if first == last:
            return False
        most_right -= problem.worst[u(order[u(first)] >> 1)]
        first += 1
    span[FIRST], span[LAST], span[RIGHT_FIRST], span[LEFT_LAST] = first, last, most_right, most_left
    return True


@jitable
def choose(problem: Problem, frontier: Frontier, trials: Floats) -> int:
    """Take out the ranges of least bound, and spread `trials` over them. Return how many were needed."""
    ranges, state, n_taken = frontier.ranges, frontier.state, 0
    # They wait at the end of `trials`, which fills from its start.
    while state[COUNT] and n_taken < len(trials):
        count, lowest, least = int(state[COUNT]), 0, np.inf
        for index in range(count):
            bound = ranges[index, LEFT_FIRST] + ranges[index, RIGHT_LAST]
            if bound < least:
                lowest, least = index, bound
        _copy(ranges[lowest], trials[len(trials) - 1 - n_taken])
        _copy(ranges[count - 1], ranges[lowest])
        state[COUNT] -= 1
        n_taken += _narrow(problem, frontier, trials[len(trials) - 1 - n_taken])
    n_trials = 0
    for waiting in range(n_taken, 0, -1):
        span = trials[len(trials) - waiting]
        order, first, last = frontier.orders[int(span[ORDER])], int(span[FIRST]), int(span[LAST])
        n_cuts, previous = (len(trials) - n_trials) // waiting, first - 1
        for step in range(1, n_cuts + 1):
            cut = max(first + (last - first) * step // (n_cuts + 1), previous + 1)
            while cut < last and not order[u(cut)] & 1:
                cut += 1
            if cut <= last:
                _copy(span, trials[n_trials])
                trials[n_trials, CUT], previous, n_trials = cut, cut, n_trials + 1
    return n_trials


@jitable
def record(problem: Problem, frontier: Frontier, trials: Floats) -> bool:
    """Put back what lies between the trials' cuts, with their bounds. True if one is the best so far."""
    state, improved = frontier.state, False
    for index in range(len(trials)):
        trial, cut = trials[index], trials[index, CUT]
        left, right = max(trial[LEFT], trial[LEFT_FIRST]), max(trial[RIGHT], trial[RIGHT_LAST])
        state[LOWER] = min(state[LOWER], left + right)
        if _could_win(problem, frontier, trial, cut, trial[VALUE]):
            state[BEST], state[BEST_KEY], improved = trial[VALUE], _key(frontier, trial, cut), True
        order = frontier.orders[int(trial[ORDER])]
        if cut > trial[FIRST]:
            before = frontier.ranges[_new_range(frontier)]
            _copy(trial, before)
            before[LAST], before[RIGHT_LAST] = cut - 1, right
            before[LEFT_LAST] = left - problem.worst[order[int(cut) - 1] >> 1]
        if cut < trial[LAST]:
            # A next trial in the same range divides what is left of it.
            goes_on = index + 1 < len(trials) and _key(
                frontier, trials[index + 1], trials[index + 1, LAST]
            ) == _key(frontier, trial, trial[LAST])
            after = trials[index + 1] if goes_on else frontier.ranges[_new_range(frontier)]
            _copy(trial, after)
            after[FIRST], after[LEFT_FIRST] = cut + 1, left
            after[RIGHT_FIRST] = right - problem.worst[order[int(cut)] >> 1]
    return improved


choose_trials, record_trials = budget.kernel(choose), budget.kernel(record)


@budget.kernel
def search_two_levels(problem: Problem, frontier: Frontier, lanes: Lanes, trials: Floats) -> None:
    """Try splits with a leaf or a stump on each side, until the splits, the room or the time run out."""
    orders, found = frontier.orders, lanes.found
    while frontier.state[COUNT] + 2 * BATCH <= len(frontier.ranges) and not problem.stop[0]:
        batch = trials[: choose(problem, frontier, trials)]
        if not len(batch):
            return
        divide(problem, lanes, orders, batch[:, ORDER], batch[:, CUT])
        is_scored, is_promising = score(problem, lanes, orders, 1), False
        for lane in range(len(batch)):
            trial = batch[lane]
            left, right = _sides(frontier, found, trial, lane)
            fits = problem.min_leaf <= min(trial[CUT], orders.shape[1] - trial[CUT])
            trial[LEFT], trial[RIGHT] = left * is_scored, right * is_scored
            trial[VALUE] = left + right if fits else np.inf
            is_promising |= _could_win(problem, frontier, trial, trial[CUT], trial[VALUE])
        if is_promising and problem.min_leaf > 1:
            score(problem, lanes, orders, problem.min_leaf)
            for lane in range(len(batch)):
                left, right = _sides(frontier, found, batch[lane], lane)
                batch[lane, VALUE] = max(batch[lane, VALUE], left + right)
        record(problem, frontier, batch)


@inline
def _sides(frontier: Frontier, found: Floats, trial: Floats, lane: int) -> tuple[float, float]:
    leaves = frontier.shares[int(trial[SHARE])]
    return found[STUMP if leaves[0] > 1 else LEAF, lane], found[
        STUMP if leaves[1] > 1 else LEAF, BATCH + lane
    ]
