"""A file's cells as a rectangle with a header: titles, empty rows and footers set aside."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest

import numpy as np
import polars as pl

from treewise import limits
from treewise.arrays import Bools, Ints
from treewise.errors import TreewiseError
from treewise.files.cells import is_gap_among_values, is_number, tidy
from treewise.files.header import FirstRows, TextRow, usual_width
from treewise.files.notes import SHOWN, NoteLog, listing, quoted
from treewise.files.options import ReadOptions
from treewise.files.style import NO_STYLE, Style
from treewise.keywords import option
from treewise.words import plural

_FOOTER_ROWS = 12
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean"
    r"|итого|合计|合計|总计|總計|平均|합계) ?[:：]?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"[*#©]|(sources?|notes?|generated|exported|printed)\b|注|备注|数据来源|出典", re.IGNORECASE
)


@dataclass(frozen=True)
class Request:
    """What the caller knows before the file is opened."""

    options: ReadOptions
    log: NoteLog
    # Names that the header probably has.
    expected: Collection[str] = ()
    # Rows to predict keep their places, even those with every cell empty.
    keep_empty_rows: bool = False
    # Whether a column of plain numbers may skip the stage of being text.
    parse_numbers: bool = False
    style: Style = NO_STYLE
    # A model's categories. A last row that starts with one, such as "Average", is not a footer.
    categories: Collection[object] = ()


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

    def place(self, row: int) -> str:
        return f"row {row + 1}" + ("" if self.lines is None else f" (line {self.lines[row]})")


@dataclass(frozen=True)
class Layout:
    header: list[str]
    # The position of the first row of data.
    start: int
    # The most cells that a row may have.
    width: int


def by_position(columns: Sequence[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(position): column for position, column in enumerate(columns)})


def find_layout(rows: Sequence[TextRow], request: Request) -> Layout:
    """Where the header and the data are, from a file's first `rows`."""
    options, log = request.options, request.log
    if not any(cell.strip() for row in rows for cell in row):
        raise TreewiseError("The file is empty: it has no header and no rows.")
    blank = next(position for position, row in enumerate(rows) if any(map(str.strip, row)))
    top = FirstRows(rows, blank)
    if not options.header:
        first = start = top.first_data_row()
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


def grid_from_rows(rows: Sequence[TextRow], layout: Layout, request: Request) -> CellGrid:
    body = rows[layout.start :]
    widths = np.fromiter(map(len, body), np.int64, len(body))
    if (widths > layout.width).any():
        # A cell too many is reported by its row's width, unless the row is empty.
        widths[[len(row) > layout.width and not any(map(str.strip, row)) for row in body]] = layout.width
        body = [row[: layout.width] for row in body]
    columns = zip_longest([""] * layout.width, *body, fillvalue="")
    cells = by_position(
        [pl.Series([cell or None for cell in column[1:]], dtype=pl.String) for column in columns]
    )
    return trimmed_grid(cells, widths, layout, request)


def trimmed_grid(cells: pl.DataFrame, widths: Ints, layout: Layout, request: Request) -> CellGrid:
    """The rows of data among `cells`. `widths` says how many cells each row had in the file."""
    log, header = request.log, layout.header
    lines = np.arange(cells.height) + layout.start + 1
    needed = max((position + 1 for position, name in enumerate(header) if name.strip()), default=len(header))
    keep = np.ones(cells.height, dtype=bool)
    empty = _rows_equal_to(cells, [""] * layout.width)
    keep[empty] = False
    if len(footer := _footer(cells, keep, widths < needed, request.categories)):
        first = quoted(next(filter(None, _texts(cells, footer[0]))))
        what = f"Skipped {plural(len(footer), 'line')} below the table, from line {lines[footer[0]]}"
        log.note("footer", what, cells=first)
        keep[footer] = False
    if any(header) and len(header) > 1 and len(repeats := _rows_equal_to(cells, header)):
        where = listing([str(line) for line in lines[repeats[:SHOWN]]], len(repeats))
        log.note("repeated_header", f"Skipped the header where it comes again, on line {where}")
        keep[repeats] = False
    ragged = keep & ((widths > layout.width) | ((widths < needed) & (not request.options.pad_rows)))
    if ragged.any():
        raise _ragged(lines[ragged], int(widths[ragged][0]), len(header))
    if request.keep_empty_rows and len(written := _meant_empty(empty, widths, needed, keep, footer)):
        log.note(
            "empty_rows",
            f"Kept {plural(len(written), 'row')} with every cell empty, from line {lines[written[0]]}",
        )
        keep[written] = True
    if skipped := np.count_nonzero(~keep[empty]):
        log.guess("empty_lines", f"Skipped {plural(int(skipped), 'empty line')}")
    grid = CellGrid(
        header, cells if cells.width == len(header) else _without_overflow(cells, header, lines), lines
    )
    return grid if keep.all() else replace(grid, cells=grid.cells.filter(keep), lines=lines[keep])


