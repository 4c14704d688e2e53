"""Score predictions against the truth, beside a baseline and with an interval."""

from dataclasses import dataclass, field
from math import exp, isfinite, nan, sqrt
from typing import Any, Literal, NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.errors import TreewiseError
from treewise.table.encode import match_categories
from treewise.table.labels import encode_target, encode_weights
from treewise.table.schema import Target, Task, Value, show_value
from treewise.tree.model import Model
from treewise.tree.predict import features_for, predict_encoded
from treewise.words import plural

Method = Literal["holdout", "test-file", "cv", "training", "given"]

_Z = 1.959963984540054  # 95% of a normal distribution lies within this many standard deviations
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
    baseline_cost: float = nan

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


class Outcomes(NamedTuple):
    """For each row, positions in `target.classes` or numbers."""

    target: Target
    actual: Array
    predicted: Array
    guessed: Array  # what the baseline predicts
    weights: Floats | None = None
    costs: Floats | None = None  # over `target.classes`, or over the first of them
    guess_source: str = "training"  # the rows that the baseline looked at


def outcomes_of(model: Model, X: Any, y: Any, sample_weight: Any, guess: Any = None) -> Outcomes:
    """Predict the rows. The baseline's `guess`, unless given, is read from the tree's root."""
    tree, source = model.tree, "training"
    features = features_for(tree, X)
    if not features.n_rows:
        raise TreewiseError("There are no rows to score.")
    target, actual = align_target(tree.target, y, features.n_rows)
    weights = encode_weights(sample_weight, features.n_rows)
    if guess is None and model.settings.get("class_weight") is not None:
        # Class weights hide which class was commonest in training.
        guess, source = naive_guess(actual, target.task, weights), "scored"
    elif guess is None:
        guess = tree.totals[0, 0] if tree.is_regression else np.argmax(tree.totals[0])
    guessed = np.broadcast_to(guess, len(actual))
    return Outcomes(target, actual, predict_encoded(tree, features), guessed, weights, tree.costs, source)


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


def naive_guess(actual: Array, task: Task, weights: Floats | None) -> Any:
    """The best prediction that looks at no column: the commonest class, or the mean."""
    if task == "regression":
        return np.average(actual, weights=weights)
    return np.argmax(np.bincount(actual, weights))


def score(outcomes: Outcomes, method: Method, rows: str) -> Scores:
    """Summarise outcomes. `rows` describes them, with "{rows}" standing for "69 rows"."""
    target, actual, predicted, guessed, weights, costs, guess_source = outcomes
    if weights is not None and not weights.all():
        kept = weights > 0
        actual, predicted, guessed, weights = actual[kept], predicted[kept], guessed[kept], weights[kept]
    if not len(actual):
        raise TreewiseError("Every row to be scored has a weight of zero.")
    if target.task == "regression":
        baseline = "always the training mean"
        figures = _regression_figures(actual, predicted, guessed, weights)
    else:
        label = f"{show_value(target.classes[guessed[0]])}, " if (guessed == guessed[0]).all() else ""
        baseline = f"always {label}the commonest {guess_source} class"
        figures = _class_figures(Outcomes(target, actual, predicted, guessed, weights, costs))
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


def _class_figures(outcomes: Outcomes) -> dict[str, Any]:
    target, actual, predicted, guessed, weights, costs, _ = outcomes
    size, right = len(target.classes), actual == predicted
    hits = np.bincount(actual, right if weights is None else right * weights, size)
    accuracy = float(np.average(right, weights=weights))
    with np.errstate(invalid="ignore"):
        figures = {
            "classes": target.classes,
            "confusion": np.bincount(actual.astype(np.intp) * size + predicted, None, size**2).reshape(
                size, -1
            ),
            "accuracy": accuracy,
            "interval": _wilson(accuracy, len(actual) if weights is None else _effective_rows(weights)),
            "baseline": float(np.average(actual == guessed, weights=weights)),
            "precision": hits / np.bincount(predicted, weights, size),
            "recall": hits / np.bincount(actual, weights, size),
            "support": np.bincount(actual, minlength=size),
        }
    if costs is not None:
        # A mistake that no cost was given for costs 1, as it does in training.
        table = 1 - np.eye(size)
        table[: len(costs), : len(costs)] = costs
        figures["cost"] = float(np.average(table[actual, predicted], weights=weights))
        figures["baseline_cost"] = float(np.average(table[actual, guessed], weights=weights))
    return figures


def _effective_rows(weights: Floats) -> float:
    """How many rows of equal weight would give a mean as steady (Kish's formula)."""
    return float(1 / np.square(weights / weights.sum()).sum())


def _wilson(share: float, n: float) -> tuple[float, float]:
    """Wilson's interval, which stays within 0..1 and has width even when every row is right."""
    centre = (share + _Z**2 / (2 * n)) / (1 + _Z**2 / n)
    reach = _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n**2)) / (1 + _Z**2 / n)
    return (centre - reach if share > 0 else 0.0), (centre + reach if share < 1 else 1.0)


def _regression_figures(
    actual: Floats, predicted: Floats, guessed: Floats, weights: Floats | None
) -> dict[str, Any]:
    shares = np.full(len(actual), 1 / len(actual)) if weights is None else weights / weights.sum()

    def mean(values: Floats) -> float:
        return float((shares * values).sum())

    shifted = actual - actual[0]  # exactly zero where the target is constant
    errors, spreads = np.square(actual - predicted), np.square(shifted - mean(shifted))
    error, spread = mean(errors), mean(spreads)
    r2 = 1 - error / spread if spread else nan
    interval = (nan, nan)
    if spread and len(actual) > 2:
        # The delta method on log(1 - R²), which keeps the interval below 1.
        influence = shares * (errors / error - spreads / spread) if error else shares * 0
        factor = exp(_Z * sqrt(np.square(influence).sum() * len(actual) / (len(actual) - 2)))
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
