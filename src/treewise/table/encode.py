"""Encode a table as float columns: learning a schema in training, following one in prediction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime, time
from functools import lru_cache
from itertools import compress
from typing import Any

import numpy as np

from treewise import limits
from treewise.arrays import Array, Floats, Ints
from treewise.errors import TreewiseError, suggestion
from treewise.table.calendar import MICROSECONDS_A_DAY, part_values
from treewise.table.cells import EXACT_INTEGERS, Cells, as_number, cells_of, plain
from treewise.table.frames import Frame, refuse_repeats
from treewise.table.ranges import with_ranges
from treewise.table.schema import Column, Kind, Schema, Value, show_value

Categorical = str | Iterable[str | int | bool] | None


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
        return Features(
            Schema(tuple(with_ranges(numbered.columns, frame.matrix)), False), frame.n_rows, frame.matrix
        )
    columns, data = [], {}
    for position, name in enumerate(names):
        column, data[position] = learn_column(frame.cells(position), name, position in chosen)
        columns.append(column)
    return Features(
        Schema(tuple(with_ranges(columns, list(data.values()))), frame.names is not None), frame.n_rows, data
    )


def learn_column(cells: Cells, name: str, as_category: bool) -> tuple[Column, Array]:
    """A training column's kind and categories, and its encoded values."""
    if not as_category and cells.kind != "category":
        return Column(name, cells.kind), cells.data
    categories, values = sorted_categories(cells, name, np.float32)
    return Column(name, "category", categories, ordered=cells.ordered), values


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
    """The values that occur, sorted, and each row's position among them: -1 for a gap, or as a float NaN.

    An ordered column gives all its levels, in its own order.
    """
    cells = _as_categories(cells)
    present = dict.fromkeys(
        cells.distinct if cells.ordered else compress(cells.distinct, cells.occurring().tolist())
    )
    limits.check_limit(
        len(present), limits.MAX_CATEGORIES, f"categories in {name!r}", "Leave the column out."
    )
    if np.inf in present or -np.inf in present:
        raise infinite_value(name)
    categories = tuple(present if cells.ordered else sorted(present))
    code = dict(zip(categories, range(len(categories)), strict=True))
    gap = -1 if dtype is np.int32 else np.nan
    return categories, cells.recoded([code.get(value, gap) for value in cells.distinct], gap, dtype)


def infinite_value(name: str) -> TreewiseError:
    return TreewiseError(
        f"Column {name!r} holds an infinite value. Replace it with a number or leave it empty."
    )


def _as_categories(cells: Cells) -> Cells:
    if cells.kind == "category":
        return cells
    if cells.labelled:
        return cells.labelled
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
    if cells.kind not in ("number", "duration"):
        return Cells("category", codes, [Column("", cells.kind).show(value) for value in distinct.tolist()])
    whole = distinct.dtype.kind == "f" and bool(
        np.all((distinct == np.rint(distinct)) & (np.abs(distinct) < EXACT_INTEGERS))
    )
    return Cells("category", codes, (distinct.astype(np.int64) if whole else distinct).tolist())


def encode(table: Any, schema: Schema, needed: Sequence[int]) -> Features:
    """Encode the `needed` columns of new rows as `schema` says. Other columns may be absent."""
    frame = Frame(table, schema.names)
    positions = locate(frame, schema, needed)
    if frame.matrix is not None and schema.all_numbers:
        return Features(schema, frame.n_rows, frame.matrix)
    row, unseen = frame.only_row(), {}
    data: Any = {} if row is None else np.full(len(schema.columns), np.nan)
    for feature, position in zip(needed, positions, strict=True):
        column = schema.columns[feature]
        if row is None:
            on_numbers = (column.kind == "number" and not column.derived) or int in map(
                type, column.categories[:1]
            )
            data[feature], count = encode_column(frame.cells(position, as_stored=on_numbers), column)
        else:
            data[feature], count = _encode_cell(row[position], column)
        if count:
            unseen[column.name] = count
    return Features(schema, frame.n_rows, data if row is None else data[None], unseen)


