"""Where the training table lives. The grower and the pruners reach it only through `Source`."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import reduce
from typing import Any, Protocol, TypeVar

import numpy as np

from treewise import threads
from treewise.arrays import Array, Floats, Ints
from treewise.engine.layout import FINDING_FIELDS, Level, Move, Rules
from treewise.engine.loss_shard import shard_for
from treewise.engine.rehearsal import share_compiling
from treewise.engine.shard import Sample, Shard
from treewise.table.conform import conform
from treewise.table.encode import Categorical, Features
from treewise.table.schema import Schema
from treewise.tree.remote import RemoteRows

R = TypeVar("R")

# Handing work to another thread takes as long as reading about this many entries.
_ENTRIES_A_THREAD = 20_000


class Shards(Protocol):
    """All the columns, sorted for one tree."""

    def root(self) -> Floats: ...

    def propose(self, move: Move, level: Level) -> Floats:
        """Follow `move` down to `level`, and return the findings."""

    def apply(self, level: Level, first_child: Ints, n_children: int) -> tuple[Floats, Array, list[Ints]]:
        """Apply the level's splits. Return the children, each row's branch, and the subsets' listings."""


class Source(Protocol):
    @property
    def schema(self) -> Schema: ...

    def shards(self, rules: Rules, sample: Sample) -> AbstractContextManager[Shards]: ...

    def each_column(self, function: Callable[..., R], arguments: dict[int, tuple[Any, ...]]) -> dict[int, R]:
        """Call `function(column, *arguments[feature])` for each feature, where that column is."""

    def each_part(
        self,
        function: Callable[..., R],
        needed: Sequence[int],
        rows: Ints,
        per_row: Sequence[Array],
        *arguments: Any,
    ) -> list[R]:
        """Call `function(features, *per_row, *arguments)` on consecutive parts of `rows`, which ascend."""

    def together(self, function: Callable[..., R], needed: Sequence[int], *arguments: Any) -> R:
        """Call `function(features, *arguments)` in one place that has every row of the `needed` columns."""

    def conformed(self, schema: Schema) -> "Source":
        """The same table, passed through `table.conform.conform`."""


class RemoteTable(RemoteRows):
    """A table that stays on a cluster. Training takes it in place of one in memory."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __getitem__(self, rows: Ints) -> "RemoteTable": ...

    @abstractmethod
    def select(self, names: Sequence[str]) -> "RemoteTable": ...

    @abstractmethod
    def source(self, categorical: Categorical) -> Source:
        """Learn the schema, and return the source to train on."""


class LocalSource:
    """A table in this process's memory, whose shards run on threads."""

    def __init__(self, features: Features, n_jobs: int | None = None) -> None:
        self.features = features
        self._n_jobs = n_jobs

    @property
    def schema(self) -> Schema:
        return self.features.schema

    @contextmanager
    def shards(self, rules: Rules, sample: Sample) -> Iterator[Shards]:
        if self._n_jobs != 1:
            share_compiling(self.schema, rules, sample)
        n_columns = len(self.schema.columns)
        worthwhile = min(len(sample.y) * n_columns // (2 * _ENTRIES_A_THREAD), n_columns)
        with threads.team(self._n_jobs, worthwhile) as team:
            yield _ThreadShards(self.features, rules, sample, team)

    def each_column(self, function: Callable[..., R], arguments: dict[int, tuple[Any, ...]]) -> dict[int, R]:
        return {
            feature: function(self.features.column(feature), *more) for feature, more in arguments.items()
        }

    def each_part(
        self,
        function: Callable[..., R],
        needed: Sequence[int],
        rows: Ints,
        per_row: Sequence[Array],
        *arguments: Any,
    ) -> list[R]:
        every_row = np.array_equal(rows, np.arange(self.features.n_rows))
        return [function(self.features if every_row else self.features.take(rows), *per_row, *arguments)]

    def together(self, function: Callable[..., R], needed: Sequence[int], *arguments: Any) -> R:
        return function(self.features, *arguments)

    def conformed(self, schema: Schema) -> "LocalSource":
        return LocalSource(conform(self.features, schema), self._n_jobs)


def divide_columns(n_columns: int, n_shards: int) -> list[range]:
    n_shards = min(n_shards, n_columns)
    edges = [n_columns * shard // n_shards for shard in range(n_shards + 1)]
    return list(map(range, edges, edges[1:]))


class _ThreadShards:
    def __init__(self, features: Features, rules: Rules, sample: Sample, team: threads.Team) -> None:
        self._team, self._n_columns = team, len(features.schema.columns)
        owned = divide_columns(self._n_columns, team.size)
        self._shards = team.map(lambda columns: shard_for(features, columns, rules, sample), owned)

    def root(self) -> Floats:
        return self._shards[0].root()

    def propose(self, move: Move, level: Level) -> Floats:
        findings = np.empty((FINDING_FIELDS, self._n_columns, len(level.open)))
        if len(self._shards) > 1 and level.start[-1] * self._n_columns > _ENTRIES_A_THREAD:
            self._team.map(lambda shard: shard.propose(move, level, findings), self._shards)
        else:
            for shard in self._shards:
                shard.propose(move, level, findings)
        return findings

    def apply(self, level: Level, first_child: Ints, n_children: int) -> tuple[Floats, Array, list[Ints]]:
        children = np.zeros((n_children, level.nodes.shape[1]))
        if len(self._shards) == 1 or level.start[-1] < 2 * _ENTRIES_A_THREAD:
            branch = self._shards[0].no_branches()
            return (
                children,
                branch,
                [shard.apply(level, first_child, children, branch) for shard in self._shards],
            )

        def apply_apart(shard: Shard) -> tuple[Array, Ints]:
            # Threads that wrote to one array would fight over its cache lines.
            branch = shard.no_branches()
            return branch, shard.apply(level, first_child, children, branch)

        branches, listings = zip(*self._team.map(apply_apart, self._shards), strict=True)
        return children, reduce(np.ndarray.__ior__, branches), list(listings)
