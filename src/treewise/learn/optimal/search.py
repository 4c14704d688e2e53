"""Branch and bound over trees: try a node's splits, solving each side one level shallower."""

import threading
from functools import cache
from hashlib import blake2b
from math import inf
from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.learn.optimal import ranges
from treewise.learn.optimal.orders import split_orders
from treewise.learn.optimal.problem import Problem
from treewise.learn.optimal.ranges import Frontier
from treewise.learn.optimal.stumps import BATCH, Lanes, budget, score_whole
from treewise.threads import Team

# The cache is emptied at this many entries, which is under 100 MB.
_MOST_CACHED = 100_000


class Solution(NamedTuple):
    """The best tree found for some rows. With no `split` it is a leaf or a stump: see `stump`."""

    value: float  # its objective
    lower: float  # no tree's objective is lower, even with leaves of any size
    split: tuple[int, int] | None = None  # the order and the cut
    leaves: tuple[int, ...] = ()  # the most that each side may have
    sides: "tuple[Solution | None, Solution | None]" = (None, None)


class _Scratch(threading.local):
    def __init__(self, problem: Problem) -> None:
        self.lanes, self.is_first = Lanes.of(problem), np.zeros(len(problem.weight), bool)
        self.trials = np.zeros((BATCH, ranges.VALUE + 1))


