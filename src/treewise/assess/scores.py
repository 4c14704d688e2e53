"""Score predictions against the truth, beside a baseline and with an interval."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from math import exp, isfinite, isnan, nan, sqrt
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.assess.outcomes import Outcomes, listed_labels, padded_costs
from treewise.assess.rates import Ranking, Rates, is_rare
from treewise.assess.units import Z, effective_rows, unit_sums, widening, wilson
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.table.schema import Target, Task, Value
from treewise.tree.loss import NumberLoss, Poisson, Quantile, SquaredError
from treewise.tree.predict import Forecasts
from treewise.tree.wording import class_title
from treewise.words import figure, percent, plural

if TYPE_CHECKING:
    import polars as pl

Method = Literal["holdout", "test-file", "cv", "training", "given"]

_SCOPE = "method description rows task target weighted"
_FIGURES = {
    "classification": "accuracy baseline classes confusion precision recall support cost baseline_cost "
    "positive auc auc_interval baseline_auc log_loss baseline_log_loss brier baseline_brier f1 baseline_f1",
    "regression": "r2 rmse mae baseline_r2 baseline_rmse baseline_mae",
}


class Lead(NamedTuple):
    """The figure to judge a tree by: R² or D², or accuracy, or AUC where the class of interest is rare."""

    name: str
    value: float
    interval: tuple[float, float]
    baseline: float

    def show(self, value: float) -> str:
        return percent(value) if self.name == "accuracy" else figure(value, 1)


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
    positive: Value | None = (
        None  # the class of interest. Without one, AUC and F1 are means over the classes.
    )
    is_rare: bool = False  # whether that class was rare in training
    f1: float = nan
    baseline_f1: float = nan  # that of flagging every row or, for a mean over classes, of the baseline
    rates: Rates | None = None
    baseline_rates: Rates | None = None  # of giving every row the training shares of the classes

    r2: float = nan
    rmse: float = nan
    mae: float = nan
    baseline_r2: float = nan
    baseline_rmse: float = nan
    baseline_mae: float = nan
    # For a tree grown by another loss than squared error. D² is to that loss what R² is to squared error.
    loss_name: str = ""
    loss: float = nan
    baseline_loss: float = nan
    d2: float = nan
    baseline_d2: float = nan
    d2_interval: tuple[float, float] = (nan, nan)
    coverage: float = nan  # for a quantile: the share of the rows at or below their prediction
    exposure: str | None = None  # what the rows were weighted by, if the tree predicts a rate
    actual: Floats = field(default_factory=_nothing)
    predicted: Floats = field(default_factory=_nothing)
    shares: Floats = field(default_factory=_nothing)  # each row's part of the weight

    notes: list[str] = field(default_factory=list)  # what a reader should know before trusting the figures

    @property
    def auc(self) -> float:
        return self.rates.auc[0] if self.rates else nan

    @property
    def auc_interval(self) -> tuple[float, float]:
        return self.rates.auc[1] if self.rates else (nan, nan)

    @property
    def baseline_auc(self) -> float:
        return 0.5 if self.rates else nan

    @property
    def log_loss(self) -> float:
        return self.rates.log_loss if self.rates else nan

    @property
    def baseline_log_loss(self) -> float:
        return self.baseline_rates.log_loss if self.baseline_rates else nan

    @property
    def brier(self) -> float:
        return self.rates.brier if self.rates else nan

    @property
    def baseline_brier(self) -> float:
        return self.baseline_rates.brier if self.baseline_rates else nan

    @property
    def can_rank(self) -> bool:
        """Whether there is a class of interest, and there are rows both in it and outside it."""
        return self.positive is not None and not isnan(self.auc)

    @property
    def ranking(self) -> Ranking:
        if self.rates is None or self.rates.positive is None:
            remedy = f"Name one with {option('positive')}." if self.classes else "This tree predicts numbers."
            raise TreewiseError(f"Ranking needs a class of interest. {remedy}")
        return self.rates.ranking(self.rates.positive)

    @property
    def cutoffs(self) -> "pl.DataFrame":
        """For each probability of the class of interest, what flagging the rows at or above it gives."""
        import polars as pl

        return pl.DataFrame(self.ranking.cutoffs())

    @property
    def lead(self) -> Lead:
        if self.loss_name:
            return Lead("D²", self.d2, self.d2_interval, self.baseline_d2)
        if self.task == "regression":
            return Lead("R²", self.r2, self.interval, self.baseline_r2)
        if self.is_rare and self.can_rank:
            return Lead("AUC", self.auc, self.auc_interval, self.baseline_auc)
        return Lead("accuracy", self.accuracy, self.interval, self.baseline)

    @property
    def doubt(self) -> str:
        """A sentence, if these rows do not show that the tree beats the baseline."""
        lead = self.lead
        if not isnan(self.cost):
            costs = f"{figure(self.cost)} a row, against {figure(self.baseline_cost)}"
            is_dearer = self.cost >= self.baseline_cost
            return f"The tree does no better than the baseline: its mistakes cost {costs}." * is_dearer
        # Where the rows are all of the baseline's class, nothing could beat it.
        if self.baseline == 1 or not lead.interval[0] <= lead.baseline + 1e-12:
            return ""
        chance = ", beyond what chance could give" * (lead.value > lead.baseline + 1e-12)
        figures = f"its {lead.name} is {lead.show(lead.value)}, against {lead.show(lead.baseline)}"
        if self.can_rank and self.auc_interval[0] > self.baseline_auc:
            ranks = f"The tree ranks rows better than chance (AUC {figure(self.auc, 1)})"
            return f"{ranks}, but picks a class no better than the baseline{chance}: {figures}."
        return f"The tree does no better than the baseline{chance}: {figures}."

    @property
    def score(self) -> float:
        """The accuracy, or R²."""
        return self.r2 if self.task == "regression" else self.accuracy

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with None for those that are undefined."""
        names = f"{_SCOPE} {_FIGURES[self.task]} interval baseline_description notes"
        names += " loss_name loss baseline_loss d2 baseline_d2 d2_interval coverage exposure" * bool(
            self.loss_name
        )
        headline = {"headline": self.lead.name.lower().replace("²", "2")}
        return {name: json_value(getattr(self, name)) for name in names.split()} | headline


