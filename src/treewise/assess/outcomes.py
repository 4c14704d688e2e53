"""What a tree said of some rows, beside the truth and a baseline. `scores` sums them up."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.assess.drift import ColumnCounts, drift_notes
from treewise.errors import TreewiseError
from treewise.table.encode import Features, match_categories
from treewise.table.labels import as_rates, encode_target, encode_weights, find_positive
from treewise.table.schema import Target, Value, show_value
from treewise.tree.loss import Loss, NumberLoss, SquaredError
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.tree.predict import Forecasts, features_for, forecast, predict_encoded

_NAMED_CLASSES = 5
REWEIGHTED = (
    "This model was saved by Treewise 0.1 with class weights, so its probabilities are reweighted ones. "
    "Train it again for true rates."
)


class Baseline(NamedTuple):
    """The best predictions that look at no column: one for all rows, or one for each row."""

    guess: Any  # the commonest class, or the mean
    cheapest: Any  # under costs, the class with the least mean cost
    source: str = "training"  # the rows that it was learned from
    loss: NumberLoss = SquaredError()  # for regression: what `guess` makes least, and scores are led by
    shares: Forecasts | None = None  # of the classes

    @staticmethod
    def of(
        target: Target, actual: Array, weights: Floats | None, costs: Floats | None, loss: Loss | None = None
    ) -> "Baseline":
        if target.classes:
            return Baseline.of_totals(np.bincount(actual, weights, len(target.classes)), costs)
        loss = loss if isinstance(loss, NumberLoss) else SquaredError()
        return Baseline(loss.best_constant(actual, weights), 0, loss=loss)

    @staticmethod
    def of_totals(totals: Array, costs: Floats | None) -> "Baseline":
        """From the weight of each class."""
        commonest = np.argmax(totals >= totals.max() * (1 - 1e-12))
        cheapest = commonest if costs is None else np.argmin(totals @ padded_costs(costs, len(totals)))
        return Baseline(
            commonest, cheapest, shares=Forecasts(totals[None] / totals.sum(), np.zeros(1, np.int64))
        )

    @staticmethod
    def by_fold(baselines: Sequence["Baseline"], sizes: Sequence[int]) -> "Baseline":
        guesses, cheapest, *_ = zip(*baselines, strict=True)
        tables = [baseline.shares.table for baseline in baselines if baseline.shares]
        shares = Forecasts(np.vstack(tables), np.repeat(np.arange(len(sizes)), sizes)) if tables else None
        return baselines[0]._replace(
            guess=np.repeat(guesses, sizes), cheapest=np.repeat(cheapest, sizes), shares=shares
        )


class Predictions(NamedTuple):
    """What a tree says of some rows."""

    predicted: Array  # positions in its classes, or numbers
    forecasts: Forecasts | None

    @staticmethod
    def of(tree: Tree, features: Features) -> "Predictions":
        if tree.is_regression:
            return Predictions(predict_encoded(tree, features), None)
        forecasts = forecast(tree, features)
        return Predictions(tree.decide(forecasts.table)[forecasts.of_row], forecasts)

    @staticmethod
    def joined(parts: Sequence["Predictions"]) -> "Predictions":
        forecasts = [part.forecasts for part in parts if part.forecasts]
        predicted = np.concatenate([part.predicted for part in parts])
        return Predictions(predicted, Forecasts.joined(forecasts) if forecasts else None)


class Outcomes(NamedTuple):
    """For each row, positions in `target.classes` or numbers."""

    target: Target
    actual: Array
    predicted: Array
    baseline: Baseline
    weights: Floats | None = None
    costs: Floats | None = None  # over `target.classes`, or over the first of them
    units: Ints | None = None  # equal for rows that are not independent; see assess/units.py
    forecasts: Forecasts | None = None
    notes: Sequence[str] = ()


def outcomes_of(
    model: Model,
    X: Any,
    y: Any,
    sample_weight: Any,
    baseline: Baseline | None = None,
    positive: Any = None,
    later_by: str = "",
) -> Outcomes:
    """Predict the rows. The `baseline`, unless given, is read from the tree's root.

    The rows were chosen for being later by the column `later_by`, so its change is no news.
    """
    tree = model.tree
    features = features_for(tree, X)
    if not features.n_rows:
        raise TreewiseError("There are no rows to score.")
    target, actual = align_target(tree.target, y, features.n_rows)
    if tree.classes and actual.min() >= len(tree.classes):
        raise no_known_class(tree.target, target.classes[len(tree.classes) :])
    target = replace(target, positive=class_of_interest(tree, positive, actual))
    weights = encode_weights(sample_weight, features.n_rows)
    if baseline is None and (
        is_reweighted(model) or (tree.class_weights is not None and 0 in tree.class_weights)
    ):
        # The tree does not hold the true shares of the classes.
        baseline = Baseline.of(target, actual, weights, tree.costs)._replace(source="scored")
    elif baseline is None and tree.classes:
        baseline = Baseline.of_totals(tree.true_totals[0], tree.costs)
    elif baseline is None:
        assert isinstance(tree.loss, NumberLoss)
        baseline = Baseline(tree.own_value[0].item(), 0, loss=tree.loss)
    predicted, forecasts = Predictions.of(tree, features)
    changed = drift_notes(tree, ColumnCounts.of(tree, features))
    notes = [note for name, note in changed.items() if name != later_by] + [REWEIGHTED] * is_reweighted(model)
    return Outcomes(
        target, actual, predicted, baseline, weights, tree.costs, forecasts=forecasts, notes=notes
    )


def per_unit(tree: Tree, y: Any, sample_weight: Any, exposure: Any) -> tuple[Any, Any]:
    """The true values and weights to score by: for a tree of rates, the counts over their `exposure`."""
    if not tree.target.exposure and exposure is not None:
        raise TreewiseError("This tree was trained without an exposure, so leave that out.")
    if not tree.target.exposure or (y is None and exposure is None):
        return y, sample_weight
    if exposure is None:
        raise TreewiseError(
            f"This tree predicts a rate for one unit of {tree.target.exposure!r}. "
            "Give that column as exposure, or exposure=1 if y is a rate already."
        )
    n_rows = len(exposure if y is None else y)
    counts = np.zeros(n_rows) if y is None else encode_target(y, "regression", n_rows)[1]
    rates, weights = as_rates(counts, encode_weights(sample_weight, n_rows), exposure)
    return None if y is None else rates, weights


def is_reweighted(model: Model) -> bool:
    is_format_1 = (model.reading or {}).get("version") == 1
    return is_format_1 and model.settings.get("class_weight") is not None and model.tree.class_weights is None


def class_of_interest(tree: Tree, typed: Any, actual: Array | None = None) -> int | None:
    """The position of the class `typed`, or else the tree's own, or else the rarer of two.

    A tree of two classes has none where class weights hid their shares, so the `actual` classes then decide.
    """
    position = find_positive(typed, tree.target)
    if position is None and len(tree.classes) == 2 and actual is not None:
        return int((actual == 1).sum() <= (actual == 0).sum())
    return tree.with_positive(position).target.positive


def no_known_class(target: Target, found: Sequence[Value]) -> TreewiseError:
    return TreewiseError(
        f"No row to be scored has a class that the tree knows. Their {target.name!r} holds "
        f"{listed_labels(found)}, but training had {listed_labels(target.classes)}. Spell the classes alike."
    )


def listed_labels(labels: Sequence[Value]) -> str:
    shown = ", ".join(repr(show_value(label)) for label in labels[:_NAMED_CLASSES])
    return shown + ", ..." * (len(labels) > _NAMED_CLASSES)


def align_target(known: Target, y: Any, n_rows: int) -> tuple[Target, Array]:
    """Encode `y` against a tree's target. Labels that it does not know are added after its classes."""
    found, actual = encode_target(y, known.task, n_rows)
    if known.task == "regression":
        return known, actual
    positions = np.array(match_categories(found.classes, known.classes), dtype=float)
    new = np.flatnonzero(np.isnan(positions))
    positions[new] = len(known.classes) + np.arange(len(new))
    classes = known.classes + tuple(found.classes[position] for position in new)
    return replace(known, classes=classes), positions.astype(np.int32)[actual]


def padded_costs(costs: Floats, size: int) -> Floats:
    """A mistake that no cost was given for costs 1, as it does in training."""
    table = 1 - np.eye(size)
    table[: len(costs), : len(costs)] = costs
    return table
