"""The search itself: from binned rows to the best tree of each size, and the size to keep.

The *noise* of a table is the share of its target's variance that the best model at hand leaves on held-out
rows. The noisier it is, the more the teacher is trusted over the labels, and the larger a leaf must be.
"""

from dataclasses import dataclass, replace

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.learn.folds import Fold, Progress
from treewise.learn.search.cuts import Orders
from treewise.learn.search.edges import with_exact_edges
from treewise.learn.search.explorer import Explorer, SearchLimits
from treewise.learn.search.graph import SearchNode, pick, solve
from treewise.learn.search.objective import Objective
from treewise.learn.search.sample import SearchRows
from treewise.learn.search.sizing import Prices, leaf_price
from treewise.learn.search.teacher import Lesson, teach
from treewise.learn.search.trials import Trials

# With more rows than this (fewer, of many classes), the labels alone place a small tree's splits well.
MOST_ROWS_TO_TEACH = 20_000
# The teacher's share of each target is the root of this times the noise, and at most all of it.
TEACHER_SHARE = 1.3
# A leaf has this many rows, unless the table is tiny or held-out rows show that smaller leaves are right.
LEAST_ROWS = 6
# On a noisy table it has up to this times the root of the number of rows.
LEAST_ROWS_BY_ROOT = 0.4
# Under this much noise, trees grown on the labels may beat the teacher, and small leaves are tried.
LOW_NOISE = 0.3
# A rival is finished with the splits that gain this share of what the best tree's weakest does.
FINISHING_GAIN = 0.25
MOST_LEAVES = 4096
# Rivals are tried until this much work is done: a fixed amount, and more for each cell of the table.
WORK, WORK_A_CELL, MOST_WORK = 1.2e8, 3000, 1e9
_WIDENED_AT_ONCE = 4


@dataclass(frozen=True)
class SearchRequest:
    costs: Floats | None
    least_rows: float | None  # in a leaf, if the user set it
    most_leaves: int | None
    limits: SearchLimits
    rows_are_independent: bool  # no groups, copies or time
    # Where the folds run forward in time: others, in which a teacher also learns from the latest rows.
    teacher_folds: list[Fold] | None = None


@dataclass(frozen=True, eq=False)
class Found:
    sample: SearchRows
    root: SearchNode
    losses: Floats  # of the best tree of each size
    prices: Prices
    objective: Objective
    trials: Trials
    teacher_share: float
    n_extra_rows: int

    @property
    def leaves(self) -> int:
        return self.prices.choose(self.losses)


def search(sample: SearchRows, folds: list[Fold], request: SearchRequest, progress: Progress) -> Found:
    return _Search(sample, folds, request).run(progress)


