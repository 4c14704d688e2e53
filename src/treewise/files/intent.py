"""What a file is read for, and how that names and types its columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from treewise.errors import TreewiseError, match_name
from treewise.files.columns import ColumnConverter, ColumnRoles
from treewise.files.grid import CellGrid, Request
from treewise.files.names import by_order, match_names, name_columns
from treewise.files.notes import NoteLog
from treewise.files.options import ReadOptions
from treewise.files.style import NO_STYLE, Style
from treewise.table.encode import categorical_positions
from treewise.table.schema import Column, Schema, Target


@dataclass(frozen=True)
class Intent:
    """The arguments of `read`."""

    options: ReadOptions
    target: str | None = None
    categorical: tuple[str, ...] = ()
    schema: Schema | None = None
    model_target: Target | None = None
    style: Style = NO_STYLE
    # The most rows that a caller who takes batches has room for.
    batch_rows: int = 2**20

    @cached_property
    def known(self) -> dict[str, Column] | None:
        if self.schema is None:
            return None
        known = {column.name: column for column in self.schema.columns}
        if target := self.model_target:
            known[target.name] = Column(
                target.name, "category" if target.classes else "number", target.classes
            )
        return known

    def request(self, batched: bool = False) -> Request:
        expected = [*([self.target] if self.target else []), *(self.known or ())]
        options = self.style.completed(self.options)
        return Request(options, NoteLog(), expected, self.known, self.schema is None, self.style, batched)

    def names(self, grid: CellGrid, request: Request) -> dict[int, str]:
        if grid.cells.is_empty():
            raise TreewiseError("The file has a header but no rows of data.")
        names = name_columns(grid, request)
        if self.schema is None:
            return names
        if not (self.options.header or self.options.names):
            layouts = self.style.layouts() if self.style.columns else [list(self.schema.names)]
            names = by_order(names, layouts, request.log)
        return match_names(names, request.expected, request.log)

    def header(self, grid: CellGrid, names: Mapping[int, str]) -> list[str]:
        return grid.header if self.options.header else list(names.values())

    def categorical_names(self, names: Mapping[int, str]) -> tuple[str, ...]:
        listed = list(names.values())
        if self._asks_for_all(listed):
            return tuple(name for name in listed if name != self._target_among(listed))
        asked = [(isinstance(name, str) and match_name(name, listed)) or name for name in self.categorical]
        return tuple(listed[position] for position in sorted(categorical_positions(asked, listed)))

    def _asks_for_all(self, names: Sequence[str]) -> bool:
        return "all" in self.categorical and "all" not in names

    def _target_among(self, names: Sequence[str]) -> str | None:
        return self.model_target.name if self.model_target else self.target and match_name(self.target, names)

    def converter(
        self, grid: CellGrid, request: Request, names: Mapping[int, str], positions: Iterable[int] = ()
    ) -> ColumnConverter:
        """For all the columns in `names`, or only those at `positions`."""
        # A model without names takes the columns by position, once they are typed.
        by_position = (
            self.schema and not self.schema.named and set(self.schema.names).isdisjoint(names.values())
        )
        listed, asked = list(names.values()), self.categorical_names(names)
        roles = ColumnRoles(self._target_among(listed), set(asked), self._asks_for_all(listed))
        return ColumnConverter(
            grid,
            replace(request, known=None) if by_position else request,
            {at: names[at] for at in positions or names},
            roles,
        )
