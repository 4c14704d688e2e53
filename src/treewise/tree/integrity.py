"""Checks on a tree or a node number from outside. Kernels index arrays with no bounds checks."""

from datetime import datetime, timedelta
from itertools import pairwise
from math import inf
from numbers import Integral

import numpy as np

from treewise.arrays import Floats
from treewise.errors import TreewiseError
from treewise.table.calendar import part_column
from treewise.table.schema import EPOCH, Column, Value
from treewise.tree.model import PruningCurve
from treewise.tree.nodes import BLEND, Split, Tree

# Above anything that training allows, and low enough that sums and products stay finite.
_LARGEST = 1e152
_DAY, _MICROSECOND = timedelta(days=1), timedelta(microseconds=1)
# For each kind that is decoded as a date or a time: its least encoded value, and the first beyond it.
_RANGES = {
    "date": ((datetime.min - EPOCH) // _DAY, (datetime.max - EPOCH) // _DAY + 1),
    # As a float, the last moment of 9999 rounds up by less than 100.
    "datetime": ((datetime.min - EPOCH) // _MICROSECOND, (datetime.max - EPOCH) // _MICROSECOND + 100),
    "time": (0, _DAY // _MICROSECOND),
    "duration": (timedelta.min.total_seconds(), timedelta.max.total_seconds()),
}


class Damage(Exception):
    """What is wrong with a stored model."""


def require(holds: object, otherwise: str) -> None:
    if not (holds.all() if isinstance(holds, np.ndarray) else holds):
        raise Damage(otherwise)


def check_tree(tree: Tree) -> None:
    """Each step relies on the ones before it."""
    _check_schema(tree)
    check_structure(tree)
    _check_figures(tree)


def check_structure(tree: Tree) -> None:
    _check_shape(tree)
    _check_splits(tree)
    _check_subsets(tree)


def _check_schema(tree: Tree) -> None:
    names = tree.schema.names
    require(0 < len(names) == len(set(names)), "the columns' names are absent or repeated")
    _check_values(tuple(sorted(tree.classes)), "the classes")
    require(tree.target.positive in (None, *range(len(tree.classes))), "the positive class does not exist")
    for column in tree.schema.columns:
        require(column.is_category or not column.categories, f"{column.name!r} cannot have categories")
        categories = (
            tuple(sorted(column.categories)) if column.ordered or column.derived else column.categories
        )
        if column.derived:
            _check_part(tree, column)
        _check_values(categories, f"the categories of {column.name!r}")
        require(0 <= (column.gap_share or 0) <= 1, "a share of gaps is out of range")
        if column.bounds is not None:
            require(
                len(column.bounds) == 2 and -inf < column.bounds[0] <= column.bounds[1] < inf, "bad bounds"
            )
        if column.fill is not None:
            _check_encoded(column, np.array([column.fill]), "fill")
    require(tree.loss.task == tree.target.task, "the loss does not suit the target")
    require(0 < getattr(tree.loss, "quantile", 0.5) < 1, "the quantile is out of range")


def _check_part(tree: Tree, column: Column) -> None:
    assert column.derived
    inputs, usual = tree.schema.inputs.columns, part_column(*column.derived)
    dates = [one.name for one in inputs if one.kind in ("date", "datetime")]
    require(inputs == tree.schema.columns[: len(inputs)], "a calendar part comes before another column")
    is_usual = column.kind == usual.kind and column.categories in (usual.categories, ())
    require(is_usual and column.input_name in dates, f"{column.name!r} is not a part of a date column")


def _check_values(values: tuple[Value, ...], what: str) -> None:
    require(all(a < b for a, b in pairwise(values)), f"{what} are repeated or out of order")  # type: ignore[operator]
    require(
        all(isinstance(end, str) or abs(end) < inf for end in values[:1] + values[-1:]),
        f"{what} are infinite",
    )


def _check_encoded(column: Column, values: Floats, what: str) -> None:
    valid = np.isfinite(values)
    if column.is_category:
        valid &= (values >= 0) & (values < len(column.categories)) & (values == np.rint(values))
    elif limits := _RANGES.get(column.kind):
        valid &= (values >= limits[0]) & (values < limits[1])
    require(valid, f"a {what} is not a value that {column.name!r} can hold")


def _check_shape(tree: Tree) -> None:
    count = tree.n_nodes
    for name in (
        "feature",
        "threshold",
        "n_children",
        "missing_branch",
        "n_listed",
        "rows",
        "weight",
        "impurity",
    ):
        require(len(getattr(tree, name)) == count, f"{name!r} has the wrong length")
    require((tree.n_children >= 0) & (tree.n_children < count), "a node has an impossible number of branches")
    require(tree.n_children.sum() == count - 1, "the branches do not add up to the nodes")
    require(tree.parent < np.arange(count), "the nodes form a cycle, not a tree")


def _check_splits(tree: Tree) -> None:
    split, columns = tree.split, tree.schema.columns
    require(np.isin(split, list(Split)), "a split is of an unknown kind")
    is_leaf = split == Split.LEAF
    in_schema = (tree.feature >= 0) & (tree.feature < len(columns))
    require(np.where(is_leaf, tree.feature == -1, in_schema), "a node tests a column that does not exist")
    on_category = np.array([column.is_category for column in columns])[tree.feature]
    require(is_leaf | (on_category == (split >= Split.SUBSET)), "a split does not suit its column")
    categories = _category_counts(tree)
    has_each = (tree.n_children > 0) & (categories > 0) & np.isin(tree.n_children - categories, (0, 1))
    right_count = np.where(split == Split.MULTIWAY, has_each, tree.n_children == np.where(is_leaf, 0, 2))
    require(right_count, "a node has the wrong number of branches for its split")
    is_branch = (tree.missing_branch >= BLEND) & (tree.missing_branch < tree.n_children)
    require(np.where(is_leaf, tree.missing_branch == 0, is_branch), "gaps take a branch that does not exist")
    require(
        np.where(split == Split.THRESHOLD, np.isfinite(tree.threshold), tree.threshold == 0),
        "a bad threshold",
    )
    for feature in tree.used_features:
        if columns[feature].kind in _RANGES:
            _check_encoded(columns[feature], tree.threshold[tree.feature == feature], "threshold")


def _category_counts(tree: Tree) -> Floats:
    counts: Floats = np.array([len(column.categories) for column in tree.schema.columns])[tree.feature]
    return counts


def _check_subsets(tree: Tree) -> None:
    codes, counts, is_subset = tree.listed_code, tree.n_listed, tree.split == Split.SUBSET
    require(np.where(is_subset, (counts > 0) & (counts <= len(codes)), counts == 0), "'n_listed' is wrong")
    require(counts.sum() == len(codes) == len(tree.listed_branch), "the listed categories do not add up")
    owner = np.repeat(np.arange(tree.n_nodes), counts)
    require((codes >= 0) & (codes < _category_counts(tree)[owner]), "a listed category does not exist")
    require((np.diff(codes) > 0) | (np.diff(owner) > 0), "the listed categories are out of order")
    require(np.isin(tree.listed_branch, (0, 1)), "a category takes a branch that does not exist")


def _check_figures(tree: Tree) -> None:
    for name in ("rows", "weight", "shrinkage", "prior"):
        figures = getattr(tree, name)
        require((figures >= 0) & (figures < _LARGEST), f"{name!r} is negative or too large")
    require(np.abs(tree.totals) < _LARGEST, "'totals' is too large")
    require((tree.impurity >= 0) & (tree.impurity < _LARGEST**2), "'impurity' is negative or too large")
    require(tree.weight[0] > 0 and tree.rows[0] > 0, "the root has no rows")
    has_weight = (tree.weight > 0) & (tree.sum_children(tree.weight) > 0)
    require(has_weight | (tree.missing_branch != BLEND), "gaps are blended over branches that have no weight")
    if not tree.is_regression:
        sums_match = np.isclose(tree.totals.sum(axis=1), tree.weight, rtol=1e-6, atol=0)
        require((tree.totals >= 0).all(axis=1) & sums_match, "the class weights do not add up to 'weight'")
    if (value := tree.stored_value) is not None:
        require(np.abs(value) < _LARGEST, "'value' is too large")
        is_shares = (value >= 0).all(axis=1) & np.isclose(value.sum(axis=1), 1)
        require(tree.is_regression or is_shares.all(), "'value' does not hold probabilities")
    if (weights := tree.class_weights) is not None:
        require(len(weights) == len(tree.classes), "'class_weights' has the wrong length")
        require((weights >= 0) & (weights < _LARGEST) & weights.any(), "the class weights are out of range")
    if tree.costs is not None:
        require((tree.costs >= 0) & (tree.costs < np.inf) & tree.costs.any(), "the costs are out of range")


def check_curve(curve: PruningCurve) -> None:
    count = len(curve.alphas)
    require(len(curve.leaves) == len(curve.training_error) == count, "the curve's lengths differ")
    require(
        len(curve.validation_error) == len(curve.standard_error) in (0, count), "the curve's lengths differ"
    )
    require(0 <= curve.chosen < count and min(curve.leaves) > 0, "the curve names a tree that does not exist")
    figures = np.array(curve.alphas + curve.training_error + curve.validation_error + curve.standard_error)
    require(np.isfinite(figures), "the curve holds a number that is not finite")


def checked_node(tree: Tree, node: object) -> int:
    """The number of a node that a user named."""
    if not isinstance(node, Integral) or not 0 <= int(node) < tree.n_nodes:
        raise TreewiseError(f"There is no node {node!r}. This tree's nodes are 0 to {tree.n_nodes - 1}.")
    return int(node)
