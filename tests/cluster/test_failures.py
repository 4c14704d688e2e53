import os
import sys
from contextlib import contextmanager

import dask.dataframe as dd
import psutil
import pytest
from distributed import Client
from tables import assert_same_tree, mixed_table

import treewise as tw
from treewise.cluster import pool, shards, table
from treewise.cluster.pool import WorkerPool
from treewise.cluster.reader import ClusterReader
from treewise.files import ReadOptions
from treewise.learn import training as train
from treewise.learn.parameters import Settings
from treewise.workflow.roles import ColumnChoices
from treewise.workflow.tables import Reader


def fit_small():
    X, y = mixed_table(0)
    return tw.TreeClassifier("cart", max_depth=2).fit(dd.from_pandas(X.to_pandas(), npartitions=2), y)


@pytest.mark.parametrize("step", ["propose", "apply"])
def test_a_killed_worker_changes_nothing(client, files, monkeypatch, caplog, step):
    columns, settings = (
        ColumnChoices("y", drop=("amount",)),
        Settings(algorithm="c45", max_depth=5),
    )
    local = Reader().training(files, columns, ReadOptions()).selection
    remote = ClusterReader(WorkerPool(client)).training(files, columns, ReadOptions()).selection
    caplog.set_level("WARNING", "treewise")
    victim, calls = min(client.run(os.getpid).values()), []
    original = getattr(shards.ClusterShards, step)

    def kill_on_third_level(*arguments):
        calls.append(step)
        if len(calls) == 3:
            psutil.Process(victim).kill()
        return original(*arguments)

    monkeypatch.setattr(shards.ClusterShards, step, kill_on_third_level)
    trees = [train.fit(sample.X, sample.y, settings, "classification").tree for sample in (local, remote)]
    assert "A worker was lost" in caplog.text
    assert_same_tree(*trees)


def test_shards_are_freed(client):
    fit_small()
    for _ in range(100):
        if not any(client.run(lambda: len(sys.modules["treewise.cluster.shards"]._held)).values()):
            return
        client.submit(int, pure=False).result()
    pytest.fail("a worker still holds a shard")


@contextmanager
def on_one_worker(client, change, undo):
    workers = [min(client.nthreads())]
    client.run(change, workers=workers)
    try:
        yield
    finally:
        client.run(undo, workers=workers)


def test_a_worker_with_another_version(client):
    def version(text):
        return lambda: setattr(__import__("treewise"), "__version__", text)

    with (
        on_one_worker(client, version("0.0.1"), version(tw.__version__)),
        pytest.raises(tw.TreewiseError, match=r"worker at .* has Treewise 0\.0\.1"),
    ):
        fit_small()


def test_a_worker_without_treewise(client):
    def hide():
        sys.modules.update(hidden=__import__("treewise"), treewise=None)

    with (
        on_one_worker(client, hide, lambda: sys.modules.update(treewise=sys.modules.pop("hidden"))),
        pytest.raises(tw.TreewiseError, match=r"worker at .* does not have Treewise"),
    ):
        fit_small()


def test_a_lost_connection(client):
    with Client(client.scheduler.address, set_as_default=False) as other:
        team = WorkerPool(other)
    with pytest.raises(tw.TreewiseError, match="scheduler was lost"):
        team.gather([team.submit(int)])


def test_too_little_memory_is_foreseen(client, monkeypatch):
    monkeypatch.setattr(table, "_BYTES_A_CELL", 10**12)
    with pytest.raises(tw.TreewiseError, match="too little memory: its columns need"):
        fit_small()


def test_memory_that_runs_out_later(client, monkeypatch):
    team = WorkerPool(client)
    with pytest.raises(tw.TreewiseError, match="too little memory"):
        team.gather([team.submit(bytearray, 2**60)])

    def status(name):
        return lambda dask_worker: setattr(dask_worker, "status", type(dask_worker.status)[name])

    monkeypatch.setattr(pool, "_UNAVAILABLE_SECONDS", 0.5)
    with (
        on_one_worker(client, status("paused"), status("running")),
        pytest.raises(tw.TreewiseError, match="too little memory, and has paused"),
    ):
        fit_small()
