"""Reach a running cluster, or start one on this machine for the length of a command."""

import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from multiprocessing import resource_tracker

import dask
from distributed import Client, LocalCluster
from distributed.system import MEMORY_LIMIT

from treewise.errors import TreewiseError

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS = 5
_SILENT = logging.CRITICAL + 1
_LOCAL_SETTINGS = {
    # A paused worker would wait for memory that the sorted columns never give back.
    "distributed.worker.memory.pause": False,
    "distributed.worker.profile.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}


@contextmanager
def connect(scheduler: str | None = None, workers: int | None = None) -> Iterator[Client]:
    """A client of the `scheduler` at this address, or else of so many new `workers`. Dask logs nothing."""
    with ExitStack() as stack:
        stack.enter_context(_quiet())
        if scheduler is None:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            scheduler = stack.enter_context(_local_cluster(workers or 1)).scheduler_address
        try:
            client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TreewiseError(
                f"Cannot reach a Dask scheduler at {scheduler}. Check that it is running, "
                "and that the address has the form tcp://host:8786."
            ) from error
        stack.callback(client.close)
        yield client


def _local_cluster(workers: int) -> LocalCluster:
    with _children_ignore_interrupts():
        return LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT // workers,
            env={"POLARS_MAX_THREADS": "1", "PYTHONWARNINGS": "ignore"},
            silence_logs=_SILENT,
            # Even without a dashboard, each process serves HTTP, by default on every interface.
            host=_LOOPBACK,
            dashboard_address=f"{_LOOPBACK}:0",
            worker_dashboard_address=f"{_LOOPBACK}:0",
            scheduler_kwargs={"dashboard": False},
            dashboard=False,
        )


@contextmanager
def _children_ignore_interrupts() -> Iterator[None]:
    """Ctrl-C reaches every process of a terminal. New workers ignore it, so the command ends them."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # starting it later would unblock the signal
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


@contextmanager
def _quiet() -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="distributed")
        for log in map(logging.getLogger, ("distributed", "distributed.client", "tornado", "asyncio")):
            stack.callback(log.setLevel, log.level)
            log.setLevel(_SILENT)
        yield
