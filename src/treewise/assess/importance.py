"""How much each column matters to a tree."""

from dataclasses import replace
from typing import Any

import numpy as np

from treewise.arrays import Array, Bools, Floats
from treewise.assess.outcomes import align_target, class_of_interest
from treewise.assess.rates import Ranking, is_rare
from treewise.errors import TreewiseError
from treewise.table.encode import Features
from treewise.table.labels import encode_weights
from treewise.table.schema import Schema
from treewise.tree.loss import NumberLoss
from treewise.tree.model import tree_of
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, predict_encoded, predict_value, stops

# Permutation importances are measured on a random sample of at most this many rows.
MAX_PERMUTED_ROWS = 10_000


def gain_importances(tree: Any) -> Floats:
    """Each column's share of the impurity that the splits remove. The shares sum to 1, or are all 0.

    A calendar part counts toward its date.
    """
    tree = tree_of(tree)
    impurity = tree.weight / tree.weight[0] * tree.impurity
    gains = impurity - tree.sum_children(impurity)
    useful = (tree.n_children > 0) & (gains > 1e-12 * impurity)
    inputs = np.array(list(map(tree.schema.input_of, range(len(tree.schema.columns)))))
    totals = np.bincount(inputs[tree.feature[useful]], gains[useful], len(tree.schema.inputs.columns))
    shares: Floats = totals / (totals.sum() or 1.0)
    return shares


def root_column(tree: Tree) -> str | None:
    return None if tree.is_leaf(0) else tree.schema.names[tree.feature[0]]


def shuffle_measure(tree: Tree) -> str:
    """What `permutation_importances` measures by default."""
    return "AUC" if is_rare(tree.own_value[0], tree.target.positive) else tree.loss.skill_name


def permutation_importances(
    tree: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    positive: Any = None,
    measure: str | None = None,
    repeats: int = 5,
    max_rows: int = MAX_PERMUTED_ROWS,
    random_state: int = 0,
) -> dict[str, float]:
    """For each column, the score that is lost when its values are shuffled among the rows.

    The `measure` is R², D² or "accuracy" or, by default where the `positive` class is rare, "auc".
    Give it rows that the tree did not learn from. A column that no node tests has 0.
    """
    tree = tree_of(tree)
    tree = tree.with_positive(class_of_interest(tree, positive))
    by_rank = _ranks(tree, measure or shuffle_measure(tree))
    features = features_for(tree, X)
    _, actual = align_target(tree.target, y, features.n_rows)
    weights = encode_weights(sample_weight, features.n_rows)
    weights = np.ones(features.n_rows) if weights is None else weights
    random, rows = np.random.default_rng(random_state), np.flatnonzero(weights)
    if len(rows) > max_rows:
        rows = np.sort(random.choice(rows, max_rows, replace=False))
    actual, shares = actual[rows], weights[rows] / weights[rows].sum()
    importances = dict.fromkeys(tree.schema.inputs.names, 0.0)
    loss, variance = tree.loss, 1.0
    if isinstance(loss, NumberLoss) and len(rows):
        constant = np.array(loss.best_constant(actual, shares) if np.ptp(actual) else actual[0])
        variance = float(shares @ loss.row_errors(actual, constant))
    is_positive = actual == tree.target.positive
    if not (tree.used_features and len(rows) and variance) or (by_rank and len(set(is_positive)) < 2):
        return importances

    def by_row(cells: Floats, actual: Array) -> Floats:
        """Each row's probability of the class of interest, or its loss."""
        features = Features(tree.schema, len(cells), cells)
        if by_rank:
            return predict_value(tree, features)[:, tree.target.positive]
        predicted = predict_encoded(tree, features)
        return (
            loss.row_errors(actual, predicted)
            if isinstance(loss, NumberLoss)
            else 1.0 * (actual != predicted)
        )

    def lost(after: Floats) -> float:
        if by_rank:
            return Ranking.of(before, is_positive, shares).auc - Ranking.of(after, is_positive, shares).auc
        return float(shares @ (after - before) / variance)

    cells = np.ascontiguousarray(features.stack(tree.used_features, rows).T)
    tree = _on_tested_columns(tree)
    before, tested = by_row(cells, actual), _tested(tree, cells)
    for name, slots in _slots_by_input(tree.schema).items():
        # Only rows whose path tests the column can change their prediction.
        affected, after = np.flatnonzero(tested[:, slots].any(axis=1)), before.copy()
        shuffled = cells[affected]
        for _ in range(repeats):
            donors = random.choice(len(cells), len(affected), replace=False)
            shuffled[:, slots] = cells[donors[:, None], slots]
            after[affected] = by_row(shuffled, actual[affected])
            importances[name] += lost(after) / repeats
    return importances


def _ranks(tree: Tree, measure: str) -> bool:
    """Whether the measure is AUC, once it is known to suit the tree."""
    name, usual = (str(each).lower().replace("²", "2") for each in (measure, tree.loss.skill_name))
    if name not in (suited := [usual, *["auc"] * (tree.target.positive is not None)]):
        remedy = " For auc, name a positive class." * (name == "auc" and bool(tree.classes))
        raise TreewiseError(f"For this tree, measure must be {' or '.join(suited)}; got {measure!r}.{remedy}")
    return name == "auc"


def _slots_by_input(schema: Schema) -> dict[str, list[int]]:
    """A date and its calendar parts are shuffled together."""
    slots: dict[str, list[int]] = {}
    for slot, column in enumerate(schema.columns):
        slots.setdefault(column.input_name, []).append(slot)
    return slots


def _on_tested_columns(tree: Tree) -> Tree:
    """The same tree, for rows that hold only the columns it tests."""
    schema = Schema(tuple(tree.schema.columns[feature] for feature in tree.used_features))
    slots = np.where(tree.feature < 0, -1, np.searchsorted(tree.used_features, tree.feature))
    return replace(tree, schema=schema, feature=slots)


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
