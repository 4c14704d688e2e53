"""The report's evidence: scores, errors, importances, the tree's size, and how the table was read.

A report gets sent on, so it quotes cells only from the target and the columns that the tree tests.
"""

from collections.abc import Iterator, Mapping, Sequence
from math import ceil

import numpy as np

from treewise.assess.importance import gain_importances, shuffle_measure
from treewise.files import ColumnReport
from treewise.files.notes import shareable
from treewise.learn.prune.complexity import pruning_curve
from treewise.present.diagram import palette
from treewise.present.diagram.typeset import shorten
from treewise.present.document import Bar, Block, Cell, Image, Paragraph, Section, Span, Table, aside, remark
from treewise.present.draw.canvas import chart_svg
from treewise.present.draw.charts import (
    POOLED,
    confusion_shown,
    largest_count,
    plot_predictions,
    plot_pruning,
)
from treewise.present.scorecard import Evaluation, metrics
from treewise.tree.loss import Poisson
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.words import figure, percent, plural

_SHADES = 9  # the style sheet's heat1 to heat9
_FEW_CLASSES = 6
_MOST_IMPORTANCES = 15
_MOST_COLUMNS = 500


def scores_section(evaluation: Evaluation, training: Evaluation | None) -> Section:
    terms = (
        "Accuracy is the share of rows predicted correctly. AUC is the chance that a row of a class gets a "
        "higher probability of it than another row does. Log loss and the Brier score measure how far the "
        "probabilities are from what happened. F1 is high only when both precision and recall are."
    )
    if evaluation.task == "regression":
        terms = (
            "R² is the share of the variation that the tree explains: 1 is perfect, and 0 is no better than "
            "the mean. MAE is the mean size of an error. RMSE is like it, but counts large errors more."
        )
    if evaluation.loss_name:
        terms = (
            f"{evaluation.loss_name} is the error that this tree was grown to make small. D² is the share of "
            "it that the tree removes: 1 is perfect, and 0 is no better than one number for every row."
        )
    weight = "exposure" if evaluation.exposure else "weight"
    weighted = f" Each row counts by its {weight}." if evaluation.weighted else ""
    interval = "The 95% interval is where the figure for all such rows is likely to lie."
    lead = f"Measured on {evaluation.description}.{weighted} {terms} {interval}"
    return Section("How well it predicts", [remark(lead), metrics(evaluation, training)], anchor="scores")


def errors_section(evaluation: Evaluation, titles: Sequence[str]) -> Section:
    """`titles` name the tree's classes."""
    if evaluation.task == "regression":
        chart = Image(chart_svg(plot_predictions, evaluation), "Predicted against true values")
        is_by_leaf = evaluation.loss_name == Poisson.score_name
        lead = remark(
            "Each dot is a leaf." if is_by_leaf else "Each dot is a row. A leaf makes a level line."
        )
        return Section("Predicted against true", [lead, chart], anchor="errors")
    names, counts, kept = confusion_shown(evaluation)
    for place, position in enumerate(kept[kept < len(titles)]):
        names[place] = titles[position]
    is_many, largest = len(names) > _FEW_CLASSES, largest_count(counts, kept)
    names = [shorten(name, 18 if is_many else 50) for name in names]
    recall, precision = (
        [aside(percent(share, 0)) for share in [*shares[kept].tolist(), np.nan][: len(names)]]
        for shares in (evaluation.recall, evaluation.precision)
    )

    def cell(count: int) -> Span:
        return Span(
            f"{count:,}" if count or not is_many else "",
            f"heat heat{ceil(_SHADES * min(count / largest, 1))}",
        )

    rows: list[list[Cell]] = [
        [name, *map(cell, row), found]
        for name, row, found in zip(names, counts.tolist(), recall, strict=True)
    ]
    header: list[Cell] = [
        aside("Predicted →\nTrue ↓"),
        *(Span(name, "upright" * (is_many and len(name) > 3)) for name in names),
        aside("Recall"),
    ]
    rows.append([aside("Precision"), *precision, ""])
    blocks: list[Block] = [
        remark(
            f"Counts of {evaluation.description}. Recall is the share of a true class that was found; "
            "precision is the share of a prediction that was right."
        ),
        Table(header, rows, "<" * len(header), "confusion tw-many" if is_many else "confusion"),
    ]
    return Section("Confusion matrix", blocks + [remark(POOLED)] * (len(kept) < len(names)), anchor="errors")


