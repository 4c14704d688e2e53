"""Score probabilities: how well they rank the rows, and how near they come to what happened.

*AUC* is the chance that a row of a class gets a higher probability of it than a row of another class
does, a tie counting half. If two bad rows get 0.5 and 0.1, and two good rows 0.1 and 0, then three of the
four pairs are in order and one is tied, so it is 3.5 / 4. A row's *placement* is that share among its
own pairs. DeLong's method takes the variance of AUC from the variance of the placements.

A *cut-off* flags the rows whose probability is at least that high.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import nan
from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.assess.units import Z, unit_sums, widening, wilson
from treewise.tree.predict import Forecasts

# A class with less than this share of the training rows is rare: accuracy then says little about it.
RARE = 0.2
# As in scikit-learn, a probability of 0 for what then happens costs 36, and not infinity.
_LEAST_PROBABILITY = float(np.finfo(float).eps)


def is_rare(shares: Floats, positive: int | None) -> bool:
    return positive is not None and bool(0 < shares[positive] < RARE - 1e-9)


class Ranking(NamedTuple):
    """Rows gathered by their probability of one class, highest first."""

    probability: Floats
    rows: Floats
    positives: Floats  # the weight of those in the class
    negatives: Floats

    @staticmethod
    def of(probability: Floats, is_positive: Array, weight: Floats, rows: Floats | None = None) -> "Ranking":
        """An entry may stand for several `rows`."""
        levels, level = np.unique(-probability, return_inverse=True)
        sums = (
            np.bincount(level, part).astype(float)
            for part in (rows, weight * is_positive, weight * ~is_positive)
        )
        return Ranking(0 - levels, *sums)

    def placements(self) -> tuple[Floats, Floats]:
        """At each probability, that of a row in the class and that of a row outside it."""
        above, outranked = (
            (np.cumsum(weight) - weight / 2) / weight.sum() for weight in (self.positives, self.negatives)
        )
        return 1 - outranked, above

    @property
    def auc(self) -> float:
        if not (self.positives.any() and self.negatives.any()):
            return nan
        return min(float(np.average(self.placements()[0], weights=self.positives)), 1.0)

    def cutoffs(self) -> dict[str, Array]:
        """What each probability flags, when taken as the cut-off."""
        found, flagged = np.cumsum(self.positives), np.cumsum(self.positives + self.negatives)
        wrong = np.cumsum(self.negatives)
        with np.errstate(invalid="ignore"):
            return {
                "cutoff": self.probability,
                "flagged": np.cumsum(self.rows).round().astype(np.int64),
                "share_flagged": flagged / flagged[-1],
                "caught": found / found[-1],
                "false_alarms": wrong / wrong[-1],
                "precision": found / flagged,
                "lift": found / flagged / (found[-1] / flagged[-1]),
            }


class _Alike(NamedTuple):
    """Sets of rows that have the same forecast and the same class."""

    forecast: Ints
    actual: Ints
    rows: Floats
    weight: Floats
    squared_weight: Floats
    of_row: Ints


@dataclass(frozen=True, eq=False)
class Rates:
    """The figures of some forecasts, each worked out when first asked for."""

    forecasts: Forecasts
    actual: Ints  # a class beyond the forecasts' own was given no chance
    weights: Floats | None
    units: Ints | None
    positive: int | None

    @cached_property
    def _alike(self) -> _Alike:
        size = int(self.actual.max()) + 1
        keys, of_row = np.unique(
            self.forecasts.of_row.astype(np.int64) * size + self.actual, return_inverse=True
        )
        shares = self._shares
        sums = (np.bincount(of_row, part).astype(float) for part in (None, shares, shares**2))
        return _Alike(keys // size, keys % size, *sums, of_row)  # type: ignore[call-arg]

    @cached_property
    def _shares(self) -> Floats:
        weights = np.ones(len(self.actual)) if self.weights is None else self.weights
        return weights / float(weights.sum())

    @cached_property
    def _given_to_truth(self) -> Floats:
        table, alike = self.forecasts.table, self._alike
        is_known = alike.actual < table.shape[1]
        given: Floats = table[alike.forecast, alike.actual * is_known] * is_known
        return given

    @cached_property
    def log_loss(self) -> float:
        """In nats."""
        return float(self._alike.weight @ -np.log(self._given_to_truth.clip(_LEAST_PROBABILITY))) + 0.0

    @cached_property
    def brier(self) -> float:
        """As in scikit-learn, the squared errors are summed over the classes, and halved if there are two."""
        table, alike = self.forecasts.table, self._alike
        squares = np.einsum("fk,fk->f", table, table)[alike.forecast]
        brier = max(float(alike.weight @ (squares - 2 * self._given_to_truth + 1)), 0.0)
        return brier / 2 if table.shape[1] <= 2 else brier

    def ranking(self, position: int) -> Ranking:
        alike = self._alike
        probability = self.forecasts.table[alike.forecast, position]
        return Ranking.of(probability, alike.actual == position, alike.weight, alike.rows)

    def _rankings(self) -> Iterator[tuple[int, Ranking]]:
        """The class of interest against the rest or, without one, each class that has rows."""
        present = np.unique(self._alike.actual).tolist()
        for position in present if len(present) > 1 else ():
            if self.positive in (None, position) and position < self.forecasts.table.shape[1]:
                yield position, self.ranking(position)

    @cached_property
    def auc(self) -> tuple[float, tuple[float, float]]:
        """The mean AUC of `_rankings`, and its 95% interval."""
        alike = self._alike
        aucs, influence, unmet, fewest = [], np.zeros(len(alike.rows)), 0.0, float(len(self.actual))
        for position, ranking in self._rankings():
            aucs.append(auc := ranking.auc)
            level = np.searchsorted(-ranking.probability, -self.forecasts.table[alike.forecast, position])
            inside = alike.actual == position
            for side, placements in zip((inside, ~inside), ranking.placements(), strict=True):
                gaps, weight = placements[level] - auc, alike.weight[side].sum()
                count = weight**2 / alike.squared_weight[side].sum()
                influence[side] += gaps[side] / weight
                # A few rows may all rank well by luck, so allow for one more that is like the other side's.
                unmet += np.average(gaps[~side] ** 2, weights=alike.weight[~side]) / (count + 1) ** 2
                fewest = min(fewest, count)
        if not aucs:
            return nan, (nan, nan)
        auc = float(np.mean(aucs))
        by_unit = unit_sums(influence[alike.of_row] * self._shares, self.units)
        variance = (np.square(by_unit).sum() + unmet) / len(aucs) ** 2
        if variance < 1e-24:  # every row has the same forecast
            return auc, (auc, auc)
        # Wilson's interval stays within 0..1. It needs the number of trials that would vary as much.
        tempered = (auc * fewest + 0.5) / (fewest + 1)
        low, high = wilson(auc, tempered * (1 - tempered) / variance, Z * widening(len(by_unit)))
        return auc, (float(low), float(high))
