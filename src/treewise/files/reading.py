"""What reading a file gives: the typed table, and an account of how it was read."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from treewise.files.style import NO_STYLE, Style
from treewise.table.schema import Kind, show_value

_EXAMPLES = 3
_EXAMPLE_ROWS = 300
_KINDS: dict[object, Kind] = {
    pl.Date: "date",
    pl.Datetime: "datetime",
    pl.Time: "time",
    pl.Duration: "duration",
}


@dataclass(frozen=True)
class ColumnReport:
    name: str
    kind: Kind
    gaps: int
    distinct: int
    examples: tuple[str, ...]
    guesses: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Reading:
    frame: pl.DataFrame
    # Guesses that the user should hear of without asking.
    notes: list[str]
    # Every guess about the file as a whole (format, encoding, delimiter, header), and about each column.
    guesses: list[str]
    column_guesses: dict[str, list[str]]
    # The columns that `categorical` asked for. Those that hold only numbers are still numbers in `frame`.
    categorical: tuple[str, ...]
    # The user's own names for the columns of `cells`, which may be blank or repeated.
    header: list[str]
    load_cells: Callable[[], pl.DataFrame] = field(repr=False)
    style: Style = NO_STYLE

    @cached_property
    def cells(self) -> pl.DataFrame:
        """The user's own cells, with a row for each row of `frame`."""
        return self.load_cells()

    @cached_property
    def columns(self) -> list[ColumnReport]:
        categorical = set(self.categorical)
        return [
            report_on(column, column.name in categorical, self.column_guesses.get(column.name, ()))
            for column in self.frame
        ]


def report_on(column: pl.Series, as_category: bool, guesses: Iterable[str]) -> ColumnReport:
    present = column.drop_nulls()
    examples = islice(dict.fromkeys(present.head(_EXAMPLE_ROWS).to_list()), _EXAMPLES)
    return ColumnReport(
        column.name,
        "category" if as_category else kind_of(column.dtype),
        column.null_count(),
        _count_distinct(present),
        tuple(map(show_value, examples)),
        tuple(guesses),
    )


def _count_distinct(values: pl.Series) -> int:
    if values.is_empty() or not values.dtype.is_numeric():
        return values.n_unique()
    ordered = np.sort(values.to_numpy())  # several times quicker than hashing
    return 1 + int(np.count_nonzero(ordered[1:] != ordered[:-1]))


def kind_of(dtype: pl.DataType) -> Kind:
    if dtype.is_numeric():
        return "number"
    return _KINDS.get(dtype.base_type(), "category")
