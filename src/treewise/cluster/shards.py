"""The `Shards` of one tree, held by workers, and rebuilt when a worker is lost.

A *shard* is a range of columns, sorted for one tree. Each step of the level loop is one message that
every worker gets. The client keeps the messages, so a lost shard is rebuilt by sorting its columns
again and replaying them.
"""

import asyncio
import logging
import pickle
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4
from weakref import WeakValueDictionary

import numpy as np
from distributed import Future, get_worker

from treewise.arrays import Array, Floats, Ints
from treewise.cluster import wire
from treewise.cluster.columns import Encoding, LazyColumns
from treewise.cluster.pool import WorkerPool, workers_keep_dying
from treewise.engine.grower import expected_steps
from treewise.engine.layout import FINDING_FIELDS, Level, Move, Rules, budget
from treewise.engine.loss_shard import shard_for
from treewise.engine.shard import Sample
from treewise.table.cells import Cells
from treewise.table.encode import Features
from treewise.table.schema import Schema

_MOST_REBUILDS = 3

_log = logging.getLogger(__name__)
# On a worker. Dask owns each shard, as an actor, and so frees it even if the client vanishes.
_held: WeakValueDictionary[tuple[str, str], "_WorkerShard"] = WeakValueDictionary()


class ClusterShards:
    def __init__(
        self,
        pool: WorkerPool,
        schema: Schema,
        rules: Rules,
        sample: Sample,
        table_rows: Ints | None,
        held: Callable[[range], Mapping[int, tuple[Future, Encoding]]],
    ) -> None:
        """`held` gives some columns, and `table_rows` the sample's positions in them."""
        self._pool, self._n_columns, self._held = pool, len(schema.columns), held
        self._owned = pool.divide(self._n_columns)
        self._rows = pool.submit(wire.PackedRows(table_rows).unpack)
        self._job = pool.share((schema, rules, replace(sample, rows=None, y=wire.narrow(sample.y))))
        self._actors: dict[int, tuple[str, Future]] = {}
        self._history: list[bytes] = []
        self._branches: wire.Planes = {}
        self._rebuilds = 0
        self._build(range(len(self._owned)))

    def close(self) -> None:
        for _, actor in self._actors.values():
            actor.release()

    def root(self) -> Floats:
        nodes: Floats = self._ask(_WorkerShard.root)[0]
        return nodes

    def propose(self, move: Move, level: Level) -> Floats:
        found = self._ask(_WorkerShard.propose, move, self._branches, level)
        return wire.all_findings(found, self._n_columns, len(level.open))

    def apply(self, level: Level, first_child: Ints, n_children: int) -> tuple[Floats, Array, list[Ints]]:
        places, sums, planes, listings = zip(
            *self._ask(_WorkerShard.apply, level, first_child, n_children), strict=True
        )
        children = np.zeros((n_children, level.nodes.shape[1]))
        children[np.concatenate(places)] = np.concatenate(sums)
        # The level loop only hands the branches back to `propose`, so they stay here, packed.
        self._branches = wire.merge_branches(planes)
        return children, np.empty(0, np.uint8), list(listings)

    def _ask(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Each shard's answer, in the order of the columns."""
        started, message = time.perf_counter(), pickle.dumps((method, arguments))
        replies: dict[int, bytes] = {}
        waiting = list(self._actors)
        while True:
            for answered in self._pool.run(
                _answer, {thread: self._actors[thread][0] for thread in waiting}, message
            ):
                replies |= answered
            if not (waiting := [thread for thread in waiting if thread not in replies]):
                break
            self._rebuilds += 1
            if self._rebuilds > _MOST_REBUILDS:
                raise workers_keep_dying()
            _log.warning("A worker was lost. Its columns are being rebuilt.")
            self._build(waiting)
        self._history.append(message)
        _log.debug(
            "%s: %d bytes to each worker, %d bytes from them all, %.3f s",
            method.__name__,
            len(message),
            sum(map(len, replies.values())),
            time.perf_counter() - started,
        )
        return [pickle.loads(replies[thread]) for thread in sorted(replies)]

    def _build(self, threads: Sequence[int]) -> None:
        pool = self._pool
        pool.reassign_threads()
        for thread in threads:
            name, owned = uuid4().hex, self._owned[thread]
            arguments = (name, owned, self._held(owned), self._rows, self._job, list(self._history))
            self._actors[thread] = name, pool.submit(_WorkerShard, *arguments, thread=thread, actor=True)
        for thread in threads:
            pool.finish([self._actors[thread][1]], bound_to=[pool.threads[thread]])


class _WorkerShard:
    def __init__(
        self,
        name: str,
        owned: range,
        held: Mapping[int, tuple[Cells, Encoding]],
        rows: Ints | None,
        job: tuple[Schema, Rules, Sample],
        history: Sequence[bytes],
    ) -> None:
        schema, rules, sample = job
        budget.spend(expected_steps(len(sample.y), len(schema.columns), rules))
        if rules.n_classes:
            sample = replace(sample, y=sample.y.astype(np.int32))
        self._shard = shard_for(
            Features(schema, len(sample.y), LazyColumns(held, rows)), owned, rules, sample
        )
        self._owned, self._rules = owned, rules
        for message in history:
            self.answer(message)
        _held[get_worker().id, name] = self  # several workers may share a process

    def answer(self, message: bytes) -> bytes:
        method, arguments = pickle.loads(message)
        return pickle.dumps(method(self, *arguments))

    def root(self) -> Floats:
        return self._shard.root()

    def propose(self, move: Move, branches: wire.Planes, level: Level) -> wire.BestFindings:
        findings = np.empty((FINDING_FIELDS, self._owned.stop, len(level.open)))
        branch = wire.unpack_branches(branches, self._shard.no_branches())
        self._shard.propose(move._replace(branch=branch), level, findings)
        return wire.BestFindings.of(findings, self._owned, self._rules, level)

    def apply(
        self, level: Level, first_child: Ints, n_children: int
    ) -> tuple[Ints, Floats, wire.Planes, Ints]:
        children, branch = np.zeros((n_children, level.nodes.shape[1])), self._shard.no_branches()
        listing = self._shard.apply(level, first_child, children, branch)
        places = np.flatnonzero(children.any(axis=1))
        return places, children[places], wire.pack_branches(branch), listing


async def _answer(names: dict[int, str], message: bytes, dask_worker: Any) -> dict[int, bytes]:
    """The answers of the shards that this worker has. They work on its threads, so it stays responsive."""
    loop = asyncio.get_running_loop()
    working = {
        thread: loop.run_in_executor(dask_worker.executor, shard.answer, message)
        for thread, name in names.items()
        if (shard := _held.get((dask_worker.id, name)))
    }
    return dict(zip(working, await asyncio.gather(*working.values()), strict=True))
