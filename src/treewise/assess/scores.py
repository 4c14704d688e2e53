"""Score predictions against the truth, beside a baseline and with an interval."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import exp, isfinite, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.assess.units import Z, effective_rows, unit_sums, widening
from treewise.errors import TreewiseError
from treewise.table.encode import match_categories
from treewise.table.labels import encode_target, encode_weights
from treewise.table.schema import Target, Task, Value, show_value
from treewise.tree.model import Model
from treewise.tree.predict import features_for, predict_encoded
from treewise.tree.wording import class_title
from treewise.words import plural

Method = Literal["holdout", "test-file", "cv", "training", "given"]

_SCOPE = "method description rows task target weighted"
_FIGURES = {
    "classification": "accuracy baseline classes confusion precision recall support cost baseline_cost",
    "regression": "r2 rmse mae baseline_rmse baseline_mae",
}


def _nothing() -> Array:
    return np.empty(0)


@dataclass(frozen=True, eq=False, repr=False)
class Scores:
    """How well a tree did on some rows. A figure that is undefined, or is for the other task, is NaN."""

    method: Method
    description: str  # which rows were scored, such as "69 held-out rows"
    rows: int
    task: Task
    target: str
    weighted: bool  # whether scores weigh the rows; `confusion` and `support` always count them
    baseline_description: str  # such as "always Adelie, the commonest training class"
    interval: tuple[float, float]  # 95%, of the accuracy or of R²

    classes: tuple[Value, ...] = ()  # the tree's classes, then any labels that it never saw
    confusion: Ints = field(default_factory=_nothing)  # [true class, predicted class]
    accuracy: float = nan
    baseline: float = nan
    precision: Floats = field(default_factory=_nothing)  # NaN for a class that was never predicted
    recall: Floats = field(default_factory=_nothing)  # NaN for a class with no rows
    support: Ints = field(default_factory=_nothing)
    cost: float = nan  # the mean cost of a prediction, for a tree that has costs
    baseline_cost: float = nan  # that of the cheapest constant guess
    baseline_cost_description: str = ""

    r2: float = nan
    rmse: float = nan
    mae: float = nan
    baseline_rmse: float = nan
    baseline_mae: float = nan
    actual: Floats = field(default_factory=_nothing)
    predicted: Floats = field(default_factory=_nothing)

    @property
    def score(self) -> float:
        """The accuracy, or R²."""
        return self.r2 if self.task == "regression" else self.accuracy

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with None for those that are undefined."""
        names = f"{_SCOPE} {_FIGURES[self.task]} interval baseline_description"
        return {name: json_value(getattr(self, name)) for name in names.split()}


