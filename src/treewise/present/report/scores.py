"""The report's account of how well the tree did."""

from collections.abc import Iterator
from math import ceil, isnan

from treewise.present.diagram.typeset import ems, shorten
from treewise.present.draw.canvas import chart_svg
from treewise.present.draw.charts import POOLED, confusion_shown, largest_count, plot_predictions
from treewise.present.report.markup import Html, bar, image, join, panel, table, tag
from treewise.present.scorecard import Evaluation
from treewise.words import figure, percent

_SHADES = 9  # the style sheet's heat1 to heat9


def scores_panel(evaluation: Evaluation, training: Evaluation | None) -> Html:
    lead = f"Measured on {evaluation.description}."
    if evaluation.weighted:
        lead += " Each row counts by its weight."
    warning = ""
    if evaluation.method == "training":
        warning = tag(
            "p.warning", "The tree learned from these same rows. Expect it to do worse on new ones."
        )
    tiles = _regression_tiles if evaluation.task == "regression" else _class_tiles
    return panel(
        "scores", "How well it predicts", lead, warning, tag("div.tiles", tiles(evaluation, training))
    )


def _tile(name: str, value: str, remark: str, *bars: Html) -> Html:
    meter = tag("svg.meter", bar(0, 1, "track"), bars, aria_hidden="true") if bars else ""
    return tag("div.tile", tag("h3", name), tag("p.figure", value), meter, tag("p.quiet", remark))


def _class_tiles(evaluation: Evaluation, training: Evaluation | None) -> Iterator[Html]:
    low, high = evaluation.interval
    right = f"{evaluation.confusion.trace():,} of {evaluation.rows:,} right"
    remark = f"95% interval {percent(low)} to {percent(high)}\n{right}"
    bars = bar(0, evaluation.accuracy, "main"), bar(low, high, "interval")
    yield _tile("Accuracy", percent(evaluation.accuracy), remark, *bars)
    guess = _capital(evaluation.baseline_description)
    yield _tile("Baseline", percent(evaluation.baseline), guess, bar(0, evaluation.baseline, "plain"))
    if training:
        shown = bar(0, training.accuracy, "plain")
        yield _tile("Training accuracy", percent(training.accuracy), f"On {training.description}", shown)
    if not isnan(evaluation.cost):
        yield _tile("Mean cost", figure(evaluation.cost), f"Baseline {figure(evaluation.baseline_cost)}")


def _regression_tiles(evaluation: Evaluation, training: Evaluation | None) -> Iterator[Html]:
    low, high = evaluation.interval
    if isnan(low):
        why = (
            "Undefined: the true values do not vary"
            if isnan(evaluation.r2)
            else "Too few rows for an interval"
        )
        yield _tile("R²", figure(evaluation.r2, 1), why)
    else:
        bars = bar(0, max(evaluation.r2, 0), "main"), bar(max(low, 0), max(high, 0), "interval")
        yield _tile(
            "R²", figure(evaluation.r2, 1), f"95% interval {figure(low, 1)} to {figure(high, 1)}", *bars
        )
    errors = (
        ("RMSE", evaluation.rmse, evaluation.baseline_rmse),
        ("MAE", evaluation.mae, evaluation.baseline_mae),
    )
    for name, error, baseline in errors:
        remark = f"Baseline {figure(baseline)}: {evaluation.baseline_description}"
        yield _tile(name, figure(error), remark, bar(0, error / (max(error, baseline) or 1), "plain"))
    if training:
        shown = [] if isnan(training.r2) else [bar(0, max(training.r2, 0), "plain")]
        yield _tile("Training R²", figure(training.r2, 1), f"On {training.description}", *shown)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def errors_panel(evaluation: Evaluation) -> Html:
    if evaluation.task == "regression":
        chart = image(chart_svg(plot_predictions, evaluation), "Predicted against true values")
        return panel(
            "errors", "Predicted against true", "Each dot is a row. A leaf makes a level line.", chart
        )
    lead = (
        f"Counts of {evaluation.description}. Recall is the share of a true class that was found; "
        "precision is the share of a prediction that was right."
    )
    return panel("errors", "Confusion matrix", lead, _confusion(evaluation))


def _confusion(evaluation: Evaluation) -> Html:
    labels, counts, positions = confusion_shown(evaluation)
    many, largest = len(labels) > 6, largest_count(counts, positions)
    recall, precision = (
        [percent(share, 0) if not isnan(share) else "-" for share in shares[positions].tolist()] + ["-"]
        for shares in (evaluation.recall, evaluation.precision)
    )

    def cell(count: int) -> Html:
        return tag(
            f"td.heat{ceil(_SHADES * min(count / largest, 1))}", f"{count:,}" if count or not many else ""
        )

    def heading(label: str, scope: str) -> Html:
        upright = many and scope == "col" and ems(label) > 2
        name = tag("span.upright" if upright else "span", shorten(label, 18 if many else 50))
        return tag("th", name, scope=scope, title=label)

    corner = tag("th.corner", join("Predicted →", Html("<br>"), "True ↓"))
    header = [corner, *(heading(label, "col") for label in labels), tag("th.margin", "Recall")]
    rows = [
        [heading(label, "row"), *map(cell, row), tag("td.margin", found)]
        for label, row, found in zip(labels, counts.tolist(), recall, strict=False)
    ]
    rows.append(
        [tag("th.margin", "Precision"), *(tag("td.margin", text) for text in precision[: len(labels)])]
    )
    matrix = table("table.confusion.many" if many else "table.confusion", header, rows)
    return join(matrix, tag("p.quiet", POOLED) if len(positions) < len(labels) else "")
