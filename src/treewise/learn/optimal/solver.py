"""Search some rows until a deadline, starting from the default learner's tree, and draft what is found."""

import threading
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import cached_property
from math import inf
from time import monotonic

import numpy as np

from treewise import threads
from treewise.arrays import Floats, Ints
from treewise.engine.placement import place_thresholds
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.draft import HEAVIEST, Draft, DraftNode
from treewise.learn.folds import Progress
from treewise.learn.greedy import row_count
from treewise.learn.learner import Job, Learner
from treewise.learn.optimal.orders import entries, is_covered, sort_keys
from treewise.learn.optimal.problem import Problem
from treewise.learn.optimal.search import BranchAndBound, Solution
from treewise.learn.optimal.stumps import BATCH, budget
from treewise.learn.prune.complexity import Path, prune_to, weakest_links
from treewise.table.encode import infinite_value
from treewise.tree.model import Proof
from treewise.tree.nodes import Tree

# With fewer entries in its orders, a search is over before a first tree or a second thread could help.
_FEW_ENTRIES = 4_000
_MOST_ENTRIES = 200_000_000
_MOST_THREADS = 16


class Solver:
    def __init__(self, job: Job, data: Dataset, default: Learner) -> None:
        self._job, self._data, self._default = job, data, default
        self._depth, self._columns = int(job.settings.max_depth or 0), data.source.schema.columns
        min_leaf, alpha = row_count(job.settings.min_samples_leaf, len(data)), job.settings.ccp_alpha
        self._problem = Problem.of(data, job.costs, min(min_leaf, len(data)), float(alpha or 0))
        self._search = BranchAndBound(self._problem)
        orders: list[Ints] = []
        self._features, self._partly_covered = [], []
        for feature, column in enumerate(self._columns):
            values = self._values(feature)
            if np.isinf(values).any():
                raise infinite_value(column.name)
            self._partly_covered += [] if is_covered(values, column) else [column.name]
            for order in map(entries, sort_keys(values, column, data)):
                if (order & 1).any() or not orders:
                    orders.append(order)
                    self._features.append(feature)
            if len(orders) * len(data) > _MOST_ENTRIES:
                raise TreewiseError(
                    f"This table is too large for {option('algorithm', 'optimal')}. Use fewer rows."
                )
        self._orders = np.array(orders)

    def best(self, leaves: int, deadline: float, progress: Progress | None = None) -> tuple[Tree, Proof]:
        """The best tree of at most so many leaves that can be found in time."""
        problem, size = self._problem, self._orders.size
        is_quick = min(self._depth, leaves - 1) < 3 or size < _FEW_ENTRIES
        # The default's tree may group categories in a way that the search does not cover.
        first = None if is_quick and not self._partly_covered else self._first_tree(leaves)
        limit = inf if first is None else self._objective(first) + 10 * problem.rounding
        budget.foresee(size * BATCH * 10.0 ** (min(self._depth, leaves - 1) - 1))
        draft, found = self._until(deadline, progress, lambda: self._solve(leaves, limit, is_quick))
        tree, stopped = self._job.refit(draft, self._data), bool(problem.stop[0])
        if stopped or found.value > limit:
            tree = min(tree, self._first_tree(leaves), key=self._objective)
        gap = problem.gap(self._objective(tree), found.lower, leaves) if stopped else 0.0
        limits = self._depth, leaves, problem.min_leaf, float(self._job.settings.ccp_alpha or 0)
        return tree, Proof(*limits, tuple(self._partly_covered), gap, stopped)

    def _until(
        self, deadline: float, progress: Progress | None, work: Callable[[], tuple[Draft, Solution]]
    ) -> tuple[Draft, Solution]:
        """Do the work on another thread, so that this one can watch the clock and hear Ctrl-C."""
        start, stop, done, results = monotonic(), self._problem.stop, threading.Event(), []
        stop[0] = start >= deadline

        def watch() -> None:
            try:
                while not done.wait(min(0.1, deadline - monotonic())) and (now := monotonic()) < deadline:
                    if progress:
                        progress((now - start) / (deadline - start))
            finally:
                stop[0] |= not done.is_set()

        def search() -> None:
            try:
                results.append(work())
            finally:
                done.set()

        with closing(threads.Team(2)) as pair:
            pair.map(lambda task: task(), [watch, search])
        return results[0]

    def _solve(self, leaves: int, limit: float, is_quick: bool) -> tuple[Draft, Solution]:
        search, draft = self._search, Draft(self._data.source.schema)
        with threads.team(self._job.settings.n_jobs, 1 if is_quick else _MOST_THREADS) as team:
            root = search.solve(self._orders, self._depth, leaves, limit, team=team, ties=True)
            waiting: list[tuple[DraftNode, Ints, int, int, Solution | None]]
            waiting = [(draft.root, self._orders, self._depth, leaves, root)]
            for node, orders, depth, most, found in waiting:
                if found and found is not root and min(depth, most - 1) > 1 and not self._problem.stop[0]:
                    # Which of several equal subtrees was found depends on the order of the search.
                    bound = found.value + 10 * self._problem.rounding
                    earliest = search.solve(orders, depth, most, bound, found.lower, team, ties=True)
                    found = earliest if earliest.value <= bound else found
                if not (found and found.split) and min(depth, most - 1) > 0:
                    found = search.stump(orders)
                if found and found.split:
                    sides = search.sides(orders, *found.split)
                    children = self._split(
                        node, self._features[found.split[0]], *(side[0] >> 1 for side in sides)
                    )
                    waiting += zip(children, sides, [depth - 1] * 2, found.leaves, found.sides, strict=True)
        return draft, root

    def _split(self, node: DraftNode, feature: int, *rows: Ints) -> list[DraftNode]:
        """Make `node` divide the two sets of rows, and return the child for each."""
        column, values = self._columns[feature], self._values(feature)
        first, second = (side[~np.isnan(side)] for side in (values[rows[0]], values[rows[1]]))
        gaps = 0 if len(first) < len(rows[0]) else 1 if len(second) < len(rows[1]) else HEAVIEST
        if column.is_category and not column.ordered:
            codes = [np.unique(side).astype(int).tolist() for side in (first, second)]
            if not len(first):
                return node.split_subsets(feature, codes[1], [], 1)[::-1]
            return node.split_subsets(feature, codes[0], codes[1], gaps)
        if not len(first) or not len(second):
            return node.split_presence(feature)[:: 1 if len(first) else -1]
        low, high = first.max(keepdims=True), second.min(keepdims=True)
        is_number = column.kind in ("number", "category")
        cuts = place_thresholds(low, high, short=True) if is_number else column.cuts_between(low, high)
        return node.split_at(feature, float(cuts[0]), gaps)

    def _values(self, feature: int) -> Floats:
        found = self._data.source.each_column(np.take, {feature: (self._data.positions,)})
        return np.asarray(found[feature], float)

    @cached_property
    def _grown(self) -> Tree:
        """The default learner's tree within the same limits, unpruned."""
        job = self._job
        unset = dict.fromkeys(("time_limit", "criterion", "ccp_alpha", "cv", "cv_rule"))
        given = replace(job.given, algorithm="auto", prune="none", max_depth=self._depth, **unset)  # type: ignore[arg-type]
        settings = given.resolved(self._data.target.task)
        tree = self._default(
            replace(job, data=self._data, settings=settings, given=given, progress=None)
        ).model.tree
        return job.refit(Draft.of(tree), self._data)

    def _first_tree(self, leaves: int) -> Tree:
        """That tree within `leaves`, without the splits that do not pay their price."""
        tree = prune_to(self._grown, leaves=leaves)
        errors = tree.loss.errors(tree) / self._problem.unit
        return Path(tree, weakest_links(tree, errors)).prune(self._problem.price).after

    def _objective(self, tree: Tree) -> float:
        errors = tree.loss.errors(tree)[tree.n_children == 0]
        return float(errors.sum() / self._problem.unit + self._problem.price * tree.n_leaves)
