"""Read columns of text as numbers, whatever their decimal marks, thousands marks and units.

A *plain* cell is one that Polars can cast. Only the distinct cells that remain go through Python.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from decimal import Decimal

import numpy as np
import polars as pl

from treewise.files.cells import Number, parse_number
from treewise.files.grid import CellGrid, Request, by_position
from treewise.files.notes import Note, quoted
from treewise.files.options import DecimalMark
from treewise.files.parsed import Examples, Parsed, counts_of, translated
from treewise.keywords import option

# Beyond this, neighbouring whole numbers are the same float.
EXACT_WHOLE = 2**53
_ONLY_MARKS = str.maketrans("", "", "0123456789+- ")


class NumberReader:
    """Reads the columns of one file, each with what the others show of its decimal mark."""

    def __init__(self, samples: Mapping[str, Collection[str]], grid: CellGrid, request: Request) -> None:
        """`samples` has some cells of each of the file's columns of numbers."""
        options, self._style = request.options, request.style
        self._delimiter, self._stored = grid.delimiter, grid.stored_numbers
        self._chosen, self._gaps = options.decimal, options.gaps or ()
        self._padded = {
            name for name, cells in samples.items() if any(cell != cell.strip() for cell in cells)
        }
        # A workbook's own numbers say nothing of how its user types them.
        self._sampled = {
            name: _proofs(c for c in cells if c not in self._stored) for name, cells in samples.items()
        }
        self._file_marks = {next(iter(proofs)) for proofs in self._sampled.values() if proofs}
        if grid.decimal or (grid.delimiter and pl.Float64 in grid.cells.dtypes):
            self._file_marks.add(".")
        # Another delimiter suggests another program or country, and so perhaps another mark.
        is_alike = grid.delimiter == self._style.delimiter or grid.cells.width == 1
        if not self._file_marks and self._style.decimal and is_alike:
            self._file_marks.add(self._style.decimal)
        self.mark = self._chosen or _only(self._file_marks)
        usual: DecimalMark | None = "." if grid.delimiter == "," and "," not in self._file_marks else None
        # The mark of each column's plain cells. With none, only whole numbers are plain.
        self._plain_marks = {
            name: self._chosen or (_only(proofs) if (proofs := _proofs(cells)) else usual)
            for name, cells in samples.items()
        }
        self._examples: defaultdict[str, Examples] = defaultdict(Examples)
        self._plain_counts: Counter[str] = Counter()

    def read(self, columns: Sequence[pl.Series], is_new: bool) -> dict[str, Parsed]:
        """Read by all the cells seen so far. These are added to them if they are new."""
        casts = (
            self._cast(at, cells.name, self._plain_marks[cells.name]) for at, cells in enumerate(columns)
        )
        pairs = zip(columns, by_position(columns).select(casts), strict=True)
        return {cells.name: self._read(cells, plain.alias(cells.name), is_new) for cells, plain in pairs}

    def _cast(self, position: int, name: str, mark: DecimalMark | None) -> pl.Expr:
        """The plain cells as numbers, and null for the rest."""
        cells = pl.nth(position).str.strip_chars() if name in self._padded else pl.nth(position)
        if self._gaps:
            cells = pl.when(~cells.str.strip_chars().is_in(self._gaps)).then(cells)
        if mark == ",":
            cells = cells.str.replace_many([",", "."], [".", "!"])
        elif mark is None:
            cells = cells.cast(pl.Int64, strict=False)
        return cells.cast(pl.Float64, strict=False)

    def _read(self, cells: pl.Series, plain: pl.Series, is_new: bool) -> Parsed:
        name, examples = cells.name, self._examples[cells.name]
        rest, numbers = self._rest(cells, plain)
        if is_new:
            self._plain_counts[name] += plain.count()
            for cell, number in numbers.items():
                traits = number.proven_mark, number.is_ambiguous, "," in cell, cell in self._stored
                examples.add((number.unit, number.currency, not number.with_point, traits), cell, rest[cell])
        parsed, seen = Parsed(plain), self._parse(examples.counts)
        unit, currency = _usual_unit(seen, examples.counts, self._plain_counts[name])
        typed = {c: n for c, n in seen.items() if _is_in_unit(n, unit, currency) and c not in self._stored}
        mark = self._decimal_mark(typed, parsed)
        parsed.unit, parsed.choice = currency + unit, (unit, currency, mark)
        is_share = unit == "%" and not self._style.is_format_1
        if parsed.unit:
            cell = next(cell for cell, number in seen.items() if (number.unit if unit else number.currency))
            what = "Read percentages as fractions of 1" if is_share else "Read the numbers without their unit"
            (parsed.notes if unit else parsed.guesses).append(Note("unit", what, name, quoted(cell)))
        if unit == "%" or self._plain_marks[name] not in (None, mark):  # the plain cells need a closer look
            plain = plain.clear(len(plain))
            rest, numbers = self._rest(cells, plain)
        meanings = {
            cell: number.value("." if cell in self._stored else mark)
            for cell, number in numbers.items()
            if _is_in_unit(number, unit, currency)
        }
        if is_share:  # in decimal, so that 7% is exactly the 0.07 of a workbook
            meanings = {cell: float(Decimal(repr(value)).scaleb(-2)) for cell, value in meanings.items()}
        parsed.values = translated(cells, meanings, pl.Float64()).fill_null(plain) if meanings else plain
        parsed.unread = [cell for cell in rest if cell not in meanings]
        return parsed

    def _rest(self, cells: pl.Series, plain: pl.Series) -> tuple[dict[str, int], dict[str, Number]]:
        """How often each cell that is not plain occurs, and those of them that are numbers."""
        rest = counts_of(cells.filter(plain.is_null())) if plain.null_count() > cells.null_count() else {}
        return rest, self._parse(rest)

    def _parse(self, cells: Iterable[str]) -> dict[str, Number]:
        return {
            cell: number
            for cell in cells
            if (number := parse_number(cell)) and cell.strip() not in self._gaps
        }

    def _decimal_mark(self, numbers: dict[str, Number], parsed: Parsed) -> DecimalMark:
        """The mark for cells such as 1,234: as chosen, or as the column, the file or the delimiter shows."""
        name = parsed.values.name
        proofs = self._sampled[name] | _proofs(numbers)
        if len(proofs) > 1:
            examples = " and ".join(map(quoted, proofs.values()))
            parsed.notes.append(
                Note("decimal", "Read both points and commas as decimal marks", name, examples)
            )
        if mark := self._chosen or _only(proofs):
            if mark == ",":
                parsed.guesses.append(Note("decimal", "The decimal mark is a comma", name))
            return mark
        unclear = next((cell for cell, number in numbers.items() if number.is_ambiguous), None)
        if unclear is None:
            return self._plain_marks[name] or "."
        number = numbers[unclear]
        mark = None if proofs else _only(self._file_marks) or self._customary_mark(numbers, name)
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

    def _customary_mark(self, cells: Collection[str], name: str) -> DecimalMark | None:
        """Those who write decimal commas put semicolons between cells, and hardly ever commas."""
        if self._delimiter == ";" or "," in self._file_marks:
            return None
        # 950 beside 1.200 suggests thousands. A decimal would have been 950.000, or 1.2.
        is_suspect = self._plain_counts[name] or any("," in cell for cell in cells)
        return "." if self._delimiter == "," or not is_suspect else None