def importance_section(tree: Tree, permutation: Mapping[str, float] | None, scored: str) -> Section | None:
    gains = gain_importances(tree)
    used = sorted(tree.used_inputs, key=lambda feature: -gains[feature])
    if not used:
        return None
    names = [tree.schema.names[feature] for feature in used[:_MOST_IMPORTANCES]]
    shares = gains[used[:_MOST_IMPORTANCES]].tolist()
    lead = "Gain is a column's share of what the splits achieve on the training rows."
    header = ["Column", "Gain", ""]
    columns: list[Sequence[Cell]] = [names, list(map(percent, shares)), _bars(shares, palette.ACCENT)]
    if permutation is not None:
        score = shuffle_measure(tree)
        lead += f" Permutation is the {score} lost when the column is shuffled among {scored}."
        losses = [permutation[name] for name in names]
        header += ["Permutation", ""]
        columns += [
            [percent(loss) if score == "accuracy" else figure(loss, 1) for loss in losses],
            _bars(losses, palette.OTHER),
        ]
    rest = []
    if len(used) > len(names):
        rest.append(f"{plural(len(used) - len(names), 'more column has', 'more columns have')} less gain.")
    if unused := len(gains) - len(used):
        rest.append(f"{plural(unused, 'column is', 'columns are')} never tested.")
    table = Table(header, list(zip(*columns, strict=True)), "<><><"[: len(header)], "importance")
    return Section("Which columns matter", [remark(lead), table, remark(" ".join(rest))], anchor="importance")


def _bars(values: list[float], colour: str) -> list[Bar]:
    return [Bar([(colour, max(value, 0) / (max(0, *values) or 1))]) for value in values]


def pruning_section(model: Model) -> Section | None:
    if model.curve and model.curve.validation_error:
        lead = (
            "A larger tree always fits its training rows better. Cross-validation, which scores each size on "
            "rows left out of its growing, shows when to stop. SE is that score's standard error."
        )
        if model.settings.get("algorithm") == "auto":
            lead += (
                " The curves are a guide: they come from quick, greedy trees on the folds, not from this "
                "tree. The default keeps a smaller tree unless a larger one is clearly better."
            )
    elif len((model.curve or pruning_curve(model.tree)).leaves) > 1:
        lead = "Training error if this tree were cut back. It does not show the error on new rows."
    else:
        return None
    chart = Image(chart_svg(plot_pruning, model), "Error against size")
    return Section("How its size matters", [remark(lead), chart], anchor="pruning")


def _quotable(tree: Tree) -> set[str]:
    return {
        tree.target.name,
        *(tree.schema.names[feature] for feature in (*tree.used_features, *tree.used_inputs)),
    }


def columns_section(tree: Tree, reports: Sequence[ColumnReport], left_out: Mapping[str, str]) -> Section:
    offered, quotable = {column.name: column for column in tree.schema.inputs.columns}, _quotable(tree)

    def cells(name: str, report: ColumnReport | None) -> Iterator[Cell]:
        column = offered.get(name)
        yield name
        if column:
            yield from (Span("in the tree", "bold") if name in quotable else aside("not tested"), column.kind)
        elif name == tree.target.name:
            yield from (Span("target", "bold"), "category" if tree.classes else "number")
        elif name == tree.target.exposure:
            yield from ("exposure", "number")
        else:
            yield from (aside("left out"), report.kind if report else "")
        told = [left_out[name]] if name in left_out else []
        if report:
            examples = report.examples if name in quotable else ()
            yield from (
                f"{report.gaps:,}",
                f"{report.distinct:,}",
                "; ".join(shorten(text, 22) for text in examples),
            )
            told += report.guesses
        if column and column.fill is not None and name in quotable:
            told.append(f"Gaps count as {column.show(column.fill)}.")
        yield aside("\n".join(shareable(text, quotable) for text in told))

    listed: dict[str, ColumnReport | None] = {report.name: report for report in reports} or dict.fromkeys(
        offered
    )
    kept = set(sorted(listed, key=lambda name: name not in quotable)[:_MOST_COLUMNS])
    header = ["Column", "Role", "Read as", *(("Gaps", "Distinct", "Examples") if reports else ()), "Remarks"]
    rows = [list(cells(name, report)) for name, report in listed.items() if name in kept]
    blocks: list[Block] = [Table(header, rows, "<<<>><<" if reports else "<<<<")]
    if len(kept) < len(listed):
        limit = (
            f"The list stops at {_MOST_COLUMNS} of the {len(listed):,} columns; those in the tree come first."
        )
        blocks.insert(0, remark(limit))
    if reports:
        blocks.insert(
            0, remark("Examples are shown only for the target and the columns that the tree tests.")
        )
    return Section("How each column was read", blocks, anchor="columns")


def notes_section(tree: Tree, notes: Sequence[str]) -> Section | None:
    told = [Paragraph(shareable(note, _quotable(tree))) for note in notes]
    return Section("Notes", told, anchor="notes") if told else None
