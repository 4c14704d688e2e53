"""An evaluation as a person reads it."""

from collections.abc import Iterator
from math import floor, isnan
from typing import Any

import numpy as np

from treewise.assess.outcomes import Outcomes, outcomes_of
from treewise.assess.scores import Method, Scores, score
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
from treewise.table.labels import encode_groups
from treewise.table.schema import Target, show_value
from treewise.tree.model import model_of
from treewise.tree.wording import class_title
from treewise.words import figure, percent, plural, times

_MAX_CLASSES = 12
_MAX_MISTAKES = 8
_FLAGGED_SHARES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75])
# A wider confusion matrix has its columns numbered instead of named.
_MAX_HEADER_WIDTH = 60


class Evaluation(Scores, Printable):
    """Scores that print themselves."""

    @classmethod
    def of(cls, outcomes: Outcomes, method: Method, rows: str) -> "Evaluation":
        """As `assess.scores.score`."""
        return cls(**vars(score(outcomes, method, rows)))

    def blocks(self) -> Iterator[Block]:
        yield from (remark(f"Note: {note}") for note in self.notes)
        yield from [""] if self.notes else []
        yield from scorecard(self)


def evaluate(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, groups: Any = None, positive: Any = None
) -> Evaluation:
    """Score a fitted model on the rows of `X`, whose true values are `y`.

    Labels match by value. One that training never saw counts as wrong and joins the confusion matrix.
    `positive` is the class that AUC, F1 and the cut-offs are for. By default it is the model's own.
    Intervals allow for `groups` of rows that belong together, such as one patient's visits.
    A tree of rates also needs the `exposure` of each count in `y`.
    """
    outcomes = outcomes_of(model_of(model), X, y, sample_weight, positive=positive)
    if groups is not None:
        outcomes = outcomes._replace(units=encode_groups(groups, len(outcomes.actual)))
    return Evaluation.of(outcomes, "given", "the {rows} given")


def scorecard(evaluation: Scores, training: Scores | None = None, brief: bool = False) -> Iterator[Block]:
    """The scores, with those on the `training` rows beside them.

    When `brief`, probabilities are scored only for a class of interest, and cut-offs only for a rare one.
    """
    yield [heading("Scores"), Span(f" on {evaluation.description}")]
    yield metrics(evaluation, training, brief)
    if evaluation.exposure:
        yield remark(f"Scores compare rates, and weigh each row by its {evaluation.exposure!r}.")
    elif evaluation.weighted:
        yield remark("Scores weigh each row by its weight. Counts are of rows.")
    if evaluation.task == "classification":
        yield ""
        yield from _by_class(evaluation)
        yield ""
        yield from (
            _confusion(evaluation) if len(evaluation.classes) <= _MAX_CLASSES else _mistakes(evaluation)
        )
    if evaluation.can_rank and (evaluation.is_rare or not brief) and len(evaluation.ranking.rows) > 1:
        flags = f"  flag the rows whose probability of {positive_title(evaluation)} is at least this"
        yield from ("", [heading("Cut-offs"), aside(flags)], cutoff_table(evaluation))


def positive_title(evaluation: Scores) -> str:
    assert evaluation.positive is not None
    return class_title(Target(evaluation.target, evaluation.classes), evaluation.positive)


def cutoff_table(evaluation: Scores) -> Table:
    """Every cut-off that leaves some rows unflagged or, of many, those that flag about some round shares."""
    found = evaluation.ranking.cutoffs()
    shown = np.arange(len(found["cutoff"]) - 1)
    if len(shown) > len(_FLAGGED_SHARES):
        shown = np.unique(np.abs(found["share_flagged"][:-1, None] - _FLAGGED_SHARES).argmin(axis=0))
    rows = [
        [
            _short_cutoff(*found["cutoff"][at : at + 2]),
            f"{found['flagged'][at]:,}",
            *(percent(found[name][at]) for name in ("share_flagged", "caught", "precision")),
            times(found["lift"][at]),
        ]
        for at in shown
    ]
    return Table(["Cut-off", "Rows flagged", "Share", "Caught", "Precision", "Lift"], rows, ">" * 6)


