"""The outcome of trying to read a column of text as numbers, dates or times."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import polars as pl

from treewise.files.notes import Note
from treewise.files.options import DateOrder


@dataclass
class Parsed:
    # Null for a gap, and for a cell that could not be read.
    values: pl.Series
    # The distinct cells that could not be read. Some may spell a gap.
    unread: list[str] = field(default_factory=list)
    # What to tell the user, if the column does turn out to be of this type.
    guesses: list[Note] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    # Why the values cannot be trusted without an option.
    doubt: str | None = None
    date_order: DateOrder | None = None
    unit: str = ""
    # All that was decided from the cells so far. If later cells change it, the earlier ones were misread.
    choice: Hashable = None


class Examples:
    """For each shape of cell, the first such cell and how many there were.

    Cells have the same *shape* if they say the same about how their column is written. So a few
    examples can stand for a column of any length.
    """

    def __init__(self) -> None:
        self._firsts: dict[Hashable, str] = {}
        self.counts: Counter[str] = Counter()

    def add(self, shape: Hashable, cell: str, count: int) -> None:
        self.counts[self._firsts.setdefault(shape, cell)] += count


def translated(cells: pl.Series, meanings: Mapping[str, object], dtype: pl.DataType) -> pl.Series:
    """Each cell's meaning, or null."""
    if not meanings:
        return pl.Series(cells.name, dtype=dtype).extend_constant(None, len(cells))
    new = pl.Series(list(meanings.values()), dtype=dtype)
    return cells.replace_strict(
        pl.Series(list(meanings), dtype=pl.String), new, default=None, return_dtype=dtype
    )


def counts_of(cells: pl.Series) -> dict[str, int]:
    """How often each cell occurs, in the order of the file."""
    present = cells.drop_nulls()
    return dict(
        zip(present.unique(maintain_order=True).to_list(), present.unique_counts().to_list(), strict=True)
    )
