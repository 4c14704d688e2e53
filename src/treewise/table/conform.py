"""Fit a column's description to the rows that really train: their categories, and a fill for gaps."""

from dataclasses import replace

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.table.cells import Cells
from treewise.table.encode import Features, encode_column, match_categories
from treewise.table.ranges import with_ranges
from treewise.table.schema import Column, Schema, Value, show_value

# "median", "mean" or "mode" (a category takes its mode under all three), or a constant.
Fill = str | float


def describe(
    values: Array, column: Column, rows: Ints | None, weights: Floats | None, fill: Fill | None
) -> Column:
    """The column as seen in `rows` alone, with the value that `fill` stands for."""
    if rows is not None:
        values = values[rows]
        column = with_ranges([column], [values])[0]
    if fill is None and not column.is_category:
        return column
    known = ~np.isnan(values)
    values, weights = values[known].astype(np.float64), None if weights is None else weights[known]
    if not len(values):
        return column
    if not column.is_category:
        return column if fill is None else replace(column, fill=_ordered_fill(values, weights, column, fill))
    totals = np.bincount(values.astype(np.intp), weights)
    seen = [column.categories[code] for code in np.flatnonzero(totals)]
    is_fixed = column.ordered or column.derived
    categories = list(column.categories) if is_fixed else seen
    stand_in: Value | None = None
    if isinstance(fill, str):
        stand_in = column.categories[int(np.argmax(totals))]
    elif fill is not None and not isinstance(categories[0], bool):
        constant = int(fill) if float(fill).is_integer() else fill
        stand_in = show_value(constant) if isinstance(categories[0], str) else constant
        categories = categories if known.all() or is_fixed else sorted({*categories, stand_in})
    code = float(categories.index(stand_in)) if stand_in in categories else None
    return replace(column, categories=tuple(categories), fill=code)


def _ordered_fill(values: Floats, weights: Floats | None, column: Column, fill: Fill) -> float | None:
    if not isinstance(fill, str):
        return float(fill) if column.kind in ("number", "duration") else None
    if fill == "mean":
        typical = float(np.average(values, weights=weights))
    else:
        distinct, position = np.unique(values, return_inverse=True)
        totals = np.bincount(position, weights)
        below = np.cumsum(totals)
        middle = [below.searchsorted(below[-1] / 2, "left"), below.searchsorted(below[-1] / 2, "right")]
        typical = float(distinct[np.argmax(totals)] if fill == "mode" else (distinct[middle] / 2).sum())
    if column.kind == "duration":
        return typical if typical in values else round(typical, 6)
    if column.kind != "number":
        return float(np.floor(typical))
    return typical if typical in values else float(f"{typical:.15g}")


def conform(features: Features, schema: Schema) -> Features:
    """Re-code categories as `schema` lists them, and put each column's fill in its gaps.

    Any columns that `schema` adds are calendar parts.
    """
    changed, known = {}, features.schema.columns
    for feature, part in enumerate(schema.columns[len(known) :], len(known)):
        source = schema.input_of(feature)
        changed[feature] = encode_column(Cells(known[source].kind, features.column(source)), part)[0]
    for feature in features.data if isinstance(features.data, dict) else range(len(known)):
        values, old, new = features.column(feature), known[feature], schema.columns[feature]
        if new.is_category and not old.is_category:
            changed[feature] = values = encode_column(Cells(old.kind, values), new)[0]
        elif new.categories != old.categories:
            codes = np.append(match_categories(old.categories, new.categories), np.nan)
            changed[feature] = values = codes[np.nan_to_num(values, nan=-1).astype(np.intp)]
        if new.fill is not None and (gaps := np.isnan(values)).any():
            changed[feature] = np.where(gaps, np.float64(new.fill), values)
    return replace(features.with_columns(changed), schema=schema)


def has_gaps(values: Array) -> bool:
    return bool(np.isnan(values).any())
