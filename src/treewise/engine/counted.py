"""The *counted* store, for columns with few values. Nothing in it is sorted or moved.

Each value is a *rank* of two bytes: its position among the column's distinct values, or its category's code,
with gaps last.
One list of entries, without ranks, says which rows are at each node. A node's *counts* say how many of
its rows have each value of each column, by class; in regression they give the rows and the sum of their
residuals. A column's counts at a node are its `Groups`, which are all that a split search needs.

A large node's counts are kept for a level. Only the smaller of its two children is then counted, and the
other is found by subtraction. A small node is counted into scratch space, with a bit for each value that
it has, so that its cost does not depend on how many values the column has.
"""

from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine.layout import (
    COST,
    COUNT,
    TOTALS,
    Level,
    Move,
    Rows,
    Rules,
    budget,
    class_of,
    row_of,
    span_of,
)
from treewise.engine.partition import in_many, in_two
from treewise.jit import inline, int64, jitable, prefetch, u

# After a node's counts come the mean that its residuals are about, and the COST of the nearest node at or
# above it that was counted from rows.
MEAN, COUNTED_COST = -2, -1
# Subtraction keeps the rounding errors of that node, so it serves only while COST falls by less than this.
_LARGEST_FALL = 256
# Rows are fetched this many entries before they are needed. A list of entries has that much room to spare.
AHEAD = 24
_GOLDEN_RATIO = 0x9E3779B97F4A7C15


class Counted(NamedTuple):
    """A shard's counted columns. Their values are numbered one column after another."""

    feature: Ints  # position in the schema
    subset_row: Ints  # in `Findings.subsets`; -1 for a column that is cut at a threshold
    gap: Ints  # the rank of a gap; -1 if there is none
    first_value: Ints  # one more than columns
    first_word: Ints  # the same for words of 64 bits, one bit for each value
    example: Ints  # for a column that is cut: a row that has the value
    by_row: Array  # (rows, columns) of ranks


class Kept(NamedTuple):
    """The counts of one level's large nodes."""

    counts: Floats  # (slots, values x sums + 2)
    slot: Ints  # for each open node; -1 if it has none


@budget.kernel
def number_values(bits: Ints, table: Array, found: Ints, example: Ints, numbers: Array) -> int:
    """Number a column's float64 patterns as they come, and list them in `found` from position 1.

    Return how many there are, or 0 if `found` cannot hold them. `table` is 2**16 zeros, for hashing.
    """
    n_found = 0
    for row in range(len(numbers)):
        pattern = bits[u(row)]
        place = int64((np.uint64(pattern ^ (pattern >> 32)) * np.uint64(_GOLDEN_RATIO)) >> np.uint64(48))
        number = int64(table[u(place)])
        while number and found[u(number)] != pattern:
            place = (place + 1) & 0xFFFF
            number = int64(table[u(place)])
        if not number:
            number = n_found = n_found + 1
            if n_found == len(found):
                return 0
            table[u(place)], found[u(number)], example[u(number)] = number, pattern, row
        numbers[u(row)] = number
    return n_found


@budget.kernel
def rank_values(ranks: Array, first: Ints, by_column: Array, by_row: Array) -> None:
    """Turn column c's numbers from `number_values` into `ranks[first[c] + number]`, in `by_row`."""
    for start in range(0, len(by_row), 512):
        for column in range(len(by_column)):
            own, numbers = ranks[first[u(column)] :], by_column[u(column)]
            for row in range(start, min(start + 512, len(by_row))):
                by_row[u(row), u(column)] = own[u(numbers[u(row)])]


@budget.kernel
def list_rows(rows: Rows, labels: Array, entries: Ints) -> None:
    for row in range(len(labels)):
        entries[u(row)] = (row << rows.class_bits) | int64(labels[u(row)])


@budget.kernel
def count_level(
    rules: Rules,
    rows: Rows,
    counted: Counted,
    move: Move,
    level: Level,
    source: Ints,
    entries: Ints,
    cursor: Ints,
    large: int,
    before: Kept,
    kept: Kept,
) -> None:
    """Move the entries in `source` down to `level`, and keep the counts of nodes with `large` entries.

    `entries` has room for twice the rows. `kept.slot` starts as -1s.
    """
    n_slots, position, spare = 0, 0, len(entries) // 2
    for parent in range(len(move.start) - 1):
        first, stop = int64(move.first_child[u(parent)]), int64(move.first_child[u(parent + 1)])
        place, family = move.place[first:stop], level.nodes[first:stop]
        own, opened = source[move.start[u(parent)] : move.start[u(parent + 1)]], position
        for child in range(len(place)):
            position += int64(place[u(child)] >= 0)
        if position == opened:
            continue
        if len(place) > 2:
            in_many(rows, move.branch, own, entries, place, family, place[:0], cursor)
            continue
        heavy = int64(family[1, COUNT] > family[0, COUNT])
        whole, light = before.counts[u(max(before.slot[u(parent)], 0))], family[u(1 - heavy)]
        subtract = before.slot[u(parent)] >= 0 and place[u(heavy)] >= 0 and family[u(heavy), COUNT] >= large
        if subtract and not rules.n_classes:
            subtract = family[u(heavy), COST] * _LARGEST_FALL > whole[COUNTED_COST]
        left, right = int64(place[0]), int64(place[1])
        if subtract:  # a leaf is counted too
            left, right = spare if left < 0 else left, spare if right < 0 else right
        in_two(rows, move.branch, own, entries, left, right)
        if subtract:
            start, part = left if heavy else right, kept.counts[u(n_slots)]
            _count(rules, rows, counted, entries, start, light, part)
            _subtract(rules, whole, part, family[u(heavy), TOTALS], kept.counts[u(n_slots + 1)])
            if start != spare:
                kept.slot[u(opened + 1 - heavy)] = n_slots
            kept.slot[u(position - 1 if heavy else opened)] = n_slots + 1
            n_slots += 2
    for position in range(len(level.open)):
        start, end = span_of(level, position)
        if end - start >= large and kept.slot[u(position)] < 0:
            node = level.nodes[u(level.open[u(position)])]
            _count(rules, rows, counted, entries, start, node, kept.counts[u(n_slots)])
            kept.slot[u(position)] = n_slots
            n_slots += 1


