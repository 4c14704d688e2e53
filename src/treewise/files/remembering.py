"""A Polars table that remembers how its file was read, so that a model fitted on it can too."""

from collections.abc import Callable
from functools import wraps
from inspect import isfunction
from typing import Any

import polars as pl


class FileTable(pl.DataFrame):
    # A `Style` as plain values, for `Model.reading`.
    treewise_reading: dict[str, Any] | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return remembering, (pl.DataFrame(self), self.treewise_reading)


def remembering(table: pl.DataFrame, reading: dict[str, Any] | None) -> FileTable:
    remembered = FileTable(table)
    remembered.treewise_reading = reading
    return remembered


def _passing_on(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(table: FileTable, *arguments: Any, **keywords: Any) -> Any:
        result = method(table, *arguments, **keywords)
        is_new_table = isinstance(result, pl.DataFrame) and result is not table
        return remembering(result, table.treewise_reading) if is_new_table else result

    return call


# Polars has no place for a table's own metadata, and its methods return plain tables.
for _name, _method in vars(pl.DataFrame).items():
    if isfunction(_method) and (
        _name in ("__getitem__", "__copy__", "__deepcopy__") or not _name.startswith("_")
    ):
        setattr(FileTable, _name, _passing_on(_method))
