"""Read columns of text as numbers, whatever their decimal marks, thousands marks and units.

Polars casts the plain cells of all columns at once. Only the distinct cells that remain go through Python.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from treewise.table.read.account import quoted
from treewise.table.read.cells import Number, parse_number
from treewise.table.read.grid import by_position
from treewise.table.read.options import DecimalMark, ReadOptions
from treewise.table.read.parsed import Parsed, translated

# Beyond this, neighbouring whole numbers are the same float.
EXACT_WHOLE = 2**53


class NumberReader:
    """Reads the columns of one file, each with what the others show of its decimal mark."""

    def __init__(
        self,
        frame: pl.DataFrame,
        samples: Mapping[str, Sequence[str]],
        delimiter: str | None,
        options: ReadOptions,
    ) -> None:
        """`samples` has some cells of each column that may be read."""
        self._frame, self._delimiter, self._chosen = frame, delimiter, options.decimal
        self._gaps = options.gaps
        self._proven = {name: next(iter(_proofs(sample)), None) for name, sample in samples.items()}
        marks = {mark for mark in self._proven.values() if mark} | (
            {"."} if pl.Float64 in frame.dtypes else set()
        )
        self._file_marks = marks if delimiter else set()
        casts = (self._cast(pl.col(str(position)), *item) for position, item in enumerate(samples.items()))
        self._plain = dict(
            zip(samples, by_position([frame[name] for name in samples]).select(casts), strict=True)
        )

    def _cast(self, cells: pl.Expr, name: str, sample: Sequence[str]) -> pl.Expr:
        """The cells that can be read without a closer look, and null for the rest."""
        if any(cell != cell.strip() for cell in sample):
            cells = cells.str.strip_chars()
        mark = self._chosen or self._proven[name]
        if mark == ",":
            cells = cells.str.replace_many([",", "."], [".", "!"])
        elif mark is None and ("," in self._file_marks or self._delimiter not in (",", None)):
            cells = cells.cast(pl.Int64, strict=False)
        return cells.cast(pl.Float64, strict=False)

    def read(self, name: str) -> Parsed:
        cells, plain = self._frame[name], self._plain.pop(name).alias(name)
        if self._gaps:
            plain = plain.set(cells.str.strip_chars().is_in(self._gaps).fill_null(False), None)
        if plain.null_count() == cells.null_count():
            return Parsed(plain, guesses=_mark_guesses(self._chosen or self._proven[name]))
        rest = cells.filter(plain.is_null()).drop_nulls().unique(maintain_order=True).to_list()
        numbers = self._parse(rest)
        if not numbers:
            return Parsed(plain, rest, _mark_guesses(self._chosen or self._proven[name]))
        # Some numbers are written in another style, which may change what the plain ones mean.
        counts = dict(
            cells.drop_nulls().rename("cell").to_frame().group_by("cell", maintain_order=True).len().rows()
        )
        numbers |= self._parse(cell for cell in counts if cell not in numbers)
        parsed = Parsed(plain)
        numbers = _in_one_unit(numbers, counts, parsed)
        mark = self._decimal_mark(numbers, counts, parsed)
        meanings = {cell: self._value(cell, number, mark) for cell, number in numbers.items()}
        parsed.values = translated(cells, meanings, pl.Float64())
        parsed.unread = [cell for cell in counts if cell not in numbers]
        return parsed

    def _parse(self, cells: Iterable[str]) -> dict[str, Number]:
        gaps = self._gaps or ()
        return {cell: number for cell in cells if (number := parse_number(cell)) and cell.strip() not in gaps}

    def _value(self, cell: str, number: Number, mark: DecimalMark) -> float | None:
        # A workbook's own numbers arrive with points, even among typed-in text with commas.
        return number.value("." if self._delimiter is None and "," not in cell else mark)

    def _decimal_mark(
        self, numbers: dict[str, Number], counts: dict[str, int], parsed: Parsed
    ) -> DecimalMark:
        proofs = {
            number.proven_mark: cell for cell, number in reversed(numbers.items()) if number.proven_mark
        }
        if len(proofs) > 1:
            parsed.notes.append(
                f"Read both points and commas as decimal marks, as in {quoted(proofs['.'])} and {quoted(proofs[','])}."
            )
        unclear = [cell for cell, number in numbers.items() if number.is_ambiguous]
        if self._delimiter is None:
            unclear = [cell for cell in unclear if "," in cell]
        mark = self._chosen or _only(proofs) or (None if proofs else _only(self._file_marks))
        if mark is None and unclear and not proofs and self._is_point_by_custom(unclear, counts):
            mark = "."
        if unclear and mark is None:
            number = numbers[unclear[0]]
            parsed.doubt = (
                f"{quoted(unclear[0])} could be {number.with_point:.15g} or {number.with_comma:.15g}, and the rest of "
                "the file does not say which. Pass --decimal . for the first or --decimal , for the second."
            )
        elif unclear and not (self._chosen or proofs) and (mark == "," or "," in unclear[0]):
            value = numbers[unclear[0]].value(mark or ".")
            parsed.notes.append(
                f"Read {quoted(unclear[0])} as {value:.15g}. If that is wrong, pass --decimal."
            )
        else:
            parsed.guesses += _mark_guesses(mark if proofs else None)
        return mark or "."

    def _is_point_by_custom(self, unclear: list[str], counts: dict[str, int]) -> bool:
        """Whether the delimiter settles it: those who write decimal commas do not put commas between cells."""
        if self._delimiter == ",":
            return True
        # 950 beside 1.200 suggests thousands. A decimal would have been 950.000, or 1.2.
        mixed = any(cell.strip().isdecimal() for cell in counts)
        return self._delimiter != ";" and not mixed and not any("," in cell for cell in unclear)


def _only(marks: Iterable[str | None]) -> DecimalMark | None:
    found = set(marks)
    return "." if found == {"."} else "," if found == {","} else None


def _proofs(cells: Iterable[str]) -> Iterable[DecimalMark]:
    numbers = (parse_number(cell) for cell in cells if "." in cell or "," in cell)
    return (number.proven_mark for number in numbers if number and number.proven_mark)


def _mark_guesses(mark: DecimalMark | None) -> list[str]:
    return ["The decimal mark is a comma."] if mark == "," else []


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
        cell = next(cell for cell, number in numbers.items() if (number.unit if unit else number.currency))
        tell = parsed.notes if unit else parsed.guesses
        tell.append(f"Read the numbers without their {quoted(unit or currency)}, as in {quoted(cell)}.")
    return {cell: number for cell, number in numbers.items() if fits(number)}


def narrowed(values: pl.Series) -> pl.Series:
    """Floats with NaN as a gap, and as Int64 if they are all whole."""
    array = values.to_numpy()
    gaps = np.isnan(array)
    if np.count_nonzero(gaps) > values.null_count():
        values = values.fill_nan(None)
    for part in (slice(100), slice(None)):  # the first rows nearly always settle it
        known = array[part][~gaps[part]]
        if not ((known == np.rint(known)) & (np.abs(known) <= EXACT_WHOLE)).all():
            return values
    return values.cast(pl.Int64) if len(known) else values


def code_reason(cells: pl.Series, values: pl.Series) -> str | None:
    """Why whole numbers are really codes, whose digits must stay as they are."""
    array = values.to_numpy()
    if (np.abs(array) >= EXACT_WHOLE).any() and len(
        long := cells.filter(cells.str.contains(r"^\s*-?\d{16,}\s*$"))
    ):
        return f"{quoted(long[0])} has more digits than a number keeps"
    if not values.dtype.is_integer():
        return None
    zeros = np.count_nonzero(array == 0)
    if not zeros and cells[0] == str(values[0]) and not cells.str.starts_with("0").any():
        return None
    digits = cells.filter(values.is_not_null()).str.strip_chars()
    padded = digits.filter(digits.str.contains(r"^0\d+$"))
    if padded.is_empty() or (len(padded) < len(digits) / 20 and digits.str.len_bytes().n_unique() > 1):
        return None
    # Amounts from a fixed-width file are padded too, but they pile up at zero.
    counts = values.drop_nulls().unique_counts().to_numpy()
    if len(counts) > 10 and zeros == counts.max() >= 10 * np.median(counts):
        return None
    return f"{quoted(padded[0])} starts with a zero"
