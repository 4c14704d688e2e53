"""The workers of a cluster: where work goes, and what their failures mean to the user."""

import pkgutil
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import dask
from dask.utils import format_bytes
from distributed import Client, Future, KilledWorker, wait
from distributed.comm import CommClosedError

from treewise import __version__
from treewise.engine.source import divide_columns
from treewise.errors import TreewiseError
from treewise.keywords import Speller, speller

MORE_MEMORY = "Add workers, give them more memory, or use fewer rows or columns."

_POLL_SECONDS = 0.25
# How long a cluster may have no worker, or one that has paused, before that is an error.
_UNAVAILABLE_SECONDS = 15
# How long a lost worker's nanny gets to replace it, before the others take over its columns.
_RESTART_SECONDS = 5
# Dask pauses a worker at this share of its memory limit.
_USABLE_SHARE = 0.8


class WorkerPool:
    """Each thread of each worker holds a range of columns. `threads` lists their workers' addresses."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._checked: set[str] = set()
        with self._translated_errors():
            workers = self._await_workers(1, _UNAVAILABLE_SECONDS)
            try:
                version = client.run_on_scheduler(pkgutil.resolve_name, "treewise:__version__")
            except ImportError as error:
                version = error
        _check_version("The scheduler", version)
        self.threads = [address for address in sorted(workers) for _ in range(workers[address]["nthreads"])]

    def divide(self, n_columns: int) -> list[range]:
        """The columns of each thread. With few columns, the last threads get none."""
        return divide_columns(n_columns, len(self.threads))

    def threads_of(self, n_columns: int) -> list[int]:
        """The thread of each column."""
        return [thread for thread, owned in enumerate(self.divide(n_columns)) for _ in owned]

    def submit(
        self, function: Callable[..., Any], *arguments: Any, thread: int | None = None, actor: bool = False
    ) -> Future:
        """Start a task. It prefers its `thread`; an `actor` is bound to it, and is never spilled or moved."""
        place = (
            {} if thread is None else {"workers": [self.threads[thread]], "allow_other_workers": not actor}
        )
        if (spell := speller.get()) and not actor:
            function = partial(_with_speller, spell, function)
        # Targets and weights go inside tasks on purpose: unlike scattered data, they then outlive a worker.
        with (
            self._translated_errors(),
            dask.config.set({"distributed.admin.large-graph-warning-threshold": "1PB"}),
        ):
            return self.client.submit(function, *arguments, pure=False, actor=actor, **place)

    def share(self, value: Any) -> Future:
        """Send a value once, for many tasks to use."""
        return self.submit(_Opaque(value).open)

    def gather(self, futures: Sequence[Future]) -> list[Any]:
        self.finish(futures)
        with self._translated_errors():
            return list(self.client.gather(list(futures)))

    def finish(self, futures: Sequence[Future], bound_to: Sequence[str] = ()) -> None:
        """Wait until the tasks end, or a worker that they are `bound_to` is lost. Raise their first error."""
        healthy = time.monotonic()
        with self._translated_errors(), self.client.as_current():
            while not _ended(futures):
                workers = self._workers()
                if not workers.keys() >= set(bound_to):
                    return
                paused = [address for address, worker in workers.items() if worker["status"] == "paused"]
                if workers and not paused:
                    healthy = time.monotonic()
                elif time.monotonic() - healthy > _UNAVAILABLE_SECONDS:
                    raise _out_of_memory(paused[0]) if paused else _no_workers()

    def run(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Call `function` on every worker at once, without a task's delay. A lost worker gives no result."""
        with self._translated_errors():
            results = self.client.run(function, *arguments, on_error="return").values()
            for result in results:
                if isinstance(result, Exception) and not isinstance(result, OSError):
                    raise result
        return [result for result in results if not isinstance(result, OSError)]

    def reassign_threads(self) -> None:
        """Give the threads of lost workers to those that have the fewest."""
        with self._translated_errors():
            workers = self._workers()
            if workers.keys() >= set(self.threads):
                return
            seconds = _RESTART_SECONDS if workers else _UNAVAILABLE_SECONDS
            workers = self._await_workers(len(set(self.threads)), seconds)
        for thread, address in enumerate(self.threads):
            if address not in workers:
                self.threads[thread] = min(
                    workers, key=lambda at: self.threads.count(at) / workers[at]["nthreads"]
                )

    def check_memory(self, bytes_by_thread: Sequence[int]) -> None:
        needs: Counter[str] = Counter()
        for address, size in zip(self.threads, bytes_by_thread, strict=False):
            needs[address] += size
        with self._translated_errors():
            workers = self._workers()
        for address in needs.keys() & workers.keys():
            if (limit := workers[address]["memory_limit"]) and needs[address] > _USABLE_SHARE * limit:
                raise TreewiseError(
                    f"The worker at {address} has too little memory: its columns need a limit of at least "
                    f"{format_bytes(int(needs[address] / _USABLE_SHARE))}, and it has {format_bytes(limit)}. "
                    + MORE_MEMORY
                )

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker as error:
            raise workers_keep_dying() from error
        except MemoryError as error:
            raise TreewiseError(f"A worker has too little memory. {MORE_MEMORY}") from error
        except Exception as error:
            # A client that has lost its scheduler fails in many ways.
            if self.client.status != "running" or isinstance(error, CancelledError | CommClosedError):
                raise TreewiseError("The connection to the Dask scheduler was lost.") from error
            raise

    def _workers(self) -> dict[str, Any]:
        workers: dict[str, Any] = self.client.scheduler_info(n_workers=-1)["workers"]
        if not workers.keys() <= self._checked:
            # A function of the standard library, since a worker without Treewise could load none of ours.
            versions = self.client.run(pkgutil.resolve_name, "treewise:__version__", on_error="return")
            for address, version in versions.items():
                if not isinstance(version, OSError):
                    _check_version(f"The worker at {address}", version)
                    self._checked.add(address)
        return workers

    def _await_workers(self, count: int, seconds: float) -> dict[str, Any]:
        deadline = time.monotonic() + seconds
        while len(workers := self._workers()) < count and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
        if not workers:
            raise _no_workers()
        return workers


