"""Each leaf as a *segment* of some rows: how many it gets, how they turn out, and whether that has changed.

A row's *outcome* is its number, or else 1 if it has the class of interest and 0 if not. Where there is no
such class, a leaf's own predicted class stands for it.

The *population stability index* is the sum over the leaves of (p - q) ln(p / q), for a leaf's share p of
the new rows and q of the training rows. Going from half and half to 60% and 40% gives 0.04.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import log, sqrt
from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Bools, Floats, Ints
from treewise.assess.drift import ColumnCounts
from treewise.assess.units import Z, effective_rows, widening, wilson
from treewise.table.encode import Features
from treewise.tree.nodes import Tree
from treewise.tree.predict import Visits, apply, visits
from treewise.tree.remote import each_part

# A leaf with fewer rows than this, new or in training, is never marked as moved.
FEWEST_ROWS = 10
_FEW_A_LEAF = 5
# A bound on the chance that rows like the training rows have any leaf marked.
_FALSE_ALARMS = 0.05
# The usual reading of the index: under the first is stable, and over the second a large shift.
_SOME_SHIFT, _LARGE_SHIFT = 0.1, 0.25


class Placed(NamedTuple):
    """Where some rows end, and what their tested columns hold."""

    leaf: Ints  # as `apply` gives it
    parts: Visits | None  # every leaf of every row, if the tree blends
    column_counts: ColumnCounts

    @staticmethod
    def of(tree: Tree, features: Features) -> "Placed":
        placed = Placed.joined(each_part(features, _place, (), tree))
        return placed._replace(column_counts=placed.column_counts.with_unseen(tree, features))

    @staticmethod
    def joined(batches: Sequence["Placed"]) -> "Placed":
        leaves, visited, counts = zip(*batches, strict=True)
        starts = np.cumsum([0, *map(len, leaves)])
        parts = [
            one._replace(row=one.row + start) for one, start in zip(visited, starts, strict=False) if one
        ]
        return Placed(np.concatenate(leaves), _joined(parts) if parts else None, ColumnCounts.joined(counts))


def _place(features: Features, tree: Tree) -> Placed:
    parts = _joined(list(visits(tree, features))) if tree.blends else None
    return Placed(apply(tree, features), parts, ColumnCounts.of(tree, features))


def _joined(batches: Sequence[Visits]) -> Visits:
    """In the order of the rows, so that sums do not depend on how the rows were divided."""
    order = np.argsort(np.concatenate([batch.row for batch in batches]), kind="stable")
    return Visits(*(np.concatenate(parts)[order] for parts in zip(*batches, strict=True)))


class Observed(NamedTuple):
    """For each node, the outcomes of those of its rows that have one. NaN where there are none."""

    rows: Floats
    effective: Floats  # how many independent rows of equal weight they are worth
    mean: Floats
    variance: Floats


@dataclass(frozen=True, eq=False)
class Segments:
    """Every array has an entry for each node, of which only the leaves' mean anything."""

    tree: Tree
    placed: Placed
    actual: Floats | None = None  # each row's number or position in the classes; NaN where unknown
    weights: Floats | None = None
    units: Ints | None = None

    @cached_property
    def _whole_rows(self) -> Visits:
        leaf = self.placed.leaf
        return Visits(np.arange(len(leaf)), leaf, np.ones(len(leaf)))

    def _by_leaf(self, leaf: Ints, amounts: Array | None = None) -> Floats:
        return np.bincount(leaf, amounts, self.tree.n_nodes).astype(float)

    @cached_property
    def rows(self) -> Floats:
        return self._by_leaf(self.placed.leaf)

    @property
    def share(self) -> Floats:
        weight = self._by_leaf(self.placed.leaf, self.weights)
        return _ratio(weight, weight.sum())

    @property
    def training_share(self) -> Floats:
        amounts = self.tree.rows if self.weights is None else self.tree.true_weight
        return _ratio(amounts, amounts[0])

    @cached_property
    def column(self) -> Ints:
        """The column of `tree.value` that each node's outcome is about."""
        positive = self.tree.target.positive
        return self.tree.label if positive is None else np.full(self.tree.n_nodes, positive)

    @property
    def predicted(self) -> Floats:
        return self.tree.value[np.arange(self.tree.n_nodes), self.column]

    @cached_property
    def trained(self) -> Floats:
        """The outcome in training."""
        own = self.tree.own_value[np.arange(self.tree.n_nodes), self.column]
        return np.where(self.tree.weight > 0, own, np.nan)

    @property
    def training_lift(self) -> Floats:
        return self._lift(self.trained, self.tree.own_value[0, self.column])

    @cached_property
    def observed(self) -> Observed:
        return self._observe(self._whole_rows, self._outcomes(self._whole_rows))

    @cached_property
    def overall(self) -> Floats:
        """Over all the rows: the share of each class, or the mean."""
        assert self.actual is not None
        known = ~np.isnan(self.actual)
        actual, weights = (
            self.actual[known],
            np.ones(known.sum()) if self.weights is None else self.weights[known],
        )
        if self.tree.is_regression:
            return _ratio(np.array([actual @ weights]), weights.sum())
        return _ratio(np.bincount(actual.astype(np.intp), weights, len(self.tree.classes)), weights.sum())

    @property
    def lift(self) -> Floats:
        return self._lift(self.observed.mean, self.overall[self.column])

    def _lift(self, outcomes: Floats, overall: Floats) -> Floats:
        """A ratio says nothing of numbers that may be of either sign."""
        return _ratio(outcomes, overall * (self.tree.own_value.min() >= 0))

    @cached_property
    def interval(self) -> tuple[Floats, Floats]:
        """95%: Wilson's for a rate, and Student's for a mean."""
        rows, effective, mean, variance = self.observed
        if self.tree.classes:
            return wilson(mean, effective)
        reach = Z * widening(effective) * np.sqrt(_ratio(variance, (effective - 1) * (rows > 1)))
        return mean - reach, mean + reach

    def _outcomes(self, found: Visits) -> Floats:
        assert self.actual is not None
        actual = self.actual[found.row]
        if self.tree.is_regression:
            return actual
        return np.where(np.isnan(actual), np.nan, actual == self.column[found.leaf])

    def _observe(self, found: Visits, outcomes: Floats) -> Observed:
        weight = found.share if self.weights is None else found.share * self.weights[found.row]
        kept = ~np.isnan(outcomes) & (weight > 0)
        row, leaf, share = found.row[kept], found.leaf[kept], found.share[kept]
        weight, outcomes = weight[kept], outcomes[kept]
        weight = weight / weight.max(initial=0)
        total, rows = self._by_leaf(leaf, weight), self._by_leaf(leaf, share)
        mean = _ratio(self._by_leaf(leaf, weight * outcomes), total)
        variance = _ratio(self._by_leaf(leaf, weight * np.square(outcomes - mean[leaf])), total)
        effective = np.minimum(_ratio(total**2, self._by_leaf(leaf, weight**2)), rows)
        if self.units is not None and len(leaf):
            order = np.argsort(leaf, kind="stable")
            for own in np.split(order, np.flatnonzero(np.diff(leaf[order])) + 1):
                units = np.unique(self.units[row[own]], return_inverse=True)[1]
                at = leaf[own[0]]
                effective[at] = min(effective_rows(outcomes[own], weight[own], units), rows[at])
        return Observed(rows, effective, mean, variance)

    @cached_property
    def stability(self) -> Floats:
        """Each leaf's part of the population stability index. An empty leaf counts as half a row."""
        found, tree = self.placed.parts or self._whole_rows, self.tree
        counts = self._by_leaf(found.leaf, found.share), tree.rows
        new, old = (
            np.maximum(rows, 0.5) / max(n, 1)
            for rows, n in zip(counts, (len(self.placed.leaf), tree.rows[0]), strict=True)
        )
        # Half of a few rows may be more than the leaf was ever likely to get.
        new, old = (
            np.where(counts[0] > 0, new, np.minimum(new, old)),
            np.where(counts[1] > 0, old, np.minimum(new, old)),
        )
        return np.where(tree.n_children == 0, (new - old) * np.log(new / old), 0)

    @property
    def shift(self) -> str:
        """The index in words. By chance alone, it is about a chi-squared over the number of rows."""
        index, freedom, n_rows = self.stability.sum(), self.tree.n_leaves - 1, len(self.placed.leaf)
        if index < _SOME_SHIFT and n_rows >= FEWEST_ROWS:
            return "stable"
        if self.units is not None:
            n_rows = len(np.unique(self.units))
        by_chance = (freedom + 4 * sqrt(2 * freedom) + 6) * (1 / n_rows + 1 / self.tree.rows[0])
        if min(n_rows, self.tree.rows[0]) < _FEW_A_LEAF * self.tree.n_leaves:
            by_chance *= 2  # leaves of a row or two vary more than that
        if n_rows < FEWEST_ROWS or index <= by_chance:
            return "too few rows to tell"
        return "a large shift" if index > _LARGE_SHIFT else "some shift"

    @property
    def can_compare(self) -> bool:
        """Whether these rows' outcomes are weighed as the training rows' were."""
        is_weighted = self.weights is not None and bool(np.ptp(self.weights))
        is_uneven = not np.allclose(
            self.tree.true_weight / self.tree.true_weight[0], self.tree.rows / self.tree.rows[0]
        )
        return (
            self.actual is not None
            and (self.tree.is_weighted or not is_weighted)
            and (is_weighted or not is_uneven)
        )

    @cached_property
    def moved(self) -> Bools:
        """Whether a leaf's outcome differs from training's by more than chance, over all the leaves, allows.

        The training figure is first moved towards the new one, since every split above the leaf was picked
        for looking good on the training rows.
        """
        tree, found = self.tree, self.placed.parts or self._whole_rows
        outcomes = self._outcomes(found)
        new = self._observe(found, outcomes)
        n_trained = np.where(tree.rows > 0, tree.rows * _ratio(new.effective, new.rows), np.nan)
        leeway = _leeway(tree)
        if tree.classes:
            nearest = np.clip(new.mean, *wilson(self.trained, n_trained, leeway))
            evidence = _deviance(new.mean, new.effective, nearest, n_trained)
        elif tree.loss.value_name == "mean":
            errors = np.sqrt(np.maximum(new.variance, tree.spread**2))
            gap = np.maximum(np.abs(new.mean - self.trained) - leeway * errors / np.sqrt(n_trained), 0)
            rounding = 1e-9 * np.abs(self.trained)
            evidence = _ratio(gap**2, (errors + rounding + 1e-150) ** 2 * (1 / new.effective + 1 / n_trained))
        else:  # a quantile has moved if too many rows lie on one side of it
            quantile, evidence = getattr(tree.loss, "quantile", 0.5), np.zeros(tree.n_nodes)
            for side, usual in ((-1, quantile), (1, 1 - quantile)):
                is_beyond = np.heaviside(side * (outcomes - self.trained[found.leaf]), 0)
                beyond = self._observe(found, is_beyond).mean
                nearest = np.minimum(beyond, wilson(usual, n_trained, leeway)[1])
                evidence = np.maximum(evidence, _deviance(beyond, new.effective, nearest, n_trained))
        is_tested = (new.rows >= FEWEST_ROWS) & (tree.rows >= FEWEST_ROWS)
        # Chernoff's bound: a deviance is over d with a chance below 2 exp(-d / 2).
        moved: Bools = is_tested & (evidence > 2 * log(2 * max(is_tested.sum(), 1) / _FALSE_ALARMS))
        return moved


def _leeway(tree: Tree) -> Floats:
    """By how many standard errors the choice of the splits above each node may have flattered its figure.

    In squares, the best of some splits of pure noise gains about 2, or 1 for each category that it sorts.
    """
    squares = np.zeros(tree.n_nodes)
    for level in tree.levels[1:]:
        parents = tree.parent[level]
        squares[level] = squares[parents] + np.maximum(tree.n_listed[parents], 2)
    return np.sqrt(squares)


def _deviance(rate: Floats, n: Floats, other: Floats, n_other: Floats) -> Floats:
    """The likelihood-ratio statistic for two rates being the same."""
    pooled, deviance = (rate * n + other * n_other) / (n + n_other), np.zeros(len(rate))
    for own, count in ((rate, n), (other, n_other)):
        for share, expected in ((own, pooled), (1 - own, 1 - pooled)):
            deviance += 2 * count * share * np.log(np.maximum(share, 1e-300) / np.maximum(expected, 1e-300))
    return deviance


def _ratio(amounts: Array, whole: Array | float) -> Floats:
    return amounts / np.where(whole > 0, whole, np.nan)
