"""Find the rows of data below the header: empty rows, repeated headers and footers are set aside."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import polars as pl

from treewise.arrays import Bools, Ints
from treewise.errors import TreewiseError
from treewise.files.cells import is_gap_among_values, is_number, tidy
from treewise.files.grid import CellGrid, Layout, Request, by_position
from treewise.files.header import TextRow
from treewise.files.notes import Places, quoted
from treewise.keywords import option
from treewise.table.schema import Column
from treewise.words import plural

# Each batch has at least this many rows, so the first can stand as a sample and the last shows a footer.
LEAST_ROWS = 250
_FOOTER_ROWS = 12
_TOTAL = re.compile(
    r"((grand|sub) ?)?(totals?|sum|summe|gesamt|totale|totaal|average|mean"
    r"|итого|合计|合計|总计|總計|平均|합계) ?[:：]?",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"[*#©]|(sources?|notes?|generated|exported|printed)\b|注|备注|数据来源|出典", re.IGNORECASE
)


class RawRows(NamedTuple):
    cells: pl.DataFrame
    # How many cells each row had in the file.
    widths: Ints

    @staticmethod
    def of(rows: Sequence[TextRow], width: int) -> "RawRows":
        widths = np.fromiter(map(len, rows), np.int64, len(rows))
        if (widths > width).any():
            # A cell too many is reported by its row's width, unless the row is empty.
            widths[[len(row) > width and not any(map(str.strip, row)) for row in rows]] = width
            rows = [row[:width] for row in rows]
        columns = zip_longest([""] * width, *rows, fillvalue="")
        texts = [pl.Series([cell or None for cell in column[1:]], dtype=pl.String) for column in columns]
        return RawRows(by_position(texts), widths)


def data_rows(parts: Iterable[RawRows], layout: Layout, request: Request) -> Iterator[CellGrid]:
    """One grid for all the `parts`, or one for each batch."""
    rows, held = _RowFilter(layout, request), list[RawRows]()
    for part in parts:
        if request.batched and len(held) > 1:
            cells, widths = _joined(held)
            others = [_rows_equal_to(cells, texts) for texts in ([""] * layout.width, layout.header)]
            filled = np.delete(np.arange(cells.height), np.concatenate(others))
            if len(filled) > 2 * LEAST_ROWS:
                cut = int(filled[-LEAST_ROWS]) + 1
                yield rows.grid(cells[:cut], widths[:cut], is_last=False)
                held = [RawRows(cells[cut:], widths[cut:])]
        held.append(part)
    yield rows.grid(*_joined(held), is_last=True)


def _joined(parts: Sequence[RawRows]) -> RawRows:
    if len(parts) == 1:
        return parts[0]
    return RawRows(pl.concat(part.cells for part in parts), np.concatenate([part.widths for part in parts]))


class _RowFilter:
    def __init__(self, layout: Layout, request: Request) -> None:
        self._layout, self._request = layout, request
        self._line, self._n_rows, self._n_empty = layout.start + 1, 0, 0
        self._repeats, self._kept_empty = Places(), Places()

    def grid(self, cells: pl.DataFrame, widths: Ints, is_last: bool) -> CellGrid:
        header, width, known = self._layout.header, self._layout.width, self._request.known
        lines = np.arange(cells.height) + self._line
        needed = max((at + 1 for at, name in enumerate(header) if name.strip()), default=len(header))
        keep = np.ones(cells.height, dtype=bool)
        empty = _rows_equal_to(cells, [""] * width)
        keep[empty] = False
        footer = _footer(cells, keep, widths < needed, (known or {}).values()) if is_last else empty[:0]
        if len(footer):
            what = f"Skipped {plural(len(footer), 'line')} below the table, from line {lines[footer[0]]}"
            self._request.log.note("footer", what, cells=quoted(next(filter(None, _texts(cells, footer[0])))))
            keep[footer] = False
        if any(header) and len(header) > 1 and len(repeats := _rows_equal_to(cells, header)):
            self._repeats.add(len(repeats), map(str, lines[repeats]))
            keep[repeats] = False
        ragged = keep & ((widths > width) | ((widths < needed) & (not self._request.options.pad_rows)))
        if ragged.any():
            raise _ragged(lines[ragged], int(widths[ragged][0]), len(header))
        if known is not None:
            written = _meant_empty(empty, widths, needed, keep, footer)
            self._kept_empty.add(len(written), map(str, lines[written]))
            keep[written] = True
        self._n_empty += int(np.count_nonzero(~keep[empty]))
        self._line += cells.height
        cells = cells if cells.width == len(header) else _without_overflow(cells, header, lines)
        grid = CellGrid(
            header, cells if keep.all() else cells.filter(keep), lines[keep], first_row=self._n_rows
        )
        self._n_rows += grid.cells.height
        if is_last:
            self._report()
        return grid

    def _report(self) -> None:
        log, kept = self._request.log, self._kept_empty
        if self._repeats.count:
            log.note("repeated_header", f"Skipped the header where it comes again, on line {self._repeats}")
        if kept.count:
            log.note(
                "empty_rows",
                f"Kept {plural(kept.count, 'row')} with every cell empty, from line {kept.shown[0]}",
            )
        if self._n_empty:
            log.guess("empty_lines", f"Skipped {plural(self._n_empty, 'empty line')}")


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


def _footer(cells: pl.DataFrame, filled: Bools, short: Bools, known: Collection[Column]) -> Ints:
    """The last rows, where they are totals or remarks rather than data."""
    rows = np.flatnonzero(filled)
    tail = rows[1:][-_FOOTER_ROWS:]
    # A few lines set apart by an empty one.
    apart = max((row for row in tail if not filled[row - 1]), default=len(filled))
    count = 0
    for row in tail[::-1]:
        if not _is_footer(cells, int(row), bool(short[row]), row >= apart, known):
            break
        count += 1
    return rows[len(rows) - count :]


def _is_footer(
    cells: pl.DataFrame, row: int, is_short: bool, is_apart: bool, known: Collection[Column]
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
    if any(label in column.categories for column in known) or (above == label).any():
        return False
    under_numbers = len(above) > 0 and is_number(above[0])
    is_phrase = is_short and not label.isalnum()  # one word alone is likelier a row that was cut off
    return is_total or is_phrase or is_apart or under_numbers or bool(_REMARK.match(label))
