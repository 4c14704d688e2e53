"""Turn a fitted scikit-learn tree into a Treewise model that predicts the same."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, Ints, spans
from treewise.errors import TreewiseError
from treewise.table.cells import cells_of
from treewise.table.encode import sorted_categories
from treewise.table.schema import Column, Schema, Target
from treewise.tree.loss import LOSSES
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
    schema = _schema(estimator, feature_names)
    if (directions := getattr(estimator, "monotonic_cst", None)) is not None:  # so that edits keep to them
        columns = (
            replace(one, direction=int(way)) for one, way in zip(schema.columns, directions, strict=True)
        )
        schema = replace(schema, columns=tuple(columns))
    feature = np.where(is_leaf, -1, source.feature[order])
    on_category = np.array([column.is_category for column in schema.columns])[feature]
    # scikit-learn writes "is missing" as "x > inf".
    kinds = (Split.LEAF, Split.SUBSET, Split.PRESENCE)
    split = np.select([is_leaf, on_category, threshold == np.inf], kinds, Split.THRESHOLD)
    n_listed = np.array([len(column.categories) for column in schema.columns])[feature] * ~is_leaf
    listed_code = spans(np.zeros_like(n_listed), n_listed)
    classes = tuple(np.array(list(getattr(estimator, "classes_", ()))).tolist())
    weight, value = source.weighted_n_node_samples[order], source.value[order, 0]
    if not (weight > 0).all() or (classes and value.min() < -TIE):
        raise TreewiseError("This tree was fitted with negative weights, which Treewise does not support.")
    tree = Tree(
        schema=schema,
        target=Target("target", classes),
        loss=LOSSES[_SAME_CRITERION.get(estimator.criterion, estimator.criterion)],
        split=split,
        feature=feature,
        threshold=np.where(split == Split.THRESHOLD, _float64_limits(threshold), 0.0),
        n_children=np.where(is_leaf, 0, 2),
        missing_branch=np.where(is_leaf | (source.missing_go_to_left[order] != 0), 0, 1),
        n_listed=n_listed,
        listed_code=listed_code,
        listed_branch=_category_branches(source, np.repeat(order, n_listed), listed_code),
        rows=source.n_node_samples[order].astype(float),
        weight=weight,
        totals=_class_weights(value, weight) if classes else value,
        impurity=source.impurity[order].clip(min=0),
    )
    settings = {name: np.array(getattr(estimator, name)).item() for name in _SHARED_SETTINGS}
    if tree.criterion in ("gini", "entropy"):
        settings["criterion"] = tree.criterion
    # Under class weights, scikit-learn keeps no true rates to show.
    tree = tree.with_positive() if estimator.class_weight is None else tree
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
    if hasattr(estimator, "classes_") and estimator.classes_.dtype.kind not in "biufUO":
        raise TreewiseError(f"This {name} has {estimator.classes_.dtype} labels. Fit it on text or numbers.")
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
    columns = [*map(Column, names)]
    if getattr(estimator, "is_categorical_", None) is not None:  # scikit-learn 1.10 and later
        if estimator.splitter != "best" or estimator._categorical_encoder is None:
            raise TreewiseError(
                "Treewise can read splits on categories only from a tree that was fitted on its own, with "
                'splitter="best". Fit such a tree, or encode the categories as numbers first.'
            )
        found = estimator._categorical_encoder.categories_
        for position, values in zip(np.flatnonzero(estimator.is_categorical_), found, strict=True):
            columns[position] = _category_column(names[position], values.tolist())
    return Schema(tuple(columns), named=given is not None)


def _category_column(name: str, values: list[Any]) -> Column:
    categories, codes = sorted_categories(cells_of(np.array(values, object)), name)
    if codes.tolist() != [position if value == value else -1 for position, value in enumerate(values)]:
        raise TreewiseError(
            f"scikit-learn took None in {name!r} for a category, and to Treewise it is a missing value. "
            "Write gaps as NaN and fit again."
        )
    return Column(name, "category", categories)


def _category_branches(source: Any, nodes: Ints, codes: Ints) -> Ints:
    """The branch that each code takes at its node, which has a bit set for each code that goes left."""
    if not len(codes):
        return codes
    words = source.__getstate__()["nodes"]["left_cat_bitset"][nodes, codes // 32]
    branches: Ints = 1 - (words >> codes % 32 & 1)
    return branches


def _breadth_first(left: list[int], right: list[int]) -> Ints:
    order = [0]
    for node in order:
        if left[node] >= 0:
            order += left[node], right[node]
    return np.array(order)


def _float64_limits(thresholds: Floats) -> Array:
    """The largest float64 x with `float32(x) <= threshold`, which is the test that scikit-learn makes."""
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = thresholds.astype(np.float32)
        below = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        above = np.nextafter(below, np.float32(np.inf)).astype(float).clip(max=2.0**128)
        halfway = (below.astype(float) + above) / 2
        limits: Array = np.where(halfway.astype(np.float32) == below, halfway, np.nextafter(halfway, -np.inf))
    return limits


def _class_weights(shares: Floats, weight: Floats) -> Floats:
    """Undo scikit-learn's division, so that whole counts are whole again."""
    totals: Floats = shares.clip(min=0) * weight[:, None]
    np.copyto(totals, totals.round(), where=np.isclose(totals, totals.round(), rtol=1e-14, atol=0))
    return totals


def _with_labels(tree: Tree, labels: Ints) -> Tree:
    """scikit-learn lets rounding noise decide between two classes. Widen such a lead beyond TIE."""
    nodes = np.flatnonzero(tree.label != labels)
    value = tree.value.copy()
    value[nodes] *= 1 - 2 * TIE
    value[nodes, labels[nodes]] += 2 * TIE
    return tree.with_values(value) if len(nodes) else tree