def _short_cutoff(probability: float, next_lower: float) -> str:
    """Few digits that flag the same rows when typed back, as rounding up would not."""
    texts = (f"{floor(probability * 10**digits) / 10**digits:.{digits}f}" for digits in range(3, 16))
    return next((text for text in texts if next_lower < float(text) <= probability), repr(float(probability)))


def metrics(evaluation: Scores, training: Scores | None, brief: bool = False) -> Metrics:
    """The headline figures, for the terminal and the report alike."""
    if evaluation.task == "regression":
        return Metrics(list(_regression_metrics(evaluation, training)))
    rates = [] if brief and evaluation.positive is None else list(_rate_metrics(evaluation, training))
    classes = list(_class_metrics(evaluation, training))
    return Metrics(rates + classes if evaluation.lead.name == "AUC" else classes + rates)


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
    leads = evaluation.lead.name == "accuracy"
    yield Metric("Accuracy", percent(accuracy), right, _bar(accuracy, evaluation.interval if leads else None))
    yield Metric("Baseline", percent(baseline), evaluation.baseline_description, _bar(baseline))
    if training and leads:
        rows = f"on {training.description}"
        yield Metric("Training accuracy", percent(training.accuracy), rows, _bar(training.accuracy))
    if not isnan(evaluation.cost):
        yield Metric(
            "Mean cost",
            figure(evaluation.cost),
            f"baseline {figure(evaluation.baseline_cost)}: {evaluation.baseline_cost_description}",
        )


def _rate_metrics(evaluation: Scores, training: Scores | None) -> Iterator[Metric]:
    auc, interval, leads = evaluation.auc, evaluation.auc_interval, evaluation.lead.name == "AUC"
    if evaluation.positive is None:
        ranked, flagged = "a mean over the classes", "; a mean over the classes"
    else:
        title = positive_title(evaluation)
        ranked, flagged = f"for {title}", f", from flagging every row as {title}"
    told = f"baseline 0.500; 95% interval {figure(interval[0], 1)} to {figure(interval[1], 1)}; {ranked}"
    if isnan(auc):
        told = "undefined, because it needs rows both in a class and outside it"
    yield Metric("AUC", figure(auc, 1), told, _bar(auc, interval if leads else None))
    if training and leads:
        yield Metric(
            "Training AUC", figure(training.auc, 1), f"on {training.description}", _bar(training.auc)
        )
    for name, loss, baseline in (
        ("Log loss", evaluation.log_loss, evaluation.baseline_log_loss),
        ("Brier score", evaluation.brier, evaluation.baseline_brier),
    ):
        told = f"baseline {figure(baseline, 0.1)}; lower is better"
        yield Metric(name, figure(loss, 0.1), told, _bar(loss / (max(loss, baseline) or 1)))
    told = f"baseline {figure(evaluation.baseline_f1, 1)}{flagged}"
    yield Metric("F1", figure(evaluation.f1, 1), told, _bar(evaluation.f1))


def _regression_metrics(evaluation: Scores, training: Scores | None) -> Iterator[Metric]:
    lead = evaluation.lead
    low, high = (figure(end, 1) for end in lead.interval)
    told = "too few rows for an interval" if isnan(lead.interval[0]) else f"95% interval {low} to {high}"
    if isnan(lead.value):
        told = "undefined, because the true values do not vary"
    elif evaluation.loss_name:
        told += "; the share of the loss that the tree removes"
    yield Metric(lead.name, figure(lead.value, 1), told, _bar(lead.value, lead.interval))
    errors = [
        ("RMSE", evaluation.rmse, evaluation.baseline_rmse),
        ("MAE", evaluation.mae, evaluation.baseline_mae),
    ]
    if evaluation.loss_name:
        errors = [(evaluation.loss_name, evaluation.loss, evaluation.baseline_loss)]
    for (name, error, baseline), guess in zip(
        errors, (f": {evaluation.baseline_description}", ""), strict=False
    ):
        bar = _bar(error / (max(error, baseline) or 1))
        yield Metric(name, figure(error), f"baseline {figure(baseline)}{guess}", bar)
    if not isnan(coverage := evaluation.coverage):
        yield Metric(
            "Coverage", percent(coverage), "of the rows are at or below their prediction", _bar(coverage)
        )
    if training:
        value = training.lead.value
        yield Metric(f"Training {lead.name}", figure(value, 1), f"on {training.description}", _bar(value))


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
