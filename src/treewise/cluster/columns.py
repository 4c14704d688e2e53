"""What a worker does with the columns that it holds. It encodes one when asked, and keeps no copy."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from dask.sizeof import sizeof

from treewise.arrays import Array, Ints
from treewise.cluster.wire import PackedRows
from treewise.table.cells import Cells
from treewise.table.conform import conform
from treewise.table.encode import Features, encode_column, learn_column
from treewise.table.ranges import with_ranges
from treewise.table.schema import Column, Schema

R = TypeVar("R")


@sizeof.register(Cells)  # type: ignore[untyped-decorator]
def _size_of_cells(cells: Cells) -> int:
    """Dask goes by this when it moves a task to its data, or spills data to disk."""
    return cells.data.nbytes


@sizeof.register(Features)  # type: ignore[untyped-decorator]
def _size_of_features(features: Features) -> int:
    return int(sizeof(features.data))


def _taken(cells: Cells, rows: Ints | None) -> Cells:
    return cells if rows is None else cells.take(rows)


def learn(cells: Cells, rows: Ints | None, name: str, as_category: bool) -> Column:
    column, values = learn_column(_taken(cells, rows), name, as_category)
    return with_ranges([column], [values])[0]


@dataclass(frozen=True)
class Encoding:
    """A column is encoded as the first of these describes it, then conformed to each of the others."""

    stages: tuple[Column, ...]

    def apply(self, cells: Cells, rows: Ints | None) -> Features:
        first = self.stages[0]
        values, unseen = encode_column(_taken(cells, rows), first)
        alone = Features(Schema((first,)), len(values), {0: values}, {first.name: unseen} if unseen else {})
        for column in self.stages[1:]:
            alone = conform(alone, Schema((column,)))
        return alone


class LazyColumns(dict[int, Array]):
    """The data of a `Features` whose columns are read once each."""

    def __init__(self, held: Mapping[int, tuple[Cells, Encoding]], rows: Ints | None) -> None:
        self._held, self._rows = held, rows

    def __missing__(self, feature: int) -> Array:
        cells, encoding = self._held[feature]
        return encoding.apply(cells, self._rows).column(0)


def on_column(
    function: Callable[..., R], cells: Cells, encoding: Encoding, rows: Ints | None, *arguments: Any
) -> R:
    return function(encoding.apply(cells, rows).column(0), *arguments)


def encode_rows(held: Mapping[int, tuple[Cells, Encoding]], packed: PackedRows) -> dict[int, Features]:
    """Some rows of one thread's columns."""
    rows = packed.unpack()
    return {feature: encoding.apply(cells, rows) for feature, (cells, encoding) in held.items()}


def join(schema: Schema, n_rows: int, pieces: Sequence[dict[int, Features]]) -> Features:
    """The same rows from every thread, side by side."""
    columns = {feature: alone for piece in pieces for feature, alone in piece.items()}
    unseen = {name: count for alone in columns.values() for name, count in alone.unseen.items()}
    return Features(schema, n_rows, {feature: alone.column(0) for feature, alone in columns.items()}, unseen)
