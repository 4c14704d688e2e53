"""What training saw of each column: its bounds, its share of gaps, and whether its numbers are whole."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

import numpy as np

from treewise.arrays import Array
from treewise.table.schema import Column

# The table is read once, in blocks of this many cells, which stay in the processor's cache.
_BLOCK_CELLS = 2**14
# Up to this size, one copy of the table costs less than a call for each column.
_SMALL_CELLS = 2**16


def with_ranges(columns: Sequence[Column], values: Array | Sequence[Array]) -> list[Column]:
    """`columns` as seen in `values`: one (rows, columns) array, or an array for each column."""
    by_column = values.T if isinstance(values, np.ndarray) else values
    if not (n_rows := len(by_column[0])):
        return list(columns)
    if n_rows * len(columns) <= _SMALL_CELLS:
        found = _measure(np.array(by_column, order="C").T, n_rows)
    elif isinstance(values, np.ndarray) and not values.flags.f_contiguous:
        found = _measure(values, max(_BLOCK_CELLS // len(columns), 1))
    else:
        found = [_measure_one(own, column) for own, column in zip(by_column, columns, strict=True)]
    return [
        replace(
            column,
            bounds=(float(low), float(high)) if -inf < low <= high < inf and not column.is_category else None,
            gap_share=gaps / n_rows,
            whole=column.kind == "number" and gaps < n_rows and not has_fraction,
        )
        for column, (low, high, gaps, has_fraction) in zip(columns, found, strict=True)
    ]


def _measure_one(values: Array, column: Column) -> tuple[float, ...]:
    if values.dtype.kind != "f":
        return values.min(), values.max(), 0, False
    gaps = int(np.count_nonzero(np.isnan(values)))
    if column.is_category:
        return inf, -inf, gaps, False
    blocks = (values[start : start + _BLOCK_CELLS] for start in range(0, len(values), _BLOCK_CELLS))
    has_fraction = any((np.floor(block) < block).any() for block in blocks)
    return np.fmin.reduce(values), np.fmax.reduce(values), gaps, has_fraction


def _measure(values: Array, size: int) -> list[tuple[float, ...]]:
    """Each column's bounds, gaps and whether it has a fraction. A block is `size` rows."""
    # NumPy is slow to reduce a few columns over many rows. So blocks are combined cell by cell, and
    # only that one block is reduced.
    first, is_float = values[:size], values.dtype.kind == "f"
    low, high, gaps = first.copy("K"), first.copy("K"), np.isnan(first).astype(np.int32)
    fraction = np.floor(first) < first
    may_be_whole = is_float and len(values) > size and not fraction.any(axis=0).all()
    for start in range(size, len(values), size):
        block = values[start : start + size]
        rows = slice(len(block))
        np.fmin(low[rows], block, out=low[rows])
        np.fmax(high[rows], block, out=high[rows])
        if is_float and np.isnan(block.min()):
            gaps[rows] += np.isnan(block)
        if may_be_whole:
            fraction[rows] |= np.floor(block) < block
    found = np.fmin.reduce(low), np.fmax.reduce(high), gaps.sum(axis=0), fraction.any(axis=0)
    return list(zip(*(part.tolist() for part in found), strict=True))
