"""Read a table as people really save it."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from treewise.table.read.options import ReadOptions
from treewise.table.read.reading import ColumnReport, Reading
from treewise.table.schema import Schema, Target

__all__ = ["ColumnReport", "ReadOptions", "Reading", "read", "read_table"]


def read(
    source: Any,
    options: ReadOptions = ReadOptions(),  # noqa: B008
    *,
    target: str | None = None,
    categorical: str | Iterable[str] = (),
    schema: Schema | None = None,
    model_target: Target | None = None,
) -> Reading:
    """Read a path, an open file, or "-" for standard input."""
    frame = pl.read_csv(source, null_values=["NA", "."], infer_schema_length=None)
    names = tuple(frame.columns if "all" in categorical else categorical)
    return Reading(frame, [], [], {}, names, frame.columns, lambda: pl.read_csv(source, infer_schema=False))


def read_table(source: Any, **options: Any) -> pl.DataFrame:
    return read(source, ReadOptions(**options)).frame
