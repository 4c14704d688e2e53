"""The few best splits of some rows, found quickly with no compiled kernel.

NumPy adds up each column's rows by value, which is enough to rank the columns. Each of the leaders is then
boiled down to a few weighted rows that have the same best split, and the engine finds it among those.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from treewise import jit
from treewise.arrays import Array, Floats, Ints
from treewise.engine.layout import Rules
from treewise.engine.shard import Sample, is_cut
from treewise.engine.source import LocalSource
from treewise.engine.working import Growth
from treewise.learn.candidates import BestSplit, best_splits
from treewise.table.encode import Features
from treewise.table.schema import Schema

# Up to this many cells, the engine is as quick on the rows themselves.
_FEW_CELLS = 1_500
_MOST_ORDERS = 8


def leading_splits(growth: Growth, most: int, wanted: Iterable[int] = ()) -> tuple[list[BestSplit], Floats]:
    """As `best_splits`, for a table in memory and no limit on leaves. Only the leaders and the `wanted`
    columns are sure to have their share."""
    assert isinstance(growth.source, LocalSource)
    features, rules, sample = growth.source.features, growth.rules, growth.sample
    columns = features.schema.columns
    if rules.needs_loss_search:
        return best_splits(growth, most)
    with jit.without_compiling():
        if len(sample.y) * len(columns) <= _FEW_CELLS:
            return best_splits(growth, most)
        table = features.stack(range(len(columns)), slice(None) if sample.rows is None else sample.rows)
        tables = [
            _ByValue(values, sample, rules, is_cut(c, rules))
            for values, c in zip(table, columns, strict=True)
        ]
        order = np.argsort([-by_value.gain for by_value in tables], kind="stable").tolist()
        found, shares = [], np.full(len(columns), np.nan)
        for feature in {*order[:most], *wanted}:
            values, few = tables[feature].few_rows()
            alone = Features(Schema((columns[feature],)), len(values), {0: values})
            for split in best_splits(replace(growth, source=LocalSource(alone, 1), sample=few), 1)[0]:
                found.append(split._replace(feature=feature))
                shares[feature] = split.share
    return sorted(found, key=lambda split: (-round(split.share, 10), split.feature))[:most], shares


class _ByValue:
    """One column's sums for each value: weight by class, or else weight, residuals and their squares.

    `gain` is that of its best split; for subsets and more than two classes, of one that is nearly the best.
    """

    def __init__(self, column: Floats, sample: Sample, rules: Rules, is_cut: bool) -> None:
        self._rules, self._shared = rules, sample.shared
        self._values, rank = np.unique(column, return_inverse=True)
        weights, size = 1.0 if sample.weights is None else sample.weights, len(self._values)
        sums: Array
        if n_classes := rules.n_classes:
            sums = np.bincount(rank * n_classes + sample.y, sample.weights, size * n_classes).reshape(
                size, -1
            )
        else:
            residuals = sample.y - sample.y.mean()
            sums = np.column_stack([np.bincount(rank, weights * residuals**power) for power in range(3)])
        self._sums, has_gaps = sums.astype(float), bool(np.isnan(self._values[-1]))
        sums = self._sums[:-1] if has_gaps and rules.fractional else self._sums
        self.gain = -np.inf
        if len(sums) < 2:
            return
        if is_cut:
            self._cut(sums, has_gaps and not rules.fractional)
        elif rules.multiway:
            self.gain = self._purity(sums).sum() - self._purity(sums.sum(axis=0))
        else:
            weight = sums.sum(axis=1) if n_classes else sums[:, 0]
            slots = np.argsort(-sums.sum(axis=0))[:_MOST_ORDERS] if n_classes > 2 else [1]
            orders = np.argsort(sums[:, slots] / weight[:, None], axis=0)
            self.gain = self._gains(np.cumsum(sums[orders], axis=0)[:-1], sums.sum(axis=0)).max()

    def _cut(self, sums: Floats, has_gaps: bool) -> None:
        """Find the best cut, and make all the values on each side of it one."""
        left, total = np.cumsum(sums, axis=0)[:-1], sums.sum(axis=0)
        gains = self._gains(left, total)
        if has_gaps:
            gains[:-1] = np.maximum(gains[:-1], self._gains(left[:-1] + sums[-1], total))
        self.gain = gains.max()
        cut = int(np.argmax(gains >= self.gain - 1e-10 * abs(self.gain)))
        starts: Ints = np.unique([0, cut + 1, len(self._values) - 1 if np.isnan(self._values[-1]) else 0])
        self._values = self._values[np.maximum(starts, cut)]
        self._sums = np.add.reduceat(self._sums, starts)

    def _gains(self, left: Floats, total: Floats) -> Floats:
        return self._purity(left) + self._purity(total - left) - self._purity(total)

    def _purity(self, sums: Floats) -> Floats:
        """As `engine.criteria` defines it."""
        amounts = np.maximum(sums, 1e-100) if self._rules.n_classes else sums[..., 1:2]
        weight = amounts.sum(axis=-1) if self._rules.n_classes else np.maximum(sums[..., 0], 1e-100)
        purity: Floats = (
            (amounts * np.log2(amounts)).sum(axis=-1) - weight * np.log2(weight)
            if self._rules.entropy
            else (amounts * amounts).sum(axis=-1) / weight
        )
        return purity

    def few_rows(self) -> tuple[Floats, Sample]:
        """Values, and rows with the same sums. In regression, each value has two: either side of its mean."""
        if self._rules.n_classes:
            rank, label = np.nonzero(self._sums)
            return self._values[rank], Sample(None, label, self._sums[rank, label], self._shared)
        weight = self._sums[:, 0]
        mean, squares = self._sums[:, 1] / weight, self._sums[:, 2] / weight
        spread = np.sqrt(np.maximum(squares - mean * mean, 0))
        rows = Sample(None, np.append(mean - spread, mean + spread), np.tile(weight / 2, 2), self._shared)
        return np.tile(self._values, 2), rows
