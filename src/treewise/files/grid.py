"""A file's cells as a rectangle with a header, and where among its first rows that header is."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from treewise import limits
from treewise.arrays import Ints
from treewise.errors import TreewiseError, folded_name
from treewise.files.cells import is_number
from treewise.files.header import FirstRows, TextRow, usual_width
from treewise.files.notes import NoteLog, quoted
from treewise.files.options import DecimalMark, ReadOptions
from treewise.files.style import NO_STYLE, Style
from treewise.keywords import option
from treewise.table.schema import Column
from treewise.words import plural

# About how much of a file one batch of rows takes.
BATCH_BYTES = 2**22


@dataclass(frozen=True)
class Request:
    """What the caller knows before the file is opened."""

    options: ReadOptions
    log: NoteLog
    # Names that the header probably has.
    expected: Collection[str] = ()
    # A model's columns, which decide the types. Its rows keep their places, even those that are empty.
    known: Mapping[str, Column] | None = None
    # Whether a column of plain numbers may skip the stage of being text.
    parse_numbers: bool = False
    style: Style = NO_STYLE
    # Whether the rows are wanted a batch at a time.
    batched: bool = False


@dataclass(frozen=True, eq=False)
class CellGrid:
    header: list[str]
    # Columns are named by position. They hold text, unless the format has types of its own.
    cells: pl.DataFrame
    # Each row's line in the file, as a spreadsheet would number it. None where a format has no lines.
    lines: Ints | None = None
    delimiter: str | None = None
    # The positions of the columns that the file itself declares to be categories.
    declared: frozenset[int] = frozenset()
    # The texts of a workbook's cells that are stored as fractions, so that their points are decimal points.
    stored_numbers: frozenset[str] = frozenset()
    # For each position that is already parsed as numbers, the spelling that was taken for a gap.
    parsed_gaps: dict[int, str] = field(default_factory=dict)
    # The decimal mark, where the format has one of its own.
    decimal: DecimalMark | None = None
    # How many rows the earlier batches had.
    first_row: int = 0

    def labelled(self, names: Mapping[int, str]) -> pl.DataFrame:
        """Every column of the file. Those that were set aside get a name that no other has."""
        return pl.DataFrame({names.get(at, f" {at + 1}"): column for at, column in enumerate(self.cells)})

    def place(self, row: int) -> str:
        return f"row {self.first_row + row + 1}" + (
            "" if self.lines is None else f" (line {self.lines[row]})"
        )


@dataclass(frozen=True)
class Layout:
    header: list[str]
    # The position of the first row of data.
    start: int
    # The most cells that a row may have.
    width: int


def by_position(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(position): column for position, column in enumerate(columns)})


def note_nested(name: str, log: NoteLog) -> None:
    log.note("nested", f"Left out {name!r}: its cells hold lists, records or raw bytes")


def find_layout(rows: Sequence[TextRow], request: Request) -> Layout:
    """Where the header and the data are, from a file's first `rows`."""
    options, log = request.options, request.log
    if not any(cell.strip() for row in rows for cell in row):
        raise TreewiseError("The file is empty: it has no header and no rows.")
    blank = next(position for position, row in enumerate(rows) if any(map(str.strip, row)))
    top = FirstRows(rows, blank)
    if not options.header:
        first = start = top.first_data_row()
        if options.names and list(map(folded_name, rows[first])) == list(map(folded_name, options.names)):
            start += 1  # the file has these names as its header after all
        header = [""] * usual_width(rows[start : start + 100])
    else:
        first = top.header(request.expected) if options.header_row is None else options.header_row - 1
        if first >= len(rows) or not any(map(str.strip, rows[first])):
            raise TreewiseError(
                f"{option('header_row')} is {first + 1}, but that line is empty or past the end."
            )
        header, start = list(rows[first]), first + 1
        log.guess("header", f"Line {start} names the columns")
        if options.header_row is None and (extra := top.subheadings(start)):
            start += extra
            lines = f"line {start}" if extra == 1 else f"lines {start - 1} and {start}"
            log.note(
                "subheading",
                f"Skipped {lines}, where there seem to be units or a second heading",
                remedy=f"To read it as data, pass {option('header_row', first + 1)}.",
            )
    if options.header_row is None and first > blank:
        title = quoted(next(filter(str.strip, rows[blank])))
        remedy = f"If that is wrong, pass {option('header_row')}."
        log.note("title", f"Skipped {plural(first, 'line')} above the table", None, title, remedy)
    body = [row for row in rows[start : start + 100] if any(map(str.strip, row))]
    if _starts_with_row_names(body, header):
        log.note("row_names", "The header is one name short, so the first column is taken to hold row names")
        header = ["", *header]
    limits.check_limit(len(header), limits.MAX_COLUMNS, "columns", "Are rows and columns swapped?")
    trailing = usual_width([row for row in body if not any(map(str.strip, row[len(header) :]))])
    return Layout(header, start, max(len(header), trailing))


def _starts_with_row_names(body: Sequence[TextRow], header: TextRow) -> bool:
    """R's write.table gives the column of row names no cell in the header."""
    if {len(row) for row in body} != {len(header) + 1} or not any(row[-1].strip() for row in body):
        return False
    names = [row[0] for row in body]
    counts = names == [str(number + 1) for number in range(len(names))]
    return len(set(names)) == len(names) > 2 and (counts or not any(map(is_number, names)))
