"""Use a saved model on a table: score it, predict its rows, or take one row to explain."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from treewise.errors import TreewiseError
from treewise.files import Reading, ReadOptions, read
from treewise.files.parquet import ParquetFiles
from treewise.files.write import predictions_csv, predictions_parquet
from treewise.keywords import option
from treewise.output import output_path
from treewise.present.scorecard import Evaluation
from treewise.table.encode import Features
from treewise.table.schema import show_value
from treewise.tree.model import Model
from treewise.tree.predict import features_for, predict_encoded, predict_value
from treewise.words import plural
from treewise.workflow.tables import Expected, Reader, name_of
from treewise.workflow.validate import score_rows, unseen_notes


def evaluate_table(
    model: Model, source: Any, files: ReadOptions, reader: Reader, target: str | None, weight: str | None
) -> tuple[Evaluation, list[str]]:
    """The scores on a table, and notes. `target` names its true values, if not as in training."""
    expected = Expected.by(model)
    truth = replace(expected.target, name=target or expected.target.name)
    rows, notes = reader.labelled(source, files, replace(expected, target=truth, weight=weight))
    features = features_for(model.tree, rows.X)
    evaluation, more = score_rows(model, rows, features, "given", f"{{rows}} of {name_of(source)}")
    return evaluation, notes + more


def read_row(model: Model, source: str, files: ReadOptions, row: int) -> tuple[pl.DataFrame, list[str]]:
    """One row of a file, counting from 1, and notes on reading it."""
    reading = _read_for(model, source, files)
    if not 1 <= row <= reading.frame.height:
        raise TreewiseError(
            f"There is no row {row}: the table has {plural(reading.frame.height, 'row')}, "
            "and row 1 is the first under the header."
        )
    return reading.frame.slice(row - 1, 1), reading.notes


def _read_for(model: Model, source: str | ParquetFiles, files: ReadOptions) -> Reading:
    expected = Expected.by(model)
    return read(source, files, schema=expected.schema, style=expected.style)


class _PredictedPart(NamedTuple):
    content: bytes
    notes: list[str]
    n_rows: int
    unseen: dict[str, int]


@dataclass(frozen=True, eq=False)
class Predictor:
    """Writes a file's own columns, then the predictions: as Parquet if `out` is so named, else as CSV."""

    model: Model
    files: ReadOptions
    out: Path | None = None
    proba: bool = False

    def __post_init__(self) -> None:
        if self.out and self.out.suffix.lower() in (".xlsx", ".xls", ".arff", ".json", ".tsv", ".gz"):
            raise TreewiseError(
                f"Predictions are written as CSV or Parquet, so {self.out.name} would mislead. "
                "End it in .csv or .parquet."
            )
        if self.proba and not self.model.tree.classes:
            raise TreewiseError(f"{option('proba')} needs classes, and this tree predicts a number.")

    def run(self, source: str, reader: Reader, send: Callable[[bytes], None]) -> list[str]:
        """Write to `out` or, without one, `send` each part. Return the notes, each once."""
        parts: list[_PredictedPart] = []

        def contents() -> Iterator[bytes]:
            for part in reader.each_part(source, self._predict_part):
                parts.append(part._replace(content=b""))
                yield part.content

        if self.out is None:
            for content in contents():
                send(content)
        else:
            with output_path(self.out) as path:
                if self._as_parquet:
                    reader.join_parquet(contents(), path)
                else:
                    with path.open("wb") as file:
                        file.writelines(contents())
        return self._notes(parts)

    @property
    def _as_parquet(self) -> bool:
        return self.out is not None and self.out.suffix.lower() == ".parquet"

    def _predict_part(self, source: str | ParquetFiles, is_first: bool) -> _PredictedPart:
        reading = _read_for(self.model, source, self.files)
        features = features_for(self.model.tree, reading.frame)
        added = self._columns(features)
        content = (
            predictions_parquet(reading, added)
            if self._as_parquet
            else predictions_csv(reading, added, is_first)
        )
        return _PredictedPart(content, reading.notes, features.n_rows, features.unseen)

    def _columns(self, features: Features) -> dict[str, Any]:
        tree = self.model.tree
        predicted = predict_encoded(tree, features)
        if not tree.classes:
            return {"prediction": predicted}
        labels = [show_value(label) for label in tree.classes]
        written = pl.Series(tree.classes if self._as_parquet else labels, strict=False)
        columns = {"prediction": written.gather(predicted)}
        if self.proba:
            shares = predict_value(tree, features).T
            columns |= {f"probability_{label}": share for label, share in zip(labels, shares, strict=True)}
        return columns

    def _notes(self, parts: Sequence[_PredictedPart]) -> list[str]:
        unseen = sum((Counter(part.unseen) for part in parts), Counter[str]())
        whole = Features(self.model.tree.schema, sum(part.n_rows for part in parts), {}, unseen)
        return [*dict.fromkeys(note for part in parts for note in part.notes), *unseen_notes(whole)]
