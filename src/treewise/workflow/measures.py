"""One figure at a time, for checking a sum done by hand. Each comes from the engine that grows the trees."""

from collections.abc import Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from treewise.errors import TreewiseError
from treewise.learn import training as train
from treewise.learn.parameters import Settings
from treewise.table.encode import Features, encode_training
from treewise.table.frames import as_array, library_of

# Beyond this many decimals lies only float noise, as in 1.0000000000000004.
_DECIMALS = 14


def entropy(labels: Any = None, *, counts: Any = None, weights: Any = None) -> float:
    """The entropy in bits of a column of class labels, or of the `counts` or shares of the classes.

    >>> round(entropy(["yes", "yes", "no"]), 3), round(entropy(counts=[9, 5]), 3)
    (0.918, 0.94)
    """
    return _impurity("entropy", labels, counts, weights)


def gini(labels: Any = None, *, counts: Any = None, weights: Any = None) -> float:
    """The Gini impurity of a column of class labels, or of the `counts` or shares of the classes."""
    return _impurity("gini", labels, counts, weights)


def information_gain(
    column: Any,
    labels: Any,
    *,
    threshold: float | None = None,
    categorical: bool = False,
    missing: str | float = "learn",
    weights: Any = None,
) -> float:
    """The bits gained by splitting `labels` on `column`, as ID3 does.

    Text gets a branch for each value, and so do numbers if they are `categorical`. Other numbers
    are split at `threshold`, by default the best. `missing="fractional"` treats gaps as C4.5 does.
    """
    gain, _ = _gain_and_split_info(column, labels, threshold, categorical, missing, weights)
    return round(gain, _DECIMALS)


def gain_ratio(
    column: Any,
    labels: Any,
    *,
    threshold: float | None = None,
    categorical: bool = False,
    missing: str | float = "learn",
    weights: Any = None,
) -> float:
    """`information_gain` over the split information, which is the entropy of the branch sizes."""
    gain, split_info = _gain_and_split_info(column, labels, threshold, categorical, missing, weights)
    return round(gain / split_info, _DECIMALS) if gain else 0.0


def _impurity(criterion: str, labels: Any, counts: Any, weights: Any) -> float:
    if (labels is None) == (counts is None) or (counts is not None and weights is not None):
        raise TreewiseError('Give either the labels, as in ["yes", "no", "yes"], or counts=[2, 1].')
    if isinstance(labels, Mapping):
        counts = labels
    if counts is not None:
        weights = _listed(list(counts.values()) if isinstance(counts, Mapping) else counts, "counts")
        labels = np.arange(len(weights))
    elif _look_like_counts(labels):
        shown = np.asarray(labels).tolist()
        raise TreewiseError(
            f"{shown} could be labels or counts. "
            f"For counts or shares, write counts={shown}. "
            "For labels, write them as text."
        )
    labels, settings = _listed(labels, "labels"), Settings("id3", criterion, max_depth=0)
    model = train.fit(np.zeros((len(labels), 1)), labels, settings, "classification", sample_weight=weights)
    return round(float(model.tree.impurity[0]), _DECIMALS)


def _look_like_counts(labels: Any) -> bool:
    """Whether the values are like [9, 5] or [0.5, 0.5], and unlike [0, 1, 1]."""
    typed, named = isinstance(labels, list | tuple), getattr(labels, "name", None) in ("count", "proportion")
    if not (typed or len(getattr(labels, "shape", ())) == 1):
        return False
    if named or len(labels) < 2:  # `value_counts` gives its result those names
        return named
    labels = labels if typed else np.asarray(labels).tolist()
    if not all(isinstance(label, Real) and float(label) >= 0 for label in labels):
        return False
    # A slice of a real column may well be [7, 7].
    seldom_repeat = (typed and len(labels) <= 3) or len(set(labels)) == len(labels)
    return bool(seldom_repeat and max(labels) > len(labels)) or abs(sum(labels) - 1) < 0.02 < 1 - max(labels)


def _gain_and_split_info(
    column: Any, labels: Any, threshold: float | None, categorical: bool, missing: str | float, weights: Any
) -> tuple[float, float]:
    column, labels = _listed(column, "column"), _listed(labels, "labels")
    table = column.to_frame() if hasattr(column, "to_frame") else column[:, None]
    features = encode_training(table, "all" if categorical else None)
    if threshold is not None:
        features = _sides_of(features, threshold)
    settings = Settings("id3", missing=missing)
    data = train.training_set(features, labels, settings, "classification", weights)
    growth = train.train(data, replace(settings, max_depth=0)).growth
    assert growth
    search = replace(growth, rules=growth.rules._replace(max_depth=1.0)).root_search()
    if search is None or np.isnan(search.gain[0]):
        return 0.0, 0.0
    return float(search.gain[0]), float(search.split_info[0])


def _sides_of(features: Features, threshold: float) -> Features:
    if features.schema.columns[0].kind != "number" or not isinstance(threshold, Real):
        raise TreewiseError("A threshold is a number, and applies only to a column of numbers.")
    values = features.column(0).astype(float)
    return features.with_columns({0: np.where(np.isnan(values), np.nan, values > threshold)})


def _listed(values: Any, name: str) -> Any:
    """A series as it is, and anything else as a 1-D array."""
    if library_of(values) not in ("pandas", "polars"):
        values = as_array(values if hasattr(values, "__array__") or np.isscalar(values) else list(values))
    if len(values.shape) != 1 or not len(values):
        raise TreewiseError(f"The {name} must be one list, array or series, with at least one value.")
    return values
