"""Timing and table printing for the benchmarks."""

import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any


def seconds(
    work: Callable[[], Any],
    budget: float = 1.0,
    least: int = 1,
    clock: Callable[[], float] = time.perf_counter,
) -> float | None:
    """The best of as many runs as fit in `budget` seconds; None if the work declines by returning None."""
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while len(times) < least or time.perf_counter() < deadline:
        start = clock()
        result = work()
        times.append(clock() - start)
        if result is None:
            return None
        del result
    return min(times)


def command_seconds(command: Sequence[Any], runs: int = 5, **options: Any) -> float | None:
    return seconds(lambda: subprocess.run(command, check=True, capture_output=True, **options), 0, runs)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells) + " |",
        flush=True,
    )


def times(ratio: float) -> str:
    return f"{ratio:.0f}x" if ratio >= 10 else f"{ratio:.1f}x" if ratio >= 2 else f"{ratio:.2f}x"
