"""Encode the target, and each row's weight, group and time."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from treewise import limits
from treewise.arrays import Array, Floats, Ints, ratio
from treewise.errors import TreewiseError, match_name, suggestion
from treewise.keywords import option
from treewise.table.cells import Cells, cells_of, plain
from treewise.table.encode import match_categories, sorted_categories
from treewise.table.frames import as_array, is_dask, library_of
from treewise.table.schema import Target, Task, Value, show_value


def encode_target(y: Any, task: Task, n_rows: int) -> tuple[Target, Array]:
    """The target's description, and each row's position in its classes (int32) or its number (float64)."""
    name = getattr(y, "name", None)
    name = name if isinstance(name, str) and name else "target"
    cells = target_cells(y, n_rows)
    if task == "regression":
        return Target(name), _numbers(cells, name)
    classes, codes = sorted_categories(cells.keep_levels(cells.occurring()) if cells.ordered else cells, name)
    limits.check_limit(len(classes), limits.MAX_CLASSES, f"classes in {name!r}", "Is this a regression?")
    return Target(name, classes), codes


def target_cells(y: Any, n_rows: int) -> Cells:
    if y is None:
        raise TreewiseError("Treewise requires y to be passed, but the target y is None.")
    y = y.compute() if is_dask(y) else y
    if library_of(y) not in ("pandas", "polars", "pyarrow") or len(getattr(y, "shape", ())) == 2:
        y = as_array(y)
        if y.ndim == 2 and y.shape[1] == 1:
            y = y[:, 0]
        if y.ndim != 1:
            raise TreewiseError(f"y should be a 1d array, one value for each row; got the shape {y.shape}.")
    cells = cells_of(y)
    if len(cells.data) != n_rows:
        raise TreewiseError(f"The table has {n_rows:,} rows but the target has {len(cells.data):,} values.")
    if gaps := np.count_nonzero(cells.gaps()):
        raise TreewiseError(f"The target is missing (NaN) in {gaps:,} rows. Leave those rows out.")
    return cells


def _numbers(cells: Cells, name: str) -> Floats:
    if cells.kind in ("date", "datetime"):
        raise TreewiseError(
            f"Regression needs numbers, but {name!r} holds dates. Predict the days since a start instead."
        )
    if cells.kind == "time":
        raise TreewiseError(
            f"Regression needs numbers, but {name!r} holds times. Predict the hours since midnight instead."
        )
    cells = cells.keep_levels(cells.occurring()) if cells.kind == "category" else cells
    try:
        data = np.array(cells.distinct, dtype=float)[cells.data] if cells.kind == "category" else cells.data
    except ValueError as error:
        raise TreewiseError(f"Regression needs numbers, but {name!r} holds text ({error}).") from None
    numbers = np.asarray(data, dtype=np.float64)
    if not (np.abs(numbers) < 1e140).all():
        raise TreewiseError(
            f"The target {name!r} holds an infinite value, or one too large to square (1e140)."
        )
    return numbers


def encode_groups(groups: Any, n_rows: int) -> Ints:
    """For each row, the position of its group's first row. A row with no group is a group of its own."""
    cells = _one_for_each_row(groups, n_rows, "group")
    cells = cells.labelled or cells
    _, first, position = np.unique(cells.data, return_index=True, return_inverse=True)
    codes: Ints = np.where(cells.gaps(), np.arange(n_rows), first[position])
    return codes


def encode_time(time: Any, n_rows: int) -> Floats:
    """Numbers in the order of the rows' times. A row with no time is the earliest, at minus infinity."""
    cells = _one_for_each_row(time, n_rows, "time")
    if cells.kind == "category" and not cells.ordered:
        raise TreewiseError(
            f"The time must be dates, numbers or ordered categories, but {name_of_column(time) or 'it'!r} "
            "holds text, which has no order."
        )
    return np.where(cells.gaps(), -np.inf, cells.data.astype(np.float64))


