"""Encoded rows that lie on the cluster in consecutive parts, and are predicted there."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from distributed import Future

from treewise.arrays import Array, Floats, Ints
from treewise.cluster import wire
from treewise.cluster.pool import WorkerPool
from treewise.table.encode import Features
from treewise.tree.nodes import Tree
from treewise.tree.predict import predict_encoded
from treewise.tree.remote import RemoteFeatures

R = TypeVar("R")


@dataclass(frozen=True, eq=False)
class Parts:
    pool: WorkerPool
    # Starts a task for each part's `Features`. Nobody keeps the futures, so a part is freed once used.
    start: Callable[[], list[Future]]

    def map(self, function: Callable[..., R], own: Sequence[tuple[Any, ...]] | None, *common: Any) -> list[R]:
        """Call `function(part, *its own arguments, *common)` for each part."""
        pool, shared = self.pool, self.pool.share(common)
        results = [
            pool.submit(_call, function, part, own[position] if own else (), shared)
            for position, part in enumerate(self.start())
        ]
        return pool.gather(results)


def _call(function: Callable[..., R], part: Features, own: tuple[Any, ...], common: tuple[Any, ...]) -> R:
    return function(part, *own, *common)


def divided(per_row: Sequence[Array], edges: Sequence[int]) -> list[tuple[Array, ...]]:
    return [tuple(values[start:end] for values in per_row) for start, end in pairwise(edges)]


@dataclass(frozen=True, eq=False, kw_only=True)
class PredictedParts(RemoteFeatures):
    parts: Parts
    edges: list[int]

    @staticmethod
    def of(parts: Parts, tree: Tree) -> "PredictedParts":
        predicted, counts = zip(*parts.map(_predict, None, tree), strict=True)
        totals = sum(map(Counter, counts), Counter[str]())
        unseen = {name: totals[name] for name in tree.schema.names if name in totals}
        edges = np.cumsum([0, *map(len, predicted)]).tolist()
        joined = np.concatenate(predicted, dtype=np.float64 if tree.is_regression else np.int64)
        return PredictedParts(tree.schema, edges[-1], {}, unseen, predicted=joined, parts=parts, edges=edges)

    def each_part(self, function: Callable[..., R], per_row: Sequence[Array], *arguments: Any) -> list[R]:
        return self.parts.map(function, divided(per_row, self.edges), *arguments)

    def stack(self, features: Sequence[int], rows: Ints | slice = slice(None)) -> Floats:
        wanted, order = np.unique(np.arange(self.n_rows)[rows], return_inverse=True)
        groups = np.split(wanted, np.searchsorted(wanted, self.edges[1:-1]))
        own = [(group - start,) for group, start in zip(groups, self.edges, strict=False)]
        return np.concatenate(self.parts.map(_stack, own, features), axis=1)[:, order]


def _predict(part: Features, tree: Tree) -> tuple[Array, dict[str, int]]:
    return wire.narrow(predict_encoded(tree, part, n_jobs=1)), part.unseen


def _stack(part: Features, rows: Ints, features: Sequence[int]) -> Floats:
    return part.stack(features, rows)
