"""Rows to learn from or to score on: a table, a target and weights."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine.source import LocalSource, RemoteTable, Source
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.copies import find_copies, joined
from treewise.table.encode import Categorical, Features, encode_training, match_categories
from treewise.table.frames import Frame, as_array, as_frame_or_array, library_of, take_rows
from treewise.table.labels import (
    as_rates,
    encode_groups,
    encode_target,
    encode_time,
    encode_weights,
    name_of_column,
)
from treewise.table.schema import Schema, Target, Task

# The fields with an entry for each row, which `take` keeps in step.
_PER_ROW = ("y", "weights", "groups", "time")


@dataclass(frozen=True, eq=False)
class Dataset:
    """Some rows of a table. Taking fewer copies no column, and keeps every class in `target`."""

    table: Any  # all the rows, as given
    table_labels: Any
    encoded: Callable[[], Source]  # encodes the table when first called
    target: Target
    y: Array  # each row's position in `target.classes`, or its number
    weights: Floats | None = None
    rows: Ints | None = None  # ascending positions in the table; None for all of them
    validation: "Dataset | None" = None  # other rows, to prune against
    schema: Schema | None = None  # of `source`, once training has settled it
    groups: Ints | None = None  # a code for each row, equal for the rows of one patient, say
    time: Floats | None = None  # when each row happened; -inf where that is not known
    group_name: str = ""
    time_name: str = ""
    offers_time: bool = True  # False to offer only the calendar parts of the time's column
    offers_month: bool = True  # False to leave the month out of those parts
    table_copies: Callable[[], Ints | None] = lambda: None  # searches the whole table when first called

    @staticmethod
    def of(
        X: Any,
        y: Any,
        task: Task,
        weights: Any = None,
        *,
        categorical: Categorical = None,
        n_jobs: int | None = None,
    ) -> "Dataset":
        """Any table and any columns, checked against each other."""
        if isinstance(X, RemoteTable) and n_jobs not in (None, -1):
            raise TreewiseError(
                f"{option('n_jobs')} does not apply on a cluster, where every worker's threads are used. "
                "Leave it out."
            )
        if isinstance(X, RemoteTable | Features):
            n_rows = X.n_rows if isinstance(X, Features) else len(X)
        else:
            n_rows = Frame(X := as_frame_or_array(X)).n_rows

        @cache
        def encoded() -> Source:
            if isinstance(X, RemoteTable):
                return X.source(categorical)
            return LocalSource(X if isinstance(X, Features) else encode_training(X, categorical), n_jobs)

        if not n_rows:
            encoded()  # it says that the table is empty
        target, codes = encode_target(y, task, n_rows)
        weights = encode_weights(weights, n_rows)
        if weights is not None and float(weights.sum()) * float(np.ptp(codes)) ** 2 > 1e300:
            raise TreewiseError(
                "The weights times the squared targets are too large to add up. Scale either down."
            )
        copies = cache(lambda: find_copies(encoded(), codes, bool(target.classes)))
        return Dataset(X, y, encoded, target, codes, weights, table_copies=copies)

    def divided_by(self, groups: Any = None, time: Any = None) -> "Dataset":
        """With a column of groups, or of times, for folds to follow."""
        data = self
        if groups is not None:
            data = replace(data, groups=encode_groups(groups, len(self)), group_name=name_of_column(groups))
        if time is not None:
            data = replace(data, time=encode_time(time, len(self)), time_name=name_of_column(time) or "time")
        return data

    def per_unit_of(self, exposure: Any) -> "Dataset":
        """With a column of exposures: the target as a rate, and the rows weighted by them."""
        if exposure is None:
            return self
        if self.target.classes:
            raise TreewiseError(
                f"{option('exposure')} is for counts, so it does not apply to classification."
            )
        rates, weights = as_rates(self.y, self.weights, exposure)
        target = replace(self.target, exposure=name_of_column(exposure) or "exposure")
        return replace(self, table_labels=rates, y=rates, weights=weights, target=target)

    def __len__(self) -> int:
        return len(self.y)

    @property
    def source(self) -> Source:
        """The whole table, encoded. `rows` says which of its rows these are."""
        return self.encoded()

    @property
    def X(self) -> Any:
        """These rows of the table, as given."""
        if self.rows is None:
            return self.table
        return (
            self.table.take(self.rows)
            if isinstance(self.table, Features)
            else take_rows(self.table, self.rows)
        )

    @property
    def labels(self) -> Any:
        """These rows of the target, as given."""
        y = self.table_labels
        y = y if library_of(y) in ("pandas", "polars") else as_array(y)
        return y if self.rows is None else take_rows(y, self.rows)

    @property
    def positions(self) -> Ints:
        """`rows`, spelled out."""
        return np.arange(len(self)) if self.rows is None else self.rows

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    @property
    def copies(self) -> Ints | None:
        """A code for each row, equal for copies of one row. None where the table has no copies."""
        copies = self.table_copies()
        return copies if copies is None or self.rows is None else copies[self.rows]

    @cached_property
    def units(self) -> Ints | None:
        """A code from 0 up for each row, equal for rows that must stay together: groups and copies.

        None where every row stands alone.
        """
        groups, copies = self.groups, self.copies
        codes = groups if copies is None else copies if groups is None else joined(groups, copies)
        if codes is None or not len(codes):
            return None
        rank: Ints = np.cumsum(np.bincount(codes) > 0, dtype=np.int64) - 1
        return rank[codes] if rank[-1] + 1 < len(codes) else None

    def take(self, rows: Ints) -> "Dataset":
        """The rows at these ascending positions among this data set's own."""
        per_row = {name: array[rows] for name in _PER_ROW if (array := getattr(self, name)) is not None}
        return replace(self, rows=rows if self.rows is None else self.rows[rows], **per_row)

    def with_weight(self) -> "Dataset":
        """Without the rows of weight zero."""
        return self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))

    def with_classes(self, target: Target) -> "Dataset":
        """The same rows, with their classes numbered as `target`'s are. Any other class is -1."""
        if self.target.classes == target.classes:
            return self
        positions = np.nan_to_num(match_categories(self.target.classes, target.classes), nan=-1)
        return replace(self, target=target, y=positions.astype(np.int32)[self.y])

    def with_source(self, source: Source) -> "Dataset":
        return replace(self, encoded=lambda: source, schema=source.schema)