def _only(marks: Iterable[DecimalMark | None]) -> DecimalMark | None:
    found = set(marks)
    return found.pop() if len(found) == 1 else None


def _proofs(cells: Iterable[str]) -> dict[DecimalMark, str]:
    """The marks that some cell can only be read with, and such a cell for each."""
    proofs: dict[DecimalMark, str] = {}
    settled = {""}
    for cell in cells:
        marks = cell.translate(_ONLY_MARKS)
        # Cells with the same points and commas, in the same order, cannot prove different marks.
        if marks not in settled and (number := parse_number(cell)) and number.proven_mark:
            proofs.setdefault(number.proven_mark, cell)
            settled.add(marks)
    return proofs


def _usual_unit(numbers: dict[str, Number], counts: Counter[str], n_plain: int) -> tuple[str, str]:
    """The commonest unit and currency. A number in another cannot be compared with the rest."""
    units, currencies = Counter[str](), Counter[str]()
    for cell, number in numbers.items():
        units[number.unit] += counts[cell]
        currencies[number.currency] += counts[cell] * bool(number.currency)
    units[""] += n_plain
    return units.most_common(1)[0][0], max(currencies, key=currencies.__getitem__, default="")


def _is_in_unit(number: Number, unit: str, currency: str) -> bool:
    # Among percentages, a bare 0.5 may be 50% or 0.5%.
    is_bare = not number.unit and (unit != "%" or not number.with_point)
    return (number.unit == unit or is_bare) and number.currency in (currency, "")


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
