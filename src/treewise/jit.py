"""Run one kernel source either as plain Python or compiled by Numba.

Importing Numba and loading its cache takes longer than a small job, and compiling takes far longer.
So kernels run as Python until a process has more work than that is good for, and compiled from then on.
"""

import logging
import os
import sys
import threading
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# One step is about one row of one column on one level: a few microseconds as Python.
_INTERPRETED_STEPS = 400_000
# Kernels allocate nothing, so they need none of Numba's reference counting, which threads fight over.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_log = logging.getLogger("treewise")
_lock = threading.RLock()
_unregistered: list[tuple[Callable[..., Any], bool]] = []


def inline(function: F) -> F:
    """Mark a small function that kernels call; it is compiled into its callers."""
    _unregistered.append((function, True))
    return function


def jitable(function: F) -> F:
    """Mark a larger function that kernels call."""
    _unregistered.append((function, False))
    return function


def u(index: Any) -> Any:
    """An index that is not negative. Compiled, it is unsigned, which spares the wrap-around test."""
    return index


def whole(number: Any) -> int:
    """A number of any type as a signed 64-bit integer; Numba's `int` would keep a narrower type."""
    return int(number)


class Budget:
    """Decides when a family of kernels is worth compiling.

    TREEWISE_COMPILE=always or never overrides the decision.
    """

    def __init__(self) -> None:
        self._steps = 0.0

    def spend(self, steps: float) -> bool:
        """Announce work that is about to be done; return whether it runs compiled."""
        self._steps += steps
        return self.compiled

    def foresee(self, steps: float) -> None:
        """Announce a job whose parts will each `spend`, so that a long one is compiled from its start."""
        if self._steps + steps > _INTERPRETED_STEPS:
            self._steps += steps

    @property
    def compiled(self) -> bool:
        return _forced == "always" or (_forced != "never" and self._steps > _INTERPRETED_STEPS)

    def kernel(self, function: Callable[P, R]) -> "Kernel[P, R]":
        """Mark a function that Python calls."""
        return Kernel(function, self)


_forced = os.environ.get("TREEWISE_COMPILE", "")


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], budget: Budget) -> None:
        self._function = function
        self._budget = budget
        self._dispatcher: Callable[P, R] | None = None

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if not self._budget.compiled:
            with np.errstate(all="ignore"):
                return self._function(*args, **kwargs)
        return (self._dispatcher or self._load())(*args, **kwargs)

    def _load(self) -> Callable[P, R]:
        with _lock:
            if self._dispatcher is None:
                numba = _start_numba()
                while _unregistered:
                    helper, inlined = _unregistered.pop()
                    numba.extending.register_jitable(forceinline=inlined, **_OPTIONS)(helper)
                # Numba's cache misses edits to a callee in another file, so its name carries them.
                folder = Path(str(sys.modules[self._function.__module__].__file__)).parent
                self._function.__qualname__ += f"_{_digest(folder):08x}"
                self._dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(self._function)
            return self._dispatcher


@cache
def _digest(folder: Path) -> int:
    sources = {Path(__file__), *folder.glob("*.py"), *Path(__file__).parent.glob("tree/routing.py")}
    texts = (path.read_bytes() for path in sorted(sources))
    return zlib.crc32(b"".join(text for text in texts if b"treewise.jit" in text or b"_OPTIONS" in text))


@cache
def _start_numba() -> Any:
    import numba
    import numba.extending
    from numba.core import event

    options = {"forceinline": True, **_OPTIONS}
    numba.extending.overload(u, jit_options=options)(lambda index: lambda index: np.uint64(index))
    numba.extending.overload(whole, jit_options=options)(lambda number: lambda number: np.int64(number))

    class Announcer(event.Listener):  # type: ignore[misc]
        def on_start(self, event: Any) -> None:
            if event.data["dispatcher"].py_func.__module__.startswith("treewise."):
                _announce()

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba


@cache
def _announce() -> None:
    _log.warning(
        "Treewise is compiling its kernels for this machine. This happens once and takes up to 30 s."
    )
