"""Run one kernel source either as plain Python or compiled by Numba.

Importing Numba and loading its cache takes longer than a small job, and compiling takes far longer.
So kernels run as Python until a process has more work than that is good for, and compiled from then on.
"""

import logging
import os
import threading
import zlib
from collections.abc import Callable
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# One step is about one row of one column on one level: two microseconds as Python. A process runs
# this many before it loads compiled kernels, or before it compiles them if it has none.
_STEPS_BEFORE_LOADING = 300_000
_STEPS_BEFORE_COMPILING = 2_500_000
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


def int64(number: Any) -> int:
    """A number of any type as a signed 64-bit integer; Numba's `int` would keep a narrower type."""
    return int(number)


class Budget:
    """Decides when a family of kernels is worth compiling.

    The `leading` family is slow to compile, and once it is compiled, all are.
    TREEWISE_COMPILE=always or never overrides the decision.
    """

    _all_compiled = False

    def __init__(self, leading: bool = False) -> None:
        self._leading, self._steps, self._compiled = leading, 0.0, False
        self._first: Callable[..., Any] | None = None

    def spend(self, steps: float) -> None:
        """Announce work that is about to be done."""
        self.foresee(steps)
        self._steps += steps

    def foresee(self, steps: float) -> None:
        """Announce a job whose parts will each `spend`, so that a long one is compiled from its start."""
        total = self._steps + steps
        if total > _STEPS_BEFORE_LOADING and not self._compiled:
            self._compiled = total > _STEPS_BEFORE_COMPILING or not self._leading or self._is_cached
            Budget._all_compiled |= self._compiled and self._leading

    @cached_property
    def _is_cached(self) -> bool:
        assert self._first
        folder = _folder(self._first)
        return any((folder / "__pycache__").glob(f"*_{_digest(folder)}-*.nbi"))

    @property
    def compiled(self) -> bool:
        return _forced == "always" or (_forced != "never" and (self._compiled or self._all_compiled))

    def kernel(self, function: Callable[P, R]) -> "Kernel[P, R]":
        """Mark a function that Python calls."""
        self._first = self._first or function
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
                self._function.__qualname__ += f"_{_digest(_folder(self._function))}"
                self._dispatcher = numba.njit(cache=True, nogil=True, **_OPTIONS)(self._function)
            return self._dispatcher


def _folder(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@cache
def _digest(folder: Path) -> str:
    """A checksum of all that a kernel in `folder` may call: this file, the routing and its neighbours."""
    here = Path(__file__)
    texts = (
        path.read_bytes() for path in sorted({here.parent / "tree" / "routing.py", *folder.glob("*.py")})
    )
    return (
        f"{zlib.crc32(here.read_bytes() + b''.join(text for text in texts if b'treewise.jit' in text)):08x}"
    )


@cache
def _start_numba() -> Any:
    import numba
    import numba.extending
    from numba.core import event

    options = {"forceinline": True, **_OPTIONS}
    numba.extending.overload(u, jit_options=options)(lambda index: lambda index: np.uint64(index))
    numba.extending.overload(int64, jit_options=options)(lambda number: lambda number: np.int64(number))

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
        "Treewise is compiling the kernels that this job needs. It takes up to 30 s, and they are kept."
    )
