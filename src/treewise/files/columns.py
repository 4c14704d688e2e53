"""Decide what each column holds, or follow a model's schema, and convert it."""

import math
from collections.abc import Collection, Mapping
from typing import cast

import numpy as np
import polars as pl

from treewise.arrays import Ints
from treewise.errors import TreewiseError
from treewise.files import kinds
from treewise.files.categories import clean_categories, match_categories, report_gaps
from treewise.files.cells import GAPS, is_gap_among_values, tidy
from treewise.files.dates import read_dates, whole_days
from treewise.files.grid import CellGrid, Request
from treewise.files.notes import SHOWN, Note, listing, quoted
from treewise.files.numbers import EXACT_WHOLE, NumberReader, code_reason, narrowed
from treewise.files.options import DateOrder, DecimalMark
from treewise.files.parsed import Parsed
from treewise.keywords import option
from treewise.table.schema import Column
from treewise.words import plural

# Beside 1,2,3 a cell such as 1,2 is a list of answers too, and beside 2012-13, 2011-12 is a season.
_LOOKALIKES = r"^(\d+(,\d+){2,}|\d{4}[-/]\d\d)$"


class ColumnConverter:
    """Types the columns of one file."""

    def __init__(
        self,
        grid: CellGrid,
        request: Request,
        known: Mapping[str, Column] | None,
        categorical: Collection[str],
        target: str | None,
    ) -> None:
        """With `known` columns, those decide the types, and the file's other columns stay as they are."""
        self._grid, self._options, self._log = grid, request.options, request.log
        self._known, self._categorical, self._target = known, set(categorical), target
        self._style = request.style
        # What the file turns out to use, where all its columns agree.
        self.decimal: DecimalMark | None = None
        self.date_order: DateOrder | None = None
        self.units: dict[str, str] = {}
        self._na_is_gap = "NA" in grid.parsed_gaps.values()

    def typed(self, names: Mapping[int, str]) -> pl.DataFrame:
        """The columns at the positions that `names` has, under those names."""
        known, cells = self._known, self._grid.cells.get_columns()
        columns = {name: cells[position].alias(name) for position, name in names.items()}
        declared = {names[position] for position in self._grid.declared & names.keys() if known is None}
        texts = {
            name: column
            for name, column in columns.items()
            if column.dtype == pl.String and name not in declared
        }
        columns |= {name: self._from_native(column) for name, column in columns.items() if name not in texts}
        for position in self._grid.parsed_gaps.keys() & names.keys():
            report_gaps([self._grid.parsed_gaps[position]], names[position], self._log)
        samples = {name: kinds.sample(column, self._options.gaps) for name, column in texts.items()}
        likely = {
            name: kinds.known_kind(known[name]) if known and name in known else kinds.likely_kind(sample)
            for name, sample in samples.items()
        }
        # Columns that the model does not need still show how the file writes its numbers and dates.
        wanted = [column for name, column in texts.items() if known is None or name in known]
        numbers = NumberReader(
            [column for column in wanted if likely[column.name] == "number"],
            {name: sample for name, sample in samples.items() if likely[name] == "number"},
            self._grid,
            self._options,
            self._style,
        )
        dates = read_dates(
            [texts[name] for name in texts if likely[name] == "date"],
            self._options.date_order,
            self._style.date_order,
        )
        orders = {parsed.date_order for parsed in dates.values()} - {None}
        self.decimal = numbers.mark
        self.date_order = orders.pop() if len(orders) == 1 else None
        words = []
        for column in wanted:
            parsed = numbers.read(column) if likely[column.name] == "number" else dates.get(column.name)
            if parsed is None or (values := self._accept(column, parsed)) is None:
                words.append(column)
            else:
                columns[column.name] = values
        # Last, because the numbers show whether this file writes NA for a gap.
        columns |= {column.name: self._as_categories(column) for column in words}
        return pl.DataFrame({name: self._without_gap_codes(column) for name, column in columns.items()})

    def _without_gap_codes(self, column: pl.Series) -> pl.Series:
        """--gaps -999 also means -999.0, and the number itself in a file that has types."""
        if not (self._options.gaps and column.dtype.is_numeric()):
            return column
        codes = pl.Series(self._options.gaps).cast(pl.Float64, strict=False).drop_nulls().to_list()
        return column.set(column.cast(pl.Float64).is_in(codes).fill_null(False), None)

    def _accept(self, cells: pl.Series, parsed: Parsed) -> pl.Series | None:
        """The parsed values, or None if the column is better taken as categories."""
        name, log = cells.name, self._log
        is_number = parsed.values.dtype == pl.Float64
        values = narrowed(parsed.values) if is_number else parsed.values
        gaps = {cell: tidy(cell) for cell in parsed.unread if is_gap_among_values(cell, self._options.gaps)}
        # Words such as "none" do not count against a column, but their rows are named like those of strays.
        words = [cell for cell, gap in gaps.items() if gap and gap not in (self._options.gaps or GAPS)]
        strays = [cell for cell in parsed.unread if cell not in gaps]
        rows = _rows_holding(cells, strays)
        if self._known is None:
            if self._is_text_after_all(cells, values, words) or (
                strays and self._has_many_strays(cells, values, rows)
            ):
                return None
        elif len(rows) > values.count() and not self._known[name].is_category:
            return None  # encoding then reports the text, with the column's name
        if parsed.doubt:
            raise TreewiseError(f"In column {name!r}, {parsed.doubt}")
        if parsed.unit:
            self.units[name], trained = parsed.unit, self._style.units.get(name, parsed.unit)
            if trained.casefold() != parsed.unit.casefold():
                raise TreewiseError(
                    f"Column {name!r} is in {quoted(parsed.unit)}, but the training file had it in "
                    f"{quoted(trained)}. Convert the numbers, and write them with that unit or none."
                )
        self._na_is_gap |= "NA" in gaps.values()
        report_gaps({gap for cell, gap in gaps.items() if gap and cell not in words}, name, log)
        for guess in parsed.guesses:
            log.add(guess, is_doubtful=False)
        for note in parsed.notes:
            log.add(note)
        rows = _rows_holding(cells, strays + words)
        if len(rows) and self._known and self._known[name].is_category:
            return values.cast(pl.String).scatter(rows, cells.gather(rows))  # to be counted as unseen
        if len(rows):
            kind = "numbers" if is_number else "dates"
            remedy = f"To read the column as categories, pass {option('categorical', [name])}."
            what = f"Read {plural(len(rows), 'cell')} as missing, because the others are {kind}"
            log.note("strays", what, name, self._places(cells, rows), "" if self._known else remedy)
        return self._checked(values)

    def _is_text_after_all(self, cells: pl.Series, values: pl.Series, words: list[str]) -> bool:
        """Whether the numbers are codes, or what looked like gaps are levels such as "none" and "-"."""
        if values.dtype.is_numeric() and (reason := code_reason(cells, values)):
            self._log.note("codes", f"Kept as text, because {reason[0]}", cells.name, quoted(reason[1]))
            return True
        if not words or values.drop_nulls().n_unique() > kinds.FEW_LEVELS:
            return False
        is_asked = cells.name == self._target or cells.name in self._categorical
        return is_asked or len(_rows_holding(cells, words)) > values.count()

    def _has_many_strays(self, cells: pl.Series, values: pl.Series, rows: Ints) -> bool:
        """Whether the cells in `rows`, which could not be read, are too many or too regular to be slips."""
        if cells.name in self._categorical:
            return True
        strays, share = cells.gather(rows), len(rows) / (len(rows) + values.count())
        distinct, spellings = values.drop_nulls().n_unique(), strays.n_unique()
        are_levels = distinct <= min(kinds.FEW_LEVELS, values.count() / 2) and values.dtype.is_integer()
        if are_levels:  # "5 or more" beside 2, 3 and 4 comes again and again
            are_slips = share <= 0.02 or (share <= 0.2 and len(rows) < 2 * spellings)
            are_slips, is_surprising = are_slips and cells.name != self._target, share <= 0.2
        else:
            are_slips = share <= 0.2 or (share < 0.5 and spellings <= 3)
            # Whole numbers among many different words are codes, such as tickets.
            is_surprising = share <= 0.25 or spellings <= kinds.FEW_LEVELS or not values.dtype.is_integer()
        if are_slips and strays.str.contains(_LOOKALIKES).sum() <= values.count() / 100:
            return False
        if share <= 0.5:
            kind = "numbers" if values.dtype.is_numeric() else "dates"
            what = f"Read as categories, because some cells are not {kind}"
            self._log.add(Note("mixed", what, cells.name, self._places(cells, rows)), is_surprising)
        return True

    def _as_categories(self, cells: pl.Series) -> pl.Series:
        if self._known is None:
            return clean_categories(cells, self._options, self._log, self._na_is_gap)
        known = [level for level in self._known[cells.name].categories if isinstance(level, str)]
        return match_categories(cells, known, self._options, self._log)

    def _from_native(self, column: pl.Series) -> pl.Series:
        """A column that came with a type, in the type that its text would have had."""
        dtype = column.dtype
        if dtype.is_integer():
            if all(abs(cast(int, end or 0)) < EXACT_WHOLE for end in (column.min(), column.max())):
                return column.cast(pl.Int64)
            self._log.note(
                "codes", "Kept as text, because it has more digits than a number keeps", column.name
            )
            return column.cast(pl.String)
        if dtype.is_numeric() or dtype == pl.Null:
            return self._checked(narrowed(column.cast(pl.Float64)))
        if dtype == pl.Datetime:
            return whole_days(column.dt.cast_time_unit("us").to_physical().cast(pl.Datetime("us")))
        if dtype == pl.Duration:
            return narrowed(column.dt.total_microseconds() / 1e6)
        return column.cast(pl.String) if dtype == pl.Time else column

    def _checked(self, values: pl.Series) -> pl.Series:
        """Infinity is only an error if the column is used, which is decided later. Say here where it is."""
        is_suspect = values.dtype == pl.Float64 and not math.isfinite(values.sum())
        if is_suspect and len(rows := values.is_infinite().arg_true().to_numpy()):
            self._log.note("infinity", "Holds an infinite value", values.name, self._places(values, rows))
        return values

    def _places(self, cells: pl.Series, rows: Ints) -> str:
        places = [f"{quoted(str(cells[row]))} in {self._grid.place(row)}" for row in rows[:SHOWN].tolist()]
        return listing(places, len(rows))


def _rows_holding(cells: pl.Series, texts: list[str]) -> Ints:
    return cells.is_in(texts).arg_true().to_numpy() if texts else np.empty(0, np.intp)
