"""Trees of many shapes, for the tests of pictures and of the report."""

from datetime import date, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from treewise.learn.parameters import Settings
from treewise.learn.training import fit

AWKWARD = [
    "R&D",
    "<b>x</b>",
    "</script>",
    "C:\\New",
    "[red]",
    "$x$",
    "O'Brien",
    "\\N \\G",
    "&lt;&#65;",
    "纹理",
]


def grow(X, y, task="classification", sample_weight=None, **settings):
    return fit(X, y, Settings(**{"algorithm": "id3", **settings}), task, sample_weight=sample_weight)


def awkward_table():
    """Every awkward name is a class, a category, and part of a column's name."""
    return pl.DataFrame({" ".join(AWKWARD[:3]): AWKWARD}), pl.Series(" ".join(AWKWARD[3:8]), AWKWARD)


def mixed_table(seed, rows=150):
    """A column of every kind, each with gaps; a class; and a number."""
    random = np.random.default_rng(seed)
    draws = random.integers(0, 12, (7, rows)).tolist()
    columns = {
        "size": [step * 1.1 - 4 for step in draws[0]],
        "tiny": [step * 1e-7 for step in draws[1]],
        "name": [[*AWKWARD, "a, b", " two\nlines"][step] for step in draws[2]],
        "flag": [step > 5 for step in draws[3]],
        "day": [date(1969, 12, 20) + timedelta(days=3 * step) for step in draws[4]],
        "moment": [datetime(2024, 2, 28, 12) + timedelta(seconds=40_001 * step) for step in draws[5]],
        "kind": ["pqrs"[step % 4] for step in draws[6]],
    }
    X = pl.DataFrame(
        {
            name: [None if random.random() < 0.12 else value for value in values]
            for name, values in columns.items()
        }
    )
    signal = np.sum(draws, axis=0) + random.normal(0, 3, rows)
    return X, pl.Series("y", [AWKWARD[int(value // 6) % 3] for value in signal]), pl.Series("y", signal)


@cache
def chain(rows=2400):
    X, y = np.arange(rows)[:, None], np.arange(rows) % 2
    return grow(X, y), X, y


def fan(rows=5000):
    X, y = pl.DataFrame({"code": [f"c{row}" for row in range(rows)]}), np.arange(rows) % 3
    return grow(X, y), X, y
