"""Write predictions beside the user's own cells."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from treewise.table.read import Reading
from treewise.table.schema import show_value

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# Numbers, and labels such as + or --, give a spreadsheet nothing to run.
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?")


def spreadsheet_safe(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def predictions_csv(reading: Reading, added: Mapping[str, Any]) -> bytes:
    """UTF-8 CSV: the input's columns as they were written, then the `added` ones.

    An added name that the input already has gets a number: prediction_2.
    """
    header = list(reading.header)
    for name in map(spreadsheet_safe, added):
        taken = set(header)
        candidates = (name if copy == 1 else f"{name}_{copy}" for copy in range(1, len(header) + 2))
        header.append(next(candidate for candidate in candidates if candidate not in taken))
    columns = [*reading.cells, *map(_added_column, added.values())]
    body = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    names = pl.DataFrame([[name or None for name in header]], orient="row")
    return (names.write_csv(include_header=False) + body.write_csv(include_header=False)).encode()


def _added_column(values: Any) -> pl.Series:
    is_objects = isinstance(values, np.ndarray) and values.dtype.kind in "OU"
    column = pl.Series(values.tolist() if is_objects else values)
    if column.dtype.is_numeric():
        return column
    labels = column.drop_nulls().unique()
    shown = [spreadsheet_safe(show_value(label)) for label in labels]
    return column.replace_strict(labels, shown, default=None, return_dtype=pl.String)
