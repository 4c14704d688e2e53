"""Give any structure its statistics, by sending rows down it."""

from dataclasses import replace

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.engine.criteria import ROUNDING
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.draft import HEAVIEST, Draft
from treewise.table.encode import Features
from treewise.tree.integrity import Damage, check_structure
from treewise.tree.loss import LOSSES, LeafRows, Loss
from treewise.tree.nodes import BLEND, Tree
from treewise.tree.predict import Visits, features_for, visits
from treewise.tree.remote import RemoteFeatures


def refit(structure: Draft | Tree, data: Dataset, loss: Loss | None = None) -> Tree:
    """The same splits, with every count, value and impurity taken from `data`, which may be any table.

    A Tree keeps its classes, loss, shrinkage and costs. A Draft's loss is by default entropy or
    squared error. Gaps that are blended are shared as the other rows of `data` are. If the tree has
    class weights, the weights of `data` must include them.
    """
    if isinstance(structure, Draft):
        loss = loss or LOSSES["entropy" if data.target.classes else "squared_error"]
        tree = structure.structure(data.target, loss)
        try:
            check_structure(replace(tree, missing_branch=np.maximum(tree.missing_branch, BLEND)))
        except Damage as error:
            raise TreewiseError(f"This draft is not a tree: {error}.") from None
    else:
        tree = replace(structure, loss=loss or structure.loss)
    class_weights = tree.class_weights
    tree, rows = _route_gaps(replace(tree, class_weights=None), rows_for(tree, data))
    weight = _at_nodes(tree, rows.leaf, rows.weight)
    tree = replace(tree, rows=_at_nodes(tree, rows.leaf, rows.share), weight=weight, stored_value=None)
    totals, impurity = tree.loss.figures(tree, rows)
    return replace(tree, totals=totals, impurity=impurity, class_weights=class_weights)


def rows_for(tree: Tree, data: Dataset) -> Dataset:
    """The rows that have any weight, with their classes numbered as the tree's are."""
    if bool(data.target.exposure) != bool(tree.target.exposure):
        had = "with" if tree.target.exposure else "without"
        raise TreewiseError(
            f"The tree was trained {had} {option('exposure')}, so these rows must come {had} it."
        )
    if tree.loss.name == "poisson" and data.y.min() < 0:
        raise TreewiseError(
            f"A Poisson tree is for counts and amounts, and {data.target.name!r} is negative."
        )
    data = data.with_weight().with_classes(tree.target)
    if (unknown := data.y < 0).any() and tree.classes:
        raise TreewiseError(f"{unknown.sum():,} rows have a class that the tree does not. Train a new tree.")
    return data


def leaf_rows(tree: Tree, data: Dataset) -> LeafRows:
    """Where the rows of `data` end, wherever its table is. Its classes must be the tree's."""
    numbers = np.arange(len(data))
    if tree.n_nodes == 1:
        parts = [[Visits(numbers, np.zeros_like(numbers), np.ones(len(data)))]]
    elif data.schema == tree.schema:
        parts = data.source.each_part(_visits, tree.used_features, data.positions, (numbers,), tree)
    elif isinstance(features := features_for(tree, data.X), RemoteFeatures):
        parts = features.each_part(_visits, (numbers,), tree)
    else:
        parts = [_visits(features, numbers, tree)]
    row, leaf, share = map(np.concatenate, zip(*(batch for part in parts for batch in part), strict=True))
    return LeafRows(leaf, data.y[row], share if data.weights is None else data.weights[row] * share, share)


def tally(tree: Tree, data: Dataset) -> Floats:
    """What `tree.loss.errors` needs to score every node on `data`."""
    return tree.loss.tally(tree, leaf_rows(tree, data))


def with_gaps_seen(tree: Tree, data: Dataset) -> Tree:
    """Record which splits met a gap in the rows that the tree was trained on."""
    columns = tree.schema.columns
    # Filling leaves no gap to find, so each split on a filled column counts as having seen some.
    gappy = [at for at in tree.used_features if columns[at].gap_share != 0 and columns[at].fill is None]
    if not gappy:
        return tree
    parts = data.source.each_part(_gaps_met, tree.used_features, data.positions, (), tree, gappy)
    return replace(
        tree, stored_gaps=np.where(np.isin(tree.feature, gappy), np.any(parts, axis=0), tree.gaps_seen)
    )


def _gaps_met(features: Features, tree: Tree, gappy: list[int]) -> Bools:
    met = np.zeros(tree.n_nodes, dtype=bool)
    row, leaf, _ = map(np.concatenate, zip(*visits(tree, features), strict=True))
    for feature in gappy:
        gaps = np.bincount(leaf[np.isnan(features.column(feature))[row]], minlength=tree.n_nodes)
        met |= (tree.feature == feature) & (tree.sum_subtrees(gaps) > 0)
    return met


def _visits(features: Features, numbers: Ints, tree: Tree) -> list[Visits]:
    return [batch._replace(row=numbers[batch.row]) for batch in visits(tree, features)]


def _at_nodes(tree: Tree, leaf: Ints, amounts: Floats) -> Floats:
    return tree.sum_subtrees(np.bincount(leaf, amounts, tree.n_nodes))


def _route_gaps(tree: Tree, data: Dataset) -> tuple[Tree, LeafRows]:
    """Settle the nodes whose gaps follow the other rows, and find where all the rows end.

    Until it is settled, such a node blends over branches of no weight, so its gaps drop out. If none
    do, one pass is enough. Otherwise the nodes are settled from the top, a level at a time.
    """
    wanted, unsettled = tree.missing_branch, tree.missing_branch < 0
    tree = replace(tree, missing_branch=np.maximum(wanted, BLEND), weight=np.zeros(tree.n_nodes))
    rows = leaf_rows(tree, data)
    if len(rows.leaf) == len(data):
        return _settle(tree, wanted, unsettled, _at_nodes(tree, rows.leaf, rows.weight)), rows
    for depth in np.unique(tree.depth[unsettled]):
        rows = leaf_rows(tree.collapse(tree.depth > depth), data)
        known = np.bincount(rows.leaf, rows.weight, tree.n_nodes).astype(float)
        tree = _settle(tree, wanted, unsettled & (tree.depth == depth), known)
    return tree, leaf_rows(tree, data)


def _settle(tree: Tree, wanted: Ints, nodes: Bools, known: Floats) -> Tree:
    """`known` is the weight that each child of `nodes` gets from rows with no gap."""
    branch = tree.missing_branch.copy()
    for node in np.flatnonzero(nodes & ((wanted == HEAVIEST) | (tree.sum_children(known) == 0))):
        weights = known[tree.first_child[node] :][: tree.n_children[node]]
        branch[node] = np.argmax(weights * (1 + ROUNDING) >= weights.max())
    return replace(tree, missing_branch=branch, weight=np.where(nodes[tree.parent], known, tree.weight))
