"""Read one column, whatever holds it, and decide its kind.

A *level* is one of the distinct values of a column, and a row's *code* is the position of its level,
or -1 for a gap: ["b", None, "a", "b"] has the levels ["b", "a"] and the codes [0, -1, 1, 0]. Python
looks only at levels, and NumPy carries the result to the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from itertools import compress
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from treewise import threads
from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.limits import MAX_ORDERED_LEVELS
from treewise.table.schema import DAY, EPOCH, MICROSECOND, Kind, Value, show_value

# From here on, neighbouring integers are the same float.
EXACT_INTEGERS = 2**53
_SAMPLED_ROWS = 2048


@dataclass(frozen=True)
class Cells:
    """One column. For categories, `data` holds codes into `distinct`; for other kinds, encoded values."""

    kind: Kind
    data: Array
    distinct: Sequence[Any] = ()
    # The column as categories, where the encoded values do not tell its levels: 2020Q1, or 2**53 + 1.
    labelled: "Cells | None" = None
    ordered: bool = False  # whether `distinct` is in an order that the column declares

    def gaps(self) -> Array:
        found: Array = self.data < 0 if self.kind == "category" else np.isnan(self.data)
        return found

    def take(self, rows: Ints) -> "Cells":
        return replace(self, data=self.data[rows], labelled=self.labelled and self.labelled.take(rows))

    def occurring(self) -> Array:
        """For each level, whether some row has it."""
        occurs = np.zeros(len(self.distinct) + 1, dtype=bool)
        # Marking is slow, so a sample comes first. A level that it misses takes one quick comparison.
        occurs[self.data[:: len(self.data) // _SAMPLED_ROWS + 1]] = True
        missed = np.flatnonzero(~occurs[:-1]).tolist()
        if len(missed) * self.data.itemsize > 32 or len(self.data) < _SAMPLED_ROWS:
            occurs[self.data] = True
        else:
            occurs[missed] = [(self.data == code).any() for code in missed]
        return occurs[:-1]

    def recoded(self, new_codes: Sequence[float], gap: float, dtype: Any) -> Array:
        """Each row's entry in `new_codes`, which has one for each level."""
        if list(new_codes) == list(range(len(new_codes))) and self.data.min(initial=0) >= 0:
            return self.data.astype(dtype)
        return np.array([*new_codes, gap], dtype).take(self.data)

    def keep_levels(self, kept: Array) -> "Cells":
        """Rows of the other levels become gaps."""
        if kept.all():
            return self
        codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
        distinct = list(compress(self.distinct, kept.tolist()))
        return Cells("category", codes.take(self.data), distinct, ordered=self.ordered)


class NestedCellError(TreewiseError, TypeError):
    """A list or a dict in a cell. scikit-learn expects a TypeError."""


def cells_of(column: Any) -> Cells:
    """One column from a NumPy array, or a pandas, Polars or Arrow series."""
    if isinstance(column, np.ndarray):
        return _array_cells(column)
    if isinstance(dtype := getattr(column, "dtype", None), np.dtype) and dtype.kind != "O":
        return _array_cells(column.to_numpy())
    if hasattr(column, "factorize") and dtype is not None and dtype.kind == "O":
        return _pandas_objects(column)
    if hasattr(column, "factorize") and not hasattr(column, "iloc"):
        column = nw.dependencies.get_pandas().Series(column)
    elif hasattr(column, "buffers"):
        column = nw.dependencies.get_pyarrow().chunked_array([column])
    return series_cells(nw.from_native(column, series_only=True))


