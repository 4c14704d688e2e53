"""`treewise predict`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import polars as pl
from cyclopts import Parameter

from treewise.cli import terminal
from treewise.cli.cluster import NO_CLUSTER, ClusterOptions
from treewise.cli.options import OUTPUT, Data, ModelFile, OutFile
from treewise.cli.tables import DEFAULT_FILES, FileOptions, style_of, tested_schema
from treewise.errors import TreewiseError
from treewise.files import read
from treewise.files.parquet import ParquetFiles, matching_files
from treewise.files.style import Style
from treewise.files.write import predictions_csv, predictions_parquet
from treewise.output import check_outputs, output_path
from treewise.table.encode import Features
from treewise.table.remote import cluster_module
from treewise.table.schema import show_value
from treewise.tree.modelfile import load_model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for, predict_encoded, predict_value
from treewise.workflow.validate import unseen_notes


def predict(
    model: ModelFile,
    data: Data,
    /,
    *,
    out: Annotated[OutFile, Parameter(group=OUTPUT)] = None,
    proba: Annotated[bool, Parameter(group=OUTPUT)] = False,
    files: FileOptions = DEFAULT_FILES,
    cluster: ClusterOptions = NO_CLUSTER,
) -> None:
    """
    Parameters
    ----------
    out
        The .csv or .parquet file to write. By default, CSV goes to standard output.
    proba
        Add a column with the probability of each class.
    """
    if out is not None:
        if out.suffix.lower() in (".xlsx", ".xls", ".arff", ".json", ".tsv", ".gz"):
            raise TreewiseError(
                f"Predictions are written as CSV or Parquet, so {out.name} would mislead. "
                "End it in .csv or .parquet."
            )
        check_outputs([out], (model, data, *matching_files(data)))
    loaded = load_model(model)
    tree = loaded.tree
    if proba and tree.is_regression:
        raise TreewiseError("--proba needs classes, and this tree predicts a number.")
    job = _Job(
        tree, style_of(loaded), files, proba, as_parquet=out is not None and out.suffix.lower() == ".parquet"
    )
    with cluster.pool(data) as pool:
        with terminal.progress() as progress:
            progress("Predicting", None)
            pieces = (
                cluster_module("predicting").each_partition(pool, data, job) if pool else [job(data, True)]
            )
            contents = _with_notes(pieces, tree)
            if out is not None:
                with output_path(out) as path:
                    if pool and job.as_parquet:
                        cluster_module("predicting").join_parquet(contents, path)
                    else:
                        with path.open("wb") as file:
                            file.writelines(contents)
        if out is None:
            for content in contents:
                terminal.show_file(content)
        else:
            terminal.wrote(out)


class _Piece(NamedTuple):
    content: bytes
    notes: list[str]
    n_rows: int
    unseen: dict[str, int]


@dataclass(frozen=True, eq=False)
class _Job:
    """Predict a whole table, or on a cluster one part of it."""

    tree: Tree
    style: Style
    files: FileOptions
    proba: bool
    as_parquet: bool

    def __call__(self, source: str | ParquetFiles, is_first: bool) -> _Piece:
        reading = read(source, self.files, schema=tested_schema(self.tree), style=self.style)
        features = features_for(self.tree, reading.frame)
        added = self._columns(features)
        content = (
            predictions_parquet(reading, added)
            if self.as_parquet
            else predictions_csv(reading, added, is_first)
        )
        return _Piece(content, reading.notes, features.n_rows, features.unseen)

    def _columns(self, features: Features) -> dict[str, Any]:
        tree, predicted = self.tree, predict_encoded(self.tree, features)
        if tree.is_regression:
            return {"prediction": predicted}
        labels = [show_value(label) for label in tree.classes]
        written = pl.Series(tree.classes if self.as_parquet else labels, strict=False)
        columns = {"prediction": written.gather(predicted)}
        if self.proba:
            shares = predict_value(tree, features).T
            columns |= {f"probability_{label}": share for label, share in zip(labels, shares, strict=True)}
        return columns


def _with_notes(pieces: Iterable[_Piece], tree: Tree) -> Iterator[bytes]:
    """The pieces' contents. After the last, show their notes, each once."""
    notes, unseen, n_rows = dict[str, None](), Counter[str](), 0
    for piece in pieces:
        notes |= dict.fromkeys(piece.notes)
        unseen.update(piece.unseen)
        n_rows += piece.n_rows
        yield piece.content
    terminal.notes([*notes, *unseen_notes(Features(tree.schema, n_rows, {}, unseen))])
