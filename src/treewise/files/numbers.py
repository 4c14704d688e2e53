"""Read columns of text as numbers, whatever their decimal marks, thousands marks and units.

Polars casts the plain cells of all columns at once. Only the distinct cells that remain go through Python.
"""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from treewise.files.cells import Number, parse_number
from treewise.files.grid import CellGrid, by_position
from treewise.files.notes import Note, quoted
from treewise.files.options import DecimalMark, ReadOptions
from treewise.files.parsed import Parsed, counts_of, translated
from treewise.files.style import Style
from treewise.keywords import option

# Beyond this, neighbouring whole numbers are the same float.
EXACT_WHOLE = 2**53


class NumberReader:
    """Reads the columns of one file, each with what the others show of its decimal mark."""

    def __init__(
        self,
        columns: Sequence[pl.Series],
        samples: Mapping[str, Collection[str]],
        grid: CellGrid,
        options: ReadOptions,
        style: Style,
    ) -> None:
        """`samples` has some cells of each of the `columns`, and of the file's other columns of numbers."""
        self._grid, self._chosen, self._gaps = grid, options.decimal, options.gaps or ()
        self._proven = {name: _proof(sample) for name, sample in samples.items()}
        # A workbook's own numbers say nothing of how its user types them.
        typed_in = (set(sample) - grid.stored_numbers for sample in samples.values())
        self._file_marks = set(map(_proof, typed_in) if grid.stored_numbers else self._proven.values()) - {
            None
        }
        if grid.delimiter and pl.Float64 in grid.cells.dtypes:
            self._file_marks.add(".")
        # Another delimiter suggests another program or country, and so perhaps another mark.
        if (
            not self._file_marks
            and style.decimal
            and (grid.delimiter == style.delimiter or grid.cells.width == 1)
        ):
            self._file_marks.add(style.decimal)
        self.mark = self._chosen or _only(self._file_marks)
        casts = (
            self._cast(pl.nth(position), column.name, samples[column.name])
            for position, column in enumerate(columns)
        )
        plain = by_position(columns).select(casts)
        self._plain = {
            column.name: cast.alias(column.name) for column, cast in zip(columns, plain, strict=True)
        }

    def _cast(self, cells: pl.Expr, name: str, sample: Collection[str]) -> pl.Expr:
        """The cells that can be read without a closer look, and null for the rest."""
        if any(cell != cell.strip() for cell in sample):
            cells = cells.str.strip_chars()
        mark = self._chosen or self._proven[name]
        if mark == ",":
            cells = cells.str.replace_many([",", "."], [".", "!"])
        elif mark is None and ("," in self._file_marks or self._grid.delimiter != ","):
            cells = cells.cast(pl.Int64, strict=False)
        return cells.cast(pl.Float64, strict=False)

    def read(self, cells: pl.Series) -> Parsed:
        plain = self._plain.pop(cells.name)
        if self._gaps:
            plain = plain.set(cells.str.strip_chars().is_in(self._gaps).fill_null(False), None)
        rest = counts_of(cells.filter(plain.is_null())) if plain.null_count() > cells.null_count() else {}
        if not (numbers := self._parse(rest)):
            return Parsed(
                plain, list(rest), _mark_guesses(self._chosen or self._proven[cells.name], cells.name)
            )
        # Some numbers are written in another style. That may change what the plain ones mean, unless
        # those are the majority and prove their own mark: then one of them can stand for them all.
        plain_cells = cells.filter(plain.is_not_null())
        witness = next((cell for cell in plain_cells.head(100) if _proof([cell])), None)
        is_settled = witness is not None and len(plain_cells) > sum(rest.values())
        counts = rest | ({str(witness): len(plain_cells)} if is_settled else counts_of(plain_cells))
        numbers |= self._parse(cell for cell in counts if cell not in rest)
        parsed = Parsed(plain)
        numbers = _in_one_unit(numbers, counts, parsed)
        stored = self._grid.stored_numbers
        mark = self._decimal_mark(
            {cell: number for cell, number in numbers.items() if cell not in stored}, parsed
        )
        meanings = {cell: number.value("." if cell in stored else mark) for cell, number in numbers.items()}
        values = translated(cells, meanings, pl.Float64())
        parsed.values = values.fill_null(plain) if is_settled else values
        parsed.unread = [cell for cell in counts if cell not in numbers]
        return parsed

    def _parse(self, cells: Iterable[str]) -> dict[str, Number]:
        return {
            cell: number
            for cell in cells
            if (number := parse_number(cell)) and cell.strip() not in self._gaps
        }

    def _decimal_mark(self, numbers: dict[str, Number], parsed: Parsed) -> DecimalMark:
        """The mark for cells such as 1,234: as chosen, or as the column, the file or the delimiter shows."""
        name = parsed.values.name
        proofs = {number.proven_mark: cell for cell, number in numbers.items() if number.proven_mark}
        if len(proofs) > 1:
            examples = " and ".join(map(quoted, proofs.values()))
            parsed.notes.append(
                Note("decimal", "Read both points and commas as decimal marks", name, examples)
            )
        unclear = next((cell for cell, number in numbers.items() if number.is_ambiguous), None)
        if mark := self._chosen or _only(proofs):
            parsed.guesses += _mark_guesses(mark, name)
            return mark
        if unclear is None:
            return "."
        number = numbers[unclear]
        mark = None if proofs else _only(self._file_marks) or self._customary_mark(numbers)
        if mark is None:
            parsed.doubt = (
                f"{quoted(unclear)} could be {number.with_point:.15g} or {number.with_comma:.15g}, and the "
                f"file does not say which. Pass {option('decimal', '.')} for the first or "
                f"{option('decimal', ',')} for the second."
            )
        elif mark == "," or "," in unclear:
            what = f"Took the decimal mark to be a {'comma' if mark == ',' else 'point'}"
            cells = f"{quoted(unclear)} is {number.value(mark):.15g}"
            parsed.notes.append(Note("decimal", what, name, cells, f"If not, pass {option('decimal')}."))
        return mark or "."

    def _customary_mark(self, cells: Collection[str]) -> DecimalMark | None:
        """Those who write decimal commas put semicolons between cells, and hardly ever commas."""
        if self._grid.delimiter == ";" or "," in self._file_marks:
            return None
        # 950 beside 1.200 suggests thousands. A decimal would have been 950.000, or 1.2.
        is_suspect = any("," in cell or cell.strip().isdecimal() for cell in cells)
        return "." if self._grid.delimiter == "," or not is_suspect else None


