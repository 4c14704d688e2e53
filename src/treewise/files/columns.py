"""Decide what each column holds, or follow a model's columns, and convert it.

A *stray* is a cell that cannot be read as the rest of its column is, such as "ask Ann" among numbers.
For a model, the rows may come in batches. What is said of a column then covers them all.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, cast

import numpy as np
import polars as pl

from treewise.arrays import Ints
from treewise.errors import TreewiseError
from treewise.files import kinds
from treewise.files.categories import (
    CategoryMatcher,
    clean_categories,
    report_gaps,
    report_joined,
)
from treewise.files.cells import GAPS, is_gap_among_values, tidy
from treewise.files.dates import DateReader, whole_days
from treewise.files.grid import CellGrid, Request
from treewise.files.notes import Note, NoteLog, Places, quoted
from treewise.files.numbers import EXACT_WHOLE, NumberReader, code_reason, narrowed
from treewise.files.options import DateOrder
from treewise.files.parsed import Parsed
from treewise.files.rows import LEAST_ROWS
from treewise.files.times import HOURS, MINUTES, read_times
from treewise.keywords import option
from treewise.table.schema import Kind
from treewise.words import plural


class ColumnRoles(NamedTuple):
    target: str | None
    categorical: Collection[str]
    # Whether those were asked for as "all", and not by name.
    is_all: bool


@dataclass
class _Findings:
    """What one column has shown in the batches so far."""

    # The latest batch, whose notes cover the earlier ones too.
    parsed: Parsed | None = None
    choices: set[Hashable] = field(default_factory=set)
    n_values: int = 0
    n_above_one: int = 0
    n_strays: int = 0
    gaps: set[str] = field(default_factory=set)
    unread: Places = field(default_factory=Places)
    infinite: Places = field(default_factory=Places)
    is_too_long: bool = False


class ColumnConverter:
    """Types the columns of one file. Call `typed` for each batch, and then `report`."""

    def __init__(
        self, first: CellGrid, request: Request, names: Mapping[int, str], roles: ColumnRoles
    ) -> None:
        """Only the columns at the positions in `names` are read. With a model, only its own are changed."""
        self._grid, self._names, self._roles = first, names, roles
        self._options, self._style, self._known = request.options, request.style, request.known
        self._log, self._na_is_gap = request.log, "NA" in first.parsed_gaps.values()
        self._findings: defaultdict[str, _Findings] = defaultdict(_Findings)
        self._matchers: dict[str, CategoryMatcher] = {}
        self._are_new, self._unreadable = True, set[str]()
        self._columns = self._named(first)
        declared = {names[at] for at in first.declared & names.keys() if self._known is None}
        texts = [cells for cells in self._columns if cells.dtype == pl.String and cells.name not in declared]
        # The first rows are the same however many batches there are.
        rows = slice(None if self._known is None else LEAST_ROWS)
        samples = {cells.name: kinds.sample(cells[rows], self._options.gaps) for cells in texts}
        self._kinds = {name: self._known_kind(name) or kinds.likely_kind(samples[name]) for name in samples}
        # Columns that the model does not need still show how the file writes its numbers and dates.
        numeric = {name: samples[name] for name, kind in self._kinds.items() if kind == "number"}
        self.numbers = NumberReader(numeric, first, request)
        self._dates = DateReader(self._options.date_order, self._style.date_order)

    def _named(self, grid: CellGrid) -> list[pl.Series]:
        cells = grid.cells.get_columns()
        columns = [cells[position].alias(name) for position, name in self._names.items()]
        known = self._known or {}
        return [c.cast(pl.String) if c.name in known and c.dtype == pl.Enum else c for c in columns]

    def _known_kind(self, name: str) -> Kind | None:
        if not (column := (self._known or {}).get(name)):
            return None
        is_in_seconds = column.kind == "number" and self._style.units.get(name) in (HOURS, MINUTES)
        return "duration" if is_in_seconds else kinds.known_kind(column)

    def _is_wanted(self, name: str) -> bool:
        return self._known is None or name in self._known

    def whole(self, grid: CellGrid) -> pl.DataFrame:
        """Type and report on a file that is one batch."""
        frame = self.typed(grid)
        frame = self.typed(grid) if self.needs_another_pass() else frame
        self.report(self._log)
        return frame

    def typed(self, grid: CellGrid) -> pl.DataFrame:
        if grid is not self._grid:
            self._grid, self._columns = grid, self._named(grid)
        columns = {cells.name: cells for cells in self._columns}
        texts = [columns[name] for name in self._kinds if self._is_wanted(name)]
        parsed = self.numbers.read(
            [cells for cells in texts if self._kinds[cells.name] == "number"], self._are_new
        )
        dates = [columns[name] for name, kind in self._kinds.items() if kind == "date"]
        if any(self._is_wanted(cells.name) for cells in dates):
            parsed |= self._dates.read(dates, self._are_new)
        words = []
        for cells in texts:
            found = parsed.get(cells.name) or self._as_times(cells)
            if found is None or (values := self._accept(cells, found)) is None:
                words.append(cells)
            else:
                columns[cells.name] = values
        # Last, because the numbers show whether this file writes NA for a gap.
        columns |= {cells.name: self._as_categories(cells) for cells in words}
        columns |= {
            name: self._from_native(cells) for name, cells in columns.items() if name not in self._kinds
        }
        return pl.DataFrame({name: self._finished(column) for name, column in columns.items()})

    def _as_times(self, cells: pl.Series) -> Parsed | None:
        name, kind = cells.name, self._kinds[cells.name]
        if kind not in ("time", "duration"):
            return None
        if self._known is not None:
            return read_times(cells, kind == "duration", self._style.units.get(name))
        parsed = read_times(cells, None, None)
        is_class = name == self._roles.target and parsed.values.dtype == pl.Time
        return None if is_class or name in self._roles.categorical else parsed

    def _accept(self, cells: pl.Series, parsed: Parsed) -> pl.Series | None:
        """The parsed values, or None if the column is better taken as categories."""
        name = cells.name
        values = narrowed(parsed.values) if parsed.values.dtype == pl.Float64 else parsed.values
        gaps = {cell: tidy(cell) for cell in parsed.unread if is_gap_among_values(cell, self._options.gaps)}
        # Words such as "none" do not count against a column, but their rows are named like those of strays.
        words = [cell for cell, gap in gaps.items() if gap and gap not in (self._options.gaps or GAPS)]
        strays = [cell for cell in parsed.unread if cell not in gaps]
        rows = _rows_holding(cells, strays)
        if name in self._unreadable or (
            self._known is None
            and (
                self._is_text(cells, values, words) or (strays and self._has_many_strays(cells, values, rows))
            )
        ):
            return None
        found = self._findings[name]
        found.parsed = parsed
        found.choices.add(parsed.choice)
        found.n_values += values.count()
        found.n_strays += len(rows)
        found.gaps.update(gap for cell, gap in gaps.items() if gap and cell not in words)
        self._na_is_gap |= "NA" in gaps.values()
        rows = _rows_holding(cells, strays + words)
        if len(rows) and self._known and self._known[name].is_category:
            return values.cast(pl.String).scatter(rows, cells.gather(rows))  # to be counted as unseen
        found.unread.add(len(rows), self._places(cells, rows))
        return values

    def _is_text(self, cells: pl.Series, values: pl.Series, words: list[str]) -> bool:
        """Whether the numbers are codes, or what looked like gaps are levels such as "none" and "-"."""
        if values.dtype.is_numeric() and (reason := code_reason(cells, values)):
            self._log.note("codes", f"Kept as text, because {reason[0]}", cells.name, quoted(reason[1]))
            return True
        if not words or values.drop_nulls().n_unique() > kinds.FEW_LEVELS:
            return False
        is_asked = cells.name == self._roles.target or cells.name in self._roles.categorical
        return is_asked or len(_rows_holding(cells, words)) > values.count()

    def _has_many_strays(self, cells: pl.Series, values: pl.Series, rows: Ints) -> bool:
        if cells.name in self._roles.categorical:
            return True
        are_slips, is_surprising = kinds.judge_strays(
            cells.gather(rows), values, cells.name == self._roles.target
        )
        if not are_slips and len(rows) <= values.count():
            (places := Places()).add(len(rows), self._places(cells, rows))
            what = f"Read as categories, because some cells are not {_noun(values)}"
            self._log.add(Note("mixed", what, cells.name, str(places)), is_surprising)
        return not are_slips

    def _as_categories(self, cells: pl.Series) -> pl.Series:
        name, roles = cells.name, self._roles
        if self._known is not None:
            if name not in self._matchers:
                ignore_stops = name == roles.target or not self._style.is_format_1
                self._matchers[name] = CategoryMatcher(
                    self._known[name].categories, self._options, ignore_stops
                )
            return self._matchers[name].matched(cells)
        is_as_written = name == roles.target or (name in roles.categorical and not roles.is_all)
        return clean_categories(cells, self._options, self._log, self._na_is_gap, not is_as_written)

    def _from_native(self, column: pl.Series) -> pl.Series:
        """A column that came with a type, in the type that its text would have had."""
        dtype = column.dtype
        if dtype.is_integer() or (
            isinstance(dtype, pl.Decimal) and not dtype.scale and not self._style.is_format_1
        ):
            if all(abs(cast(int, end or 0)) < EXACT_WHOLE for end in (column.min(), column.max())):
                return column.cast(pl.Int64)
            self._findings[column.name].is_too_long = True
            return column.cast(pl.String)
        if dtype.is_numeric() or dtype == pl.Null:
            return narrowed(column.cast(pl.Float64))
        if dtype == pl.Datetime:
            return whole_days(column.dt.cast_time_unit("us").to_physical().cast(pl.Datetime("us")))
        is_category = self._known_kind(column.name) == "category" or column.name == self._roles.target
        return column.cast(pl.String) if dtype == pl.Time and is_category else column

    def _finished(self, column: pl.Series) -> pl.Series:
        name, dtype = column.name, column.dtype
        if dtype == pl.Duration:
            known = (self._known or {}).get(name)
            if known.kind != "duration" if known else name == self._roles.target:
                return self._finished(narrowed(column.dt.total_microseconds() / 1e6))
        if not dtype.is_numeric():
            return column
        if self._options.gaps:  # -999 also means -999.0, and the number itself in a file that has types
            codes = pl.Series(self._options.gaps).cast(pl.Float64, strict=False).drop_nulls().to_list()
            column = column.set(column.cast(pl.Float64).is_in(codes).fill_null(False), None)
        if dtype == pl.Float64 and not math.isfinite(column.sum()):
            rows = column.is_infinite().arg_true().to_numpy()
            self._findings[name].infinite.add(len(rows), self._places(column, rows))
        if self._style.units.get(name) == "%":
            self._findings[name].n_above_one += int((column.abs() > 1).sum())
        return column

    def _places(self, cells: pl.Series, rows: Ints) -> Iterator[str]:
        return (f"{quoted(str(cells[int(row)]))} in {self._grid.place(row)}" for row in rows)

    def needs_another_pass(self) -> bool:
        """Whether later rows showed that earlier ones were misread. If so, type them all again."""
        if self._known is None or not self._are_new:
            return False
        # These stay text, which encoding reports if the tree tests the column.
        self._unreadable = {
            name
            for name, found in self._findings.items()
            if found.n_strays > found.n_values and not self._known[name].is_category
        }
        if not (self._unreadable or any(len(found.choices) > 1 for found in self._findings.values())):
            return False
        self._are_new = False
        self._findings.clear()
        return True

    @property
    def date_order(self) -> DateOrder | None:
        """The order of the file's dates, where all its columns agree."""
        orders = {found.parsed.date_order for found in self._findings.values() if found.parsed} - {None}
        return orders.pop() if len(orders) == 1 else None

    @property
    def units(self) -> dict[str, str]:
        return {name: f.parsed.unit for name, f in self._findings.items() if f.parsed and f.parsed.unit}

    def report(self, log: NoteLog) -> None:
        """Write the notes on each column in turn, or raise an error if its values cannot be trusted."""
        for position, name in self._names.items():
            if position in self._grid.parsed_gaps:
                report_gaps([self._grid.parsed_gaps[position]], name, log)
            if name in self._matchers:
                report_joined(self._matchers[name].joined, name, log)
            if not (found := self._findings.get(name)):
                continue
            if found.parsed:
                self._refuse_doubts(name, found, found.parsed)
                self._report_parsed(name, found, found.parsed, log)
            if found.is_too_long:
                log.note("codes", "Kept as text, because it has more digits than a number keeps", name)
            if found.infinite.count:  # only an error if the column is used, which is decided later
                log.note("infinity", "Holds an infinite value", name, str(found.infinite))
        place: dict[str | None, int] = {name: position for position, name in self._names.items()}
        log.notes.sort(key=lambda note: place.get(note.column, -1))

    def _refuse_doubts(self, name: str, found: _Findings, parsed: Parsed) -> None:
        if parsed.doubt:
            raise TreewiseError(f"In column {name!r}, {parsed.doubt}")
        trained = self._style.units.get(name, parsed.unit)
        if parsed.unit and trained.casefold() != parsed.unit.casefold():
            raise TreewiseError(
                f"Column {name!r} is in {quoted(parsed.unit)}, but the training file had it in "
                f"{quoted(trained)}. Convert the numbers, and write them with that unit or none."
            )
        is_bare = trained == "%" and not parsed.unit and not self._style.is_format_1
        bounds = self._known[name].bounds if self._known else None
        if is_bare and found.n_above_one > found.n_values / 2 and (not bounds or max(map(abs, bounds)) <= 1):
            raise TreewiseError(
                f"Column {name!r} held percentages in the training file, but here has bare numbers above 1. "
                "Write twelve percent as 12% or as 0.12."
            )

    def _report_parsed(self, name: str, found: _Findings, parsed: Parsed, log: NoteLog) -> None:
        report_gaps(found.gaps, name, log)
        for guess in parsed.guesses:
            log.add(guess, is_doubtful=False)
        for note in parsed.notes:
            log.add(note)
        if count := found.unread.count:
            what = f"Read {plural(count, 'cell')} as missing, because the others are {_noun(parsed.values)}"
            remedy = f"To read the column as categories, pass {option('categorical', [name])}."
            log.note("strays", what, name, str(found.unread), "" if self._known else remedy)


def _noun(values: pl.Series) -> str:
    return (
        "numbers"
        if values.dtype.is_numeric()
        else "dates"
        if values.dtype in (pl.Date, pl.Datetime)
        else "times"
    )


def _rows_holding(cells: pl.Series, texts: list[str]) -> Ints:
    return cells.is_in(texts).arg_true().to_numpy() if texts else np.empty(0, np.intp)
