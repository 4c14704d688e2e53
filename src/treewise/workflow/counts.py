"""Divide a table of counts by its cases.

A *table of counts* has one row for each combination of values and class, and its weight says how many
*cases* had them. Holding out a whole row would remove a class from its combination, so a tree would be
scored on just the answers that it was never shown.
"""

from dataclasses import replace
from math import prod

import numpy as np

from treewise.arrays import Array, Ints
from treewise.engine.source import LocalSource
from treewise.learn.dataset import Dataset

# Each case is scored as a row of its own, so there is a limit.
_MOST_CASES = 2_000_000
_MOST_ROWS = 5_000
# The table must list at least this share of all combinations.
_LEAST_LISTED = 0.25


def is_table_of_counts(data: Dataset) -> bool:
    weights = data.weights
    if weights is None or weights.max() <= 1 or (weights % 1).any() or not data.target.classes:
        return False
    if len(data) > _MOST_ROWS or data.total_weight > _MOST_CASES or not isinstance(data.source, LocalSource):
        return False
    if data.time is not None or data.units is not None:
        return False
    asked = dict.fromkeys(range(len(data.source.schema.columns)), (data.positions,))
    codes = [*data.source.each_column(_codes, asked).values(), data.y]
    is_full = len(data) >= _LEAST_LISTED * prod(int(each.max()) + 1 for each in codes)
    return is_full and np.unique(codes, axis=1).shape[1] == len(data)


def _codes(values: Array, rows: Ints) -> Ints:
    return np.unique(values[rows], return_inverse=True)[1]


def as_cases(data: Dataset) -> Dataset:
    """Each row, as many times as it counts."""
    assert data.weights is not None
    return replace(data, weights=None).take(np.repeat(np.arange(len(data)), data.weights.astype(int)))


def as_counts(cases: Dataset) -> Dataset:
    """Some of those cases as a table of counts again."""
    _, first, counts = np.unique(cases.positions, return_index=True, return_counts=True)
    return replace(cases.take(first), weights=counts.astype(float))
