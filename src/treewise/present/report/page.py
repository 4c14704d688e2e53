"""Assemble the report from its template, style sheets, scripts and sections."""

import os
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import islice
from typing import Any

from markupsafe import Markup

from treewise import __version__
from treewise.assess.importance import permutation_importances
from treewise.assess.outcomes import per_unit
from treewise.export.text import tree_notes
from treewise.files import ColumnReport
from treewise.learn.dataset import Dataset
from treewise.learn.parameters import Settings
from treewise.output import write_atomic
from treewise.present.diagram.compose import parts, size_text
from treewise.present.diagram.labels import ByClass, Labels
from treewise.present.diagram.typeset import shorten
from treewise.present.draw.picture import Picture
from treewise.present.learner_notes import learner_notes
from treewise.present.report import rates, sections
from treewise.present.report.findings import findings
from treewise.present.report.nodes import PRINTED_CATEGORIES, ReportNodes
from treewise.present.report.payload import payload
from treewise.present.report.splits import split_details
from treewise.present.scorecard import Evaluation, evaluate
from treewise.present.writers.html import asset, render
from treewise.table.frames import Frame, as_frame_or_array
from treewise.tree.model import Model, model_of

# Each script uses only those before it.
_SCRIPTS = ("tree", "cards", "layout", "viewport", "viewer", "panel", "typed", "form", "rules", "main")
_PRINTED_RULES, _PRINTED_PARTS = 500, 24
# In points. A part is printed at 0.7 of its size, which fits A4 and Letter with no type under 7.5 pt.
_PART_WIDTH, _PART_HEIGHT = 720, 860


def write_report(
    model: Any,
    X: Any,
    y: Any,
    path: str | os.PathLike[str],
    *,
    sample_weight: Any = None,
    exposure: Any = None,
    class_names: ByClass = None,
    colours: ByClass = None,
) -> None:
    """Write the report for a fitted model, scored on `X` and `y`: rows that it did not learn from.

    `class_names` and `colours` are as for `plot`.
    """
    tree, X = model_of(model).tree, as_frame_or_array(X)
    y, sample_weight = per_unit(tree, y, sample_weight, exposure)
    evaluation, names = evaluate(model, X, y, sample_weight=sample_weight), Frame(X).names
    kinds = {
        column.name if names else at: column.is_category
        for at, column in enumerate(tree.schema.inputs.columns)
    }
    categorical = [key for key in names or kinds if kinds.get(key)]
    page = render_report(
        model,
        evaluation,
        permutation=permutation_importances(model, X, y, sample_weight=sample_weight),
        held_out=Dataset.of(X, y, tree.target.task, sample_weight, categorical=categorical),
        class_names=class_names,
        colours=colours,
    )
    write_atomic(path, page)


def render_report(
    model: Any,
    evaluation: Evaluation,
    *,
    training: Evaluation | None = None,
    permutation: Mapping[str, float] | None = None,
    grown_on: Dataset | None = None,
    held_out: Dataset | None = None,
    columns: Sequence[ColumnReport] = (),
    left_out: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    source: str = "",
    class_names: ByClass = None,
    colours: ByClass = None,
) -> str:
    """The page as text. `source` names the table, and `grown_on` holds the tree's own training rows."""
    model = model_of(model)
    tree, training = model.tree, None if evaluation.method == "training" else training
    labels = Labels(tree, class_names, colours)
    nodes = ReportNodes(labels, held_out)
    splits, splits_note = split_details(nodes, grown_on, held_out)
    style = asset("document.css") + asset("report/report.css")
    script = Markup("\n").join([Markup('"use strict";'), *(asset(f"report/{name}.js") for name in _SCRIPTS)])
    evidence = [
        sections.errors_section(evaluation, labels.classes),
        sections.importance_section(tree, permutation, evaluation.description),
        sections.pruning_section(model),
    ]
    printed = list(islice(parts(labels, _PART_WIDTH, _PART_HEIGHT), _PRINTED_PARTS + 1))
    return render(
        "report/report.html",
        tree=tree,
        nodes=nodes,
        version=__version__,
        summary=" · ".join(filter(None, (source, size_text(tree)))),
        findings=findings(nodes, evaluation, training, sum(note != evaluation.doubt for note in notes)),
        tree_notes=tree_notes(tree),
        learner_notes=learner_notes(model),
        splits_note=splits_note,
        parts=[(top, Picture(diagram)) for top, diagram in printed[:_PRINTED_PARTS]],
        has_more_parts=len(printed) > _PRINTED_PARTS,
        printed_rules=nodes.rules_table(_PRINTED_RULES),
        printed_categories=PRINTED_CATEGORIES,
        scores=sections.scores_section(evaluation, training),
        rates=[
            rates.ranking_section(evaluation),
            rates.segments_section(model, labels, held_out, evaluation.description, grown_on),
        ],
        evidence=evidence,
        appendix=[
            sections.columns_section(tree, columns, left_out or {}),
            sections.notes_section(tree, notes),
        ],
        settings=", ".join(_chosen_settings(model)),
        style=style,
        script=script,
        hashes={"style": _hash(style), "script": _hash(script)},
        payload=payload(model, nodes, splits),
    )


def _chosen_settings(model: Model) -> Iterator[str]:
    """The algorithm, and the settings that differ from their defaults."""
    for name, value in model.settings.items():
        if name == "algorithm" or (name != "n_jobs" and value != getattr(Settings, name, None)):
            # A setting given by column may quote the values of one that the tree does not test.
            yield f"{name} (given)" if isinstance(value, dict) else f"{name} = {shorten(str(value), 60)}"


def _hash(text: str) -> str:
    return "sha256-" + b64encode(sha256(text.encode()).digest()).decode()
