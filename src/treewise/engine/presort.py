"""Turn columns of floats into sorted entries.

NumPy sorts integers with vector instructions, so each value becomes one integer: as much of an
order-preserving key as fits, then the row and the class. Values whose keys differ only in the part
that was cut off are put in order afterwards. Columns of small whole numbers are sorted by counting.
"""

import numpy as np

from treewise.arrays import Array, Ints
from treewise.engine.layout import CONSTANT, NUMBERS, Rows, budget, rank_at
from treewise.engine.ordering import sort_by
from treewise.jit import inline, int64, u

_LARGEST = 2**63 - 1
_INFINITY = 0x7FF << 52
# How far a column has come.
FINISHED, UNSORTED, WHOLE_KEYS, TRUNCATED = range(4)
COUNTED_VALUES = 2048


@budget.kernel
def count_sort(
    rows: Rows, labels: Array, columns: Ints, spare: Ints, kind: Ints, counts: Ints, state: Ints
) -> None:
    """Finish the columns that hold only small whole numbers, which are their own ranks."""
    gap = min(len(counts) - 1, rows.gap_rank, len(labels))
    for position in range(len(columns)):
        column, values = columns[position], columns[position].view(np.float64)
        offset, state[position] = gap // 2 if kind[position] == NUMBERS else 0, FINISHED
        for slot in range(gap + 1):
            counts[u(slot)] = 0
        for row in range(len(labels)):
            value = float(values[u(row)])
            if value == value and not (-offset <= value < gap - offset and value == int64(value)):
                state[position] = UNSORTED
                break
            slot = spare[u(row)] = int64(value) + offset if value == value else gap
            counts[u(slot)] += 1
        if state[position] == FINISHED:
            start = 0
            for slot in range(gap + 1):
                counts[u(slot)], start = start, start + int64(counts[u(slot)])
            for row in range(len(labels)):
                slot = int64(spare[u(row)])
                high = (rows.gap_rank if slot == gap else slot) << rows.rank_shift
                column[u(counts[u(slot)])] = high | (row << rows.class_bits) | int64(labels[u(row)])
                counts[u(slot)] += 1


@budget.kernel
def pack(rows: Rows, labels: Array, low_bits: int, columns: Ints, keys: Ints, state: Ints) -> int:
    """Replace float64 bit patterns by sortable integers, keeping each whole key in `keys`.

    Return the position of a column that holds an infinite value, or -1.
    """
    low_mask = (1 << low_bits) - 1
    for position in range(len(columns)):
        if state[position] == FINISHED:
            continue
        column, key_of = columns[position], keys[position]
        cut_off, infinite = 0, False
        for row in range(len(labels)):
            bits = int64(column[u(row)])
            size = bits & _LARGEST
            infinite |= size == _INFINITY
            key = (_LARGEST & ~low_mask) if size > _INFINITY else -size if bits < 0 else size
            key_of[u(row)] = key
            cut_off |= key
            column[u(row)] = (key & ~low_mask) | (row << rows.class_bits) | int64(labels[u(row)])
        if infinite:
            return position
        state[position] = TRUNCATED if cut_off & low_mask else WHOLE_KEYS
    return -1


@budget.kernel
def rank(rows: Rows, n_rows: int, low_bits: int, columns: Ints, keys: Ints, state: Ints, kind: Ints) -> None:
    """Replace the keys of sorted columns by ranks, and mark the columns that never vary."""
    for position in range(len(columns)):
        column = columns[position][:n_rows]
        if state[position] != FINISHED:
            _rank_column(
                rows,
                low_bits,
                column,
                keys[position],
                state[position] == WHOLE_KEYS,
                kind[position] == NUMBERS,
            )
        if rank_at(rows, column, 0) == rank_at(rows, column, n_rows - 1):
            kind[position] = CONSTANT


@inline
def _rank_column(rows: Rows, low_bits: int, column: Ints, keys: Ints, lossless: bool, numbers: bool) -> None:
    low_mask = (1 << low_bits) - 1
    row_mask = low_mask >> rows.class_bits
    start, next_rank, size = 0, 0, len(column)
    while start < size:
        top, end = int64(column[u(start)]) >> low_bits, start + 1
        while end < size and int64(column[u(end)]) >> low_bits == top:
            end += 1
        mixed, key = False, 0
        if top == _LARGEST >> low_bits:
            next_rank = rows.gap_rank
        elif not numbers:
            next_rank = _as_code(top << low_bits)
        elif end - start > 1 and not lossless:
            key = int64(keys[u((column[u(start)] >> rows.class_bits) & row_mask)])
            for at in range(start + 1, end):
                mixed |= keys[u((column[u(at)] >> rows.class_bits) & row_mask)] != key
        if mixed:
            sort_by(column[start:end], keys, rows.class_bits, row_mask)
        for at in range(start, end):
            low = int64(column[u(at)]) & low_mask
            if mixed:
                previous, key = key, int64(keys[u(low >> rows.class_bits)])
                next_rank += at > start and key != previous
            column[u(at)] = (next_rank << rows.rank_shift) | low
        start, next_rank = end, next_rank + 1


@inline
def _as_code(bits: int) -> int:
    """The whole number whose float64 pattern is `bits`."""
    return ((bits & (2**52 - 1)) | 2**52) >> (1075 - (bits >> 52)) if bits else 0
