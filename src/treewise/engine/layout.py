"""The records that the grower's kernels share.

An *entry* is one row's value in one column, packed in an int64 as `rank | row | class`. The rank is
the value's position among the column's distinct values (for a category, its code); gaps rank last.
Each column keeps its entries grouped by open node and sorted within the node, so a node is the same
`start .. end` in every column. Where a column has one value at a node, only the ranks at its ends are kept.

Where gaps are shared out among branches, one table row becomes several *rows* here, each with a part
of the weight. They are renumbered on every level.
"""

from math import inf
from typing import NamedTuple

from treewise.arrays import Array, Floats, Ints
from treewise.jit import Budget, inline, int64, u

budget = Budget(leading=True)

# A node is a row of floats. These are its fields.
COUNT = 0  # entries in each column
ROWS = 1  # table rows, counting a shared row by its part
COST = 2  # weight x impurity
TERMS = 3  # the sum of `criteria.term` over its classes
EDGE = 4  # below a threshold split: the table row whose value is nearest to the threshold
GAP_SHARE = 5  # how much of a gap comes here from the parent
KNOWN = 6  # entries that came here whole, not as a share of a gap
FEATURE = 7  # the column that it splits on, once N_CHILDREN is set
N_CHILDREN = 8
SPLIT_GAIN = 9
SPLIT_DETAIL = 10
STOP = 11  # why it is a leaf
MOST_GAIN = 12  # that any split of it could have
GAPS_MET = 13  # in a first child: 1 if some row at the parent had a gap in the column that it splits on
WEIGHT = 14
TOTALS = 15  # weight by class, from here on. Regression: the mean, then the sum of residuals about it.

# From WEIGHT on, a node is a vector of *sums*. With two classes, and in regression, a split depends
# on just two of them: the weight and the AMOUNT (the second class's weight, or the residuals).
AMOUNT = 2

OPEN, PURE, TOO_DEEP, TOO_SMALL, NO_SPLIT, SMALL_GAIN = range(6)

# A column's best split at a node is `findings[:, column, node]`.
MERIT = 0  # gain (at most COST) less any penalty; -inf where there is no split, or none that can win
GAIN = 1  # the fall in COST
SPLIT_INFO = 2  # weight x the entropy of the branch sizes
# Thresholds: 2 x entries before the cut, + 1 if gaps join them. Subsets: the number of groups.
# A branch for each category: 1 if gaps get one too.
DETAIL = 3
FINDING_FIELDS = 4

# What a shard does with a column. The first two are sorted; for the last, see `counted`.
NUMBERS, CATEGORIES, CONSTANT, COUNTED = range(4)


# Where a threshold goes in the gap between two values: see `placement`.
MIDPOINT, SHORT, OBSERVED = range(3)

# The usual losses are entropy, Gini and squared error.
USUAL, POISSON, ABSOLUTE, QUANTILE = range(4)


class Rules(NamedTuple):
    """Everything that decides how one tree grows, apart from its rows. A default constrains nothing."""

    n_classes: int  # 0 for regression
    entropy: bool  # otherwise Gini, or squared error
    gain_ratio: bool = False
    multiway: bool = False
    fractional: bool = False  # share a gap among the branches, rather than learn its side
    min_split: int = 2
    min_leaf: int = 1
    min_weight: float = 0.0  # least weight in every branch that is not empty
    min_cases: float = 0.0  # least weight in two of a split's branches
    scale_min_cases: bool = False  # C4.5 asks more of a threshold in a large node
    cut_penalty: float = 0.0  # bits charged for each bit that names a threshold
    level_penalty: float = 0.0  # bits charged for each category placed in a subset
    must_gain: bool = False  # refuse a split whose merit is not positive
    always_split_weight: float = inf  # a node this heavy is split even so: the gain may lie a level down
    every_column: bool = False  # find each column's best split, even where another is already better
    show_working: bool = False  # find it even where its penalty rules it out
    max_depth: float = inf
    max_leaves: int = 0  # 0 for no limit
    least_decrease: float = 0.0  # in impurity, weighted by the node's share of all rows
    placement: int = MIDPOINT
    loss: int = USUAL
    quantile: float = 0.5
    monotone: bool = False  # whether some column has a `direction`

    @property
    def needs_loss_search(self) -> bool:
        """Such trees have kernels of their own, so that the others stay lean: see `loss_sweeps`."""
        return self.loss != USUAL or self.monotone


class Rows(NamedTuple):
    """How to unpack an entry, and what is known of its row. Arrays that do not apply are empty."""

    class_bits: int
    row_mask: int
    rank_shift: int
    gap_rank: int
    gap_branch: int  # in a row-to-branch array: the row is shared among the branches
    weight: Floats
    target: Floats  # regression
    part: Floats  # shared rows: the part of the table row
    origin: Ints  # shared rows: the table row
    xlogx: Floats  # n log2 n for whole n; empty where weights are not whole


class Columns(NamedTuple):
    """A shard's columns. Column j's entries are `entries[slot[j]]`; the last slot is spare."""

    first: int  # the first column's position in the schema
    kind: Ints
    slot: Ints
    entries: Ints
    subset_row: Ints  # in `Findings.subsets`; -1 for a column that is cut at a threshold


class Level(NamedTuple):
    """The nodes at one depth. Open node i is `nodes[open[i]]`, with entries `start[i] .. start[i + 1]`."""

    nodes: Floats
    open: Ints
    start: Ints


class Move(NamedTuple):
    """How the entries of the last level's open nodes reach this level's."""

    start: Ints  # as in the last Level
    first_child: Ints  # open node i's children are `first_child[i] .. first_child[i + 1]`
    place: Ints  # where each child's entries start; -1 for a leaf
    branch: Array  # each row's branch


@inline
def span_of(level: Level, position: int) -> tuple[int, int]:
    return int64(level.start[u(position)]), int64(level.start[u(position + 1)])


@inline
def row_of(rows: Rows, entry: int) -> int:
    return (entry >> rows.class_bits) & rows.row_mask


@inline
def class_of(rows: Rows, entry: int) -> int:
    return entry & ((1 << rows.class_bits) - 1)


@inline
def rank_at(rows: Rows, column: Ints, position: int) -> int:
    return int64(column[u(position)]) >> rows.rank_shift


@inline
def weight_of(rows: Rows, entry: int) -> float:
    return float(rows.weight[u(row_of(rows, entry))]) if len(rows.weight) else 1.0


@inline
def first_at_rank(rows: Rows, column: Ints, start: int, end: int, rank: int) -> int:
    """The first position in `start .. end` that ranks `rank` or higher; `end` if none does."""
    step = 1
    while start + step < end and rank_at(rows, column, start + step - 1) < rank:
        start += step
        step *= 2
    end = min(end, start + step)
    while start < end:
        middle = (start + end) >> 1
        if rank_at(rows, column, middle) < rank:
            start = middle + 1
        else:
            end = middle
    return start


@inline
def first_gap(rows: Rows, column: Ints, start: int, end: int) -> int:
    if rank_at(rows, column, end - 1) != rows.gap_rank:
        return end
    return first_at_rank(rows, column, start, end, rows.gap_rank)
