"""Row weights, class weights and misclassification costs."""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, ratio
from treewise.errors import TreewiseError, suggestion
from treewise.table.encode import match_categories
from treewise.table.schema import Target, show_value


def class_weights_of(class_weight: Any, target: Target, y: Array, weights: Floats | None) -> Floats | None:
    """Each class's weight, from "balanced" or from a weight for some classes by name."""
    if class_weight is None:
        return None
    if isinstance(class_weight, Mapping):
        by_class = np.ones(len(target.classes))
        for label, weight in _by_class(class_weight, target, "class_weight").items():
            by_class[label] = _amount(weight, "class_weight")
    elif isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(y, weights, len(target.classes))
        by_class = ratio(totals.sum() / np.count_nonzero(totals), totals)
    else:
        raise TreewiseError(
            f'class_weight must be "balanced" or a dict of weights by class; got {class_weight!r}.'
        )
    return by_class


def with_class_weights(weights: Floats | None, class_weight: Any, target: Target, y: Array) -> Floats | None:
    """Row weights times class weights."""
    if (by_class := class_weights_of(class_weight, target, y, weights)) is None:
        return weights
    combined: Floats = by_class[y] * (1.0 if weights is None else weights)
    if not combined.any():
        raise TreewiseError("Every weight is zero, so there are no rows to learn from.")
    return combined


def nested_costs(costs: Any) -> Any:
    """`{(true, predicted): cost}` as `{true: {predicted: cost}}`. Anything else stays as it is."""
    if isinstance(costs, Mapping) and all(isinstance(key, tuple) and len(key) == 2 for key in costs):
        return {true: {key[1]: cost for key, cost in costs.items() if key[0] == true} for true, _ in costs}
    return costs


def cost_matrix(costs: Any, target: Target) -> Floats | None:
    """`{true class: {predicted class: cost}}` as a matrix. Mistakes that it leaves out cost 1."""
    if costs is None:
        return None
    costs = nested_costs(costs)
    if not isinstance(costs, Mapping) or not all(isinstance(row, Mapping) for row in costs.values()):
        raise TreewiseError(f"costs must look like {{true class: {{predicted class: cost}}}}; got {costs!r}.")
    matrix = 1.0 - np.eye(len(target.classes))
    for true, row in _by_class(costs, target, "costs").items():
        for predicted, cost in _by_class(row, target, "costs", known=costs).items():
            matrix[true, predicted] = _amount(cost, "costs")
    if len(target.classes) > 1 and not matrix.any():
        raise TreewiseError("Every cost is zero, so no prediction is better than another.")
    return matrix if matrix.any() else None


def _by_class(
    by_name: Mapping[Any, Any], target: Target, setting: str, known: Container[Any] | None = None
) -> dict[int, Any]:
    """The entries of the classes in these rows, by position.

    A fold may lack a rare class. So, as in scikit-learn, another name is no misspelling once every
    class has its entry. Where `known` is given, it holds the other names to allow.
    """
    positions = {name: match_categories([name], target.classes)[0] for name in by_name}
    by_position = {int(at): by_name[name] for name, at in positions.items() if not np.isnan(at)}
    if known is None:
        known = by_name if len(by_position) == len(target.classes) else ()
    for name, position in positions.items():
        if np.isnan(position) and name not in known:
            raise TreewiseError(
                f"{setting} names {name!r}, which is not a class of {target.name!r}.{_remedy(name, target)}"
            )
    return by_position


def _remedy(name: Any, target: Target) -> str:
    if hint := suggestion(str(name), map(show_value, target.classes)):
        return hint
    if isinstance(name, str) and target.classes == tuple(range(len(target.classes))):
        return " The classes are numbered from 0, as Bagging numbers them: name each by its number."
    return " If it is only absent from these rows, as from a fold, give every class an entry."


def _amount(value: Any, setting: str) -> float:
    if not (isinstance(value, int | float | np.integer | np.floating) and 0 <= value < 1e100):
        raise TreewiseError(f"{setting} must hold numbers that are finite and not negative; got {value!r}.")
    return float(value)
