"""What training saw of each column: its bounds, its share of gaps, and whether its numbers are whole."""

from collections.abc import Sequence
from dataclasses import replace
from math import isfinite

import numpy as np

from treewise.arrays import Array
from treewise.table.schema import Column

# The table is read once, in blocks of this many cells, which stay in the processor's cache.
_BLOCK_CELLS = 2**14


def with_ranges(columns: Sequence[Column], values: Array) -> list[Column]:
    """`columns` as seen in `values`, which is (rows, columns)."""
    if not len(values):
        return list(columns)
    if len(columns) > 1 and values.flags.f_contiguous and values.size > _BLOCK_CELLS:
        return [with_ranges([column], values[:, at, None])[0] for at, column in enumerate(columns)]
    return [
        replace(
            column,
            bounds=(float(low), float(high))
            if isfinite(low) and isfinite(high) and not column.is_category
            else None,
            gap_share=gaps / len(values),
            whole=column.kind == "number" and gaps < len(values) and not has_fraction,
        )
        for column, low, high, gaps, has_fraction in zip(columns, *_measure(values), strict=True)
    ]


def _measure(values: Array) -> list[list[float]]:
    """Each column's least and greatest value, number of gaps, and whether it has a fraction."""
    # NumPy is slow to reduce a few columns over many rows. So blocks are combined cell by cell, and
    # only that one block is reduced.
    size = max(_BLOCK_CELLS // values.shape[1], 1)
    first, is_float = values[:size], values.dtype.kind == "f"
    low, high, gaps = first.copy(), first.copy(), np.isnan(first).astype(np.int32)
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
    return [part.tolist() for part in found]