class _Opaque:
    """Dask searches lists and tuples for futures, item by item, but leaves other objects alone."""

    def __init__(self, value: Any) -> None:
        self._value = value

    def open(self) -> Any:
        return self._value


def _with_speller(spell: Speller, function: Callable[..., Any], *arguments: Any) -> Any:
    """A worker's messages name options as the client's would."""
    token = speller.set(spell)
    try:
        return function(*arguments)
    finally:
        speller.reset(token)


def _ended(futures: Sequence[Future]) -> bool:
    with suppress(TimeoutError):
        wait(futures, timeout=_POLL_SECONDS)
    for future in futures:
        if future.status in ("error", "cancelled"):
            future.result()
    return all(future.status == "finished" for future in futures)


def _check_version(who: str, version: object) -> None:
    if version != __version__:
        found = "does not have Treewise" if isinstance(version, Exception) else f"has Treewise {version}"
        raise TreewiseError(
            f"{who} {found}, and this is version {__version__}. "
            f"On every machine of the cluster, run: pip install 'treewise[cluster]=={__version__}'"
        )


def _no_workers() -> TreewiseError:
    return TreewiseError("The cluster has no workers. Start some with: dask worker SCHEDULER-ADDRESS")


def _out_of_memory(address: str) -> TreewiseError:
    return TreewiseError(f"The worker at {address} has too little memory, and has paused. {MORE_MEMORY}")


def workers_keep_dying() -> TreewiseError:
    return TreewiseError(
        f"Workers keep dying, most likely because they have too little memory. {MORE_MEMORY}"
    )
