"""Assemble the report from its template, style sheet, scripts and sections."""

import os
from base64 import b64encode
from collections.abc import Mapping, Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template
from typing import TYPE_CHECKING, Any

from treewise import __version__
from treewise.assess.importance import permutation_importances
from treewise.export.text import tree_notes
from treewise.output import write_atomic
from treewise.present.diagram.compose import size_text
from treewise.present.draw.picture import plot_tree
from treewise.present.report import scores, sections
from treewise.present.report.markup import image, join
from treewise.present.report.payload import payload
from treewise.present.scorecard import Evaluation, evaluate
from treewise.tree.model import model_of

if TYPE_CHECKING:
    from treewise.files.reading import ColumnReport

# Each script uses only those before it.
_SCRIPTS = ("tree", "wording", "cards", "layout", "viewport", "viewer", "form", "rules", "main")


def write_report(
    model: Any, X: Any, y: Any, path: str | os.PathLike[str], *, sample_weight: Any = None
) -> None:
    """Write the report for a fitted model, scored on `X` and `y`: rows that it did not learn from."""
    evaluation = evaluate(model, X, y, sample_weight=sample_weight)
    permutation = permutation_importances(model, X, y, sample_weight=sample_weight)
    write_atomic(path, render_report(model, evaluation, permutation=permutation))


def render_report(
    model: Any,
    evaluation: Evaluation,
    *,
    training: Evaluation | None = None,
    permutation: Mapping[str, float] | None = None,
    columns: Sequence["ColumnReport"] = (),
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    source: str = "",
) -> str:
    """The page as text. `source` names the table that the tree was grown on."""
    model = model_of(model)
    tree = model.tree
    style = _asset("report.css")
    script = '"use strict";\n' + "\n".join(_asset(f"{name}.js") for name in _SCRIPTS)
    return Template(_asset("page.html")).substitute(
        style=style,
        script=script,
        style_hash=_hash(style),
        script_hash=_hash(script),
        payload=payload(tree),
        version=__version__,
        target=join(tree.target.name),
        summary=join(" · ".join(filter(None, (source, size_text(tree))))),
        tree_notes=join(" ".join(tree_notes(tree))),
        picture=image(plot_tree(tree).svg, "The tree"),
        scores=scores.scores_panel(evaluation, None if evaluation.method == "training" else training),
        errors=scores.errors_panel(evaluation),
        importance=sections.importance_panel(tree, permutation, evaluation.description),
        pruning=sections.pruning_panel(model),
        columns=sections.columns_panel(tree, columns, left_out or {}),
        notes=sections.notes_panel(notes),
        settings=join(sections.chosen_settings(model)),
    )


def _asset(name: str) -> str:
    return (files("treewise.present.report") / "assets" / name).read_text(encoding="utf-8")


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