@jitable
def _count(
    rules: Rules, rows: Rows, counted: Counted, entries: Ints, start: int, node: Floats, counts: Floats
) -> None:
    for cell in range(len(counts)):
        counts[u(cell)] = 0.0
    counts[MEAN], counts[COUNTED_COST] = node[TOTALS], node[COST]
    add_rows(
        rules, rows, counted, entries, start, start + int64(node[COUNT]), node[TOTALS], counts, entries[:0]
    )


@inline
def row_ahead(rows: Rows, entries: Ints, position: int) -> int:
    """A row to prefetch. A node's rows lie far apart, and waiting for one takes longer than counting it."""
    return (int64(entries[u(position + AHEAD)]) >> rows.class_bits) & 0xFFFFFFFF  # past the end, any number


@inline
def add_rows(
    rules: Rules,
    rows: Rows,
    counted: Counted,
    entries: Ints,
    start: int,
    end: int,
    mean: float,
    counts: Floats,
    present: Ints,
) -> None:
    """Add rows to `counts`, and set the bits of their values in `present` unless it is empty."""
    n_sums, n_columns = max(rules.n_classes, 2), len(counted.feature)
    for position in range(start, end):
        ahead = row_ahead(rows, entries, position)
        prefetch(counted.by_row, ahead * n_columns)
        prefetch(counted.by_row, ahead * n_columns + n_columns - 1)
        prefetch(rows.target, 0 if rules.n_classes else ahead)
        entry = int64(entries[u(position)])
        row, slot = row_of(rows, entry), class_of(rows, entry)
        residual = 0.0 if rules.n_classes else rows.target[u(row)] - mean
        for column in range(n_columns):
            rank = int64(counted.by_row[u(row), u(column)])
            cell = (counted.first_value[u(column)] + rank) * n_sums + slot
            counts[u(cell)] += 1.0
            if not rules.n_classes:
                counts[u(cell + 1)] += residual
            if len(present):
                present[u(counted.first_word[u(column)] + (rank >> 6))] |= np.int64(1) << (rank & 63)


@inline
def remove_rows(
    rules: Rules, rows: Rows, counted: Counted, entries: Ints, first: int, counts: Floats, present: Ints
) -> None:
    """Clear what `add_rows` wrote for the columns from `first` on."""
    n_sums, second = max(rules.n_classes, 2), int64(not rules.n_classes)
    for position in range(len(entries)):
        row, slot = row_of(rows, int64(entries[u(position)])), class_of(rows, int64(entries[u(position)]))
        for column in range(first, len(counted.feature)):
            rank = int64(counted.by_row[u(row), u(column)])
            cell = (counted.first_value[u(column)] + rank) * n_sums + slot
            counts[u(cell)] = counts[u(cell + second)] = 0.0
            present[u(counted.first_word[u(column)] + (rank >> 6))] = 0


@inline
def mark_present(rules: Rules, counted: Counted, counts: Floats, present: Ints) -> None:
    """Set the bits of the values that some row has."""
    n_sums = max(rules.n_classes, 2)
    for column in range(len(counted.feature)):
        first, bits = int64(counted.first_value[u(column)]), np.int64(0)
        for rank in range(counted.first_value[u(column + 1)] - first):
            cell = (first + rank) * n_sums
            n_rows = counts[u(cell)]
            for slot in range(1, rules.n_classes):
                n_rows += counts[u(cell + slot)]
            bits = (bits if rank & 63 else np.int64(0)) | np.int64(n_rows > 0) << (rank & 63)
            present[u(counted.first_word[u(column)] + (rank >> 6))] = bits


@inline
def _subtract(rules: Rules, whole: Floats, part: Floats, mean: float, rest: Floats) -> None:
    for cell in range(len(rest)):
        rest[u(cell)] = whole[u(cell)] - part[u(cell)]
    whole_shift, part_shift = whole[MEAN] - mean, part[MEAN] - mean
    for value in range(0 if rules.n_classes else len(rest) // 2 - 1):
        rest[u(2 * value + 1)] += whole[u(2 * value)] * whole_shift - part[u(2 * value)] * part_shift
    rest[MEAN], rest[COUNTED_COST] = mean, whole[COUNTED_COST]