class BranchAndBound:
    def __init__(self, problem: Problem) -> None:
        self.problem, self._scratch = problem, _Scratch(problem)
        # By rows, depth and leaves: a solution, and the limit under which it is known to be the best.
        self._cache: dict[tuple[bytes, int, int], tuple[Solution, float]] = {}

    def sides(self, orders: Ints, order: int, cut: int) -> tuple[Ints, Ints]:
        return split_orders(orders, order, cut, self._scratch.is_first)

    def solve(
        self,
        orders: Ints,
        depth: int,
        leaves: int,
        limit: float = inf,
        floor: float = 0.0,
        team: Team | None = None,
        ties: bool = False,
    ) -> Solution:
        """The best tree, if its objective is below `limit`; otherwise any. None is below `floor`.

        With `ties`, the first split is the earliest of those that are equally good.
        """
        problem = self.problem
        if floor >= limit:
            return Solution(inf, floor)
        depth = min(depth, leaves - 1, orders.shape[1] - 1)
        leaves = min(leaves, 2**depth)
        key = (blake2b(orders[0].data, digest_size=16).digest(), depth, leaves)
        solution, searched = self._cache.get(key, (None, -inf))
        if solution and not ties and searched >= min(limit, solution.value):
            return solution
        budget.spend(orders.size * BATCH)
        if depth < 2:
            leaf, stump, lower = score_whole(problem, self._scratch.lanes, orders, self._scratch.trials)
            solution, limit = Solution(stump, lower) if depth else Solution(leaf, leaf), inf
        else:
            solution = self._split(orders, depth, leaves, limit, floor, team, ties)
        if orders.shape[1] < problem.min_leaf:
            solution = Solution(inf, solution.lower)
        if len(self._cache) >= _MOST_CACHED:
            self._cache.clear()
        if not problem.stop[0]:
            self._cache[key] = solution, limit
        return solution

    def stump(self, orders: Ints) -> Solution | None:
        """The earliest of the best stumps, with its split. None if a leaf is as good."""
        problem, scratch = self.problem, self._scratch
        scores = [score_whole(problem, scratch.lanes, order[None], scratch.trials) for order in orders]
        values = np.array([stump for _, stump, _ in scores])
        if values.min() >= scores[0][0] - problem.rounding:
            return None
        order = int(np.argmax(values <= values.min() + problem.rounding))
        rows = orders[order] >> 1
        cuts = np.flatnonzero(orders[order] & 1)
        cuts = cuts[(cuts >= problem.min_leaf) & (cuts <= len(rows) - problem.min_leaf)]
        errors = problem.leaf_errors(rows)[cuts - 1] + problem.leaf_errors(rows[::-1])[len(rows) - cuts - 1]
        cut = cuts[np.argmax(errors <= errors.min() + problem.rounding)]
        return Solution(values[order], 0.0, (order, int(cut)), (1, 1))

    def _split(
        self, orders: Ints, depth: int, leaves: int, limit: float, floor: float, team: Team | None, ties: bool
    ) -> Solution:
        problem, scratch = self.problem, self._scratch
        # A shallower tree is one to beat, and it bounds the cuts that leave nearly all rows on one side.
        shallower = self.solve(orders, depth - 1, leaves, limit if depth > 3 else inf, floor, team)
        best = min(shallower.value, limit)
        # A tree that uses the full depth has more leaves than levels, and pays for them.
        if not ties and best <= max(floor, (depth + 1) * problem.price):
            return shallower._replace(lower=max(floor, min(shallower.lower, best)))
        frontier = Frontier.of(orders, _shares(depth, leaves), best, floor, ties)
        ranges.open_ranges(problem, frontier, shallower.lower)
        sides: tuple[Solution | None, Solution | None] = (None, None)
        if depth == 2:
            while frontier.state[ranges.COUNT] and not problem.stop[0]:
                frontier = frontier.with_room()
                ranges.search_two_levels(problem, frontier, scratch.lanes, scratch.trials)
        else:
            frontier, sides = self._try_splits(frontier, depth, team)
        lower = max(floor, min(frontier.lower(), shallower.lower))
        if not (split := frontier.best_split()):
            return shallower._replace(lower=lower)
        order, cut, share = split
        return Solution(
            frontier.state[ranges.BEST], lower, (order, cut), (*frontier.shares[share].tolist(),), sides
        )

    def _try_splits(
        self, frontier: Frontier, depth: int, team: Team | None
    ) -> tuple[Frontier, tuple[Solution | None, Solution | None]]:
        """Each thread takes one cut at a time. Return what is left, and the two sides of the best cut."""
        problem, changed, n_busy = self.problem, threading.Condition(), 0
        best_sides: tuple[Solution | None, Solution | None] = (None, None)

        def work(_: int) -> None:
            nonlocal frontier, n_busy, best_sides
            trials = np.zeros((1, ranges.VALUE + 1))
            while not problem.stop[0]:
                with changed:
                    if not ranges.choose_trials(problem, frontier, trials):
                        if not n_busy:
                            return
                        changed.wait(0.1)
                        continue
                    n_busy += 1
                sides = self._try(frontier, trials[0], depth)
                with changed:
                    frontier, n_busy = frontier.with_room(), n_busy - 1
                    best_sides = sides if ranges.record_trials(problem, frontier, trials) else best_sides
                    changed.notify_all()

        team.map(work, range(team.size)) if team else work(0)
        return frontier, best_sides

    def _try(self, frontier: Frontier, trial: Floats, depth: int) -> tuple[Solution, Solution]:
        """Solve both sides of a trial's cut, and enter the results in it."""
        order, share, first, last, cut = map(int, [*trial[: ranges.LAST + 1], trial[ranges.CUT]])
        worst = self.problem.worst[frontier.orders[order, first:last] >> 1]
        before, after = float(worst[: cut - first].sum()), float(worst[cut - first :].sum())
        floors = [
            max(trial[ranges.LEFT_FIRST], trial[ranges.LEFT_LAST] - after),
            max(trial[ranges.RIGHT_LAST], trial[ranges.RIGHT_FIRST] - before),
        ]
        # Knowing that the cut loses by more than this would rule out no more of its range.
        margin = max(before, after) + 2 * self.problem.rounding
        rows, solved = self.sides(frontier.orders, order, cut), {}
        for side in (0, 1) if 2 * cut > frontier.orders.shape[1] else (1, 0):
            limit = frontier.state[ranges.BEST] + margin - floors[1 - side]
            leaves = int(frontier.shares[share, side])
            solved[side] = self.solve(rows[side], depth - 1, leaves, limit, floors[side])
            floors[side] = max(floors[side], solved[side].lower)
        trial[ranges.LEFT :] = *floors, solved[0].value + solved[1].value
        return solved[0], solved[1]


@cache
def _shares(depth: int, leaves: int) -> Ints:
    """Each way to share the leaves between two sides."""
    most = 2 ** (depth - 1)
    return np.array(
        [(first, leaves - first) for first in range(max(1, leaves - most), min(most, leaves - 1) + 1)]
    )
