"""The tables that fitting is timed on. All but two are generated."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from sklearn.datasets import make_classification


@dataclass(frozen=True)
class Table:
    X: Any
    y: Any
    weights: Any = None
    regression: bool = False
    categorical: list[str] = field(default_factory=list)


def numbers(rows: int, columns: int = 20, classes: int = 2, seed: int = 1) -> Table:
    informative = min(10, columns - 1)
    X, y = make_classification(
        rows,
        columns,
        n_informative=informative,
        n_redundant=min(2, columns - informative),
        n_classes=classes,
        flip_y=0.05,
        random_state=seed,
    )
    return Table(X, y)


def changed(change: Callable[[Any], Any], rows: int = 100_000) -> Table:
    table = numbers(rows)
    return Table(change(table.X), table.y)


def with_gaps(X: Any) -> Any:
    return np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)


def named(X: Any) -> pd.DataFrame:
    return pd.DataFrame(X).add_prefix("c")


def categories(levels: int, classes: int = 2) -> Table:
    """Each number column cut into equally full levels, whose names are in no useful order."""
    table, random = numbers(100_000, classes=classes), np.random.default_rng(0)
    codes = table.X.argsort(axis=0).argsort(axis=0) * levels // len(table.y)
    names = [f"v{level}" for level in range(levels)]
    X = pd.DataFrame(
        {
            f"c{key}": pd.Categorical.from_codes(random.permutation(levels)[column], names)
            for key, column in enumerate(codes.T)
        }
    )
    return Table(X, table.y, categorical=list(X.columns))


def weighted() -> Table:
    table = numbers(100_000)
    return Table(table.X, table.y, np.random.default_rng(0).uniform(0.5, 2, len(table.y)))


def regression() -> Table:
    X, random = numbers(100_000).X, np.random.default_rng(0)
    return Table(
        X,
        X[:, :10] @ random.normal(size=10) + X[:, 0] * X[:, 1] + random.normal(size=len(X)),
        regression=True,
    )


def in_order() -> Table:
    table = numbers(100_000)
    order = np.argsort(table.X[:, 0])
    return Table(np.column_stack([table.X[order, :10], np.sort(table.X[:, 10:], axis=0)]), table.y[order])


def from_suite(data: Path, name: str) -> Table:
    entry = json.loads((data / "suite" / "index.json").read_text(encoding="utf-8"))[name]
    types = dict.fromkeys(entry["categorical"], "category")
    frame = pd.read_csv(data / "suite" / entry["file"], dtype=types, keep_default_na=False, na_values=[""])
    y, regression = frame.pop(entry["target"]).to_numpy(), entry["task"] == "regression"
    return Table(
        frame,
        y if regression else np.unique(y, return_inverse=True)[1],
        None,
        regression,
        entry["categorical"],
    )


def shapes(data: Path | None) -> dict[str, Callable[[], Table]]:
    """By name. Unless a name says otherwise: 100,000 rows, 20 float64 columns in C order, two classes."""
    generated = {
        "1,000 rows": lambda: numbers(1_000),
        "10,000 rows": lambda: numbers(10_000),
        "100,000 rows": lambda: numbers(100_000),
        "1,000,000 rows": lambda: numbers(1_000_000),
        "5,000,000 rows": lambda: numbers(5_000_000),
        "5 columns": lambda: numbers(100_000, 5),
        "10,000 x 500": lambda: numbers(10_000, 500),
        "10,000 x 5,000": lambda: numbers(10_000, 5_000),
        "10 classes": lambda: numbers(100_000, classes=10),
        "100 classes": lambda: numbers(100_000, classes=100),
        "small integers": lambda: changed(lambda X: np.clip(np.rint(X), -5, 5)),
        "heavily tied": lambda: changed(lambda X: (X > 1).astype(float)),
        "mostly zero": lambda: changed(lambda X: np.where(X > 2.5, X, 0.0)),
        "half constant": lambda: changed(lambda X: np.where(np.arange(20) % 2, X, 1.0)),
        "sorted": in_order,
        "10 levels": lambda: categories(10),
        "10 levels, 10 classes": lambda: categories(10, 10),
        "1,000 levels": lambda: categories(1_000),
        "20% gaps": lambda: changed(with_gaps),
        "weights": weighted,
        "regression": regression,
        "Fortran order": lambda: changed(np.asfortranarray),
        "float32": lambda: changed(lambda X: X.astype(np.float32)),
        "pandas": lambda: changed(named),
        "Polars": lambda: changed(lambda X: pl.from_pandas(named(X))),
    }
    return generated | (
        {name: lambda name=name: from_suite(data, name) for name in ("adult", "letter")} if data else {}
    )