def json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return json_value(value.tolist()) if value.dtype.kind == "f" else value.tolist()
    if isinstance(value, dict):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [json_value(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


class Baseline(NamedTuple):
    """The best predictions that look at no column: one for all rows, or one for each row."""

    guess: Any  # the commonest class, or the mean
    cheapest: Any  # under costs, the class with the least mean cost
    source: str = "training"  # the rows that it was learned from
    statistic: str = "mean"  # for regression, what `guess` is

    @staticmethod
    def of(target: Target, actual: Array, weights: Floats | None, costs: Floats | None) -> "Baseline":
        if target.classes:
            return Baseline.of_totals(np.bincount(actual, weights, len(target.classes)), costs)
        return Baseline(np.average(actual, weights=weights), 0)

    @staticmethod
    def of_totals(totals: Array, costs: Floats | None) -> "Baseline":
        """From the weight of each class."""
        commonest = np.argmax(totals)
        return Baseline(
            commonest, commonest if costs is None else np.argmin(totals @ _padded(costs, len(totals)))
        )

    @staticmethod
    def by_fold(baselines: Sequence["Baseline"], sizes: Sequence[int]) -> "Baseline":
        guesses, cheapest, *_ = zip(*baselines, strict=True)
        return Baseline(np.repeat(guesses, sizes), np.repeat(cheapest, sizes))


class Outcomes(NamedTuple):
    """For each row, positions in `target.classes` or numbers."""

    target: Target
    actual: Array
    predicted: Array
    baseline: Baseline
    weights: Floats | None = None
    costs: Floats | None = None  # over `target.classes`, or over the first of them
    units: Ints | None = None  # equal for rows that are not independent; see assess/units.py


def outcomes_of(
    model: Model, X: Any, y: Any, sample_weight: Any, baseline: Baseline | None = None
) -> Outcomes:
    """Predict the rows. The `baseline`, unless given, is read from the tree's root."""
    tree = model.tree
    features = features_for(tree, X)
    if not features.n_rows:
        raise TreewiseError("There are no rows to score.")
    target, actual = align_target(tree.target, y, features.n_rows)
    if tree.classes and actual.min() >= len(tree.classes):
        found, known = (
            ", ".join(repr(show_value(label)) for label in labels[:5]) + ", ..." * (len(labels) > 5)
            for labels in (target.classes[len(tree.classes) :], tree.classes)
        )
        raise TreewiseError(
            f"No row to be scored has a class that the tree knows. Their {target.name!r} holds {found}, "
            f"but training had {known}. Spell the classes alike."
        )
    weights = encode_weights(sample_weight, features.n_rows)
    if baseline is None and model.settings.get("class_weight") is not None:
        # Class weights hide which class was commonest in training.
        baseline = Baseline.of(target, actual, weights, tree.costs)._replace(source="scored")
    elif baseline is None and tree.classes:
        baseline = Baseline.of_totals(tree.totals[0], tree.costs)
    elif baseline is None:
        baseline = Baseline(tree.own_value[0].item(), 0, statistic=tree.loss.value_name)
    return Outcomes(target, actual, predict_encoded(tree, features), baseline, weights, tree.costs)


def align_target(known: Target, y: Any, n_rows: int) -> tuple[Target, Array]:
    """Encode `y` against a tree's target. Labels that it does not know are added after its classes."""
    found, actual = encode_target(y, known.task, n_rows)
    if known.task == "regression":
        return known, actual
    positions = np.array(match_categories(found.classes, known.classes), dtype=float)
    new = np.flatnonzero(np.isnan(positions))
    positions[new] = len(known.classes) + np.arange(len(new))
    classes = known.classes + tuple(found.classes[position] for position in new)
    return Target(known.name, classes), positions.astype(np.int32)[actual]


def _padded(costs: Floats, size: int) -> Floats:
    """A mistake that no cost was given for costs 1, as it does in training."""
    table = 1 - np.eye(size)
    table[: len(costs), : len(costs)] = costs
    return table


def _always(target: Target, guessed: Array, quality: str) -> str:
    label = f"{class_title(target, target.classes[guessed[0]])}, " if (guessed == guessed[0]).all() else ""
    return f"always {label}the {quality}"


def score(outcomes: Outcomes, method: Method, rows: str) -> Scores:
    """Summarise outcomes. `rows` describes them, with "{rows}" standing for "69 rows"."""
    target, actual, predicted, (guess, cheapest, source, statistic), weights, costs, units = outcomes
    kept = slice(None) if weights is None or weights.all() else weights > 0
    guessed, cheapest = (np.broadcast_to(one, len(actual))[kept] for one in (guess, cheapest))
    actual, predicted, weights = actual[kept], predicted[kept], None if weights is None else weights[kept]
    units = None if units is None else units[kept]
    if not len(actual):
        raise TreewiseError("Every row to be scored has a weight of zero.")
    if target.task == "regression":
        baseline = f"always the {source} {statistic}"
        figures = _regression_figures(actual, predicted, guessed, weights, units)
    else:
        baseline = _always(target, guessed, f"commonest {source} class")
        figures = _class_figures(target, actual, predicted, guessed, weights, units)
        if costs is not None:
            table = _padded(costs, len(target.classes))
            figures["cost"] = float(np.average(table[actual, predicted], weights=weights))
            figures["baseline_cost"] = float(np.average(table[actual, cheapest], weights=weights))
            figures["baseline_cost_description"] = _always(target, cheapest, "cheapest guess")
    return Scores(
        method=method,
        description=rows.replace("{rows}", plural(len(actual), "row"), 1),
        rows=len(actual),
        task=target.task,
        target=target.name,
        weighted=weights is not None,
        baseline_description=baseline,
        **figures,
    )


def _class_figures(
    target: Target,
    actual: Array,
    predicted: Array,
    guessed: Array,
    weights: Floats | None,
    units: Ints | None,
) -> dict[str, Any]:
    size, right = len(target.classes), actual == predicted
    hits = np.bincount(actual, right if weights is None else right * weights, size)
    accuracy = float(np.average(right, weights=weights))
    with np.errstate(invalid="ignore"):
        return {
            "classes": target.classes,
            "confusion": np.bincount(actual.astype(np.intp) * size + predicted, None, size**2).reshape(
                size, -1
            ),
            "accuracy": accuracy,
            "interval": _wilson(accuracy, effective_rows(right.astype(float), weights, units)),
            "baseline": float(np.average(actual == guessed, weights=weights)),
            "precision": hits / np.bincount(predicted, weights, size),
            "recall": hits / np.bincount(actual, weights, size),
            "support": np.bincount(actual, minlength=size),
        }


def _wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's interval, which stays within 0..1 and has width even when every row is right."""
    centre = (share + Z**2 / (2 * n)) / (1 + Z**2 / n)
    reach = Z * sqrt(share * (1 - share) / n + Z**2 / (4 * n**2)) / (1 + Z**2 / n)
    return (centre - reach if share > 0 else 0.0), (centre + reach if share < 1 else 1.0)


def _regression_figures(
    actual: Floats, predicted: Floats, guessed: Floats, weights: Floats | None, units: Ints | None
) -> dict[str, Any]:
    shares = np.full(len(actual), 1 / len(actual)) if weights is None else weights / weights.sum()

    def mean(values: Floats) -> float:
        return float((shares * values).sum())

    shifted = actual - actual[0]  # exactly zero where the target is constant
    errors, spreads = np.square(actual - predicted), np.square(shifted - mean(shifted))
    error, spread = mean(errors), mean(spreads)
    r2 = 1 - error / spread if spread else nan
    interval = (nan, nan)
    count = len(unit_sums(shares, units))
    if spread and count > 2:
        # The delta method on log(1 - R²), which keeps the interval below 1.
        influence = shares * (errors / error - spreads / spread) if error else shares * 0
        reach = Z if units is None else Z * widening(count)
        factor = exp(reach * sqrt(np.square(unit_sums(influence, units)).sum() * count / (count - 2)))
        interval = (1 - (1 - r2) * factor, 1 - (1 - r2) / factor)
    return {
        "r2": r2,
        "interval": interval,
        "rmse": sqrt(error),
        "mae": mean(np.abs(actual - predicted)),
        "baseline_rmse": sqrt(mean(np.square(actual - guessed))),
        "baseline_mae": mean(np.abs(actual - guessed)),
        "actual": actual,
        "predicted": predicted,
    }
