"""Encode a table as float columns: learning a schema in training, following one in prediction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from treewise import limits
from treewise.arrays import Array, Floats, Ints
from treewise.errors import TreewiseError, suggestion
from treewise.table.frames import Cells, Frame, cells_of, occurring, refuse_repeats
from treewise.table.schema import Column, Kind, Schema, Value, show_value

Categorical = str | Iterable[str | int | bool] | None

_MICROSECONDS_A_DAY = 86_400_000_000


@dataclass(frozen=True, eq=False)
class Features:
    """Encoded rows. The arrays may be the user's own, of any real dtype, and are never written to."""

    schema: Schema
    n_rows: int
    # One 2-D block of (rows, columns), or a 1-D array for each column that was asked for.
    data: Array | dict[int, Array]
    # For each column name, how many rows held a category that the schema does not have.
    unseen: dict[str, int] = field(default_factory=dict)

    def column(self, feature: int) -> Array:
        return self.data[feature] if isinstance(self.data, dict) else self.data[:, feature]

    def take(self, rows: Ints | slice) -> "Features":
        n_rows = len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows)
        if isinstance(self.data, dict):
            return Features(self.schema, n_rows, {key: column[rows] for key, column in self.data.items()})
        return Features(self.schema, n_rows, self.data[rows])

    def with_columns(self, changed: dict[int, Array]) -> "Features":
        if not changed:
            return self
        columns = self.data if isinstance(self.data, dict) else dict(enumerate(self.data.T))
        return replace(self, data=columns | changed)

    def stack(self, features: Sequence[int], rows: Ints | slice = slice(None)) -> Floats:
        """A new float64 array of (features, rows)."""
        stacked = np.empty(
            (len(features), len(range(self.n_rows)[rows]) if isinstance(rows, slice) else len(rows))
        )
        for position, feature in enumerate(features):
            stacked[position] = self.column(feature)[rows]
        return stacked


def encode_training(table: Any, categorical: Categorical = None) -> Features:
    """Encode every column, and learn the schema. `categorical` adds to the text and boolean columns."""
    frame = Frame(table)
    for count, what in ((frame.n_rows, "sample"), (frame.n_columns, "feature")):
        if not count:
            raise TreewiseError(
                f"The table has 0 {what}(s) (shape=({frame.n_rows}, {frame.n_columns})) "
                "while a minimum of 1 is required."
            )
    limits.check_limit(frame.n_columns, limits.MAX_COLUMNS, "columns", "Are rows and columns swapped?")
    numbered = _numbered_schema(frame.n_columns)
    names = frame.names or numbered.names
    refuse_repeats(names, names)
    chosen = categorical_positions(categorical, names)
    if frame.matrix is not None and not chosen:
        return Features(numbered, frame.n_rows, frame.matrix)
    columns, data = [], {}
    for position, name in enumerate(names):
        cells = frame.cells(position)
        if cells.kind == "category" or position in chosen:
            categories, data[position] = sorted_categories(cells, name, np.float32)
            columns.append(Column(name, "category", categories))
        else:
            columns.append(Column(name, cells.kind))
            data[position] = cells.data
    return Features(Schema(tuple(columns), frame.names is not None), frame.n_rows, data)


@lru_cache(maxsize=4)
def _numbered_schema(n_columns: int) -> Schema:
    return Schema(tuple(Column(f"x{position}") for position in range(n_columns)), named=False)


def categorical_positions(categorical: Categorical, names: Sequence[str]) -> set[int]:
    """The columns meant by "all", or by a list of names, positions or booleans."""
    if categorical is None:
        return set()
    if isinstance(categorical, str):
        if categorical == "all":
            return set(range(len(names)))
        categorical = [categorical]
    if not isinstance(categorical, Iterable):
        raise TreewiseError(f'categorical_features must be "all" or a list of columns, not {categorical!r}.')
    wanted = list(categorical)
    if len(wanted) == len(names) and all(isinstance(item, bool | np.bool_) for item in wanted):
        return {position for position, flag in enumerate(wanted) if flag}
    by_name = {name: position for position, name in enumerate(names)}
    positions = set()
    for item in wanted:
        if isinstance(item, str) and item in by_name:
            positions.add(by_name[item])
        elif isinstance(item, int | np.integer) and not isinstance(item, bool) and 0 <= item < len(names):
            positions.add(int(item))
        else:
            raise TreewiseError(
                f"There is no column {item!r} to treat as categorical.{suggestion(str(item), names)}"
            )
    return positions


def sorted_categories(cells: Cells, name: str, dtype: Any = np.int32) -> tuple[tuple[Value, ...], Array]:
    """The values that occur, sorted, and each row's position among them: -1 for a gap, or as a float NaN."""
    cells = _as_categories(cells)
    present = set(compress(cells.distinct, occurring(cells.data, len(cells.distinct)).tolist()))
    limits.check_limit(
        len(present), limits.MAX_CATEGORIES, f"categories in {name!r}", "Leave the column out."
    )
    if np.inf in present or -np.inf in present:
        raise infinite_value(name)
    categories = tuple(sorted(present))
    code = dict(zip(categories, range(len(categories)), strict=True))
    gap = -1 if dtype is np.int32 else np.nan
    encoded = np.array([*(code.get(value, gap) for value in cells.distinct), gap], dtype)
    return categories, encoded.take(cells.data)


def infinite_value(name: str) -> TreewiseError:
    return TreewiseError(
        f"Column {name!r} holds an infinite value. Replace it with a number or leave it empty."
    )


