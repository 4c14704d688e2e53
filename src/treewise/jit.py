"""Run one kernel source either as plain Python or compiled by Numba.

Importing Numba and loading its cache takes longer than a small job, and compiling takes far longer.
So kernels run as Python until a process has more work than that is good for, and compiled from then on.
A *kernel* is a function of loops over arrays, written in the subset of Python that Numba compiles.
Compiled kernels are cached on disk where that is possible. A cache that cannot be used only costs time.
"""

import hashlib
import logging
import os
import pickle
import threading
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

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

    It counts their work in steps. The `leading` family is slow to compile, and once it is compiled, all are.
    TREEWISE_COMPILE=always or never overrides the decision.
    """

    _all_compiled = False
    _instances: ClassVar[list["Budget"]] = []

    def __init__(self, leading: bool = False) -> None:
        self._leading, self._steps, self._compiled = leading, 0.0, False
        self._first: Callable[..., Any] | None = None
        self._instances.append(self)

    @classmethod
    def reset_all(cls) -> None:
        """Forget the work done so far, as in a new process."""
        cls._all_compiled = False
        for budget in cls._instances:
            budget._steps, budget._compiled = 0.0, False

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
        # The two usual places are worked out here, since importing Numba to ask would take half a second.
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            place = Path(chosen, f"{folder.name}_{hashlib.sha1(bytes(folder)).hexdigest()}")
        elif os.access(folder, os.W_OK):
            place = folder / "__pycache__"
        elif disk_cache := _disk_cache(self._first):
            place = Path(disk_cache.cache_path)
        else:
            return False
        with suppress(OSError):
            return any(place.glob(f"*_{_digest(folder)}-*.nbi"))
        return False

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
                dispatcher = numba.njit(nogil=True, **_OPTIONS)(self._function)
                dispatcher._cache = _disk_cache(self._function) or dispatcher._cache
                self._dispatcher = dispatcher
            return self._dispatcher


def _disk_cache(function: Callable[..., Any]) -> Any:
    """Numba's cache for a function, with every failure made a miss. None where no folder is writable."""
    from numba.core import caching, serialize

    class ChecksummedCode(caching.CompileResultCacheImpl):  # type: ignore[misc]
        """Damaged machine code would crash the process, or give wrong answers."""

        def reduce(self, compiled: Any) -> tuple[int, bytes]:
            content = serialize.dumps(super().reduce(compiled))
            return zlib.crc32(content), content

        def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
            checksum, content = stored
            return (
                super().rebuild(context, pickle.loads(content)) if zlib.crc32(content) == checksum else None
            )

    class OptionalCache(caching.FunctionCache):  # type: ignore[misc]
        _impl_class = ChecksummedCode

        def load_overload(self, types: Any, context: Any) -> Any:
            try:
                compiled = super().load_overload(types, context)
            except Exception:  # a damaged pickle can raise anything
                with suppress(OSError):
                    self.flush()
                return None
            # After a failed write, the index may point at the code for other argument types.
            return compiled if compiled and compiled.signature.args == tuple(types) else None

        def save_overload(self, types: Any, compiled: Any) -> None:
            with suppress(Exception):
                super().save_overload(types, compiled)

    try:
        return OptionalCache(function)
    except (RuntimeError, OSError):
        return None


def _folder(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@cache
def _digest(folder: Path) -> str:
    """A checksum of all that a kernel in `folder` may call: this file, the routing and its neighbours."""
    here = Path(__file__)
    texts = (
        path.read_bytes() for path in sorted({here.parent / "tree" / "routing.py", *folder.glob("*.py")})
    )
    source = here.read_bytes() + b"".join(text for text in texts if b"treewise.jit" in text)
    # Numba's cache does not tell code with bounds checks from code without.
    return f"{zlib.crc32(source + os.environ.get('NUMBA_BOUNDSCHECK', '').encode()):08x}"


@cache
def _start_numba() -> Any:
    import numba
    import numba.extending
    from numba.core import event

    options = {"forceinline": True, **_OPTIONS}
    numba.extending.overload(u, jit_options=options)(lambda index: lambda index: np.uint64(index))
    numba.extending.overload(int64, jit_options=options)(lambda number: lambda number: np.int64(number))

    class CompileListener(event.Listener):  # type: ignore[misc]
        def on_start(self, event: Any) -> None:
            dispatcher = event.data["dispatcher"]
            if dispatcher.py_func.__module__.startswith("treewise.") and dispatcher.targetoptions.get(
                "nogil"
            ):
                _announce(is_kept=dispatcher.stats.cache_path is not None)

        def on_end(self, event: Any) -> None:
            pass

    event.register("numba:compile", CompileListener())
    return numba


@cache
def _announce(is_kept: bool) -> None:
    kept = "they are kept" if is_kept else "they can be kept only if NUMBA_CACHE_DIR names a writable folder"
    _log.warning("Treewise is compiling the kernels that this job needs. It takes up to 30 s, and %s.", kept)
