"""Run one kernel source either as plain Python or compiled by Numba.

Importing Numba and loading its cache takes longer than a small job, and compiling takes far longer.
So kernels run as Python until a process has more work than that is good for, and compiled from then on.
A *kernel* is a function of loops over arrays, written in the subset of Python that Numba compiles.
Compiled kernels are cached on disk where that is possible. A cache that cannot be used only costs time.
"""

import atexit
import hashlib
import logging
import os
import subprocess
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Generic, ParamSpec, TypeVar

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

# One step is about one row of one column on one level: two microseconds as Python. A family of kernels runs
# this many before those in the cache are loaded, and before the others are compiled.
_STEPS_BEFORE_LOADING = 300_000
_STEPS_BEFORE_COMPILING = 2_500_000
# A family other than the leading one is quick to compile, and gets by on these parts of that number:
# before Numba is imported, and after.
_QUICK_PARTS = (0.25, 0.008)

_log = logging.getLogger("treewise")
_lock = threading.RLock()
_unregistered: list[tuple[Callable[..., Any], bool]] = []
_incidental: ContextVar[bool] = ContextVar("incidental", default=False)
_forced = os.environ.get("TREEWISE_COMPILE", "")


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


def lowest_bit(number: int) -> int:
    """The position of the lowest bit that is set: 2 for 0b1100."""
    return (int(number) & -int(number)).bit_length() - 1


def prefetch(array: Any, index: int) -> None:
    """Hint that a cell is needed soon. `index` counts cells in memory order, and may be out of range."""


class Budget:
    """Decides when a family of kernels is worth loading, and when it is worth compiling.

    It counts their work in steps. The `leading` family is slow to compile. Whether it is compiled never
    depends on what is in the cache, so a job that is run again finds there all that it would compile.
    TREEWISE_COMPILE=always or never overrides the decision.
    """

    _any_loaded = False  # Numba is imported, so loading costs little
    _instances: ClassVar[list["Budget"]] = []

    def __init__(self, leading: bool = False) -> None:
        self._leading, self._steps, self._foreseen = leading, 0.0, 0.0
        self._kernels: list[Kernel[..., Any]] = []
        self._instances.append(self)

    @classmethod
    def reset_all(cls) -> None:
        """Forget the work done so far, as in a new process."""
        cls._any_loaded = False
        for budget in cls._instances:
            budget._steps = budget._foreseen = 0.0

    def spend(self, steps: float) -> None:
        """Announce work that is about to be done."""
        self.foresee(steps)
        self._steps += 0 if _incidental.get() else steps

    def foresee(self, steps: float) -> None:
        """Announce a job whose parts will each `spend`, so that a long one is compiled from its start."""
        if not _incidental.get():
            self._foreseen = max(self._foreseen, self._steps + steps)

    @property
    def may_load(self) -> bool:
        return _forced != "never" and (Budget._any_loaded or self._foreseen > _STEPS_BEFORE_LOADING)

    @property
    def may_compile(self) -> bool:
        enough = _STEPS_BEFORE_COMPILING * (1 if self._leading else _QUICK_PARTS[Budget._any_loaded])
        return _forced == "always" or (_forced != "never" and self._foreseen > enough)

    @property
    def compiled(self) -> bool:
        return any(kernel.compiled for kernel in self._kernels)

    def kernel(self, function: Callable[P, R]) -> "Kernel[P, R]":
        """Mark a function that Python calls."""
        self._kernels.append(kernel := Kernel(function, self))
        return kernel


