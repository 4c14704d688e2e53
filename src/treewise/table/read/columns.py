"""Decide what each column holds, or follow a model's schema, and convert it."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import polars as pl

from treewise.errors import TreewiseError
from treewise.table.read.account import SHOWN, counted, listing, quoted
from treewise.table.read.categories import clean_categories, match_categories, report_gaps
from treewise.table.read.cells import GAPS, is_gap_among_values, parse_number, tidy
from treewise.table.read.dates import parse_date, read_dates, whole_days
from treewise.table.read.grid import Grid, Request, by_position
from treewise.table.read.numbers import EXACT_WHOLE, NumberReader, code_reason, narrowed
from treewise.table.read.parsed import Parsed
from treewise.table.schema import Column, Kind

_SAMPLE_ROWS = 40
# A column with no more different values than this may be a set of levels, such as 2, 3, 4 and "5 or more".
_FEW_LEVELS = 10


class Typist:
    """Types the columns of one file."""

    def __init__(
        self,
        grid: Grid,
        request: Request,
        known: Mapping[str, Column] | None,
        categorical: Collection[str],
        target: str | None,
    ) -> None:
        """With `known` columns, those decide the types, and the file's other columns stay as they are."""
        self._grid, self._options, self._account = grid, request.options, request.account
        self._known, self._categorical, self._target = known, set(categorical), target
        self._na_is_gap = False

    def typed(self, frame: pl.DataFrame, declared: Collection[str]) -> pl.DataFrame:
        """`declared` names the columns that the file itself says are categories."""
        columns = {column.name: column for column in frame}
        texts = {name: column for name, column in columns.items() if column.dtype == pl.String}
        columns |= {name: self._from_native(column) for name, column in columns.items() if name not in texts}
        samples = self._samples(frame, [name for name in texts if name not in declared or self._known])
        kinds = {name: self._likely_kind(name, sample) for name, sample in samples.items()}
        numeric = {name: samples[name] for name, kind in kinds.items() if kind == "number"}
        numbers = NumberReader(frame, numeric, self._grid.delimiter, self._options)
        dates = read_dates(
            [texts[name] for name, kind in kinds.items() if kind == "date"], self._options.date_order
        )
        words = []
        for name, cells in texts.items():
            if self._known is not None and name not in self._known:
                continue
            parsed = numbers.read(name) if name in numeric else dates.get(name)
            values = None if parsed is None else self._accept(cells, parsed)
            if values is None:
                words.append(name)
            else:
                columns[name] = values
        if words:
            distinct = by_position([texts[name] for name in words]).select(
                pl.all().drop_nulls().unique().implode()
            )
            for name, levels in zip(words, distinct.row(0), strict=True):
                if name not in declared or self._known:
                    columns[name] = self._as_categories(texts[name], levels)
        return pl.DataFrame(columns)

    def _samples(self, frame: pl.DataFrame, names: Sequence[str]) -> dict[str, list[str]]:
        """Some cells from all over each column, none of them gaps."""
        spread, samples = frame.gather_every(max(1, frame.height // _SAMPLE_ROWS)), {}
        for name in names:
            sample = self._without_gaps(spread[name].to_list())
            if len(sample) < spread.height / 4:
                sample = self._without_gaps(
                    frame[name].unique(maintain_order=True).head(2 * _SAMPLE_ROWS).to_list()
                )
            samples[name] = sample
        return samples

    def _without_gaps(self, cells: list[str | None]) -> list[str]:
        gaps = {cell for cell in set(cells) if cell and not cell[-1].isdigit() and self._is_gap(cell)}
        return [cell for cell in cells if cell and cell not in gaps]

    def _is_gap(self, cell: str) -> bool:
        return is_gap_among_values(cell, self._options.gaps)

    def _likely_kind(self, name: str, sample: list[str]) -> Kind:
        """What is worth trying. The whole column then has to bear it out."""
        if self._known is not None and name in self._known:
            column = self._known[name]
            if not column.is_category:
                return "number" if column.kind == "number" else "date"
            levels = column.categories
            if levels and all(type(level) in (int, float) and abs(level) < EXACT_WHOLE for level in levels):  # type: ignore[arg-type]
                return "number"
            is_dates = levels and all(isinstance(level, str) and _is_iso_day(level) for level in levels)
            return "date" if is_dates else "category"
        enough = len(sample) / 3
        if (
            not sample
            or sum(cell[-1].isdigit() and cell.replace(".", "", 1).lstrip("-").isdigit() for cell in sample)
            > enough
        ):
            return "number"
        counts = {cell: sample.count(cell) for cell in set(sample) if any(map(str.isdigit, cell))}
        if sum(count for cell, count in counts.items() if parse_date(cell)) > enough:
            return "date"
        numbers = {cell: number for cell in counts if (number := parse_number(cell))}
        # 1st, 2nd and 3rd, or 36 months and 60 months, are levels. A measurement takes many values.
        varied = len(numbers) > _FEW_LEVELS or any(number.proven_mark for number in numbers.values())
        plausible = [cell for cell, number in numbers.items() if varied or not number.unit.isalpha()]
        return "number" if sum(counts[cell] for cell in plausible) > enough else "category"

    def _accept(self, cells: pl.Series, parsed: Parsed) -> pl.Series | None:
        """The parsed values, or None if the column is better taken as categories."""
        name, account = cells.name, self._account
        is_number = parsed.values.dtype == pl.Float64
        values = narrowed(parsed.values) if is_number else parsed.values
        gaps = {tidy(cell) for cell in parsed.unread if self._is_gap(cell)} - {""}
        strays = [cell for cell in parsed.unread if not self._is_gap(cell)]
        rows = cells.is_in(strays).arg_true().to_numpy() if strays else np.empty(0, np.intp)
        if self._known is not None:
            if strays and self._known[name].is_category:  # they are counted as unseen values later
                return values.cast(pl.String).scatter(rows, cells.gather(rows))
            if len(rows) > values.count():  # an error follows if the tree tests this column
                return None
        elif not self._is_measurement(cells, values, strays, gaps, rows):
            return None
        if parsed.doubt:
            raise TreewiseError(f"In column {name!r}, {parsed.doubt}")
        self._na_is_gap |= "NA" in gaps
        report_gaps(gaps, name, account)
        for guess in parsed.guesses:
            account.guess(guess, name)
        for note in parsed.notes:
            account.note(note, name)
        if strays:
            account.note(
                f"Read {counted(len(rows), 'cell')} as missing, not being {'a number' if is_number else 'a date'} "
                f"like the rest: {self._places(cells, rows)}."
                + (" To keep them as categories, pass --categorical." if self._known is None else ""),
                name,
            )
        return self._checked(values)

    def _is_measurement(
        self, cells: pl.Series, values: pl.Series, strays: list[str], gaps: set[str], rows: np.ndarray
    ) -> bool:
        name, count = cells.name, values.count()
        if not count:
            # Nothing but gaps, unless they are words such as "none" or labels such as "-".
            return not strays and gaps <= set(self._options.gaps or GAPS)
        if values.dtype.is_numeric() and (reason := code_reason(cells, values)):
            self._account.note(f"Kept as text, because {reason}.", name)
            return False
        if gaps - GAPS and self._options.gaps is None and values.drop_nulls().n_unique() <= _FEW_LEVELS:
            # "none" beside 1 and 2 is a level if it is common, and always if it is a class.
            words = cells.str.strip_chars().is_in(gaps - GAPS).sum()
            if name == self._target or (words > count and words > 2):
                return False
        if not strays:
            return True
        share = len(rows) / (len(rows) + count)
        distinct = values.drop_nulls().n_unique()
        if name in self._categorical:
            return False
        if distinct <= _FEW_LEVELS and count >= 2 * distinct and values.dtype.is_integer():
            is_few = name != self._target and (
                share <= 0.02 or (share <= 0.2 and len(rows) < 2 * len(strays))
            )
        else:
            is_few = share <= 0.2 or (share < 0.5 and len(strays) <= 3)
        if not is_few and share <= 0.5:
            tell = (
                self._account.note
                if share <= 0.25 and (distinct > _FEW_LEVELS or share <= 0.1)
                else self._account.guess
            )
            kind = "numbers" if values.dtype.is_numeric() else "dates"
            tell(
                f"Read as categories, because {len(rows):,} of its cells are not {kind}: {self._places(cells, rows)}.",
                name,
            )
        return is_few

    def _as_categories(self, cells: pl.Series, distinct: list[str]) -> pl.Series:
        if self._known is None:
            return clean_categories(cells, distinct, self._options, self._account, self._na_is_gap)
        known = [level for level in self._known[cells.name].categories if isinstance(level, str)]
        return match_categories(cells, distinct, known, self._options, self._account)

    def _from_native(self, column: pl.Series) -> pl.Series:
        """A column that came with a type, in the type that its text would have had."""
        dtype = column.dtype
        if dtype == pl.Datetime:
            return whole_days(column.dt.cast_time_unit("us").to_physical().cast(pl.Datetime("us")))
        if dtype == pl.Duration:
            return narrowed(column.dt.total_microseconds() / 1e6)
        if dtype == pl.Time:
            return column.cast(pl.String)
        if not (dtype.is_numeric() or dtype == pl.Null):
            return column
        values = column.cast(pl.Float64)
        if dtype.is_integer() and (values.abs() >= EXACT_WHOLE).any():
            self._account.note("Kept as text, because it has more digits than a number keeps.", column.name)
            return column.cast(pl.String)
        return self._checked(narrowed(values))

    def _checked(self, values: pl.Series) -> pl.Series:
        """Infinity is only an error if the column is used, which is decided later. Say here where it is."""
        if values.dtype == pl.Float64 and len(rows := np.flatnonzero(np.isinf(values.to_numpy()))):
            self._account.note(f"Holds an infinite value: {self._places(values, rows)}.", values.name)
        return values

    def _places(self, cells: pl.Series, rows: np.ndarray) -> str:
        return listing(
            [f"{quoted(str(cells[row]))} in {self._grid.place(row)}" for row in rows[:SHOWN].tolist()],
            len(rows),
        )


def _is_iso_day(text: str) -> bool:
    return len(text) == 10 and text[4] == "-" and bool(parse_date(text))
