"""`treewise predict`."""

from typing import Annotated, Any

import polars as pl
from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.options import OUTPUT, Data, ModelFile, OutFile
from treewise.cli.tables import DEFAULT_FILES, FileOptions, tested_schema
from treewise.errors import TreewiseError
from treewise.output import check_outputs, write_output
from treewise.study.validate import unseen_notes
from treewise.table.encode import Features
from treewise.table.read import read
from treewise.table.schema import show_value
from treewise.table.write import predictions_csv
from treewise.tree.modelfile import load_model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, predict_encoded, predict_value


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Annotated[OutFile, Parameter(group=OUTPUT)] = None,
    proba: Annotated[bool, Parameter(group=OUTPUT)] = False,
    files: FileOptions = DEFAULT_FILES,
) -> None:
    """
    Parameters
    ----------
    out
        The CSV file to write. By default it goes to standard output.
    proba
        Add a column with the probability of each class.
    """
    if out is not None:
        if out.suffix.lower() in (".xlsx", ".xls", ".parquet", ".arff", ".json", ".tsv", ".gz"):
            raise TreewiseError(
                f"Predictions are written as CSV, so {out.name} would mislead. End it in .csv."
            )
        check_outputs([out], (model, data))
    tree = load_model(model).tree
    if proba and tree.is_regression:
        raise TreewiseError("--proba needs classes, and this tree predicts a number.")
    with terminal.progress() as progress:
        progress("Predicting", None)
        reading = read(data, files, schema=tested_schema(tree))
        features = features_for(tree, reading.frame)
        terminal.notes(reading.notes + unseen_notes(features))
        csv = predictions_csv(reading, predicted_columns(tree, features, proba))
    if out is None:
        terminal.show_file(csv)
    else:
        write_output(out, csv)
        terminal.wrote(out)


def predicted_columns(tree: Tree, features: Features, proba: bool) -> dict[str, Any]:
    predicted = predict_encoded(tree, features)
    if tree.is_regression:
        return {"prediction": predicted}
    labels = [show_value(label) for label in tree.classes]
    columns = {"prediction": pl.Series(labels).gather(predicted)}
    if proba:
        shares = predict_value(tree, features).T
        columns |= {f"probability_{label}": share for label, share in zip(labels, shares, strict=True)}
    return columns