class _Search:
    def __init__(self, sample: SearchRows, folds: list[Fold], request: SearchRequest) -> None:
        self._sample, self._folds, self._request = sample, folds, request
        n_rows, n_classes = len(sample), sample.n_classes
        luck = sample.design_effect * (min(n_classes - 1, 2) if n_classes else 1)
        least_rows = request.least_rows or min(LEAST_ROWS, max(n_rows // 30, 1))
        self._objective = Objective(n_classes, request.costs, least_rows, luck)
        totals = sample.amounts.sum(axis=0)[:, None]
        self._root_loss = float(self._objective.impurity(totals)[0]) if n_classes else n_rows / 2
        self._most_leaves = min(2 * (request.most_leaves or MOST_LEAVES), MOST_LEAVES, n_rows)
        # Before the noise is known, a split on the labels must gain this. Numbers may have very little.
        self._least_gain = luck * (1.5 if n_classes else 0.15)

    def run(self, progress: Progress) -> Found:
        self._sharpen_bins()
        sample, request = self._sample, self._request
        progress(0.1)
        is_small = len(sample) * (1 + sample.targets.shape[1]) <= 2 * MOST_ROWS_TO_TEACH
        lesson = teach(sample, request.teacher_folds or self._folds) if is_small else None
        progress(0.4)
        tries_answers = lesson and lesson.noise >= LOW_NOISE and not request.teacher_folds
        trials = None if tries_answers else self._trials_on_labels()
        noise = min(lesson.noise if lesson else 1.0, trials.noise if trials else 1.0)
        self._allow_for(noise)
        share = min(TEACHER_SHARE * noise, 1) ** 0.5 if lesson else 0.0
        leaf = leaf_price(self._objective, noise, share, is_budget=request.most_leaves is not None)
        orders = Orders(lesson.table) if lesson else sample.orders
        amounts = lesson.amounts(sample, share) if lesson else sample.amounts
        if trials is None:
            assert lesson
            trials = self._trials_on_answers(orders, lesson, share, leaf)
        progress(0.5)
        allowed = request.most_leaves or MOST_LEAVES
        if not (lesson and request.rows_are_independent):
            allowed = min(allowed, max(trials.most_leaves, 2 ** len(request.limits.first_columns)))
        prices = Prices(
            self._root_loss, bool(sample.n_classes), noise, leaf, allowed, request.most_leaves is not None
        )
        explorer = self._greedy(orders, amounts, np.arange(len(amounts)), FINISHING_GAIN * leaf)
        losses = self._improve(explorer, prices, progress)
        n_extra = len(amounts) - len(sample)
        return Found(sample, explorer.root, losses, prices, self._objective, trials, share, n_extra)

    def _greedy(
        self,
        orders: Orders,
        amounts: Floats,
        rows: Ints,
        least_gain: float,
        objective: Objective | None = None,
    ) -> Explorer:
        explorer = Explorer(orders, amounts, rows, objective or self._objective, self._request.limits)
        # A split that removes less than this could not pay for itself in a tree of a size worth reading.
        negligible = 5e-5 * self._root_loss * len(rows) / len(amounts)
        explorer.start(max(least_gain, negligible), self._most_leaves)
        return explorer

    def _sharpen_bins(self) -> None:
        sample, objective = self._sample, self._objective
        if not all(bins.is_exact for bins in sample.table.bins):
            first = Explorer(
                sample.orders, sample.amounts, np.arange(len(sample)), objective, self._request.limits
            )
            first.start(max(2 * self._least_gain, 1e-3 * self._root_loss), 64)
            self._sample = with_exact_edges(sample, first.root, objective)

    def _trials_on_labels(self) -> Trials:
        """These also settle whether leaves of a few rows are allowed."""

        def tried(objective: Objective, least_gain: float) -> Trials:
            sample, folds = self._sample, self._folds
            trees = [
                self._greedy(sample.orders, sample.amounts, rows, least_gain, objective) for rows, _ in folds
            ]
            return Trials.of([tree.root for tree in trees], folds, sample, objective)

        trials = tried(self._objective, self._least_gain)
        if trials.noise < LOW_NOISE and self._request.least_rows is None:
            any_size = replace(self._objective, least_rows=1)
            if (finer := tried(any_size, self._least_gain / 3)).clearly_beats(trials):
                self._objective, trials = any_size, finer
        return trials

    def _trials_on_answers(self, orders: Orders, lesson: Lesson, share: float, least_gain: float) -> Trials:
        trees = [
            self._greedy(orders, lesson.amounts(self._sample, share, fold), rows, least_gain).root
            for fold, (rows, _) in enumerate(lesson.by_fold)
        ]
        return Trials.of(trees, self._folds, self._sample, self._objective)

    def _allow_for(self, noise: float) -> None:
        least_rows, luck = self._objective.least_rows, self._objective.luck
        if not self._sample.n_classes:
            luck *= max(noise, 1e-6)
        elif self._request.least_rows is None and least_rows == 1:
            luck *= min(3 * noise + 0.02, 1)
        if self._request.least_rows is None and least_rows > 1:
            least_rows = max(least_rows, int(LEAST_ROWS_BY_ROOT * np.sqrt(len(self._sample)) * noise**1.5))
        self._objective = replace(self._objective, least_rows=least_rows, luck=luck)

    def _improve(self, explorer: Explorer, prices: Prices, progress: Progress) -> Floats:
        """Try rivals to the best tree's splits, from the top down, until none or no work is left."""
        work = min(WORK + WORK_A_CELL * self._sample.table.codes.size, MOST_WORK)
        losses, explorer.work = solve(explorer.root, self._most_leaves), 0.0
        most_leaves = min(self._most_leaves, 2 * prices.choose(losses) + 8)
        while explorer.work < work:
            leaves = prices.choose(losses)
            # Without a limit, aim a little high: a split that does not pay yet may once it has had rivals.
            leaves = min(leaves + (0 if prices.is_budget else 1 + leaves // 4), len(losses))
            if not (nodes := explorer.to_widen(pick(explorer.root, leaves))):
                break
            least_gain = FINISHING_GAIN * prices.of_another_leaf(losses, leaves)
            for start in range(0, len(nodes), _WIDENED_AT_ONCE):
                if explorer.work < work:
                    explorer.widen(nodes[start : start + _WIDENED_AT_ONCE], least_gain, 2 * leaves + 4)
            losses = solve(explorer.root, most_leaves)
            progress(0.5 + 0.5 * min(explorer.work / work, 1))
        return losses
