"""A *shard* is a set of columns that can propose splits and apply them.

A thread holds one, and so does a cluster worker.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine import branching, presort, search
from treewise.engine.counted_store import CountedStore, Numbering, most_values
from treewise.engine.findings import Findings
from treewise.engine.groups import group_space
from treewise.engine.layout import (
    CATEGORIES,
    COUNTED,
    MERIT,
    NUMBERS,
    TOTALS,
    WEIGHT,
    Columns,
    Level,
    Move,
    Rows,
    Rules,
)
from treewise.engine.partition import share_rows
from treewise.engine.thresholds import SCRATCH_ROWS
from treewise.errors import TreewiseError
from treewise.jit import Kernel
from treewise.table.encode import Features, infinite_value
from treewise.table.schema import Column, Schema

_NO_FLOATS, _NO_INTS = np.empty(0), np.empty(0, np.int64)
_CACHED_CELLS = 2**15


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that one tree is grown on."""

    rows: Ints | None  # positions in the table; None for all of them
    y: Array  # for each of those rows, its class's position or its number
    weights: Floats | None
    shared: bool = False  # whether some row has a gap that `Rules.fractional` will share out
    first: tuple[int, ...] = ()  # columns that these rows are split on before any other: see `first`

    def is_weighted(self, rules: Rules) -> bool:
        return self.weights is not None or (rules.fractional and self.shared)


def is_cut(column: Column, rules: Rules) -> bool:
    """Whether a column is split at a threshold. An ordered category is, by the position of its level."""
    return not column.is_category or (column.ordered and not rules.multiway)


def node_width(rules: Rules) -> int:
    return TOTALS + max(rules.n_classes, 2)


def branch_type(rules: Rules, schema: Schema) -> type[np.integer]:
    """The integer type of a row-to-branch array. Its largest value marks a shared row."""
    wide = rules.multiway and schema.most_categories >= 254
    return np.int32 if wide else np.uint8


