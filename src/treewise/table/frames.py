"""See any table as named columns: NumPy, lists, dicts, or a frame of pandas, Polars or Arrow."""

from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from os import PathLike
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from treewise import threads
from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.table.cells import Cells, cells_of, series_cells


class Frame:
    """A table of any kind, seen as `names` (None when it has none) and columns by position."""

    def __init__(self, table: Any, wanted: Container[str] = ()) -> None:
        """The index that pandas saved in an Arrow table is a column only if it is `wanted`."""
        self.names: list[str] | None = None
        self.matrix: Array | None = None  # the whole table, when it is one block of numbers
        self.numbered = False  # whether its columns have pandas' default labels: 0, 1, 2...
        self._labels: list[str] = []  # of a pandas frame, which finds a column sooner by label than by place
        if (record := _as_record(table)) is not None:
            self.names, table = list(map(str, record)), np.fromiter(record.values(), object)[None]
        elif isinstance(table := _opened(table, wanted), np.ndarray):
            table = _checked_array(table)
            self.matrix = table if table.dtype.kind in "fiu" else None
        elif hasattr(table, "iloc"):  # narwhals refuses pandas' repeated labels, which may be unused
            labels = table.columns.tolist()
            self.numbered = labels == list(range(len(labels)))
            self.names = None if self.numbered else list(map(str, labels))
            self._labels = labels if labels == self.names and len(set(labels)) == len(labels) else []
        else:
            self.names = table.columns
        self._table = table
        self.n_rows: int = table.shape[0]
        self.n_columns: int = table.shape[1]

    def cells(self, position: int, as_stored: bool = False) -> Cells:
        if self._labels:
            return cells_of(self._table[self._labels[position]])
        if isinstance(self._table, np.ndarray) or hasattr(self._table, "iloc"):
            return cells_of(getattr(self._table, "iloc", self._table)[:, position])
        assert self.names
        return series_cells(self._columnar.get_column(self.names[position]), as_stored)

    @cached_property
    def _columnar(self) -> nw.DataFrame[Any]:
        frame: nw.DataFrame[Any] = nw.from_native(self._table, eager_only=True)
        return frame

    def only_row(self) -> Sequence[Any] | None:
        """The cells of a table of one row, where taking them all at once is the quicker way."""
        table = self._table
        if self.n_rows != 1 or self.matrix is not None:
            return None
        if isinstance(table, np.ndarray):
            return list(table[0])
        if hasattr(table, "iloc"):
            return table.to_numpy(object)[0].tolist() if self.n_columns <= 100 else None
        return None if isinstance(table, nw.DataFrame) or self.n_columns > 100 else table.row(0)


def library_of(value: object) -> str:
    """The package that defines the type of `value`, or the frame type that it extends."""
    if hasattr(value, "iloc"):
        return "pandas"
    is_polars = (pl := nw.dependencies.get_polars()) and isinstance(value, pl.DataFrame)
    return "polars" if is_polars else type(value).__module__.partition(".")[0]


def is_dask(value: object) -> bool:
    return hasattr(type(value), "__dask_graph__")


def as_frame_or_array(table: Any, wanted: Container[str] = ()) -> Any:
    """A table whose rows can be selected: of pandas, Polars or NumPy, or for Arrow a narwhals frame."""
    record = _as_record(table)
    return _opened(table if record is None else [record], wanted)


def take_rows(table: Any, rows: Ints) -> Any:
    """Some rows of a column, or of a table from `as_frame_or_array`."""
    if library_of(table) == "polars":
        threads.refuse_forked_polars()
    return getattr(table, "iloc", table)[rows]


def _opened(table: Any, wanted: Container[str]) -> Any:
    if isinstance(table, np.ndarray):
        return _from_columns({name: table[name] for name in names}) if (names := table.dtype.names) else table
    if is_dask(table):
        raise TreewiseError("This needs a table in memory. Call compute() on the Dask table, or on a sample.")
    library = library_of(table)
    if library == "scipy":
        raise TreewiseError("Sparse input is not supported. Pass a dense table, such as X.toarray().")
    if library in ("pandas", "polars") and hasattr(type(table), "shape"):
        return table if len(table.shape) == 2 else as_array(table)
    if isinstance(table, nw.DataFrame | nw.LazyFrame):
        return _opened(table.to_native(), wanted)
    if library == "polars":
        threads.refuse_forked_polars()
        return table.collect()
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "chunks"):
        return _from_arrow(table, wanted)
    if hasattr(table, "collect"):
        return _opened(table.collect(), wanted)
    if isinstance(table, str | PathLike):
        raise TreewiseError("Expected a table, got a file name. Read it first, with read_table(path).")
    if isinstance(table, list) and table and all(isinstance(row, Mapping) for row in table):
        keys = dict.fromkeys(name for row in table for name in row)
        table = {name: [row.get(name) for row in table] for name in keys}
    return _from_columns(table) if isinstance(table, Mapping) else as_array(table)


def _from_arrow(stream: Any, wanted: Container[str]) -> Any:
    if not find_spec("pyarrow"):
        return nw.from_arrow(stream, backend="polars").to_native()
    import pyarrow as pa

    table = stream if isinstance(stream, pa.Table) else pa.table(stream)
    names, index = table.column_names, (table.schema.pandas_metadata or {}).get("index_columns", ())
    refuse_repeats(names, names)
    kept = [name for name in names if name not in index or name in wanted]
    return nw.from_native(table.select(kept), eager_only=True)


def _as_record(table: Any) -> Mapping[Any, Any] | None:
    """The cells of one row given by name: a dict of single values, alone or in a list, or `X.iloc[0]`."""
    if isinstance(table, list) and len(table) == 1 and isinstance(table[0], Mapping):
        return table[0]
    if isinstance(table, Mapping) and not hasattr(table, "shape"):  # a sparse matrix may be a dict
        is_row = all(
            isinstance(cell, (str, float, int, bytes)) or not isinstance(cell, Iterable)
            for cell in table.values()
        )
        return table if is_row else None
    # A row is named after its place in the table, and its cells after the columns.
    is_named = hasattr(table, "iloc") and table.ndim == 1 and table.name is not None
    return (
        dict(table.items())
        if is_named and table.index.is_unique and table.index.inferred_type == "string"
        else None
    )


def _from_columns(columns: Mapping[Any, Any]) -> Any:
    import polars as pl

    names = list(map(str, columns))
    refuse_repeats(names, names)
    # Python values are kept as objects: Polars would turn a NaN among text into the word "NaN".
    held = (
        pl.Series(list(values), dtype=pl.Object)
        if isinstance(values, list | tuple)
        or str(getattr(values, "dtype", "")).startswith(("object", "period"))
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
