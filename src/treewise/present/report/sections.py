"""The report's account of the columns, the tree's size and the settings."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from treewise.assess.importance import gain_importances
from treewise.learn.parameters import Settings
from treewise.present.diagram.typeset import shorten
from treewise.present.draw.canvas import chart_svg
from treewise.present.draw.charts import plot_pruning
from treewise.present.report.markup import Html, bar, image, panel, table, tag
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.words import percent, plural

if TYPE_CHECKING:
    from treewise.files.reading import ColumnReport

_MAX_IMPORTANCES = 15
_OPEN_COLUMNS = 40


def importance_panel(tree: Tree, permutation: Mapping[str, float] | None, rows: str) -> Html:
    gains = gain_importances(tree)
    used = sorted(tree.used_features, key=lambda feature: -gains[feature])
    if not used:
        return Html()
    names = [tree.schema.names[feature] for feature in used[:_MAX_IMPORTANCES]]
    lead = "Gain is a column's share of what the splits achieve on the training rows."
    header = ["Column", "Gain"]
    columns = [[tag("th", name, scope="row") for name in names]]
    shares = gains[used[:_MAX_IMPORTANCES]].tolist()
    columns.append(_bars(shares, list(map(percent, shares)), "main"))
    if permutation is not None:
        score = "R²" if tree.is_regression else "accuracy"
        lead += f" Permutation is the {score} lost when the column is shuffled among {rows}."
        losses = [permutation[name] for name in names]
        header.append("Permutation")
        columns.append(
            _bars(
                losses, [format(loss, "z.3f" if tree.is_regression else "z.1%") for loss in losses], "second"
            )
        )
    rest = []
    if len(used) > len(names):
        rest.append(f"{plural(len(used) - len(names), 'more column has', 'more columns have')} less gain.")
    if unused := len(gains) - len(used):
        rest.append(f"{plural(unused, 'column is', 'columns are')} never tested.")
    listing = table("table.importance", (tag("th", name) for name in header), zip(*columns, strict=True))
    return panel("importance", "Which columns matter", lead, listing, tag("p.quiet", " ".join(rest)))


def _bars(values: list[float], texts: list[str], kind: str) -> list[Html]:
    lengths = np.maximum(values, 0) / (max(0, *values) or 1)
    return [
        tag("td", tag("div.measure", tag("span", text), tag("svg", bar(0, length, kind), aria_hidden="true")))
        for length, text in zip(lengths, texts, strict=True)
    ]


def pruning_panel(model: Model) -> Html:
    if model.curve and model.curve.validation_error:
        lead = "A larger tree always fits its training rows better. Cross-validation shows when to stop."
    elif model.tree.n_leaves > 1:
        lead = "Training error if this tree were cut back. It does not show the error on new rows."
    else:
        return Html()
    return panel(
        "pruning", "How its size matters", lead, image(chart_svg(plot_pruning, model), "Error against size")
    )


def columns_panel(tree: Tree, columns: Sequence["ColumnReport"], left_out: Mapping[str, str]) -> Html:
    offered = {column.name: column for column in tree.schema.columns}
    tested = {tree.schema.names[feature] for feature in tree.used_features}

    def start(name: str, kind: str) -> list[Html]:
        if name in offered:
            kind, role = offered[name].kind, tag("span.role.used", "in the tree")
            role = role if name in tested else tag("span.role", "not tested")
        elif name == tree.target.name:
            kind, role = "number" if tree.is_regression else "category", tag("span.role.target", "target")
        else:
            role = tag("span.role.out", "left out")
        return [tag("th", name, scope="row"), tag("td", role), tag("td", kind)]

    def remarks(name: str, guesses: Sequence[str] = ()) -> Html:
        found = [*([left_out[name]] if name in left_out else []), *guesses]
        if (column := offered.get(name)) and column.fill is not None:
            found.append(f"Gaps count as {column.show(column.fill)}.")
        return tag("td.quiet", "\n".join(found))

    header = [tag("th", name) for name in ("Column", "Role", "Read as")]
    if columns:
        header += [tag("th.number", "Gaps"), tag("th.number", "Distinct"), tag("th", "Examples")]
        rows = [
            [
                *start(column.name, column.kind),
                tag("td.number", f"{column.gaps:,}"),
                tag("td.number", f"{column.distinct:,}"),
                tag("td.examples", (tag("span", shorten(text, 22)) for text in column.examples[:3])),
                remarks(column.name, column.guesses),
            ]
            for column in columns
        ]
    else:
        rows = [[*start(name, ""), remarks(name)] for name in offered]
    listing = table("table.columns", [*header, tag("th", "Remarks")], rows)
    if len(rows) > _OPEN_COLUMNS:
        listing = tag("details", tag("summary", f"Show all {len(rows):,} columns"), listing)
    return panel("columns", "How each column was read", "", listing)


def notes_panel(notes: Sequence[str]) -> Html:
    return panel("notes", "Notes", "", tag("ul", (tag("li", note) for note in notes))) if notes else Html()


def chosen_settings(model: Model) -> str:
    """The algorithm, and the settings that differ from their defaults."""
    return ", ".join(
        f"{name} = {shorten(str(value), 60)}"
        for name, value in model.settings.items()
        if name == "algorithm" or (name != "n_jobs" and value != getattr(Settings, name, None))
    )
