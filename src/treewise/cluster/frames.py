"""Dask DataFrames: train on one, and predict its partitions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from zlib import crc32

import pandas as pd
from dask.dataframe.dispatch import concat
from distributed import Future, get_client

from treewise.arrays import Array
from treewise.cluster.parts import Parts, PredictedParts
from treewise.cluster.pool import WorkerPool
from treewise.cluster.table import HeldTable, check_room
from treewise.errors import TreewiseError
from treewise.table.cells import Cells, cells_of
from treewise.table.encode import Features
from treewise.table.frames import Frame, is_dask, refuse_repeats
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for
from treewise.tree.remote import RemoteRows

Answer = Callable[[Tree, Features, int | None], Array]


@dataclass(frozen=True)
class _Extent:
    """A partition's length, and a checksum of its index."""

    n_rows: int
    checksum: int

    @staticmethod
    def of(partition: Any) -> "_Extent":
        return _Extent(len(partition), crc32(pd.util.hash_pandas_object(partition.index).to_numpy()))


def hold(X: Any, *per_row: Any) -> tuple[Any, ...]:
    """`X` as a table of columns on the workers, and each of `per_row` in this process's memory."""
    pool, frame = _current_pool(), Frame(_checked(X)._meta)
    names = frame.names or [f"x{position}" for position in range(frame.n_columns)]
    refuse_repeats(names, names)
    check_room(pool, len(X), len(names))
    # Every column comes from one computation of each partition, so their rows cannot get out of step.
    partitions = pool.client.compute(X.to_delayed())
    extents, cells = [pool.submit(_Extent.of, partition) for partition in partitions], {}
    for thread, owned in enumerate(pool.divide(len(names))):
        pieces = [pool.submit(_piece, partition, owned) for partition in partitions]
        for position, feature in enumerate(owned):
            cells[names[feature]] = pool.submit(_column, pieces, position, thread=thread)
    del partitions, pieces  # Dask frees each one as soon as it has been used
    found = pool.gather(extents)
    table = HeldTable(pool, cells, sum(extent.n_rows for extent in found), named=frame.names is not None)
    return table, *(_fetch(pool, values, found) if is_dask(values) else values for values in per_row)


def _piece(partition: pd.DataFrame, owned: range) -> pd.DataFrame:
    return partition.iloc[:, owned.start : owned.stop].reset_index(drop=True)


def _column(pieces: Sequence[pd.DataFrame], position: int) -> Cells:
    return cells_of(concat([piece.iloc[:, position] for piece in pieces], ignore_index=True))


def _fetch(pool: WorkerPool, values: Any, extents: list[_Extent]) -> Any:
    if not hasattr(values, "npartitions") or not hasattr(values, "index"):
        return values.compute()
    partitions = pool.gather(pool.client.compute(values.to_delayed()))
    is_divided_alike = list(map(len, partitions)) == [extent.n_rows for extent in extents]
    if is_divided_alike and list(map(_Extent.of, partitions)) != extents:
        raise TreewiseError(
            "The rows of X are not in the order of the target or the weights: their indexes differ. "
            "After a shuffle or a merge, call persist() on the table before taking columns from it."
        )
    return concat(partitions, ignore_index=True)


def predict_lazily(answer: Answer, tree: Tree, X: Any, name: str, classes: Array | None = None) -> Any:
    """A lazy Series of each row's `answer`, as one of `classes` if given; or a DataFrame of probabilities."""
    X = _tested(tree, X)
    predictor = _Predictor(answer, tree, name, classes)
    return X.map_partitions(predictor, meta=predictor(X._meta), enforce_metadata=False)


@dataclass(frozen=True, eq=False)
class _Predictor:
    answer: Answer
    tree: Tree
    name: str
    classes: Array | None

    def __call__(self, partition: pd.DataFrame) -> Any:
        values = self.answer(self.tree, features_for(self.tree, partition), 1)
        if values.ndim == 2:
            return pd.DataFrame(values, partition.index, sorted(self.tree.classes))
        if self.classes is None:
            return pd.Series(values, partition.index, name=self.name)
        return pd.Series(pd.Index(self.classes).take(values), partition.index, name=self.name)


@dataclass(frozen=True, eq=False)
class DaskRows(RemoteRows):
    """A Dask DataFrame to score, a partition at a time."""

    X: Any

    def features_for(self, tree: Tree) -> PredictedParts:
        pool, partitions = _current_pool(), _tested(tree, self.X).to_delayed()
        shared = pool.share(tree)

        def start() -> list[Future]:
            return [pool.submit(features_for, shared, part) for part in pool.client.compute(partitions)]

        return PredictedParts.of(Parts(pool, start), tree)


def _tested(tree: Tree, X: Any) -> Any:
    """`X` without the columns that the tree does not test, which Dask then does not read."""
    names = [tree.schema.names[feature] for feature in tree.used_inputs]
    return X[names] if names and set(names) <= set(_checked(X).columns) else _checked(X)


def _checked(X: Any) -> Any:
    if not hasattr(X, "columns"):
        raise TreewiseError(
            "X must be a Dask DataFrame. Convert an array with dask.dataframe.from_dask_array."
        )
    return X


def _current_pool() -> WorkerPool:
    try:
        client = get_client()
    except ValueError:
        raise TreewiseError(
            "A Dask DataFrame needs a cluster. Create a dask.distributed.Client first, "
            "or pass X.compute() to work in this process."
        ) from None
    return WorkerPool(client)
