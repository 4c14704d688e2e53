"""What the search minimises: a tree's weighted error, cost or squared error, plus a price for each leaf."""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Bools, Floats, Ints
from treewise.learn.dataset import Dataset

# As parts of one leaf's error. Every leaf has this least price, so among equals the smallest tree wins.
_LEAST_PRICE, _ROUNDING = 1e-10, 1e-12


class Problem(NamedTuple):
    """The rows as kernels read them. `base` and `gain` are defined in stumps.py."""

    n_classes: int  # 0 for numbers
    label: Ints
    weight: Array  # float32 where sums of it are exact, since twice as many fit in a vector
    sums: Floats  # the weight times the row's number, less the mean
    base: Floats
    worst: Floats  # the most that a row can add to the error of a best tree
    # For the true class c, entries `first_saving[c]` up to the next class's say what each `guess` saves.
    first_saving: Ints
    guess: Ints
    saving: Array
    min_leaf: int
    price: float
    rounding: float  # objectives this close are equal
    unit: float  # the user's error for an objective of 1
    stop: Bools  # its one entry is set to end the search

    @staticmethod
    def of(data: Dataset, costs: Floats | None, min_leaf: int, alpha: float) -> "Problem":
        """`alpha` is a leaf's price for each unit of weight."""
        n_classes, unit = len(data.target.classes), 1.0
        weight = np.ones(len(data)) if data.weights is None else data.weights.astype(float)
        label, sums = np.zeros(len(data), np.int32), np.zeros(len(data))
        true = guess = np.arange(n_classes)
        saving = most = np.ones(n_classes)
        if costs is not None:
            most = costs.max(axis=1)
            true, guess = np.nonzero(most[:, None] - costs)
            saving = most[true] - costs[true, guess]
        if n_classes:
            label = data.y.astype(np.int32)
            base = worst = weight * most[label]
        else:
            # Scaled so that no product of sums overflows.
            y = data.y - np.average(data.y, weights=weight)
            reach = max(float(np.abs(y).max()), 1e-150)
            y, weight, unit = y / reach, weight / weight.max(), reach**2 * float(weight.max())
            sums, base, worst = weight * y, weight * y**2, weight * np.maximum(y - y.min(), y.max() - y) ** 2
        scale = float(base.sum()) or 1.0
        is_whole = not ((weight % 1).any() or (saving % 1).any() or (most % 1).any())
        dtype = np.float32 if n_classes and is_whole and max(scale, len(data)) < 2**24 else np.float64
        rows = label, weight.astype(dtype), sums, base, worst
        savings = np.searchsorted(true, np.arange(n_classes + 1)), guess.copy(), saving.astype(dtype)
        price = min(alpha * data.total_weight / unit, scale) + _LEAST_PRICE * scale
        return Problem(
            n_classes, *rows, *savings, min_leaf, price, _ROUNDING * scale, unit, np.zeros(1, bool)
        )

    def gap(self, objective: float, lower: float, leaves: int) -> float:
        """How far above the best a tree may be, in the user's units, given a lower bound."""
        least_price = self.rounding * _LEAST_PRICE / _ROUNDING
        gap = objective - lower
        if self.weight.dtype == np.float32 and self.price < 2 * least_price:  # every error is a whole number
            return float(max(np.floor(gap + (leaves + 1) * least_price), 0))
        return gap * self.unit if gap > self.rounding else 0.0

    def leaf_errors(self, rows: Ints) -> Floats:
        """The error of one leaf with the first of `rows`, with the first two, and so on."""
        weight = self.weight[rows].astype(float)
        if not self.n_classes:
            gain = np.cumsum(self.sums[rows]) ** 2 / np.cumsum(weight)
        else:
            gain, label = np.zeros(len(rows)), self.label[rows]
            true = np.repeat(np.arange(self.n_classes), np.diff(self.first_saving))
            for guess in np.unique(self.guess[np.bincount(label, minlength=self.n_classes)[true] > 0]):
                saved = np.bincount(true, self.saving * (self.guess == guess), self.n_classes)
                np.maximum(gain, np.cumsum(weight * saved[label]), out=gain)
        errors: Floats = np.cumsum(self.base[rows]) - gain
        return errors
