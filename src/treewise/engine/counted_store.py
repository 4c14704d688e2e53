"""Choose the columns that are counted, and hold their arrays: see `counted`."""

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine import counted
from treewise.engine.counted import Counted, Kept
from treewise.engine.counted_search import branch_counted, search_counted
from treewise.engine.findings import Findings
from treewise.engine.groups import group_space
from treewise.engine.layout import AMOUNT, Level, Move, Rows, Rules

# A column is counted if the table has this many rows for each of its counts, and it has no more values
# than this. Fewer rows than LEAST_ROWS are sorted sooner than their values are numbered.
_ROWS_A_COUNT = 24
_MOST_VALUES = 2048
LEAST_ROWS = 2_000
# A node is large, and its counts are kept, if it has this many rows for each count of an average column.
_LARGE_ROWS_A_COUNT = 2
_LEAST_LARGE = 64


def most_values(rules: Rules, n_rows: int, is_weighted: bool) -> int:
    """How many values a counted column may have. Sums are rounded differently in the two stores, so this
    must not depend on which other columns share the shard."""
    if n_rows < LEAST_ROWS or is_weighted or rules.needs_loss_search:
        return 0
    return min(int(n_rows / (_ROWS_A_COUNT * max(rules.n_classes, 2))), _MOST_VALUES)


class Numbering:
    """Takes each column that proves to have few values."""

    def __init__(self, n_columns: int, n_rows: int, most: int) -> None:
        self.most = most
        self.numbers = np.empty((n_columns, n_rows), np.uint16)
        self.features: list[int] = []
        self.gaps: list[int] = []  # the rank of a gap in each column, or -1
        self.examples: list[Ints] = []
        self.ranks: list[Ints] = []  # of each number

    def take_codes(self, feature: int, codes: Array, n_categories: int) -> bool:
        """Categories are numbered already. A gap gets the next number."""
        if n_categories >= self.most:
            return False
        np.copyto(self.numbers[len(self.features)], np.fmin(codes, np.float32(n_categories)), "unsafe")
        ranks = np.arange(n_categories + 1)
        self._add(feature, n_categories, ranks, ranks)
        return True

    def take(self, feature: int, column: Floats) -> bool:
        found, example = np.empty((2, self.most + 1), np.int64)
        table, numbers = np.zeros(2**16, np.uint16), self.numbers[len(self.features)]
        if not (size := counted.number_values(column.view(np.int64), table, found, example, numbers)):
            return False
        values, first, ranks = np.unique(found[1 : size + 1].view(np.float64), True, True)
        if len(values) == 1 or np.isinf(values).any():
            return False  # sorting sets the one aside, and reports the other
        self._add(
            feature, len(values) - 1 if np.isnan(values[-1]) else -1, example[1 + first], np.append(0, ranks)
        )
        return True

    def _add(self, feature: int, gap: int, examples: Ints, ranks: Ints) -> None:
        self.features.append(feature)
        self.gaps.append(gap)
        self.examples.append(examples)
        self.ranks.append(ranks)


class CountedStore:
    def __init__(
        self, numbering: Numbering, subset_row: Ints, n_features: int, rules: Rules, rows: Rows, labels: Array
    ) -> None:
        self._rules, self._rows = rules, rows
        n_columns, n_rows, n_sums = len(numbering.features), len(labels), max(rules.n_classes, 2)
        sizes = np.array([len(examples) for examples in numbering.examples])
        by_column, by_row = numbering.numbers[:n_columns], np.empty((n_rows, n_columns), np.uint16)
        first = np.cumsum([0, *map(len, numbering.ranks)])
        counted.rank_values(np.concatenate(numbering.ranks).astype(np.uint16), first, by_column, by_row)
        self._columns = Counted(
            np.array(numbering.features),
            subset_row,
            np.array(numbering.gaps),
            np.append(0, np.cumsum(sizes)),
            np.append(0, np.cumsum((sizes + 63) // 64)),
            np.concatenate(numbering.examples),
            by_row,
        )
        self._column_of = np.full(n_features, -1)
        self._column_of[numbering.features] = np.arange(n_columns)
        self.entries, self._spare = np.empty((2, 2 * (n_rows + counted.AHEAD)), np.int64)
        counted.list_rows(rows, labels, self.entries)

        n_counts = int(sizes.sum()) * n_sums
        # Subtracted residuals are rounded, so in regression this must not depend on the shard.
        large = int(_LARGE_ROWS_A_COUNT * n_counts / n_columns) if rules.n_classes else 2 * numbering.most
        self._large = max(large, _LEAST_LARGE)
        self._kept = Kept(np.empty((1, n_counts + 2)), np.empty(0, np.int64))
        self._scratch = np.zeros(n_counts), np.zeros(self._columns.first_word[-1], np.int64)
        self._classes, self._side_of = np.empty(n_sums + 1, np.int64), np.zeros(sizes.max() + 1, np.int32)
        self._groups = group_space(n_counts, int(sizes.max()), n_sums + 1)
        self._groups.start[0] = 0
        self._groups.first_cell[:] = np.arange(len(self._groups.first_cell))
        self._groups.cell_slot[:] = AMOUNT
        self._count = counted.count_level.with_fixed_types()
        self._search, self._branch = search_counted.with_fixed_types(), branch_counted.with_fixed_types()

    def propose(self, move: Move, level: Level, cursor: Ints, findings: Findings) -> None:
        common, before, n_open = (self._rules, self._rows, self._columns), self._kept, len(level.open)
        if len(move.start) > 1:
            self.entries, self._spare = self._spare, self.entries
        n_slots = 1 + 2 * min(n_open, int(level.start[-1]) // self._large)
        kept = self._kept = Kept(np.empty((n_slots, before.counts.shape[1])), np.full(n_open, -1))
        self._count(*common, move, level, self._spare, self.entries, cursor, self._large, before, kept)
        self._search(
            *common, level, self.entries, kept, *self._scratch, self._classes, self._groups, findings
        )

    def apply(
        self,
        level: Level,
        cursor: Ints,
        subsets: Array,
        first_child: Ints,
        children: Floats,
        branch: Array,
        listed: Ints,
    ) -> int:
        held = (self._rules, self._rows, self._columns, self._column_of, level, self.entries, self._spare)
        return self._branch(*held, self._side_of, cursor, subsets, first_child, children, branch, listed)
