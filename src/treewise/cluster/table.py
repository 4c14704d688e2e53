"""A table whose columns are held by workers, and the `Source` that training reads it through."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from math import ceil
from typing import Any, TypeVar

import numpy as np
from distributed import Future

from treewise import limits
from treewise.arrays import Array, Ints
from treewise.cluster import columns, wire
from treewise.cluster.columns import Encoding
from treewise.cluster.parts import Parts, PredictedParts, divided
from treewise.cluster.pool import WorkerPool
from treewise.cluster.shards import ClusterShards
from treewise.engine.layout import Rules
from treewise.engine.shard import Sample
from treewise.engine.source import RemoteTable, Shards
from treewise.errors import TreewiseError
from treewise.table.encode import Categorical, categorical_positions, locate_names
from treewise.table.schema import Schema
from treewise.tree.nodes import Tree

R = TypeVar("R")

PART_CELLS = 2**23
# A sorted entry, and the value that it came from.
_BYTES_A_CELL = 16
# The spare column of entries, row positions, the target, branches, and one column on its way in.
_BYTES_A_ROW = 40


def check_room(pool: WorkerPool, n_rows: int, n_columns: int) -> None:
    """Refuse a table that the workers could not train on, before they spend time on it."""
    if not (n_rows and n_columns):
        raise TreewiseError(f"The table has {n_rows:,} rows and {n_columns:,} columns. It needs one of each.")
    limits.check_limit(n_columns, limits.MAX_COLUMNS, "columns", "Are rows and columns swapped?")
    pool.check_memory([n_rows * (_BYTES_A_CELL * len(own) + _BYTES_A_ROW) for own in pool.divide(n_columns)])


@dataclass(frozen=True, eq=False)
class HeldTable(RemoteTable):
    pool: WorkerPool
    cells: dict[str, Future]  # each column's `Cells`. Dask computes them again if their worker is lost.
    n_held: int
    rows: Ints | None = None  # the held rows that this table consists of; None for all
    named: bool = True

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return self.n_held if self.rows is None else len(self.rows)

    def __getitem__(self, rows: Ints | None) -> "HeldTable":
        if rows is None:
            return self
        return replace(self, rows=rows if self.rows is None else self.rows[rows])

    def select(self, names: Sequence[str]) -> "HeldTable":
        return replace(self, cells={name: self.cells[name] for name in names})

    @cached_property
    def shared_rows(self) -> Future:
        return self.pool.submit(wire.PackedRows(self.rows).unpack)

    def source(self, categorical: Categorical) -> "ClusterSource":
        chosen = categorical_positions(categorical, self.columns)
        learnt = [
            self.pool.submit(columns.learn, cells, self.shared_rows, name, position in chosen, thread=thread)
            for position, ((name, cells), thread) in enumerate(
                zip(self.cells.items(), self.pool.threads_of(len(self.cells)), strict=True)
            )
        ]
        return ClusterSource(self, (Schema(tuple(self.pool.gather(learnt)), self.named),))

    def features_for(self, tree: Tree) -> PredictedParts:
        locate_names(self.columns, tree.schema, tree.used_features)
        source = ClusterSource(self, (tree.schema,))
        return PredictedParts.of(source.parts(tree.used_features, source.edges(tree.used_features)), tree)


@dataclass(frozen=True, eq=False)
class ClusterSource:
    table: HeldTable
    schemas: tuple[Schema, ...]  # as learnt, then as conformed

    @property
    def schema(self) -> Schema:
        return self.schemas[-1]

    @contextmanager
    def shards(self, rules: Rules, sample: Sample) -> Iterator[Shards]:
        rows = self.table[sample.rows].rows
        with closing(ClusterShards(self.table.pool, self.schema, rules, sample, rows, self._held)) as shards:
            yield shards

    def each_column(self, function: Callable[..., R], arguments: dict[int, tuple[Any, ...]]) -> dict[int, R]:
        pool, rows = self.table.pool, self.table.shared_rows
        # An array with a value for each row is usually the same one for every column.
        arrays = {id(item): item for more in arguments.values() for item in more if _is_long(item)}
        shared = {key: pool.share(array) for key, array in arrays.items()}
        results = [
            pool.submit(
                columns.on_column,
                function,
                *held,
                rows,
                *(shared.get(id(item), item) for item in arguments[feature]),
                thread=self._threads[feature],
            )
            for feature, held in self._held(arguments).items()
        ]
        return dict(zip(arguments, pool.gather(results), strict=True))

    def each_part(
        self,
        function: Callable[..., R],
        needed: Sequence[int],
        rows: Ints,
        per_row: Sequence[Array],
        *arguments: Any,
    ) -> list[R]:
        source = replace(self, table=self.table[rows])
        edges = source.edges(needed)
        return source.parts(needed, edges).map(function, divided(per_row, edges), *arguments)

    def together(self, function: Callable[..., R], needed: Sequence[int], *arguments: Any) -> R:
        n_rows = len(self.table)
        self.table.pool.check_memory([n_rows * _BYTES_A_CELL * len(needed)])
        return self.parts(needed, [0, n_rows]).map(function, None, *arguments)[0]

    def conformed(self, schema: Schema) -> "ClusterSource":
        return replace(self, schemas=(*self.schemas, schema))

    def edges(self, needed: Sequence[int]) -> list[int]:
        """Where to divide the rows, so that a part of these columns is small."""
        n_rows = len(self.table)
        n_parts = max(ceil(n_rows * len(needed) / PART_CELLS), 1)
        return [n_rows * part // n_parts for part in range(n_parts + 1)]

    def parts(self, needed: Sequence[int], edges: Sequence[int]) -> Parts:
        pool, table, thread_of = self.table.pool, self.table, self._threads.__getitem__
        by_thread = {
            thread: self._held(features)
            for thread, features in groupby(sorted(needed, key=thread_of), thread_of)
        }

        def part(position: int, start: int, end: int) -> Future:
            chosen = np.arange(start, end) if table.rows is None else table.rows[start:end]
            rows = wire.PackedRows(chosen)
            pieces = [
                pool.submit(columns.encode_rows, held, rows, thread=thread)
                for thread, held in by_thread.items()
            ]
            return pool.submit(columns.join, schema, end - start, pieces, thread=position % len(pool.threads))

        schema = pool.share(self.schema)
        return Parts(pool, lambda: [part(position, *span) for position, span in enumerate(pairwise(edges))])

    @cached_property
    def _threads(self) -> list[int]:
        """For each feature, the thread that read it. New rows may have just some of a tree's columns."""
        threads = dict(
            zip(self.table.cells, self.table.pool.threads_of(len(self.table.cells) or 1), strict=False)
        )
        return [threads.get(column.input_name, 0) for column in self.schema.columns]

    def _held(self, features: Iterable[int]) -> dict[int, tuple[Future, Encoding]]:
        return {
            feature: (
                self.table.cells[self.schema.columns[feature].input_name],
                Encoding(
                    tuple(schema.columns[feature] for schema in self.schemas if feature < len(schema.columns))
                ),
            )
            for feature in features
        }


def _is_long(item: Any) -> bool:
    return isinstance(item, np.ndarray) and item.size > 10_000