class Kernel(Generic[P, R]):
    def __init__(self, function: Callable[P, R], budget: Budget) -> None:
        self._function = function
        self._budget = budget
        self._dispatcher: Any = None
        self._compiling: subprocess.Popen[bytes] | None = None  # see `compile_elsewhere`
        self._is_chosen = False  # see `compile_only`

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if not self.compiled:
            with np.errstate(all="ignore"):
                return self._function(*args, **kwargs)
        Budget._any_loaded = True
        result: R = (self._dispatcher or self._load())(*args, **kwargs)
        return result

    def with_fixed_types(self) -> Callable[P, R]:
        """The kernel for a caller whose arguments keep their types, which are then worked out only once."""
        entry: Callable[P, R] | None = None

        def call(*args: P.args, **kwargs: P.kwargs) -> R:
            nonlocal entry
            if entry:
                return entry(*args, **kwargs)
            result = self(*args, **kwargs)
            if self._dispatcher and self.compiled and len(forms := self._dispatcher.overloads) == 1:
                entry = next(iter(forms.values())).entry_point
            return result

        return call

    @property
    def compiled(self) -> bool:
        """Whether a call would run compiled."""
        if _incidental.get() and not self._dispatcher and _forced != "always":
            return False
        return self._budget.may_compile or self._is_chosen or (self._budget.may_load and self._is_cached)

    @property
    def will_compile(self) -> bool:
        """Whether the next call would have to wait for that."""
        return self._dispatcher is None and self._budget.may_compile and not self._is_cached

    @cached_property
    def _name(self) -> str:
        """Numba's cache misses edits to a callee in another file, so the name carries them."""
        self._function.__qualname__ += f"_{_digest(_folder(self._function))}"
        return self._function.__qualname__

    @cached_property
    def _is_cached(self) -> bool:
        with _lock:
            folder, name = _folder(self._function), self._name
        # The two usual places are worked out here, since importing Numba to ask would take half a second.
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            place = Path(chosen, f"{folder.name}_{hashlib.sha1(bytes(folder)).hexdigest()}")
        elif os.access(folder, os.W_OK):
            place = folder / "__pycache__"
        elif disk_cache := _compiler().disk_cache(self._function):
            place = Path(disk_cache.cache_path)
        else:
            return False
        with suppress(OSError):
            return any(place.glob(f"*.{name}-*.nbi"))
        return False

    def _load(self) -> Any:
        with _lock:
            if self._dispatcher is None and self._name:
                if self._compiling:
                    self._compiling.wait()
                while _unregistered:
                    _compiler().register(*_unregistered.pop())
                self._dispatcher = _compiler().dispatcher(self._function, self._announce)
            return self._dispatcher

    def _announce(self, is_kept: bool) -> None:
        """Only the leading family makes anyone wait."""
        if self._budget._leading and self._function.__module__.startswith("treewise."):
            _announce(is_kept)


@contextmanager
def without_compiling() -> Iterator[None]:
    """For small pieces of work on this thread: they load and compile nothing, and count toward no budget."""
    token = _incidental.set(True)
    try:
        yield
    finally:
        _incidental.reset(token)


def compile_elsewhere(kernels: Sequence[Kernel[..., Any]], module: str, arguments: Sequence[str]) -> None:
    """Run a module that puts `kernels` in the cache. They wait for it, and compile only if it failed."""
    # Where Python is embedded in another program, that program is the executable.
    if not Path(sys.executable or "").name.lower().startswith("python"):
        return
    with _lock, suppress(OSError):
        if any(kernel._compiling for kernel in kernels):
            return
        # It imports the copy of Treewise that this process has, and nothing from the current folder.
        path = os.pathsep.join(folder for folder in sys.path if isinstance(folder, str) and folder)
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": path},
        )
        atexit.register(process.wait)
        atexit.register(process.kill)
        for kernel in kernels:
            kernel._compiling = process


def compile_only(kernels: Sequence[Kernel[..., Any]]) -> None:
    """From here on, run these compiled and all others as Python."""
    global _forced
    _forced = "never"
    for kernel in kernels:
        kernel._is_chosen = True


def _folder(function: Callable[..., Any]) -> Path:
    return Path(function.__code__.co_filename).parent


@cache
def _digest(folder: Path) -> str:
    """A checksum of all that a kernel in `folder` is made from: the routing, its neighbours and this file."""
    here = Path(__file__)
    texts = (
        path.read_bytes() for path in sorted({here.parent / "tree" / "routing.py", *folder.glob("*.py")})
    )
    source = here.read_bytes() + here.with_name("compiler.py").read_bytes()
    source += b"".join(text for text in texts if b"treewise.jit" in text)
    # Numba's cache does not tell code with bounds checks from code without.
    return f"{zlib.crc32(source + os.environ.get('NUMBA_BOUNDSCHECK', '').encode()):08x}"


@cache
def _compiler() -> ModuleType:
    from treewise import compiler

    compiler.replace_primitives(u, int64, lowest_bit, prefetch)
    return compiler


@cache
def _announce(is_kept: bool) -> None:
    kept = "they are kept" if is_kept else "they can be kept only if NUMBA_CACHE_DIR names a writable folder"
    _log.warning("Treewise is compiling the kernels that this job needs. It takes about 10 s, and %s.", kept)
