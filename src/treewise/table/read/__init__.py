"""Read a table as people really save it.

content → a grid of cells (formats: delimited, workbook, arff) → names → typed columns → a `Reading`.
"""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from typing import Any

import polars as pl

from treewise.errors import TreewiseError, suggestion
from treewise.table.encode import categorical_positions
from treewise.table.read.account import Account
from treewise.table.read.columns import Typist
from treewise.table.read.content import Source, load
from treewise.table.read.formats import read_grid
from treewise.table.read.grid import Grid, Request
from treewise.table.read.names import by_order, match_names, name_columns
from treewise.table.read.options import ReadOptions
from treewise.table.read.reading import ColumnReport, Reading
from treewise.table.schema import Column, Schema, Target

__all__ = ["ColumnReport", "ReadOptions", "Reading", "ReadingNote", "read", "read_table"]

_DEFAULTS = ReadOptions()


class ReadingNote(UserWarning):
    """Something that `read_table` guessed, and that could be wrong."""


def read(
    source: Source,
    options: ReadOptions = _DEFAULTS,
    *,
    target: str | None = None,
    categorical: str | Iterable[str] = (),
    schema: Schema | None = None,
    model_target: Target | None = None,
) -> Reading:
    """Read a path, an open file, or "-" for standard input.

    `target` helps to find the header and the sheet. `categorical` names columns, or is "all".
    With a model's `schema` and `model_target`, those decide the types, and other columns stay text.
    """
    asked = [categorical] if isinstance(categorical, str) else list(categorical)
    known = None if schema is None else _known_columns(schema, model_target)
    account = Account()
    request = Request(
        options,
        account,
        expected=[*([target] if target else []), *(known or ())],
        keep_empty_rows=schema is not None,
        parse_numbers=schema is None,
    )
    content = load(source)
    grid = read_grid(content, request)
    if grid.cells.is_empty():
        raise TreewiseError("The file has a header but no rows of data.")
    names = name_columns(grid, request)
    if schema is not None:
        names = match_names(
            names if options.header else by_order(names, schema.names, account), request.expected, account
        )
        if not schema.named and set(schema.names).isdisjoint(names.values()):
            known = None  # a model without names takes the columns by position, once they are typed
    chosen = _categorical_names(asked, list(names.values()), target)
    frame = Typist(grid, request, known, chosen, target).typed(names)
    header = grid.header if options.header else list(names.values())

    def load_cells() -> pl.DataFrame:
        has_parsed = grid.delimiter is not None and set(grid.cells.dtypes) != {pl.String}
        again = replace(request, account=Account(), parse_numbers=False)
        return _labelled(read_grid(content, again) if has_parsed else grid, names)

    return Reading(
        frame, account.notes(), account.guesses, dict(account.column_guesses), chosen, header, load_cells
    )


def read_table(
    source: Source, *, categorical: str | Iterable[str] = (), model: Any = None, **options: Any
) -> pl.DataFrame:
    """Read a CSV, TSV, xlsx, Parquet or ARFF file into a Polars DataFrame with typed columns.

    Whole numbers are Int64, other numbers Float64, text String, and dates Date or Datetime.
    A guess that could be wrong is reported as a `ReadingNote` warning.

    Parameters
    ----------
    source
        A path, an open file, or "-" for standard input.
    categorical
        Columns to return as text even if they hold numbers, or "all".
    model
        A fitted estimator. Its columns then decide the types, as they should for rows to predict.
    **options
        sheet, encoding, delimiter, decimal, date_order, header, header_row, gaps, keep_spellings
        and pad_rows: see `ReadOptions`.
    """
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
        schema=tree and tree.schema,
        model_target=tree and tree.target,
    )
    for note in reading.notes:
        warnings.warn(note, ReadingNote, stacklevel=2)
    texts = set(reading.categorical)
    return (
        pl.DataFrame([column.cast(pl.String) if column.name in texts else column for column in reading.frame])
        if texts
        else reading.frame
    )


def _known_columns(schema: Schema, target: Target | None) -> dict[str, Column]:
    known = {column.name: column for column in schema.columns}
    if target is not None:
        known[target.name] = Column(target.name, "category" if target.classes else "number", target.classes)
    return known


def _categorical_names(asked: list[str], names: Sequence[str], target: str | None) -> tuple[str, ...]:
    if "all" in asked and "all" not in names:
        return tuple(name for name in names if name != target)
    return tuple(names[position] for position in sorted(categorical_positions(asked, names)))


def _labelled(grid: Grid, names: dict[int, str]) -> pl.DataFrame:
    """Every column of the file. Those that were set aside get a name that no other has."""
    return pl.DataFrame(
        {names.get(position, f" {position + 1}"): column for position, column in enumerate(grid.cells)}
    )
