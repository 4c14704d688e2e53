"""An evaluation as a person reads it."""

from collections.abc import Iterator
from math import isnan
from typing import Any

import numpy as np

from treewise.assess.scores import Method, Outcomes, Scores, outcomes_of, score
from treewise.present.diagram.palette import ACCENT, OTHER
from treewise.present.document import (
    Bar,
    Block,
    Cell,
    Metric,
    Metrics,
    Span,
    Table,
    aside,
    column_heads,
    heading,
    remark,
)
from treewise.present.writers import Printable
from treewise.table.schema import show_value
from treewise.tree.model import model_of
from treewise.words import figure, percent, plural

_MAX_CLASSES = 12
_MAX_MISTAKES = 8
# A wider confusion matrix has its columns numbered instead of named.
_MAX_HEADER_WIDTH = 60


class Evaluation(Scores, Printable):
    """Scores that print themselves."""

    @classmethod
    def of(cls, outcomes: Outcomes, method: Method, rows: str) -> "Evaluation":
        """As `assess.scores.score`."""
        return cls(**vars(score(outcomes, method, rows)))

    def blocks(self) -> Iterator[Block]:
        return scorecard(self)


def evaluate(model: Any, X: Any, y: Any, *, sample_weight: Any = None) -> Evaluation:
    """Score a fitted model on the rows of `X`, whose true values are `y`.

    Labels match by value. One that training never saw counts as wrong and joins the confusion matrix.
    """
    return Evaluation.of(outcomes_of(model_of(model), X, y, sample_weight), "given", "the {rows} given")


def scorecard(evaluation: Scores, training: Scores | None = None) -> Iterator[Block]:
    """The scores, with those on the `training` rows beside them."""
    yield [heading("Scores"), Span(f" on {evaluation.description}")]
    yield metrics(evaluation, training)
    if evaluation.weighted:
        yield remark("Scores weigh each row by its weight. Counts are of rows.")
    if evaluation.task == "classification":
        yield ""
        yield from _by_class(evaluation)
        yield ""
        yield from (
            _confusion(evaluation) if len(evaluation.classes) <= _MAX_CLASSES else _mistakes(evaluation)
        )


def metrics(evaluation: Scores, training: Scores | None) -> Metrics:
    """The headline figures, for the terminal and the report alike."""
    listed = _regression_metrics if evaluation.task == "regression" else _class_metrics
    return Metrics(list(listed(evaluation, training)))


def _bar(share: float, interval: tuple[float, float] | None = None) -> Bar | None:
    """Only the main figure has an interval, and a colour."""
    if isnan(share):
        return None
    if interval is None or isnan(interval[0]):
        return Bar([(OTHER, max(share, 0))])
    return Bar([(ACCENT, max(share, 0))], (max(interval[0], 0), max(interval[1], 0)))


def _class_metrics(evaluation: Scores, training: Scores | None) -> Iterator[Metric]:
    accuracy, baseline = evaluation.accuracy, evaluation.baseline
    low, high = map(percent, evaluation.interval)
    right = f"{np.trace(evaluation.confusion):,} of {evaluation.rows:,} right; 95% interval {low} to {high}"
    yield Metric("Accuracy", percent(accuracy), right, _bar(accuracy, evaluation.interval))
    yield Metric("Baseline", percent(baseline), evaluation.baseline_description, _bar(baseline))
    if training:
        rows = f"on {training.description}"
        yield Metric("Training accuracy", percent(training.accuracy), rows, _bar(training.accuracy))
    if not isnan(evaluation.cost):
        yield Metric(
            "Mean cost",
            figure(evaluation.cost),
            f"baseline {figure(evaluation.baseline_cost)}: {evaluation.baseline_cost_description}",
        )


def _regression_metrics(evaluation: Scores, training: Scores | None) -> Iterator[Metric]:
    low, high = (figure(end, 1) for end in evaluation.interval)
    told = (
        "too few rows for an interval" if isnan(evaluation.interval[0]) else f"95% interval {low} to {high}"
    )
    if isnan(evaluation.r2):
        told = "undefined, because the true values do not vary"
    yield Metric("R²", figure(evaluation.r2, 1), told, _bar(evaluation.r2, evaluation.interval))
    for name, error, baseline, guess in (
        ("RMSE", evaluation.rmse, evaluation.baseline_rmse, f": {evaluation.baseline_description}"),
        ("MAE", evaluation.mae, evaluation.baseline_mae, ""),
    ):
        bar = _bar(error / (max(error, baseline) or 1))
        yield Metric(name, figure(error), f"baseline {figure(baseline)}{guess}", bar)
    if training:
        yield Metric("Training R²", figure(training.r2, 1), f"on {training.description}", _bar(training.r2))


def _by_class(evaluation: Scores) -> Iterator[Block]:
    shown = np.sort(np.argsort(-evaluation.support, kind="stable")[:_MAX_CLASSES])
    rows = [
        [
            show_value(evaluation.classes[position]),
            percent(evaluation.precision[position]),
            percent(evaluation.recall[position]),
            f"{evaluation.support[position]:,}",
        ]
        for position in shown
    ]
    yield Table(["Class", "Precision", "Recall", "Rows"], rows, "<>>>")
    if hidden := len(evaluation.classes) - len(shown):
        yield aside(f"  and {plural(hidden, 'rarer class', 'rarer classes')}")


def _confusion(evaluation: Scores) -> Iterator[Block]:
    header, names = column_heads([show_value(label) for label in evaluation.classes], _MAX_HEADER_WIDTH)
    rows: list[list[Cell]] = [[name] for name in names]
    for (true, predicted), count in np.ndenumerate(evaluation.confusion):
        rows[true].append(Span(f"{count:,}", "dim" if not count else "green" if true == predicted else "red"))
    yield [heading("Confusion matrix"), aside("  true classes in rows, predicted in columns")]
    yield Table(["", *map(Span, header)], rows, "<" + ">" * len(names))


def _mistakes(evaluation: Scores) -> Iterator[Block]:
    true, predicted = np.nonzero(evaluation.confusion)
    wrong = true != predicted
    true, predicted = true[wrong], predicted[wrong]
    counts, names = evaluation.confusion[true, predicted], evaluation.classes
    rows = [
        [show_value(names[true[pair]]), show_value(names[predicted[pair]]), f"{counts[pair]:,}"]
        for pair in np.argsort(-counts, kind="stable")[:_MAX_MISTAKES]
    ]
    yield [heading("Commonest mistakes"), aside(f"  {len(rows)} of {len(counts):,} kinds")]
    if rows:
        yield Table(["True", "Predicted", "Rows"], rows, "<<>")
