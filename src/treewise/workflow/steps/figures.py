"""What a worksheet holds. The fields are the keys of its JSON."""

from dataclasses import dataclass, field

from treewise.table.schema import Value
from treewise.tree.model import PruningCurve
from treewise.tree.nodes import Tree


@dataclass(frozen=True)
class Tally:
    """A set of rows."""

    rows: float
    weight: float
    counts: dict[Value, float]  # weight by class; empty in regression
    mean: float | None  # in regression
    impurity: float

    @staticmethod
    def of(tree: Tree, node: int = 0) -> "Tally":
        totals, weight = tree.totals[node].tolist(), float(tree.weight[node])
        counts = dict(zip(tree.classes, totals, strict=False))
        mean = totals[0] if tree.is_regression and weight else None
        return Tally(float(tree.rows[node]), weight, counts, mean, float(tree.impurity[node]))


@dataclass(frozen=True)
class BranchTally(Tally):
    branch: str
    share: float  # of the known weight; where gaps are shared out, also the part of each that comes here


@dataclass(frozen=True)
class Alternative:
    """Another way to split a column in two: at a threshold, or one category against the rest."""

    value: Value
    gain: float | None  # None where a side would be too small
    impurity_after: float | None


@dataclass(frozen=True)
class Candidate:
    """A column's best split at a node. Without one, it has only a verdict."""

    column: str
    # chosen, best (but not made), tied, beaten, below_average, gains_nothing, one_value, too_small
    # or too_many_branches
    verdict: str
    threshold: Value | None = None
    branches: list[BranchTally] = field(default_factory=list)
    known: Tally | None = None  # the rows with a value, where the others are shared among the branches
    known_share: float = 1.0
    impurity_after: float | None = None
    gini_index: float | None = None
    gain: float | None = None
    penalty: float | None = None
    split_info: float | None = None
    gain_ratio: float | None = None
    score: float | None = None
    averaged: bool = False  # whether it counts toward C4.5's average gain
    thresholds: list[Alternative] = field(default_factory=list)
    one_against_rest: list[Alternative] = field(default_factory=list)
    leaves: int | None = None  # in a search: of the best tree found below it, whose saving is `score`


@dataclass(frozen=True)
class Node(Tally):
    node: int  # in the grown tree, before pruning
    depth: int
    path: list[str]
    prediction: Value
    split: str | None
    stop: str | None  # why it is a leaf
    children: list[int]
    worked: bool  # False for a child that lies just below the part asked for
    tied_with: list[str]
    average_gain: float | None
    candidates: list[Candidate]
    columns_left_out: int


@dataclass(frozen=True)
class Estimate:
    """C4.5's estimate of one leaf's errors."""

    weight: float
    errors: float  # on its training rows
    estimate: float


@dataclass(frozen=True)
class Decision:
    node: int | None  # None where an earlier raising has moved it
    path: list[str]
    split: str | None  # None once a branch has been raised into it
    action: str  # keep, cut or raise
    as_leaf: float
    as_split: float
    as_raised: float | None
    again: bool  # weighed once more, with the rows that raising brought
    validation_rows: float | None
    # In pessimistic pruning, the leaves that "as_leaf", "as_split" and "as_raised" each add up.
    estimates: dict[str, list[Estimate]]


@dataclass(frozen=True)
class PruningStep:
    method: str
    measure: str
    leaves_before: int
    leaves_after: int
    decisions: list[Decision]
    decisions_left_out: int
    curve: PruningCurve | None
    confidence: float | None  # of pessimistic pruning


@dataclass(frozen=True)
class Size:
    """The best tree of one size that a search found."""

    leaves: int
    saving: float
    price: float
    chosen: bool


@dataclass(frozen=True)
class Figures:
    target: str
    classes: list[Value]
    algorithm: str
    criterion: str  # entropy, gini or squared_error
    ranked_by: str  # gain, gain_ratio or search
    columns: list[str]
    notes: list[str]
    leaves_grown: int
    leaves: int
    splits_left_out: int
    nodes: list[Node]
    pruning: list[PruningStep]
    sizes: list[Size] = field(default_factory=list)
