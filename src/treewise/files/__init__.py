"""Read a table as people really save it.

content → a grid of cells (each format has a module) → names → typed columns → a `Reading`.
"""

import warnings
from collections.abc import Iterable
from dataclasses import fields, replace
from typing import Any

import polars as pl

from treewise.errors import TreewiseError, suggestion
from treewise.files.content import FileSource
from treewise.files.formats import open_source, read_grids
from treewise.files.intent import Intent
from treewise.files.notes import NoteLog, abridged
from treewise.files.options import ReadOptions
from treewise.files.parquet import ParquetFiles
from treewise.files.reading import ColumnReport, Reading
from treewise.files.remembering import remembering
from treewise.files.style import NO_STYLE, Style
from treewise.table.schema import Schema, Target
from treewise.threads import refuse_forked_polars

__all__ = ["ColumnReport", "ReadOptions", "Reading", "ReadingNote", "read", "read_table"]

_DEFAULTS = ReadOptions()


class ReadingNote(UserWarning):
    """Something that `read_table` guessed, and that could be wrong."""


def read(
    source: FileSource | ParquetFiles,
    options: ReadOptions = _DEFAULTS,
    *,
    target: str | None = None,
    categorical: str | Iterable[str] = (),
    schema: Schema | None = None,
    model_target: Target | None = None,
    style: Style = NO_STYLE,
) -> Reading:
    """Read a path, a pattern of Parquet files, an open file, or "-" for standard input.

    `target` helps to find the header and the sheet. `categorical` names columns, or is "all".
    With a model's `schema` and `model_target`, those decide the types, and other columns stay text.
    `style` is that of the file that the model was trained on.
    """
    asked = (categorical,) if isinstance(categorical, str) else tuple(categorical)
    intent = Intent(options, target, asked, schema, model_target, style)
    request, content = intent.request(), open_source(source)
    log, [grid] = request.log, read_grids(content, request)
    names = intent.names(grid, request)
    chosen = intent.categorical_names(names)
    converter = intent.converter(grid, request, names)
    frame = converter.whole(grid)

    def load_cells() -> pl.DataFrame:
        has_parsed = grid.delimiter is not None and set(grid.cells.dtypes) != {pl.String}
        again = replace(request, log=NoteLog(), parse_numbers=False)
        return (next(read_grids(content, again)) if has_parsed else grid).labelled(names)

    found = Style.given(options, tuple(names.values()))
    if (
        grid.lines is not None or grid.delimiter
    ):  # a cluster types Parquet a column at a time, and must make the same model
        found = replace(
            found,
            delimiter=grid.delimiter,
            decimal=converter.numbers.mark,
            date_order=converter.date_order,
            units=converter.units,
        )
    return Reading(
        frame,
        abridged(log.notes),
        list(log.guesses[None]),
        {name: list(log.guesses[name]) for name in frame.columns},
        chosen,
        intent.header(grid, names),
        load_cells,
        found,
    )


def read_table(
    source: FileSource, *, categorical: str | Iterable[str] = (), model: Any = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, Excel, ods, Parquet, JSON, ARFF, SPSS, Stata or SAS file into a Polars DataFrame.

    Columns come typed: Int64, Float64, Boolean, Date, Datetime, Time, Duration, String, or Enum for
    categories that have an order. A model fitted on the table remembers how it was read.
    A guess that could be wrong is reported as a `ReadingNote` warning.

    Parameters
    ----------
    source
        A path, a pattern such as "data/*.parquet", a folder of Parquet, an open file, or "-".
    categorical
        Columns to return as text even if they hold numbers, or "all".
    model
        A fitted estimator. Its columns then decide the types, as they should for rows to predict.
    **options
        sheet, encoding, delimiter, decimal, date_order, header, names, header_row, gaps,
        keep_spellings and pad_rows: see `ReadOptions`.
    """
    refuse_forked_polars()
    allowed = [option.name for option in fields(ReadOptions)]
    for name in options.keys() - allowed:
        raise TreewiseError(
            f"read_table has no option {name!r}.{suggestion(name, allowed)} It has {', '.join(allowed)}."
        )
    tree = getattr(model, "tree_", None)
    if model is not None and tree is None:
        raise TreewiseError("model must be a fitted TreeClassifier or TreeRegressor.")
    reading = read(
        source,
        ReadOptions(**options),
        categorical=categorical,
        schema=tree and tree.schema.inputs,
        model_target=tree and tree.target,
        style=Style.of(model.model_) if tree else NO_STYLE,
    )
    for note in reading.notes:
        warnings.warn(note, ReadingNote, stacklevel=2)
    texts = {name for name in reading.categorical if reading.frame[name].dtype not in (pl.Boolean, pl.Enum)}
    columns = [column.cast(pl.String) if column.name in texts else column for column in reading.frame]
    return remembering(pl.DataFrame(columns), model.model_.reading if tree else reading.style.as_plain())