def series_cells(series: nw.Series[Any], as_stored: bool = False) -> Cells:
    """With `as_stored`, a pandas type in an Arrow table gives what Arrow holds: a Period's ordinal."""
    dtype, native = series.dtype, series.to_native()
    if dtype.is_float():
        return Cells("number", series.to_numpy())
    is_declared = isinstance(dtype, nw.Categorical | nw.Enum)
    if series.implementation.is_polars() and (threads.polars_would_hang() or dtype == nw.Object):
        if isinstance(dtype, nw.Enum):
            return _in_order(native.to_physical().to_list(), dtype.categories)
        return _object_cells(native.to_list(), is_declared or dtype in (nw.String, nw.Boolean))
    if dtype.is_numeric():
        beyond_numpy = dtype.is_decimal() or isinstance(dtype, nw.Int128 | nw.UInt128)
        data = (series.cast(nw.Float64) if beyond_numpy else series).to_numpy()
        if data.dtype.kind != "f" or not (np.abs(data) >= EXACT_INTEGERS).any():
            return Cells("number", data)
    elif dtype == nw.Boolean:
        return Cells("category", series.cast(nw.Int8).fill_null(-1).to_numpy(), (False, True))
    elif isinstance(dtype, nw.Enum) or getattr(getattr(native, "type", None), "ordered", False):
        return _in_order(*_codes_and_levels(native))
    elif is_declared or dtype in (nw.String, nw.Time):
        return _typed(*_codes_and_levels(native), is_category=dtype != nw.Time)
    elif dtype.is_temporal() and (array := series.to_numpy()).dtype.kind in "mM":
        # Like Python, Polars and Arrow give their durations in microseconds.
        is_finer = array.dtype == "m8[ns]" and not series.implementation.is_pandas()
        return _array_cells(array.astype("m8[us]") if is_finer else array)
    elif str(getattr(native, "type", "")).startswith("extension<pandas."):
        return cells_of(native.cast(native.type.storage_type) if as_stored else native.to_pandas())
    return _object_cells(series.to_list())


def _codes_and_levels(native: Any) -> tuple[Array, list[Any]]:
    """narwhals has no call for this."""
    if hasattr(native, "factorize"):
        codes, levels = native.factorize()
        return codes, levels.tolist()
    if hasattr(native, "dictionary_encode"):
        coded = native.dictionary_encode().combine_chunks()
        return coded.indices.cast("int32").fill_null(-1).to_numpy(), coded.dictionary.to_pylist()
    pl = nw.dependencies.get_polars()
    if native.dtype == pl.String:
        native = native.cast(pl.Enum(native.drop_nulls().unique()))
    physical = native.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()
    if native.dtype == pl.Enum:
        return physical, native.dtype.categories.to_list()
    if physical.max(initial=0) > len(physical):
        physical = np.unique(physical, return_inverse=True)[1]
    # Nothing lists the levels of a Categorical or a Time, so each is read from one of its rows.
    example = np.full(physical.max(initial=0) + 2, -1)
    example[physical] = np.arange(len(physical))
    occurs = example >= 0
    return (np.cumsum(occurs) - 1).take(physical), native.gather(example[occurs]).to_list()


def _pandas_objects(column: Any) -> Cells:
    """Text, categoricals, periods and mixed objects, whose levels show their kind."""
    if column.dtype.name == "category":
        array = getattr(column, "array", column)
        codes, levels = array.codes, array.categories.tolist()
        return _in_order(codes, levels) if array.ordered else _typed(codes, levels, is_category=True)
    try:
        coded = _codes_and_levels(column)
    except (TypeError, NotImplementedError):
        return _object_cells(column.tolist())
    return _typed(*coded)


def _array_cells(array: Array) -> Cells:
    kind = array.dtype.kind
    if kind in "fiu":
        return Cells("number", array)
    if kind == "b":
        return Cells("category", array.view(np.int8), (False, True))
    if kind == "c":
        raise TreewiseError("Complex data not supported: a tree needs values that have an order.")
    if kind == "m":
        return Cells("duration", array / np.timedelta64(1, "s"))
    if kind == "M":
        days = np.datetime_data(array.dtype)[0] in "YMWD"
        ticks = array.astype("datetime64[D]" if days else "datetime64[us]").view(np.int64)
        return Cells("date" if days else "datetime", np.where(np.isnat(array), np.nan, ticks))
    return _object_cells(array.tolist())