def _only(marks: Iterable[DecimalMark | None]) -> DecimalMark | None:
    found = set(marks)
    return found.pop() if len(found) == 1 else None


def _proof(cells: Iterable[str]) -> DecimalMark | None:
    numbers = (parse_number(cell) for cell in cells if "." in cell or "," in cell)
    return next((number.proven_mark for number in numbers if number and number.proven_mark), None)


def _mark_guesses(mark: DecimalMark | None, name: str) -> list[Note]:
    return [Note("decimal", "The decimal mark is a comma", name)] if mark == "," else []


def _in_one_unit(numbers: dict[str, Number], counts: dict[str, int], parsed: Parsed) -> dict[str, Number]:
    """The numbers in the column's usual unit and currency. The others cannot be compared with them."""
    units: Counter[str] = Counter()
    currencies: Counter[str] = Counter()
    for cell, number in numbers.items():
        units[number.unit] += counts[cell]
        currencies[number.currency] += counts[cell] * bool(number.currency)
    unit, currency = units.most_common(1)[0][0], currencies.most_common(1)[0][0]

    def fits(number: Number) -> bool:
        # Among percentages, a bare 0.5 may be 50% or 0.5%.
        bare = not number.unit and (unit != "%" or not number.with_point)
        return (number.unit == unit or bare) and number.currency in (currency, "")

    if unit or currency:
        parsed.unit = currency + unit
        cell = next(cell for cell, number in numbers.items() if (number.unit if unit else number.currency))
        tell = parsed.notes if unit else parsed.guesses
        tell.append(Note("unit", "Read the numbers without their unit", parsed.values.name, quoted(cell)))
    return {cell: number for cell, number in numbers.items() if fits(number)}


def narrowed(values: pl.Series) -> pl.Series:
    """Floats with NaN as a gap, and as Int64 if they are all whole."""
    if math.isnan(values.sum()):
        values = values.fill_nan(None)
    for part in (values.head(100), values):  # the first rows nearly always settle it
        known = part.drop_nulls().to_numpy()
        if not ((known == np.rint(known)) & (np.abs(known) <= EXACT_WHOLE)).all():
            return values
    return values.cast(pl.Int64) if len(known) else values


def code_reason(cells: pl.Series, values: pl.Series) -> tuple[str, str] | None:
    """Why whole numbers are really codes, whose digits must stay as they are, and an example."""
    array = values.to_numpy()
    if (np.abs(array) >= EXACT_WHOLE).any() and len(
        long := cells.filter(cells.str.contains(r"^\s*-?\d{16,}\s*$"))
    ):
        return "it has more digits than a number keeps", long[0]
    if not values.dtype.is_integer():
        return None
    zeros = np.count_nonzero(array == 0)
    if cells.str.strip_chars_start().str.starts_with("0").sum() == (cells == "0").sum():
        return None
    digits = cells.filter(values.is_not_null()).str.strip_chars()
    padded = digits.filter(digits.str.contains(r"^0\d+$"))
    if padded.is_empty() or (len(padded) < len(digits) / 20 and digits.str.len_bytes().n_unique() > 1):
        return None
    # Amounts from a fixed-width file are padded too, but they pile up at zero.
    counts = values.drop_nulls().unique_counts().to_numpy()
    if len(counts) > 10 and zeros == counts.max() >= 10 * np.median(counts):
        return None
    return "a cell starts with a zero", padded[0]
