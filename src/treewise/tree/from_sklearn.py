"""Turn a fitted scikit-learn tree into a Treewise model that predicts the same."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.errors import TreewiseError
from treewise.table.schema import Column, Schema, Target
from treewise.tree.model import Model
from treewise.tree.nodes import TIE, Split, Tree

_SAME_CRITERION = {"log_loss": "entropy", "friedman_mse": "squared_error"}
_SHARED_SETTINGS = (
    "max_depth",
    "max_leaf_nodes",
    "min_samples_split",
    "min_samples_leaf",
    "min_impurity_decrease",
)


def model_from_sklearn(estimator: Any, feature_names: Iterable[str] | None = None) -> Model:
    """Convert a fitted DecisionTreeClassifier, DecisionTreeRegressor or their ExtraTree kin."""
    _check_convertible(estimator)
    source = estimator.tree_
    order = _breadth_first(source.children_left.tolist(), source.children_right.tolist())
    is_leaf = source.children_left[order] < 0
    threshold = source.threshold[order]
    # scikit-learn writes "is missing" as "x > inf".
    split = np.select([is_leaf, threshold == np.inf], [Split.LEAF, Split.PRESENCE], Split.THRESHOLD)
    classes = tuple(np.array(list(getattr(estimator, "classes_", ()))).tolist())
    weight, value = source.weighted_n_node_samples[order], source.value[order, 0]
    if not (weight > 0).all() or (classes and value.min() < -TIE):
        raise TreewiseError("This tree was fitted with negative weights, which Treewise does not support.")
    tree = Tree(
        schema=_schema(estimator, feature_names),
        target=Target("target", classes),
        criterion=_SAME_CRITERION.get(estimator.criterion, estimator.criterion),
        split=split,
        feature=np.where(is_leaf, -1, source.feature[order]),
        threshold=np.where(split == Split.THRESHOLD, _float64_limits(threshold), 0.0),
        n_children=np.where(is_leaf, 0, 2),
        missing_branch=np.where(is_leaf | (source.missing_go_to_left[order] != 0), 0, 1),
        n_listed=np.zeros(len(order), np.int64),
        listed_code=np.zeros(0, np.int64),
        listed_branch=np.zeros(0, np.int64),
        rows=source.n_node_samples[order].astype(float),
        weight=weight,
        totals=_class_weights(value, weight) if classes else value,
        impurity=source.impurity[order].clip(min=0),
    )
    settings = {name: np.array(getattr(estimator, name)).item() for name in _SHARED_SETTINGS}
    if tree.criterion in ("gini", "entropy"):
        settings["criterion"] = tree.criterion
    return Model(
        _with_labels(tree, value.argmax(axis=1)) if classes else tree, {"algorithm": "cart", **settings}
    )


def _check_convertible(estimator: Any) -> None:
    from sklearn.tree import BaseDecisionTree

    name = type(estimator).__name__
    if not isinstance(estimator, BaseDecisionTree):
        raise TreewiseError(
            f"Expected one scikit-learn decision tree, got {name}. Pass a tree from a forest's estimators_, "
            "a search's best_estimator_, or a pipeline's last step."
        )
    if not hasattr(estimator, "tree_"):
        raise TreewiseError(f"This {name} is not fitted. Call fit first.")
    if estimator.n_outputs_ != 1:
        raise TreewiseError(
            f"This {name} predicts {estimator.n_outputs_} outputs, and a Treewise model predicts one. "
            "Fit a tree for each."
        )
    if not isinstance(estimator.criterion, str):
        raise TreewiseError(f"This {name} has a custom criterion, whose impurity Treewise cannot name.")


def _schema(estimator: Any, feature_names: Iterable[str] | None) -> Schema:
    count = estimator.n_features_in_
    given = getattr(estimator, "feature_names_in_", None) if feature_names is None else feature_names
    names = [f"x{position}" for position in range(count)] if given is None else [str(name) for name in given]
    if len(names) != count or len(set(names)) != count:
        raise TreewiseError(
            f"feature_names must hold {count} different names, one for each column the tree was fitted on; "
            f"got {len(names)}, of which {len(set(names))} differ."
        )
    return Schema(tuple(map(Column, names)), named=given is not None)


def _breadth_first(left: list[int], right: list[int]) -> Ints:
    order = [0]
    for node in order:
        if left[node] >= 0:
            order += left[node], right[node]
    return np.array(order)


def _float64_limits(thresholds: Floats) -> Floats:
    """The largest float64 x with `float32(x) <= threshold`, which is the test that scikit-learn makes."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        above = np.nextafter(below, np.float32(np.inf)).astype(float).clip(max=2.0**128)
        halfway = (below.astype(float) + above) / 2
        return np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))


def _class_weights(shares: Floats, weight: Floats) -> Floats:
    """Undo scikit-learn's division, so that whole counts are whole again."""
    totals = shares.clip(min=0) * weight[:, None]
    return np.where(np.isclose(totals, totals.round(), rtol=1e-14, atol=0), totals.round(), totals)


def _with_labels(tree: Tree, labels: Ints) -> Tree:
    """scikit-learn lets rounding noise decide between two classes. Widen such a lead beyond TIE."""
    nodes = np.flatnonzero(tree.label != labels)
    totals = tree.totals.copy()
    totals[nodes] *= 1 - 2 * TIE
    totals[nodes, labels[nodes]] += 2 * TIE * tree.weight[nodes]
    return replace(tree, totals=totals)
