"""The threads that kernels run on, and how many of them a job may use."""

import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

from treewise.errors import TreewiseError

T = TypeVar("T")
R = TypeVar("R")

_lock = threading.Lock()
_busy = 0
# A forked process has none of its parent's threads. If Polars had started its own, it waits for them forever.
_polars_started = _polars_lost = False


def _before_fork() -> None:
    global _polars_started
    if "polars" in sys.modules and not _polars_started:
        names = []
        for path in Path("/proc/self/task").glob("*/comm"):
            with suppress(OSError):
                names.append(path.read_bytes())
        _polars_started = not names or any(name.startswith((b"polars-", b"async-exec")) for name in names)


def _after_fork() -> None:
    global _lock, _busy, _polars_lost
    _lock, _busy, _polars_lost = threading.Lock(), 0, _polars_started


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)


def polars_would_hang() -> bool:
    return _polars_lost


def refuse_forked_polars() -> None:
    if _polars_lost:
        raise TreewiseError(
            "This needs Polars, which hangs in a process that was forked after Polars had been used. "
            'Start the workers with multiprocessing.get_context("spawn"), or with joblib.'
        )


def usable_cores() -> int:
    """The cores this process may use. joblib and Dask give their workers a share in OMP_NUM_THREADS."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = os.environ.get("OMP_NUM_THREADS", "")
    return max(1, min(cores, int(share))) if share.isdecimal() else cores


class Team:
    """The calling thread and `size - 1` others. It starts a task in a third of an executor's time."""

    def __init__(self, size: int) -> None:
        self.size = size
        self._inboxes: list[SimpleQueue[Any]] = [SimpleQueue() for _ in range(size - 1)]
        for inbox in self._inboxes:
            threading.Thread(target=_serve, args=(inbox,), name="treewise", daemon=True).start()

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """Apply `function` to at most `size` items at once."""
        replies: list[SimpleQueue[Any]] = [SimpleQueue() for _ in items[1:]]
        for position, reply in enumerate(replies):
            self._inboxes[position].put((function, items[position + 1], reply))
        results = [function(items[0])]
        for reply in replies:
            result, error = reply.get()
            if error is not None:
                raise error
            results.append(result)
        return results

    def close(self) -> None:
        for inbox in self._inboxes:
            inbox.put(None)


def _serve(inbox: SimpleQueue[Any]) -> None:
    for function, item, reply in iter(inbox.get, None):
        try:
            reply.put((function(item), None))
        except BaseException as error:
            reply.put((None, error))
        del function, item


@contextmanager
def team(n_jobs: int | None, worthwhile: int) -> Iterator[Team]:
    """Threads for one job. By default it gets the cores that no other job in this process has taken,
    up to the number that its size makes `worthwhile`."""
    global _busy
    with _lock:
        if n_jobs is None:
            size = min(worthwhile, usable_cores() - _busy) if worthwhile > 1 else 1
        else:
            size = n_jobs if n_jobs > 0 else usable_cores() + 1 + n_jobs
        size = max(size, 1)
        _busy += size
    threads = Team(size)
    try:
        yield threads
    finally:
        threads.close()
        with _lock:
            _busy -= size
