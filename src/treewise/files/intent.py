"""What a file is read for, and how that names and types its columns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from treewise.errors import TreewiseError
from treewise.files.columns import ColumnConverter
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

    def request(self) -> Request:
        return Request(
            self.style.completed(self.options),
            NoteLog(),
            expected=[*([self.target] if self.target else []), *(self.known or ())],
            keep_empty_rows=self.schema is not None,
            parse_numbers=self.schema is None,
            style=self.style,
            categories={level for column in (self.known or {}).values() for level in column.categories},
        )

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

    def categorical_names(self, names: Mapping[int, str]) -> tuple[str, ...]:
        listed = list(names.values())
        if "all" in self.categorical and "all" not in listed:
            return tuple(name for name in listed if name != self.target)
        return tuple(listed[position] for position in sorted(categorical_positions(self.categorical, listed)))

    def converter(self, grid: CellGrid, request: Request, names: Mapping[int, str]) -> ColumnConverter:
        # A model without names takes the columns by position, once they are typed.
        by_position = (
            self.schema and not self.schema.named and set(self.schema.names).isdisjoint(names.values())
        )
        return ColumnConverter(
            grid, request, None if by_position else self.known, self.categorical_names(names), self.target
        )