def _object_cells(values: list[Any], is_category: bool = False) -> Cells:
    try:
        code = {value: position for position, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise NestedCellError(
            f"Each cell of the argument must be a string, a date or a number ({error})."
        ) from None
    return _typed(np.fromiter(map(code.__getitem__, values), np.intp, len(values)), list(code), is_category)


def _typed(codes: Array, levels: list[Any], is_category: bool = False) -> Cells:
    """Decide from its levels what a column of Python objects holds."""
    coded = Cells("category", codes, levels)
    if set(map(type, levels)) == {str}:
        return coded
    if is_category and (len(set(map(type, levels))) > 1 or len(levels) > len(codes)):
        coded = coded.keep_levels(coded.occurring())  # levels that were filtered out must not decide the type
    coded = Cells("category", coded.data, [plain(level) for level in coded.distinct])
    coded = coded.keep_levels(np.array([level is not None for level in coded.distinct], bool))
    ordered = [_start_of(level) if is_period(level) else level for level in coded.distinct]
    kinds = set(map(kind_of, ordered)) or {"number"}
    kind = "datetime" if kinds == {"date", "datetime"} else kinds.pop() if len(kinds) == 1 else "category"
    if kinds == {"number", "duration"}:
        kind = "number"
    if is_category or kind == "category":
        return _labelled(coded)
    numbers = [as_number(level, kind) for level in ordered]
    data = np.array([*numbers, np.nan] if coded.gaps().any() else numbers)[coded.data]
    is_lossy = kind == "time" or any(
        is_period(level) or (type(level) is int and abs(level) >= EXACT_INTEGERS) for level in coded.distinct
    )
    return Cells(kind, data, labelled=_labelled(coded) if is_lossy else None)


def _in_order(codes: Any, levels: Sequence[Any]) -> Cells:
    """Levels that no row has are kept, since their place in the order says where they belong."""
    codes = np.array([-1 if code is None else code for code in codes], int) if type(codes) is list else codes
    if len(levels) > MAX_ORDERED_LEVELS:
        return _typed(codes, list(levels), is_category=True)
    return Cells("category", codes, as_levels(levels), ordered=True)


def as_levels(values: Sequence[Any]) -> Sequence[Value]:
    """Any values, as a column's categories would hold them."""
    return _labelled(Cells("category", np.empty(0), [plain(value) for value in values])).distinct


def _labelled(coded: Cells) -> Cells:
    """Categories are all booleans, all numbers or all text, so that they sort and can be saved."""
    labels: list[Value] = [
        level.total_seconds() if isinstance(level, timedelta) else level for level in coded.distinct
    ]
    types = set(map(type, labels))
    is_one_type = types <= {int, float} or types in ({bool}, {str})
    return Cells("category", coded.data, labels if is_one_type else list(map(show_value, labels)))


def plain(value: Any) -> Any:
    """A cell as a built-in Python value; None for every kind of gap."""
    if type(value) in (str, int, float, bool):
        return value if value == value else None
    if isinstance(value, np.generic):
        in_nanoseconds = value.dtype.str.endswith("[ns]")  # `item` would give a bare number
        value = (value.astype(f"{value.dtype.kind}8[us]") if in_nanoseconds else value).item()
    if value is None or type(value).__name__ == "NAType" or value != value:
        return None
    if isinstance(value, datetime) and value.tzinfo:
        return value.astimezone(UTC).replace(tzinfo=None)
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Decimal):
        is_long_integer = value.is_finite() and abs(value) >= EXACT_INTEGERS and value == int(value)
        return int(value) if is_long_integer else float(value)
    return value


def is_period(value: Any) -> bool:
    return type(value).__name__ == "Period"


def _start_of(period: Any) -> date:
    """A period of a day or longer is a date, and a shorter one a datetime."""
    second = period.asfreq("s", "start")
    start = EPOCH + timedelta(seconds=second.ordinal)
    length = period.asfreq("s", "end").ordinal + 1 - second.ordinal
    if length >= DAY.total_seconds():
        return start.date()
    return start if length > 1 else period.start_time


def kind_of(value: Any) -> Kind:
    if isinstance(value, Real):
        return "category" if isinstance(value, bool) else "number"
    if isinstance(value, date):
        return "datetime" if isinstance(value, datetime) else "date"
    return "time" if isinstance(value, time) else "duration" if isinstance(value, timedelta) else "category"


def as_number(value: Any, kind: Kind) -> Any:
    """A value that has an order, encoded as `Column` describes."""
    if isinstance(value, timedelta):
        return value / timedelta(seconds=1)
    if kind == "number":
        return value if isinstance(value, int) and abs(value) < 2**63 else float(value)
    if kind == "time":
        since_midnight = datetime.combine(EPOCH, value, None) - EPOCH - (value.utcoffset() or timedelta())
        return float(since_midnight % DAY // MICROSECOND)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    return float((moment - EPOCH) // (DAY if kind == "date" else MICROSECOND))