def _meant_empty(empty: Ints, widths: Ints, needed: int, filled: Bools, footer: Ints) -> Ints:
    """The empty rows that are written out cell by cell, save a run at the end, as spreadsheets leave."""
    written: Ints = empty[np.maximum(widths[empty], 1) >= needed]
    inner: Ints = written[written < np.flatnonzero(filled).max(initial=-1)]
    is_leftover = filled.any() and (len(footer) > 0 or needed == 1 or len(written) - len(inner) > 1)
    return inner if is_leftover else written


def _without_overflow(cells: pl.DataFrame, header: TextRow, lines: Ints) -> pl.DataFrame:
    """Without the empty columns that delimiters at the ends of rows make."""
    empty = _rows_equal_to(cells[:, len(header) :], [""] * (cells.width - len(header)))
    if len(empty) < cells.height:
        raise _ragged(np.delete(lines, empty), cells.width, len(header))
    return cells[:, : len(header)]


def _ragged(lines: Ints, found: int, expected: int) -> TreewiseError:
    others = f" {plural(len(lines) - 1, 'later line')} also differ." if len(lines) > 2 else ""
    remedy = (
        "Put quotes around any cell that holds the delimiter, "
        f"or check {option('delimiter')} and {option('header_row')}."
        if found > expected
        else f"Add the missing cells, or pass {option('pad_rows', True)} "
        "if they are the last ones of the row."
    )
    return TreewiseError(
        f"Line {lines[0]} has {plural(found, 'cell')}, but the table has {plural(expected, 'column')}."
        f"{others} {remedy}"
    )


def _rows_equal_to(cells: pl.DataFrame, texts: TextRow) -> Ints:
    pairs = list(zip(cells, texts, strict=False))
    if any(column.dtype != pl.String and (text or not column.has_nulls()) for column, text in pairs):
        return np.empty(0, np.intp)
    rows: Ints = np.arange(cells.height)
    for column, text in pairs:
        column = column if len(rows) == len(column) else column.gather(rows)
        is_text = column.dtype == pl.String
        equal = column.str.strip_chars().fill_null("") == text.strip() if is_text else column.is_null()
        if not len(rows := rows[equal.to_numpy()]):
            break
    return rows


def _texts(cells: pl.DataFrame, row: int) -> list[str]:
    return ["" if cell is None else tidy(str(cell)) for cell in cells.row(int(row))]


def _footer(cells: pl.DataFrame, filled: Bools, short: Bools, categories: Collection[object]) -> Ints:
    """The last rows, where they are totals or remarks rather than data."""
    rows = np.flatnonzero(filled)
    tail = rows[1:][-_FOOTER_ROWS:]
    # A few lines set apart by an empty one.
    apart = max((row for row in tail if not filled[row - 1]), default=len(filled))
    count = 0
    for row in tail[::-1]:
        if not _is_footer(cells, int(row), bool(short[row]), row >= apart, categories):
            break
        count += 1
    return rows[len(rows) - count :]


def _is_footer(
    cells: pl.DataFrame, row: int, is_short: bool, is_apart: bool, categories: Collection[object]
) -> bool:
    texts = _texts(cells, row)
    position, label = next(((position, text) for position, text in enumerate(texts) if text), (0, ""))
    others = [text for text in texts[position + 1 :] if text]
    is_total = cells.width > 1 and bool(_TOTAL.fullmatch(label))
    is_total = is_total and all(is_number(text) or is_gap_among_values(text) for text in others)
    is_sparse = position == 0 and len(others) <= is_apart and (is_short or len(others) + 2 < cells.width)
    if not (is_total or is_sparse) or is_number(label) or is_gap_among_values(label):
        return False
    above = cells.to_series(position).head(row).drop_nulls().cast(pl.String)
    if label in categories or (above == label).any():
        return False
    under_numbers = len(above) > 0 and is_number(above[0])
    is_phrase = is_short and not label.isalnum()  # one word alone is likelier a row that was cut off
    return is_total or is_phrase or is_apart or under_numbers or bool(_REMARK.match(label))
