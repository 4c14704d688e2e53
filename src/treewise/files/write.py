"""Write predictions beside the user's own cells."""

import io
import re
import shutil
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from treewise.files.reading import Reading
from treewise.table.schema import show_value

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
# Numbers, and labels such as + or --, give a spreadsheet nothing to run.
_HARMLESS = re.compile(r"[+-]+|[=@]|[+-](\d+\.?\d*|\.\d+)([eE][+-]?\d+)?%?")


def spreadsheet_safe(text: str) -> str:
    """`text`, behind an apostrophe if a spreadsheet would take it for a formula."""
    return f"'{text}" if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def table_csv(table: pl.DataFrame) -> str:
    """CSV in which no text is a spreadsheet formula."""
    texts = table.select(pl.col(pl.String)).to_dict(as_series=False)
    return table.with_columns(
        pl.Series(name, map(spreadsheet_safe, texts[name])) for name in texts
    ).write_csv()


def predictions_csv(reading: Reading, added: Mapping[str, Any], with_header: bool = True) -> bytes:
    """UTF-8 CSV: the input's columns as they were written, then the `added` ones."""
    header = _extended(reading.header, map(spreadsheet_safe, added))
    columns = [*map(_writable, reading.cells), *map(_added_column, added.values())]
    body = pl.DataFrame({str(position): column for position, column in enumerate(columns)})
    names = pl.DataFrame([[name or None for name in header]], orient="row")
    file = io.BytesIO()
    for part in [names] * with_header + [body]:
        part.write_csv(file, include_header=False)
    return file.getvalue()


def predictions_parquet(reading: Reading, added: Mapping[str, Any]) -> bytes:
    """The same table as Parquet. The input's columns keep their types; those of a text file are text."""
    columns = [*reading.cells, *map(pl.Series, added.values())]
    file = io.BytesIO()
    pl.DataFrame(dict(zip(_extended([], [*reading.header, *added]), columns, strict=True))).write_parquet(
        file
    )
    return file.getvalue()


def join_parquet(parts: Iterable[bytes], path: Path) -> None:
    """Write the rows of many Parquet files to one, without holding them all."""
    with TemporaryDirectory(prefix=".treewise-", dir=path.parent) as folder:
        files: list[Path] = []
        for part in parts:
            files.append(Path(folder, str(len(files))))
            files[-1].write_bytes(part)
        if len(files) == 1:
            shutil.copyfile(files[0], path)
            return
        first = pl.read_parquet(files[0], glob=False)
        rows = register_io_source(
            lambda *_: (pl.read_parquet(file, glob=False) for file in files), schema=first.schema
        )
        try:
            rows.sink_parquet(path, row_group_size=first.height)
        except pl.exceptions.PolarsError as error:
            raise OSError(str(error)) from error


def _writable(column: pl.Series) -> pl.Series:
    """CSV has no form of its own for a duration."""
    return column.dt.to_string("iso") if column.dtype == pl.Duration else column


def _extended(header: Iterable[str], added: Iterable[str]) -> list[str]:
    """An added name that the header already has gets a number: prediction_2."""
    names = list(header)
    taken = set(names)
    for name in added:
        candidates = (name if copy == 1 else f"{name}_{copy}" for copy in count(1))
        names.append(next(candidate for candidate in candidates if candidate not in taken))
        taken.add(names[-1])
    return names


def _added_column(values: Any) -> pl.Series:
    is_objects = isinstance(values, np.ndarray) and values.dtype.kind in "OU"
    column = pl.Series(values.tolist() if is_objects else values)
    if column.dtype.is_numeric():
        return column
    labels = column.drop_nulls().unique()
    shown = [spreadsheet_safe(show_value(label)) for label in labels]
    return column.replace_strict(labels, shown, default=None, return_dtype=pl.String)
