"""Take columns out of whatever holds them: NumPy, lists, pandas, Polars or Arrow."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Real
from os import PathLike
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.errors import TreewiseError
from treewise.table.schema import EPOCH, Kind, Value, show_value


@dataclass(frozen=True)
class Cells:
    """One column, in one of two forms.

    Numbers and dates: `data` holds the encoded values, with NaN for a gap.
    Categories: `data` holds positions in `distinct`, with -1 for a gap.
    """

    kind: Kind
    data: Array
    distinct: Sequence[Any] = ()

    def gaps(self) -> Array:
        found: Array = self.data < 0 if self.kind == "category" else np.isnan(self.data)
        return found


def occurring(codes: Array, n_distinct: int) -> Array:
    """For each of `n_distinct` positions, whether some code names it. A gap's -1 names none."""
    occurs = np.zeros(n_distinct + 1, dtype=bool)
    occurs[codes] = True
    return occurs[:-1]


class NestedCellError(TreewiseError, TypeError):
    """A list or a dict in a cell. scikit-learn expects a TypeError."""


class Frame:
    """A table of any kind, seen as `names` (None when it has none) and columns by position."""

    def __init__(self, table: Any) -> None:
        self.names: list[str] | None = None
        self.matrix: Array | None = None  # the whole table, when it is one block of numbers
        self.numbered = False  # whether its columns have pandas' default labels: 0, 1, 2...
        if not isinstance(table, np.ndarray) or table.dtype.names:
            table = as_frame_or_array(table)
        if isinstance(table, np.ndarray):
            table = _checked_array(table)
            self.matrix = table if table.dtype.kind in "fiu" else None
        elif library_of(table) == "pandas" and list(table.columns) == list(range(table.shape[1])):
            self.numbered = True
        else:
            self.names = [str(name) for name in table.columns]
        self._table = table
        self.n_rows: int = table.shape[0]
        self.n_columns: int = table.shape[1]

    def cells(self, position: int) -> Cells:
        if isinstance(self._table, np.ndarray):
            return cells_of(self._table[:, position])
        if library_of(self._table) == "pandas":
            return cells_of(self._table.iloc[:, position])
        return cells_of(self._table.to_series(position))


def library_of(value: object) -> str:
    if hasattr(value, "treewise_reading"):
        return "polars"
    return type(value).__module__.partition(".")[0] if not hasattr(value, "iloc") else "pandas"


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def as_frame_or_array(table: Any) -> Any:
    if is_dask(table):
        raise TreewiseError("This needs a table in memory. Call compute() on the Dask table, or on a sample.")
    library = library_of(table)
    if library == "scipy":
        raise TreewiseError("Sparse input is not supported. Pass a dense table, such as X.toarray().")
    if library in ("pandas", "polars") and len(getattr(table, "shape", ())) == 2:
        return table
    if hasattr(table, "collect"):
        return table.collect()
    if isinstance(table, str | PathLike):
        raise TreewiseError("Expected a table, got a file name. Read it first, with read_table(path).")
    if hasattr(table, "column_names"):
        import polars as pl

        refuse_repeats(table.column_names, table.column_names)
        return pl.DataFrame(table)
    if _is_record(table):
        table = [dict(table)]
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        names = dict.fromkeys(name for row in table for name in row)
        table = {name: [row.get(name) for row in table] for name in names}
    elif isinstance(table, np.ndarray) and table.dtype.names:
        table = {name: table[name] for name in table.dtype.names}
    return _from_columns(table) if isinstance(table, Mapping) else as_array(table)


def _is_record(table: Any) -> bool:
    """Whether it is one row by name: a dict of single values, or a pandas `X.iloc[0]`."""
    if library_of(table) == "pandas":
        # A row is named after its place in the table, and its cells after the columns.
        return table.name is not None and table.index.is_unique and table.index.inferred_type == "string"
    return isinstance(table, Mapping) and all(
        isinstance(value, str | bytes) or not isinstance(value, Iterable) for value in table.values()
    )


def _from_columns(columns: Mapping[Any, Any]) -> Any:
    import polars as pl

    names = list(map(str, columns))
    refuse_repeats(names, names)
    # Python values are kept as objects: Polars would turn a NaN among text into the word "NaN".
    held = (
        pl.Series(list(values), dtype=pl.Object)
        if isinstance(values, list | tuple) or getattr(values, "dtype", None) is np.dtype(object)
        else values
        for values in columns.values()
    )
    try:
        return pl.DataFrame(dict(zip(names, held, strict=True)))
    except pl.exceptions.ShapeError:
        raise TreewiseError("The columns do not all have the same number of values.") from None


def refuse_repeats(names: Sequence[str], needed: Iterable[str]) -> None:
    if len(set(names)) < len(names):
        counts = Counter(names)
        for name in needed:
            if counts[name] > 1:
                raise TreewiseError(f"Two columns are called {name!r}. Give each its own name.")


