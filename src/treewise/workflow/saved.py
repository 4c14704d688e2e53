"""Use a saved model on a table: score it, or take one row to explain."""

from dataclasses import replace
from typing import Any

import polars as pl

from treewise.errors import TreewiseError
from treewise.files import ReadOptions, read
from treewise.present.scorecard import Evaluation
from treewise.tree.model import Model
from treewise.tree.predict import features_for
from treewise.words import plural
from treewise.workflow.tables import Expected, Reader, name_of
from treewise.workflow.validate import score_rows


def evaluate_table(
    model: Model,
    source: Any,
    files: ReadOptions,
    reader: Reader,
    target: str | None,
    weight: str | None,
    positive: Any = None,
) -> tuple[Evaluation, list[str]]:
    """The scores on a table, and notes. `target` names its true values, if not as in training."""
    expected = Expected.by(model)
    truth = replace(expected.target, name=target or expected.target.name)
    rows, notes = reader.labelled(source, files, replace(expected, target=truth, weight=weight))
    features = features_for(model.tree, rows.X)
    evaluation, more = score_rows(
        model, rows, features, "given", f"{{rows}} of {name_of(source)}", positive=positive
    )
    return evaluation, notes + more


def read_row(model: Model, source: str, files: ReadOptions, row: int) -> tuple[pl.DataFrame, list[str]]:
    """One row of a file, counting from 1, and notes on reading it."""
    expected = Expected.by(model)
    reading = read(source, files, schema=expected.schema, style=expected.style)
    if not 1 <= row <= reading.frame.height:
        raise TreewiseError(
            f"There is no row {row}: the table has {plural(reading.frame.height, 'row')}, "
            "and row 1 is the first under the header."
        )
    return reading.frame.slice(row - 1, 1), reading.notes
