"""Rows with their true values and weights, which can be divided into folds."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.table.frames import Frame, as_array, as_frame_or_array, library_of
from treewise.table.labels import encode_weights, target_cells
from treewise.table.remote import RemoteTable
from treewise.table.schema import Task


@dataclass(frozen=True, eq=False)
class Sample:
    X: Any
    y: Any
    weights: Floats | None

    @staticmethod
    def of(X: Any, y: Any, sample_weight: Any = None) -> "Sample":
        """Any table and any column, checked against each other."""
        X = X if isinstance(X, RemoteTable) else as_frame_or_array(X)
        n_rows = len(X) if isinstance(X, RemoteTable) else Frame(X).n_rows
        target_cells(y, n_rows)
        y = y if library_of(y) in ("pandas", "polars") else as_array(y)
        return Sample(X, y, encode_weights(sample_weight, n_rows))

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Ints) -> "Sample":
        X, y = (getattr(part, "iloc", part)[rows] for part in (self.X, self.y))
        return Sample(X, y, None if self.weights is None else self.weights[rows])

    def only(self, rows: Ints) -> "Sample":
        """The other rows get no weight. Training drops them first, yet still knows every class by name."""
        counts = np.bincount(rows, minlength=len(self)).astype(float)
        return Sample(self.X, self.y, counts if self.weights is None else counts * self.weights)

    def likely_task(self) -> Task:
        """What the command line would make of this target."""
        import polars as pl

        from treewise.workflow.clues import infer_task

        cells = target_cells(self.y, len(self))
        if cells.kind != "number":
            return "classification"
        return infer_task(pl.Series(str(getattr(self.y, "name", "")), cells.data))[0]

    def without_weightless_rows(self) -> "Sample":
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))