def as_array(values: Any) -> Array:
    """Like np.asarray, but numbers beside text stay numbers."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise TreewiseError("The rows do not all have the same number of values.") from error
    if array.dtype.kind in "US" and not isinstance(values, np.ndarray):
        return np.array(values, dtype=object)
    return array


def _checked_array(table: Array) -> Array:
    if table.ndim != 2:
        raise TreewiseError(
            f"Expected a table of rows and columns, got a {table.ndim}D array. Reshape your data: "
            "X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    if isinstance(table, np.ma.MaskedArray):
        return np.where(np.ma.getmaskarray(table), np.nan if table.dtype.kind in "fiu" else None, table.data)  # type: ignore[arg-type]
    return np.asarray(table)


def cells_of(column: Any) -> Cells:
    """One column from a NumPy array, a list, or a pandas, Polars or Arrow series."""
    library = library_of(column)
    if library == "pyarrow":
        import polars as pl

        return _polars_cells(pl.Series(column))
    if library == "polars":
        return _polars_cells(column)
    return _pandas_cells(column) if library == "pandas" else _array_cells(as_array(column))


def _polars_cells(series: Any) -> Cells:
    import polars as pl

    dtype = series.dtype
    if dtype.is_numeric():
        beyond_numpy = dtype.is_decimal() or dtype in (pl.Int128, pl.UInt128)
        return _array_cells((series.cast(pl.Float64) if beyond_numpy else series).to_numpy())
    if dtype in (pl.Date, pl.Datetime):
        return _array_cells(series.to_numpy())
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        text = series.cast(pl.String)
        distinct = text.drop_nulls().unique()
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1)
        return Cells("category", codes.to_numpy(), distinct.to_list())
    if dtype == pl.Boolean:
        return Cells("category", series.cast(pl.Int8).fill_null(-1).to_numpy(), (False, True))
    return _object_cells(series.to_list())


def _pandas_cells(series: Any) -> Cells:
    dtype = series.dtype
    if getattr(dtype, "tz", None) is not None:
        return _array_cells(series.dt.tz_convert(None).to_numpy())
    if isinstance(dtype, np.dtype) and dtype.kind != "O":
        return _array_cells(series.to_numpy())
    if dtype.kind in "fiu":
        whole = dtype.kind != "f" and not series.hasnans
        return _array_cells(
            series.to_numpy(f"{dtype.kind}8") if whole else series.to_numpy(float, na_value=np.nan)
        )
    if dtype.name == "category":
        return _categorical_cells(getattr(series, "array", series))
    with _single_values():
        codes, distinct = series.factorize()
    return _typed(codes, distinct.tolist())


def _categorical_cells(array: Any) -> Cells:
    """pandas keeps categories whose rows were filtered out, and those must not decide the type."""
    codes, distinct = array.codes.astype(np.intp), array.categories
    if not (used := occurring(codes, len(distinct))).all():
        codes, distinct = np.append(np.cumsum(used) - 1, -1).take(codes), distinct[used]
    return Cells("category", codes, _one_type([_plain(value) for value in distinct.tolist()]))


def _array_cells(array: Array) -> Cells:
    kind = array.dtype.kind
    if kind in "fiu":
        return Cells("number", array)
    if kind == "b":
        return Cells("category", array.view(np.int8), (False, True))
    if kind == "c":
        raise TreewiseError("Complex data not supported: a tree needs values that have an order.")
    if kind == "m":
        return Cells("number", array / np.timedelta64(1, "s"))
    if kind == "M":
        days = np.datetime_data(array.dtype)[0] in "YMWD"
        ticks = array.astype("datetime64[D]" if days else "datetime64[us]").view(np.int64)
        return Cells("date" if days else "datetime", np.where(np.isnat(array), np.nan, ticks))
    return _object_cells(array.tolist())


@contextmanager
def _single_values() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise NestedCellError(
            f"Each cell of the argument must be a string, a date or a number ({error})."
        ) from None


def _object_cells(values: list[Any]) -> Cells:
    with _single_values():
        positions = {value: position for position, value in enumerate(dict.fromkeys(values))}
    return _typed(np.fromiter(map(positions.__getitem__, values), np.intp, len(values)), list(positions))


def _typed(codes: Array, distinct: list[Any]) -> Cells:
    """Decide what a column of Python objects holds, from its distinct values."""
    plain = [_plain(value) for value in distinct]
    present = [value for value in plain if value is not None]
    kind: Kind = "category"
    if all(isinstance(value, Real) and not isinstance(value, bool) for value in present):
        kind = "number"
    elif all(isinstance(value, date) for value in present):
        kind = "datetime" if any(isinstance(value, datetime) for value in present) else "date"
    if kind == "category":
        position = np.cumsum([value is not None for value in plain]) - 1
        position[[value is None for value in plain]] = -1
        return Cells(kind, np.append(position, -1)[codes], _one_type(present))
    encoded = [np.nan if value is None else _as_number(value, kind) for value in plain]
    return Cells(kind, np.array([*encoded, np.nan] if (codes < 0).any() else encoded)[codes])


def _plain(value: Any) -> Any:
    """A cell as a built-in Python value; None for every kind of gap."""
    if type(value) is str:
        return value
    if isinstance(value, np.generic):
        in_nanoseconds = value.dtype.str.endswith("[ns]")  # `item` would give a bare number
        value = (value.astype(f"{value.dtype.kind}8[us]") if in_nanoseconds else value).item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return float(value) if isinstance(value, Decimal) else value


def _one_type(values: list[Any]) -> list[Value]:
    """Categories are all booleans, all numbers or all text, so that they sort and can be saved."""
    types = set(map(type, values))
    if types <= {int, float} or types in ({bool}, {str}):
        return values
    return [show_value(value) for value in values]


def _as_number(value: Any, kind: Kind) -> Any:
    if kind == "number":
        return value if isinstance(value, int) and abs(value) < 2**63 else float(value)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return float((moment - EPOCH) // (timedelta(days=1) if kind == "date" else timedelta(microseconds=1)))
