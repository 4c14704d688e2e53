"""How much each column matters to a tree."""

from dataclasses import replace
from typing import Any

import numpy as np

from treewise.arrays import Array, Bools, Floats
from treewise.assess.scores import align_target
from treewise.table.encode import Features
from treewise.table.labels import encode_weights
from treewise.table.schema import Schema
from treewise.tree.model import tree_of
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, predict_encoded, stops

# Permutation importances are measured on a random sample of at most this many rows.
MAX_PERMUTED_ROWS = 10_000


def gain_importances(tree: Any) -> Floats:
    """Each column's share of the impurity that the splits remove. The shares sum to 1, or are all 0."""
    tree = tree_of(tree)
    impurity = tree.weight / tree.weight[0] * tree.impurity
    gains = impurity - tree.sum_children(impurity)
    useful = (tree.n_children > 0) & (gains > 1e-12 * impurity)
    totals = np.bincount(tree.feature[useful], gains[useful], len(tree.schema.columns))
    shares: Floats = totals / (totals.sum() or 1.0)
    return shares


def root_column(tree: Tree) -> str | None:
    return None if tree.is_leaf(0) else tree.schema.names[tree.feature[0]]


def permutation_importances(
    tree: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    repeats: int = 5,
    max_rows: int = MAX_PERMUTED_ROWS,
    random_state: int = 0,
) -> dict[str, float]:
    """For each column, the accuracy (or R²) that is lost when its values are shuffled among the rows.

    Give it rows that the tree did not learn from. A column that no node tests has 0.
    """
    tree = tree_of(tree)
    features = features_for(tree, X)
    _, actual = align_target(tree.target, y, features.n_rows)
    weights = encode_weights(sample_weight, features.n_rows)
    weights = np.ones(features.n_rows) if weights is None else weights
    random, rows = np.random.default_rng(random_state), np.flatnonzero(weights)
    if len(rows) > max_rows:
        rows = np.sort(random.choice(rows, max_rows, replace=False))
    actual, shares = actual[rows], weights[rows] / weights[rows].sum()
    importances = dict.fromkeys(tree.schema.names, 0.0)
    variance = np.cov(actual, aweights=shares, ddof=0) if tree.is_regression and len(rows) else 1.0
    if not (tree.used_features and len(rows) and variance):
        return importances

    cells = np.ascontiguousarray(features.stack(tree.used_features, rows).T)
    tree = _on_tested_columns(tree)
    before, tested = _losses(tree, cells, actual), _tested(tree, cells)
    for slot, name in enumerate(tree.schema.names):
        # Only rows whose path tests the column can change their prediction.
        affected, lost = np.flatnonzero(tested[:, slot]), 0.0
        shuffled = cells[affected]
        for _ in range(repeats):
            shuffled[:, slot] = cells[random.choice(len(cells), len(affected), replace=False), slot]
            lost += (shares[affected] * (_losses(tree, shuffled, actual[affected]) - before[affected])).sum()
        importances[name] = float(lost / repeats / variance)
    return importances


def _on_tested_columns(tree: Tree) -> Tree:
    """The same tree, for rows that hold only the columns it tests."""
    schema = Schema(tuple(tree.schema.columns[feature] for feature in tree.used_features))
    slots = np.where(tree.feature < 0, -1, np.searchsorted(tree.used_features, tree.feature))
    return replace(tree, schema=schema, feature=slots)


def _losses(tree: Tree, cells: Floats, actual: Array) -> Floats:
    predicted = predict_encoded(tree, Features(tree.schema, len(cells), cells))
    losses: Floats = np.square(actual - predicted) if tree.is_regression else 1.0 * (actual != predicted)
    return losses


def _tested(tree: Tree, cells: Floats) -> Bools:
    """For each row and column, whether the row's path may test the column."""
    nodes = stops(tree, Features(tree.schema, len(cells), cells))
    tested = np.zeros(cells.shape, dtype=bool)
    tested[tree.n_children[nodes] > 0] = True  # a blended row goes on down many paths
    rows = np.arange(len(cells))
    while len(rows := rows[nodes[rows] > 0]):
        nodes[rows] = tree.parent[nodes[rows]]
        tested[rows, tree.feature[nodes[rows]]] = True
    return tested
