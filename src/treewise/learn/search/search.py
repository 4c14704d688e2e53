"""The search itself: from binned rows to the best tree of each size, and the size to keep.

The *noise* of a table is the share of its target's variance that a tree leaves on held-out rows. Where
the teacher leaves much, its figure is close enough. The noisier a table is, the more the teacher is trusted
over the labels, and the larger a leaf must be.
"""

from dataclasses import dataclass, replace

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.learn.folds import Fold, Progress
from treewise.learn.search.cuts import Orders
from treewise.learn.search.edges import with_exact_edges
from treewise.learn.search.explorer import Explorer, SearchLimits
from treewise.learn.search.graph import SearchNode, pick, solve
from treewise.learn.search.interactions import opening_cut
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
# The teacher is dropped if a tree on the labels leaves less than this share of its noise.
MISSED_BY_TEACHER = 0.75
# A rival is finished with the splits that gain this share of what the best tree's weakest does.
FINISHING_GAIN = 0.25
MOST_LEAVES = 4096
# Rivals are tried until this much work is done: a fixed amount, and more for each cell of the table.
WORK, WORK_A_CELL, MOST_WORK = 3e7, 1000, 6e8
# This many splits of a first tree have their thresholds made exact.
_SHARPENED = 24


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
        request = replace(request, limits=replace(request.limits, opening=opening_cut(sample)))
        self._sample, self._folds, self._request = sample, folds, request
        n_rows, n_classes = len(sample), sample.n_classes
        luck = sample.design_effect * (min(n_classes - 1, 2) if n_classes else 1)
        least_rows = request.least_rows or min(LEAST_ROWS, max(n_rows // 30, 1))
        self._objective = Objective(n_classes, request.costs, least_rows, luck)
        totals = sample.amounts.sum(axis=0)[:, None]
        self._root_loss = float(self._objective.impurity(totals)[0]) if n_classes else n_rows / 2
        # So many rows score a tree steadily in one fold, seldom need small leaves, and make rivals slow.
        self._is_large = n_rows > 2 * MOST_ROWS_TO_TEACH

    def run(self, progress: Progress) -> Found:
        self._sharpen_bins()
        sample, request = self._sample, self._request
        progress(0.1)
        lesson = self._lesson()
        progress(0.4)
        if lesson and lesson.noise >= LOW_NOISE and not request.teacher_folds:
            trials, noise = None, lesson.noise
        else:
            trials = self._trials_on_labels(min(2 * lesson.noise, LOW_NOISE) if lesson else LOW_NOISE)
            # Forward folds count a level that moves as noise, though the time explains it.
            noise = min(trials.noise, lesson.noise) if lesson and request.teacher_folds else trials.noise
        self._objective = self._at(noise, self._objective)
        share = min(TEACHER_SHARE * min(noise, lesson.noise), 1) ** 0.5 if lesson else 0.0
        prices = self._prices(self._objective, noise, share)
        orders = Orders(lesson.table) if lesson else sample.orders
        amounts = lesson.amounts(sample, share) if lesson else sample.amounts
        if trials is None:
            assert lesson
            trials = self._trials_on_answers(orders, lesson, share, prices)
        progress(0.5)
        if not (lesson and request.rows_are_independent):
            supported = max(trials.most_leaves, 2 ** len(request.limits.first_columns))
            prices = replace(prices, most_leaves=min(prices.most_leaves, supported))
        explorer = self._greedy(orders, amounts, np.arange(len(amounts)), self._objective, prices)
        losses = self._improve(explorer, prices, progress)
        n_extra = len(amounts) - len(sample)
        return Found(sample, explorer.root, losses, prices, self._objective, trials, share, n_extra)

    def _prices(self, objective: Objective, noise: float, teacher_share: float) -> Prices:
        most, is_budget = self._request.most_leaves, self._request.most_leaves is not None
        leaf = leaf_price(objective, noise, teacher_share, is_budget)
        return Prices(
            self._root_loss,
            bool(objective.n_classes),
            noise,
            leaf,
            min(most or MOST_LEAVES, MOST_LEAVES),
            is_budget,
        )

    def _greedy(
        self, orders: Orders, amounts: Floats, rows: Ints, objective: Objective, prices: Prices
    ) -> Explorer:
        limits = self._request.limits
        if self._request.least_rows or limits.least_to_split > 2:
            # The user's limits are for the whole table, so a fold has its share of them.
            share = np.count_nonzero(rows < len(self._sample)) / len(self._sample)
            limits = replace(limits, least_to_split=limits.least_to_split * share)
            objective = replace(objective, least_rows=max(objective.least_rows * share, 1))
        explorer = Explorer(orders, amounts, rows, objective, limits)
        explorer.start(
            FINISHING_GAIN * prices.leaf, prices.is_past_best, on_labels=amounts is self._sample.amounts
        )
        return explorer

    def _sharpen_bins(self) -> None:
        sample, objective = self._sample, self._objective
        if not all(bins.is_exact for bins in sample.table.bins):
            rows = np.arange(len(sample))
            first = Explorer(sample.orders, sample.amounts, rows, objective, self._request.limits)
            first.start(
                3 * objective.luck * (1 if sample.n_classes else 0.1), lambda losses: len(losses) > _SHARPENED
            )
            self._sample = with_exact_edges(sample, first.root, objective)
            if self._request.limits.opening:  # its bin may have another number now
                limits = replace(self._request.limits, opening=opening_cut(self._sample))
                self._request = replace(self._request, limits=limits)

    def _lesson(self) -> Lesson | None:
        sample, folds = self._sample, self._request.teacher_folds or self._folds
        if len(sample) * (1 + sample.targets.shape[1]) > 2 * MOST_ROWS_TO_TEACH:
            return None
        lesson = teach(sample, folds)
        if lesson.noise < LOW_NOISE:
            return lesson
        # The teacher's trees are shallow, and can miss an interaction that one deep tree finds.
        deep = self._tried_on_labels(self._objective, LOW_NOISE, folds[-1:])
        by_luck = len(folds[-1][1]) ** -0.5
        return None if deep.noise + by_luck < MISSED_BY_TEACHER * lesson.noise else lesson

    def _tried_on_labels(self, objective: Objective, likely_noise: float, folds: list[Fold]) -> Trials:
        sample, prices = self._sample, self._prices(self._at(likely_noise, objective), likely_noise, 0.5)
        trees = [
            self._greedy(sample.orders, sample.amounts, rows, objective, prices).root for rows, _ in folds
        ]
        return Trials.of(trees, folds, sample, objective)

    def _trials_on_labels(self, likely_noise: float) -> Trials:
        """These also settle whether leaves of a few rows are allowed."""
        folds = self._folds[-1:] if self._is_large else self._folds
        trials = self._tried_on_labels(self._objective, likely_noise, folds)
        if (
            trials.noise < LOW_NOISE
            and trials.has_enough_errors
            and self._request.least_rows is None
            and not self._is_large
        ):
            any_size = replace(self._objective, least_rows=1)
            if (finer := self._tried_on_labels(any_size, likely_noise, folds)).clearly_beats(trials):
                self._objective, trials = any_size, finer
        return trials

    def _trials_on_answers(self, orders: Orders, lesson: Lesson, share: float, prices: Prices) -> Trials:
        trees = [
            self._greedy(
                orders, lesson.amounts(self._sample, share, fold), rows, self._objective, prices
            ).root
            for fold, (rows, _) in enumerate(lesson.by_fold)
        ]
        return Trials.of(trees, self._folds, self._sample, self._objective)

    def _at(self, noise: float, objective: Objective) -> Objective:
        """With the luck and the least leaf that go with this much noise."""
        least_rows, luck = objective.least_rows, objective.luck
        if not objective.n_classes:
            luck *= max(noise, 1e-6)
        elif self._request.least_rows is None and least_rows == 1:
            luck *= min(3 * noise + 0.02, 1)
        if self._request.least_rows is None and least_rows > 1:
            least_rows = max(least_rows, int(LEAST_ROWS_BY_ROOT * np.sqrt(len(self._sample)) * noise**1.5))
        return replace(objective, least_rows=least_rows, luck=luck)

    def _improve(self, explorer: Explorer, prices: Prices, progress: Progress) -> Floats:
        """Try rivals to the best tree's splits, from the top down, until none or no work is left."""
        work = min(WORK + WORK_A_CELL * self._sample.table.codes.size, MOST_WORK)
        work /= 5 if self._is_large else 1
        losses, explorer.work = solve(explorer.root, MOST_LEAVES), 0.0
        most_leaves = 2 * prices.choose(losses) + 8
        while explorer.work < work:
            leaves = prices.choose(losses)
            # Without a limit, aim a little high: a split that does not pay yet may once it has had rivals.
            leaves = min(leaves + (0 if prices.is_budget else 1 + leaves // 4), len(losses))
            least_gain, spent = FINISHING_GAIN * prices.of_another_leaf(losses, leaves), explorer.work
            for tree, rows in explorer.to_widen(pick(explorer.root, leaves), work / 2):
                explorer.widen(tree, rows, least_gain)
                if explorer.work >= work:
                    break
            if explorer.work == spent:
                break
            losses = solve(explorer.root, most_leaves)
            progress(0.5 + 0.5 * min(explorer.work / work, 1))
        return losses