class Shard:
    def __init__(self, features: Features, owned: range, rules: Rules, sample: Sample) -> None:
        self._rules, self._sample = rules, sample
        n_rows, schema = len(sample.y), features.schema
        own = schema.columns[owned.start : owned.stop]
        sizes = [0 if is_cut(column, rules) else len(column.categories) for column in own]
        kind = np.array([CATEGORIES if size else NUMBERS for size in sizes], np.int64)
        self._most_categories = max(sizes)
        self._branch_type = branch_type(rules, schema)
        self._rows = _describe_rows(rules, sample, self._most_categories, self._branch_type)
        self._n_rows = n_rows
        self._owned = slice(owned.start, owned.stop)
        subset_row = np.where(kind == CATEGORIES, np.cumsum(kind == CATEGORIES) - 1, -1)
        self._columns = Columns(
            owned.start, kind, np.arange(len(owned) + 1), _entry_space(len(owned), n_rows), subset_row
        )
        self._subsets = np.empty((max(subset_row.max() + 1, 1), n_rows + 1), np.int32)
        self._cursor = np.empty(2 * (schema.most_categories if rules.multiway else 0) + 8, np.int64)
        labels = np.require(sample.y, np.int32, ["C", "W"]) if rules.n_classes else np.zeros(n_rows, np.int32)
        numbering = self._load(features, owned)
        self._counted = None
        if numbering.features:
            of_counted = subset_row[kind == COUNTED]
            self._counted = CountedStore(
                numbering, of_counted, len(schema.columns), rules, self._rows, labels
            )
        self._sort(features, owned, labels)
        self._searches = self._sorted_searches()
        self._branch_sorted = branching.branch_sorted.with_fixed_types()

    def _load(self, features: Features, owned: range) -> Numbering:
        """Fill the entries with the columns' values, except for the columns that are to be counted."""
        values = self._columns.entries.view(np.float64)[:-1, : self._n_rows]
        rows, data, kind, slot = self._sample.rows, features.data, self._columns.kind, self._columns.slot
        by_column = isinstance(data, dict) or data.flags.f_contiguous
        # Transposing a block that fits in cache reads each row once, not once for each column.
        size = max(_CACHED_CELLS // len(owned), 64)
        for start in () if by_column else range(0, self._n_rows, size):
            assert not isinstance(data, dict)
            block = slice(start, start + size)
            values[:, block] = data[block if rows is None else rows[block], owned.start : owned.stop].T
        most = most_values(self._rules, self._n_rows, self._sample.is_weighted(self._rules))
        numbering, n_sorted = Numbering(len(owned) if most else 0, self._n_rows, most), 0
        for position, feature in enumerate(owned):
            # A counted column's place serves the next, so that memory that is not needed is not touched.
            slot[position] = n_sorted if by_column else position
            column = features.column(feature) if by_column else values[position]
            column = column[rows] if by_column and rows is not None else column
            if kind[position] == CATEGORIES:
                is_counted = numbering.take_codes(
                    feature, column, len(features.schema.columns[feature].categories)
                )
            if by_column and (kind[position] == NUMBERS or not is_counted):
                values[n_sorted] = column
            if kind[position] == NUMBERS:
                is_counted = bool(most) and numbering.take(feature, values[slot[position]])
            kind[position], n_sorted = COUNTED if is_counted else kind[position], n_sorted + (not is_counted)
        return numbering

    def _sort(self, features: Features, owned: range, labels: Array) -> None:
        rows, entries, n_rows = self._rows, self._columns.entries, self._n_rows
        low_bits = rows.class_bits + n_rows.bit_length()
        waiting = np.flatnonzero(self._columns.kind != COUNTED)
        # A batch is of neighbouring places.
        size = min(max(_CACHED_CELLS // n_rows, 1), len(owned)) if len(waiting) == len(owned) else 1
        keys = entries[-1:] if size == 1 else np.empty((size, n_rows), np.int64)
        counts = np.empty(presort.COUNTED_VALUES, np.int64)
        for start in waiting[::size].tolist():
            kind, first = self._columns.kind[start : start + size], self._columns.slot[start]
            columns, state = entries[first : first + len(kind)], np.empty(len(kind), np.int64)
            presort.count_sort(rows, labels, columns, keys[0], kind, counts, state)
            if (infinite := presort.pack(rows, labels, low_bits, columns, keys, state)) >= 0:
                raise infinite_value(features.schema.names[owned[start + infinite]])
            unsorted = np.flatnonzero(state != presort.FINISHED)
            for position in [slice(None)] if len(unsorted) == len(state) else unsorted:
                columns[position, :n_rows].sort()
            presort.rank(rows, n_rows, low_bits, columns, keys, state, kind)

    def _sorted_searches(self) -> list[tuple[Callable[..., None], Any]]:
        """The kernels that the sorted columns need, each with its scratch space."""
        rules, n_sums = self._rules, node_width(self._rules) - WEIGHT
        searches: list[tuple[Kernel[..., None], Any]] = []
        if CATEGORIES in self._columns.kind:
            searches.append(
                (search.search_categories, group_space(self._n_rows, self._most_categories, n_sums))
            )
        if NUMBERS in self._columns.kind:
            is_plain = search.is_plain(rules) and not len(self._rows.weight)
            kernel = search.search_plain if is_plain else search.search_numbers
            searches.append((kernel, np.empty((SCRATCH_ROWS, n_sums))))
        return [(kernel.with_fixed_types(), space) for kernel, space in searches]

    def root(self) -> Floats:
        nodes = np.zeros((1, node_width(self._rules)))
        is_counted = self._columns.kind[0] == COUNTED
        entries = self._counted.entries if self._counted and is_counted else self._columns.entries[0]
        branching.describe_root(self._rules, self._rows, entries[: self._n_rows], nodes[0])
        return nodes

    def propose(self, move: Move, level: Level, findings: Floats) -> None:
        """Follow `move` down to `level`, and write this shard's columns of `findings`."""
        rules, source, renumbered = self._rules, self._columns.entries, _NO_INTS
        if len(self._rows.part) and len(move.start) > 1:
            renumbered = self._share_rows(move, level)
        findings[MERIT, self._owned] = -np.inf
        best, leader = np.empty(len(level.open)), np.empty(len(level.open), np.int64)
        best[:], leader[:] = -np.inf, -1
        if rules.must_gain and not rules.show_working:
            best[level.nodes[level.open, WEIGHT] < rules.always_split_weight] = 0.0
        found = Findings(findings, best, leader, self._subsets)
        if self._counted:
            self._counted.propose(move, level, self._cursor, found)
        descent = (self._columns, source, move, level, renumbered, self._cursor)
        for kernel, space in self._searches:
            kernel(rules, self._rows, descent, space, found)

    def _share_rows(self, move: Move, level: Level) -> Ints:
        rows, sample, n_rows = self._rows, self._sample, int(level.start[-1])
        if n_rows > min(rows.row_mask, 200 * len(sample.y) + 10**7):
            raise TreewiseError(
                "Sharing gaps among branches has multiplied the rows too far. "
                'Use missing="learn", or limit the depth.'
            )
        renumbered, origin, part = (
            np.empty(self._n_rows, np.int64),
            np.empty(n_rows, np.int64),
            np.empty(n_rows),
        )
        share_rows(rows, move, level.nodes, renumbered, origin, part, self._cursor)
        weight = part if sample.weights is None else part * sample.weights[origin]
        target = _NO_FLOATS if self._rules.n_classes else sample.y[origin]
        self._rows, self._n_rows = (
            rows._replace(weight=weight, target=target, part=part, origin=origin),
            n_rows,
        )
        if n_rows >= self._columns.entries.shape[1]:
            self._columns = self._columns._replace(entries=_entry_space(len(self._columns.kind), 4 * n_rows))
            self._subsets = np.empty((len(self._subsets), 4 * n_rows + 1), np.int32)
        return renumbered

    def no_branches(self) -> Array:
        return np.zeros(self._n_rows, self._branch_type)

    def apply(self, level: Level, first_child: Ints, children: Floats, branch: Array) -> Ints:
        """Apply the splits that this shard owns, writing their `children` and their rows' `branch`.

        Return (node, code, branch) for each category of the two-subset splits.
        """
        room = 0 if self._rules.multiway else min(self._n_rows, len(level.open) * self._most_categories)
        listed, n_listed = np.empty((room, 3), np.int64), 0
        common = (self._subsets, first_child, children, branch)
        if self._searches:
            n_listed = self._branch_sorted(self._rules, self._rows, self._columns, level, *common, listed)
        if self._counted:
            n_listed += self._counted.apply(level, self._cursor, *common, listed[n_listed:])
        return listed[:n_listed].copy()


def _entry_space(n_columns: int, n_rows: int) -> Ints:
    # One spare column to partition into, and one spare place in each for writing past the end.
    return np.empty((n_columns + 1, n_rows + 1), np.int64)


def _describe_rows(rules: Rules, sample: Sample, most_categories: int, branches: type[np.integer]) -> Rows:
    n_rows = len(sample.y)
    class_bits = max(rules.n_classes - 1, 0).bit_length()
    rank_bits = (max(n_rows, most_categories) + 1).bit_length()
    row_bits = 63 - rank_bits - class_bits
    if n_rows.bit_length() > row_bits or n_rows.bit_length() + class_bits + most_categories.bit_length() > 53:
        raise TreewiseError(
            f"{n_rows:,} rows are too many for a table with this many classes and categories."
        )
    part, origin = (
        (np.ones(n_rows), np.arange(n_rows)) if rules.fractional and sample.shared else (_NO_FLOATS, _NO_INTS)
    )
    weight = part if sample.weights is None else np.require(sample.weights, requirements=["C", "W"])
    return Rows(
        class_bits=class_bits,
        row_mask=(1 << row_bits) - 1,
        rank_shift=63 - rank_bits,
        gap_rank=(1 << rank_bits) - 1,
        gap_branch=255 if branches is np.uint8 else 2**31 - 1,
        weight=weight,
        target=_NO_FLOATS if rules.n_classes else np.require(sample.y, requirements=["C", "W"]),
        part=part,
        origin=origin,
        xlogx=_NO_FLOATS if len(weight) else _xlogx_table(),
    )


@cache
def _xlogx_table() -> Floats:
    counts = np.arange(2.0**17)
    table: Floats = counts * np.log2(np.maximum(counts, 1))
    return table