def json_value(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return json_value(value.tolist()) if value.dtype.kind == "f" else value.tolist()
    if isinstance(value, dict):
        return {key: json_value(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [json_value(item) for item in value]
    return None if isinstance(value, float) and not isfinite(value) else value


def _always(target: Target, guessed: Array, quality: str) -> str:
    label = f"{class_title(target, target.classes[guessed[0]])}, " if (guessed == guessed[0]).all() else ""
    return f"always {label}the {quality}"


def score(outcomes: Outcomes, method: Method, rows: str) -> Scores:
    """Summarise outcomes. `rows` describes them, with "{rows}" standing for "69 rows"."""
    (
        target,
        actual,
        predicted,
        (guess, cheapest, source, loss, shares),
        weights,
        costs,
        units,
        forecasts,
        notes,
    ) = outcomes
    kept = slice(None) if weights is None or weights.all() else weights > 0
    guessed, cheapest = (np.broadcast_to(one, len(actual))[kept] for one in (guess, cheapest))
    actual, predicted, weights = actual[kept], predicted[kept], None if weights is None else weights[kept]
    units = None if units is None else units[kept]
    if not len(actual):
        raise TreewiseError("Every row to be scored has a weight of zero.")
    if target.task == "regression":
        baseline = f"always the {source} {'rate' if target.exposure else loss.value_name}"
        figures = _regression_figures(actual, predicted, guessed, weights, units, loss)
    else:
        baseline = _always(target, guessed, f"commonest {source} class")
        figures = _class_figures(target, actual, predicted, guessed, weights, units)
        if forecasts and shares:
            for name, (table, of_row) in (("rates", forecasts), ("baseline_rates", shares)):
                chosen = Forecasts(table, np.broadcast_to(of_row, len(outcomes.actual))[kept])
                figures[name] = Rates(chosen, actual, weights, units, target.positive)
            figures["is_rare"] = is_rare(shares.table.mean(axis=0), target.positive)
        if costs is not None:
            table = padded_costs(costs, len(target.classes))
            figures["cost"] = float(np.average(table[actual, predicted], weights=weights))
            figures["baseline_cost"] = float(np.average(table[actual, cheapest], weights=weights))
            figures["baseline_cost_description"] = _always(target, cheapest, "cheapest guess")
    scores = Scores(
        method=method,
        description=rows.replace("{rows}", plural(len(actual), "row"), 1),
        rows=len(actual),
        task=target.task,
        target=target.name,
        weighted=weights is not None,
        exposure=target.exposure,
        baseline_description=baseline,
        **figures,
    )
    # Nothing can be said of one row, and training rows say nothing of new ones.
    cautions = _cautions(scores) if method != "training" and scores.rows > 1 else ()
    return replace(scores, notes=[*notes, *cautions])


def _cautions(scores: Scores) -> Iterator[str]:
    if absent := [label for label, rows in zip(scores.classes, scores.support, strict=True) if not rows]:
        them = "that class" if len(absent) == 1 else f"those {len(absent):,} classes"
        yield f"There are no scored rows of {listed_labels(absent)}, so the scores say nothing of {them}."
    if doubt := scores.doubt:
        yield doubt


def _f1(target: Target, actual: Array, predicted: Array, weights: Floats | None) -> float:
    """That of the class of interest, or else the mean over the classes that occur or are predicted."""
    size, right = len(target.classes), actual == predicted
    hits = np.bincount(actual, right if weights is None else right * weights, size)
    both = np.bincount(actual, weights, size) + np.bincount(predicted, weights, size)
    counted = (both > 0) & (target.positive is None or np.arange(size) == target.positive)
    return float(np.mean(2 * hits[counted] / both[counted])) if counted.any() else nan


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
    flagged = guessed if target.positive is None else np.full(len(actual), target.positive)
    with np.errstate(invalid="ignore"):
        return {
            "classes": target.classes,
            "confusion": np.bincount(actual.astype(np.intp) * size + predicted, None, size**2).reshape(
                size, -1
            ),
            "accuracy": accuracy,
            "interval": tuple(
                map(float, wilson(accuracy, effective_rows(right.astype(float), weights, units)))
            ),
            "positive": None if target.positive is None else target.classes[target.positive],
            "f1": _f1(target, actual, predicted, weights),
            "baseline_f1": _f1(target, actual, flagged, weights),
            "baseline": float(np.average(actual == guessed, weights=weights)),
            "precision": hits / np.bincount(predicted, weights, size),
            "recall": hits / np.bincount(actual, weights, size),
            "support": np.bincount(actual, minlength=size),
        }


def _regression_figures(
    actual: Floats,
    predicted: Floats,
    guessed: Floats,
    weights: Floats | None,
    units: Ints | None,
    loss: NumberLoss,
) -> dict[str, Any]:
    shares = np.full(len(actual), 1 / len(actual)) if weights is None else weights / weights.sum()

    def mean(values: Floats) -> float:
        return float((shares * values).sum())

    def explained(
        errors: Floats, of_baseline: Floats, of_constant: Floats
    ) -> tuple[float, float, tuple[float, float]]:
        """The share of the best constant's error that is removed, the same for the baseline, an interval."""
        if not (spread := mean(of_constant)):
            return nan, nan, (nan, nan)
        error, interval, count = mean(errors), (nan, nan), len(unit_sums(shares, units))
        if count > 2:
            # The delta method on the log of the ratio, which keeps the interval below 1.
            influence = shares * (errors / error - of_constant / spread) if error else shares * 0
            reach = Z if units is None else Z * widening(count)
            factor = exp(reach * sqrt(np.square(unit_sums(influence, units)).sum() * count / (count - 2)))
            interval = (1 - error / spread * factor, 1 - error / spread / factor)
        return 1 - error / spread, 1 - mean(of_baseline) / spread, interval

    shifted = actual - actual[0]  # exactly zero where the target is constant
    squares = [
        np.square(errors) for errors in (actual - predicted, actual - guessed, shifted - mean(shifted))
    ]
    figures = {
        **dict(zip(("r2", "baseline_r2", "interval"), explained(*squares), strict=True)),
        "rmse": sqrt(mean(squares[0])),
        "mae": mean(np.abs(actual - predicted)),
        "baseline_rmse": sqrt(mean(squares[1])),
        "baseline_mae": mean(np.abs(actual - guessed)),
        "actual": actual,
        "predicted": predicted,
        "shares": shares,
    }
    if isinstance(loss, SquaredError):
        return figures
    if isinstance(loss, Poisson) and actual.min() < 0:
        raise TreewiseError(
            "A Poisson tree is for counts and amounts, and some of the true values are negative."
        )
    constant = np.full(len(actual), loss.best_constant(actual, weights) if shifted.any() else actual[0])
    errors = [loss.score_scale * loss.row_errors(actual, told) for told in (predicted, guessed, constant)]
    return figures | {
        **dict(zip(("d2", "baseline_d2", "d2_interval"), explained(*errors), strict=True)),
        "loss_name": loss.score_name,
        "loss": mean(errors[0]),
        "baseline_loss": mean(errors[1]),
        "coverage": mean((actual <= predicted).astype(float)) if isinstance(loss, Quantile) else nan,
    }