def encode_column(cells: Cells, column: Column) -> tuple[Array, int]:
    """The encoded values, and how many of them are a category that `column` does not have."""
    if column.derived:
        moments, _ = encode_column(cells, Column(column.input_name, "datetime"))
        return part_values(moments, column.derived[1]), 0
    if not column.is_category:
        if cells.kind != "category":
            return cells.data if cells.kind == column.kind else _converted(cells, column), 0
        cells = cells.keep_levels(cells.occurring())
        return np.array([*(_parse(level, column) for level in cells.distinct), np.nan]).take(cells.data), 0
    kind, cells = cells.kind, _as_categories(cells)
    if kind in ("date", "datetime", "time"):
        codes = match_categories(
            *([_shortest_time(value) for value in side] for side in (cells.distinct, column.categories))
        )
    else:
        codes = _codes(cells.distinct, column)
    # float32 holds every code below the category limit.
    values = cells.recoded(codes, np.nan, np.float32)
    if np.nan not in codes:
        return values, 0
    return values, int(np.count_nonzero(np.isnan(values)) - np.count_nonzero(cells.gaps()))


def _encode_cell(cell: Any, column: Column) -> tuple[float, int]:
    """`encode_column` for one cell. Text and numbers need no array, since each is its own level."""
    level = plain(cell) if isinstance(cell, (str, float, int, np.generic)) else cell
    if level is None:
        return np.nan, 0
    if column.derived or type(level) not in (str, float, int, bool):
        values, unseen = encode_column(cells_of(np.fromiter([cell], object)), column)
        return values[0], unseen
    if not column.is_category:
        return _parse(level, column), 0
    code = _codes([level], column)[0]
    return code, int(code != code)


def _shortest_time(value: Any) -> str:
    """pandas holds a date as its midnight, and 09:30 is 09:30:00: each pair is the same category."""
    text = str(value).removesuffix(" 00:00:00")
    return text.removesuffix(":00").removeprefix("0") if text.count(":") == 2 else text.removeprefix("0")


def locate(frame: Frame, schema: Schema, needed: Sequence[int]) -> Sequence[int]:
    """Where each of the `needed` columns is in `frame`."""
    if schema.inputs is not schema:
        schema, needed = schema.inputs, list(map(schema.input_of, needed))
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
    names = [schema.columns[feature].input_name for feature in needed]
    refuse_repeats(given, names)
    by_name = {name: position for position, name in enumerate(given)}
    if absent := [name for name in dict.fromkeys(names) if name not in by_name]:
        hint = suggestion(absent[0], by_name.keys() - set(schema.names))
        raise TreewiseError(
            f"The tree tests {', '.join(map(repr, absent))}, which the table does not have.{hint}"
        )
    return [by_name[name] for name in names]


def match_categories(values: Sequence[Any], categories: Sequence[Value]) -> list[float]:
    """Each value's position in `categories`, or NaN. Across types, 1, 1.0 and "1" are the same value."""
    return _codes(values, Column("", "category", tuple(categories)))


def _codes(values: Sequence[Any], column: Column) -> list[float]:
    categories, code = column.categories, column.codes
    if values and categories and isinstance(values[0], str) != isinstance(categories[0], str):
        values, categories = [_untyped(value) for value in values], tuple(map(_untyped, categories))
        code = dict(zip(categories, range(len(categories)), strict=True))
    if len(code) < len(categories):  # "01" and "1" are both categories, so the number 1 is neither
        code = {value: code[value] for value, count in Counter(categories).items() if count == 1}
    if categories and type(categories[0]) is type(categories[-1]) is float:  # training had them rounded
        values = [value if value in code or type(value) is not int else float(value) for value in values]
    return [code.get(value, np.nan) for value in values]


def _untyped(value: Any) -> Any:
    if isinstance(value, str):
        for parse in (int, float):
            with suppress(ValueError):
                return parse(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


def _converted(cells: Cells, column: Column) -> Array:
    """Values of another kind than the column's, where they mean the same."""
    kinds: tuple[Kind, Kind] = (cells.kind, column.kind)
    if set(kinds) == {"number", "duration"} or cells.gaps().all():
        return cells.data
    if kinds == ("date", "datetime"):
        return cells.data * MICROSECONDS_A_DAY
    if kinds == ("datetime", "date"):
        return cells.data // MICROSECONDS_A_DAY
    raise TreewiseError(
        f"Column {column.name!r} holds {cells.kind}s, but the tree was grown on {column.kind}s."
    )


def _parse(level: Value, column: Column) -> float:
    """Text, or a category, as a value of an ordered column."""
    try:
        if column.kind in ("number", "duration"):
            return float(level)
        parsed = (time if column.kind == "time" else datetime).fromisoformat(level)  # type: ignore[arg-type]
        return float(as_number(plain(parsed), column.kind))
    except (TypeError, ValueError, OverflowError):
        raise TreewiseError(
            f"Column {column.name!r} holds {show_value(level)!r}, but the tree was grown on {column.kind}s."
        ) from None