def _as_categories(cells: Cells) -> Cells:
    if cells.kind == "category":
        return cells
    data = cells.data
    if data.dtype.kind in "iu" and len(data) and (span := int(data.max()) - int(data.min())) < 2**12:
        lowest = data.min()  # small whole numbers are their own codes, which spares a sort
        return Cells(
            "category",
            np.subtract(data, lowest, dtype=np.intp, casting="unsafe"),
            range(lowest, int(lowest) + span + 1),
        )
    distinct = np.unique(data)
    distinct = distinct[~np.isnan(distinct)]
    codes = np.where(np.isnan(data), -1, np.searchsorted(distinct, data))
    if cells.kind != "number":
        return Cells("category", codes, [Column("", cells.kind).show(value) for value in distinct.tolist()])
    whole = distinct.dtype.kind == "f" and bool(
        np.all((distinct == np.rint(distinct)) & (np.abs(distinct) < 2.0**53))
    )
    return Cells("category", codes, (distinct.astype(np.int64) if whole else distinct).tolist())


def _recode(codes: Ints, encoded: Any) -> Array:
    """Look each code up in `encoded`; -1 gives NaN. float32 holds every code below the category limit."""
    recoded: Array = np.append(encoded, np.nan).astype(np.float32).take(codes)
    return recoded


def encode(table: Any, schema: Schema, needed: Sequence[int]) -> Features:
    """Encode the `needed` columns of new rows as `schema` says. Other columns may be absent."""
    frame = Frame(table)
    positions = _locate(frame, schema, needed)
    if frame.matrix is not None and schema.all_numbers:
        return Features(schema, frame.n_rows, frame.matrix)
    data, unseen = {}, {}
    for feature, position in zip(needed, positions, strict=True):
        column = schema.columns[feature]
        data[feature], count = encode_column(frame.cells(position), column)
        if count:
            unseen[column.name] = count
    return Features(schema, frame.n_rows, data, unseen)


def encode_column(cells: Cells, column: Column) -> tuple[Array, int]:
    """The encoded values, and how many of them are a category that `column` does not have."""
    if not column.is_category:
        return _as_ordered(cells, column), 0
    dated, cells = cells.kind in ("date", "datetime"), _as_categories(cells)
    sides = (cells.distinct, column.categories)
    values = _recode(cells.data, match_categories(*(map(_midnight_as_day, sides) if dated else sides)))
    return values, int(np.count_nonzero(np.isnan(values)) - np.count_nonzero(cells.gaps()))


def _midnight_as_day(values: Sequence[Any]) -> list[str]:
    """pandas holds a date as its midnight, and both are the same category."""
    return [str(value).removesuffix(" 00:00:00") for value in values]


def _locate(frame: Frame, schema: Schema, needed: Sequence[int]) -> Sequence[int]:
    # pandas' labels 0, 1, 2... count as names where the other table has them in another order.
    if frame.numbered and schema.named and set(schema.names) <= set(labels := _numbers(frame.n_columns)):
        return locate_names(labels, schema, needed)
    if frame.names and not schema.named and set(frame.names) == set(_numbers(len(schema.columns))):
        return locate_names([f"x{name}" for name in frame.names], schema, needed)
    if frame.names is None or not (schema.named or set(frame.names) <= set(schema.names)):
        if frame.n_columns != len(schema.columns):
            raise TreewiseError(
                f"X has {frame.n_columns} features, "
                f"but Treewise is expecting {len(schema.columns)} features as input."
            )
        return needed
    return locate_names(frame.names, schema, needed)


def _numbers(count: int) -> list[str]:
    return list(map(str, range(count)))


def locate_names(given: Sequence[str], schema: Schema, needed: Sequence[int]) -> list[int]:
    names = [schema.names[feature] for feature in needed]
    refuse_repeats(given, names)
    by_name = {name: position for position, name in enumerate(given)}
    if absent := [name for name in names if name not in by_name]:
        hint = suggestion(absent[0], by_name.keys() - set(schema.names))
        raise TreewiseError(
            f"The tree tests {', '.join(map(repr, absent))}, which the table does not have.{hint}"
        )
    return [by_name[name] for name in names]


def match_categories(values: Sequence[Any], categories: Sequence[Value]) -> list[float]:
    """Each value's position in `categories`, or NaN. Across types, 1, 1.0 and "1" are the same value."""
    if values and categories and isinstance(values[0], str) != isinstance(categories[0], str):
        values, categories = [_untyped(value) for value in values], [_untyped(value) for value in categories]
    code = dict(zip(categories, range(len(categories)), strict=True))
    if len(code) < len(categories):  # "01" and "1" are both categories, so the number 1 is neither
        code = {value: code[value] for value, count in Counter(categories).items() if count == 1}
    return [code.get(value, np.nan) for value in values]


def _untyped(value: Any) -> Any:
    if isinstance(value, str):
        for parse in (int, float):
            with suppress(ValueError):
                return parse(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


def _as_ordered(cells: Cells, column: Column) -> Array:
    if cells.kind == "category":
        parsed = cells_of(
            np.array([*(_parse(value, column) for value in cells.distinct), None], dtype=object)
        )
        cells = Cells(parsed.kind, parsed.data[cells.data])
    kinds: tuple[Kind, Kind] = (cells.kind, column.kind)
    if cells.kind == column.kind or cells.gaps().all():
        return cells.data
    if kinds == ("date", "datetime"):
        return cells.data * _MICROSECONDS_A_DAY
    if kinds == ("datetime", "date"):
        return cells.data // _MICROSECONDS_A_DAY
    raise TreewiseError(
        f"Column {column.name!r} holds {cells.kind}s, but the tree was grown on {column.kind}s."
    )


def _parse(value: Any, column: Column) -> float | date:
    try:
        return float(value) if column.kind == "number" else datetime.fromisoformat(value)
    except (TypeError, ValueError):
        raise TreewiseError(
            f"Column {column.name!r} holds {show_value(value)!r}, but the tree was grown on {column.kind}s."
        ) from None
