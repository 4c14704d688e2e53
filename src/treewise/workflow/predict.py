"""Predict the rows of a file of any length, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any, NamedTuple

import polars as pl

from treewise.assess.drift import ColumnCounts, drift_notes
from treewise.assess.outcomes import REWEIGHTED, is_reweighted
from treewise.errors import TreewiseError
from treewise.files import Reading, ReadOptions
from treewise.files.intent import Intent
from treewise.files.write import join_parquet, predictions_csv, predictions_parquet
from treewise.keywords import option
from treewise.output import output_path
from treewise.table.encode import Features
from treewise.table.schema import show_value
from treewise.tree.model import Model
from treewise.tree.predict import apply, features_for, predict_encoded, predict_value
from treewise.workflow.tables import Expected, Reader
from treewise.workflow.validate import unseen_notes

_SPOOLED_BYTES = 2**23
# A batch may need a probability for each row and class.
_BATCH_VALUES = 2**20


class _PredictedPart(NamedTuple):
    content: bytes
    unseen: dict[str, int]
    column_counts: ColumnCounts


@dataclass(frozen=True, eq=False)
class Predictor:
    """Writes a file's own columns, then the predictions: as Parquet if `out` is so named, else as CSV."""

    model: Model
    files: ReadOptions
    out: Path | None = None
    proba: bool = False
    leaf: bool = False

    def __post_init__(self) -> None:
        if self.out and self.out.suffix.lower() in (".xlsx", ".xls", ".arff", ".json", ".tsv", ".gz"):
            raise TreewiseError(
                f"Predictions are written as CSV or Parquet, so {self.out.name} would mislead. "
                "End it in .csv or .parquet."
            )
        if self.proba and not self.model.tree.classes:
            raise TreewiseError(f"{option('proba')} needs classes, and this tree predicts a number.")

    def run(self, source: str, reader: Reader, send: Callable[[bytes], None]) -> list[str]:
        """Write to `out` or, without one, `send` the output in pieces. Return the notes.

        Nothing is written or sent until every row has been read, so a failure leaves no partial output.
        """
        if self.out is not None:
            with output_path(self.out) as path:
                return self._predict(source, reader, partial(self._write, path))
        with SpooledTemporaryFile(_SPOOLED_BYTES) as spool:
            notes = self._predict(source, reader, partial(_refill, spool))
            while piece := spool.read(_SPOOLED_BYTES) + spool.readline():
                send(piece)
        return notes

    def _predict(self, source: str, reader: Reader, write: Callable[[Iterator[bytes]], None]) -> list[str]:
        expected = Expected.by(self.model)
        rows = _BATCH_VALUES // max(len(self.model.tree.classes), 1)
        intent = Intent(self.files, schema=expected.schema, style=expected.style, batch_rows=rows)
        seen: list[_PredictedPart] = []

        def contents(parts: Iterator[_PredictedPart]) -> Iterator[bytes]:
            seen.clear()
            for part in parts:
                seen.append(part._replace(content=b""))
                yield part.content

        notes = reader.each_batch(source, intent, self._predict_part, lambda parts: write(contents(parts)))
        return notes + self._notes(seen)

    def _write(self, path: Path, contents: Iterator[bytes]) -> None:
        if self._as_parquet:
            join_parquet(contents, path)
        else:
            with path.open("wb") as file:
                file.writelines(contents)

    @property
    def _as_parquet(self) -> bool:
        return self.out is not None and self.out.suffix.lower() == ".parquet"

    def _predict_part(self, reading: Reading, is_first: bool) -> _PredictedPart:
        tree = self.model.tree
        features = features_for(tree, reading.frame)
        added = self._columns(features) | ({"leaf": apply(tree, features)} if self.leaf else {})
        content = (
            predictions_parquet(reading, added)
            if self._as_parquet
            else predictions_csv(reading, added, is_first)
        )
        return _PredictedPart(content, features.unseen, ColumnCounts.of(tree, features))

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
        schema = self.model.tree.schema
        by_column = {name: unseen[name] for name in schema.names if name in unseen}
        column_counts = ColumnCounts.joined([part.column_counts for part in parts])
        changed = drift_notes(self.model.tree, column_counts).values()
        reweighted = [REWEIGHTED] * (self.proba and is_reweighted(self.model))
        return [*changed, *unseen_notes(Features(schema, column_counts.n_rows, {}, by_column)), *reweighted]


def _refill(spool: IO[bytes], contents: Iterator[bytes]) -> None:
    try:
        spool.truncate(0)
        for content in contents:
            spool.write(content)
        spool.seek(0)
    except OSError as error:
        raise TreewiseError(
            f"Cannot hold the predictions in a temporary file: {error.strerror}. "
            f"Name a file with {option('out')}."
        ) from error
