"""An evaluation as a person reads it."""

from collections.abc import Iterator
from math import isnan
from typing import TYPE_CHECKING

import numpy as np

from treewise.assess.display import Block, Cell, Span, Table, aside, column_heads, figure, heading, percent
from treewise.table.schema import show_value
from treewise.words import plural

if TYPE_CHECKING:
    from treewise.assess.scores import Evaluation

_MAX_CLASSES = 12
_MAX_MISTAKES = 8
_MAX_REMARK_WIDTH = 50
# A wider confusion matrix has its columns numbered instead of named.
_MAX_HEADER_WIDTH = 60


def scorecard(evaluation: "Evaluation", training: "Evaluation | None" = None) -> Iterator[Block]:
    """The scores, with those on the `training` rows beside them."""
    yield [heading("Scores"), Span(f" on {evaluation.description}")]
    scores = _regression_scores if evaluation.task == "regression" else _class_scores
    yield Table((), list(scores(evaluation, training)), "<><")
    if evaluation.weighted:
        yield aside("  Scores weigh each row by its weight. Counts are of rows.")
    if evaluation.task == "classification":
        yield ""
        yield from _by_class(evaluation)
        yield ""
        yield from (
            _confusion(evaluation) if len(evaluation.classes) <= _MAX_CLASSES else _mistakes(evaluation)
        )


def _class_scores(evaluation: "Evaluation", training: "Evaluation | None") -> Iterator[list[Cell]]:
    low, high = map(percent, evaluation.interval)
    right = f"{np.trace(evaluation.confusion):,} of {evaluation.rows:,} right"
    yield ["Accuracy", heading(percent(evaluation.accuracy)), aside(f"{right}; 95% interval {low} to {high}")]
    guess, rest = evaluation.baseline_description, ""
    if len(guess) > _MAX_REMARK_WIDTH:
        guess, _, rest = guess.rpartition(", ")
    yield ["Baseline", percent(evaluation.baseline), aside(guess)]
    if rest:
        yield ["", "", aside(f"({rest})")]
    if training:
        yield ["Training accuracy", percent(training.accuracy), aside(f"on {training.description}")]
    if not isnan(evaluation.cost):
        yield ["Mean cost", figure(evaluation.cost), aside(f"baseline {figure(evaluation.baseline_cost)}")]


def _regression_scores(evaluation: "Evaluation", training: "Evaluation | None") -> Iterator[list[Cell]]:
    low, high = (figure(end, 1) for end in evaluation.interval)
    remark = (
        "too few rows for an interval" if isnan(evaluation.interval[0]) else f"95% interval {low} to {high}"
    )
    if isnan(evaluation.r2):
        remark = "undefined, because the true values do not vary"
    yield ["R²", heading(figure(evaluation.r2, 1)), aside(remark)]
    baseline = f"baseline {figure(evaluation.baseline_rmse)}: {evaluation.baseline_description}"
    yield ["RMSE", figure(evaluation.rmse), aside(baseline)]
    yield ["MAE", figure(evaluation.mae), aside(f"baseline {figure(evaluation.baseline_mae)}")]
    if training:
        yield ["Training R²", figure(training.r2, 1), aside(f"on {training.description}")]


def _by_class(evaluation: "Evaluation") -> Iterator[Block]:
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


def _confusion(evaluation: "Evaluation") -> Iterator[Block]:
    header, names = column_heads([show_value(label) for label in evaluation.classes], _MAX_HEADER_WIDTH)
    rows: list[list[Cell]] = [[name] for name in names]
    for (true, predicted), count in np.ndenumerate(evaluation.confusion):
        rows[true].append(Span(f"{count:,}", "dim" if not count else "green" if true == predicted else "red"))
    yield [heading("Confusion matrix"), aside("  true classes in rows, predicted in columns")]
    yield Table(["", *map(Span, header)], rows, "<" + ">" * len(names))


def _mistakes(evaluation: "Evaluation") -> Iterator[Block]:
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