def as_rates(counts: Floats, weights: Floats | None, exposure: Any) -> tuple[Floats, Floats]:
    """Each row's count for one unit of exposure, and its weight times its exposure.

    The weighted Poisson deviance of those rates is the deviance of the counts.
    """
    exposure = exposure.compute() if is_dask(exposure) else exposure
    try:
        amounts = np.broadcast_to(np.array(exposure, dtype=np.float64), len(counts))
    except (TypeError, ValueError):
        raise TreewiseError(f"The exposure must be a number for each of the {len(counts):,} rows.") from None
    if len(bad := np.flatnonzero(~((amounts >= 0) & (amounts < 1e100)))):
        raise TreewiseError(
            "An exposure must not be negative, missing or infinite, "
            f"but row {bad[0] + 1:,} has {amounts[bad[0]]}."
        )
    if len(bad := np.flatnonzero((amounts < 1e-100) & (counts != 0))):
        raise TreewiseError(
            f"Row {bad[0] + 1:,} has a count of {counts[bad[0]]:g} but no exposure, so it has no rate. "
            "Correct it or leave it out."
        )
    if not (weighted := amounts * (1.0 if weights is None else weights)).any():
        raise TreewiseError("Every exposure is zero, so there are no rows to learn from.")
    return ratio(counts, amounts), weighted


def name_of_column(column: Any) -> str:
    return name if isinstance(name := getattr(column, "name", None), str) else ""


def _one_for_each_row(column: Any, n_rows: int, what: str) -> Cells:
    column = column.compute() if is_dask(column) else column
    if library_of(column) not in ("pandas", "polars", "pyarrow") or len(getattr(column, "shape", ())) == 2:
        column = as_array(column)
        column = column[:, 0] if column.shape[1:] == (1,) else column
    shape = getattr(column, "shape", None)
    if (shape := (len(column),) if shape is None else shape) != (n_rows,):
        raise TreewiseError(f"Expected one {what} for each of the {n_rows:,} rows, got the shape {shape}.")
    return cells_of(column)


def encode_weights(weights: Any, n_rows: int) -> Floats | None:
    if weights is None:
        return None
    try:
        array = np.array(weights, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise TreewiseError(f"Weights must be numbers ({error}).") from None
    if array.ndim == 0:
        array = np.full(n_rows, array)
    if array.shape != (n_rows,):
        raise TreewiseError(
            f"Expected one weight for each of the {n_rows:,} rows, got the shape {array.shape}."
        )
    if len(bad := np.flatnonzero(~((array >= 0) & (array < 1e100)))):
        raise TreewiseError(
            f"A weight must not be negative, missing or infinite, but row {bad[0] + 1:,} has {array[bad[0]]}."
        )
    if not array.any():
        raise TreewiseError("Every weight is zero, so there are no rows to learn from.")
    return array


def find_class(typed: Any, classes: Sequence[Value], keyword: str) -> Value:
    """The class that was meant, if need be ignoring type, case and spacing."""
    [position] = match_categories([typed], classes)
    if not np.isnan(position):
        return classes[int(position)]
    names = [show_value(label) for label in classes]
    if name := match_name(str(typed), names):
        return classes[names.index(name)]
    listed = f" The classes are {', '.join(map(repr, names[:12]))}{', ...' if names[12:] else '.'}"
    raise TreewiseError(
        f"{option(keyword)}: there is no class {typed!r}.{suggestion(str(typed), names) or listed}"
    )


def find_positive(typed: Any, target: Target) -> int | None:
    """The position of the class of interest: the one `typed`, or else the target's own."""
    if typed is None:
        return target.positive
    if not target.classes:
        raise TreewiseError(f"{option('positive')} needs classes, and {target.name!r} is a number.")
    label = plain(typed)
    return target.classes.index(
        find_class(label if isinstance(label, Value) else str(typed), target.classes, "positive")
    )
