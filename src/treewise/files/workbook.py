"""Read one sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial

from python_calamine import (
    CalamineError,
    CalamineWorkbook,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from treewise.errors import TreewiseError, folded_name, suggestion
from treewise.files.archive import compacted
from treewise.files.content import check_expansion
from treewise.files.grid import CellGrid, Request, find_layout
from treewise.files.rows import RawRows, data_rows
from treewise.keywords import option
from treewise.table.schema import show_value
from treewise.words import listing

_TOP_ROWS = 40
_DAY = timedelta(days=1)


def read_workbook(data: bytes, request: Request) -> CellGrid:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(compacted(data) if data[:2] == b"PK" else data))
        name = _choose_sheet(book, request)
        try:
            sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        except MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(name, load_merged_cells=False), None
        else:
            merged = sheet.merged_cell_ranges
        check_expansion(sheet.height * sheet.width, len(data))
        values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise TreewiseError(
            f"The file is not a workbook that can be read ({error}). "
            "If it is a zip archive, unpack it. If it has a password, save a copy without one."
        ) from error
    # A cell that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in merged or ():
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]
    # Empty columns to the left would hide where titles and footers start.
    margin = sheet.start[1] if sheet.start else 0
    as_text = partial(_as_text, durations_in_seconds=True) if request.style.is_format_1 else _as_text
    rows = [list(map(as_text, row[margin:])) for row in values]
    # A cell that holds only spaces does not make the table any larger.
    while rows and not any(map(str.strip, rows[-1])) and any(rows[-1]):
        rows.pop()
        while rows and not any(rows[-1]):
            rows.pop()
    while rows and rows[0] and not any(row[-1].strip() for row in rows):
        for texts in rows:
            texts.pop()
    fractions = (cell for row in values for cell in row if isinstance(cell, float) and not cell.is_integer())
    layout = find_layout(rows, request)
    [grid] = data_rows([RawRows.of(rows[layout.start :], layout.width)], layout, request)
    return replace(grid, stored_numbers=frozenset(map(_as_text, fractions)))


def _choose_sheet(book: CalamineWorkbook, request: Request) -> str:
    if request.options.sheet is not None:
        return _named_sheet(str(request.options.sheet), book.sheet_names)
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ] or book.sheet_names
    if len(shown) > 1:
        tops = {name: _top_rows(book, name) for name in shown}
        expected = set(map(folded_name, request.expected))

        def promise(name: str) -> tuple[int, bool]:
            rows = tops[name]
            named = max(
                (len(expected & {folded_name(_as_text(cell)) for cell in row}) for row in rows), default=0
            )
            return named, len(rows) > 1 and len(rows[0]) > 1

        shown = sorted((name for name in shown if tops[name]), key=promise, reverse=True) or shown[:1]
    if len(shown) > 1:
        others = listing([repr(name) for name in shown[1:]])
        request.log.note(
            "sheet",
            f"Read the sheet {shown[0]!r}",
            remedy=f"To read another ({others}), pass {option('sheet')}.",
        )
    else:
        request.log.guess("sheet", f"Read the sheet {shown[0]!r}")
    return shown[0]


def _top_rows(book: CalamineWorkbook, name: str) -> Sequence[Sequence[object]]:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_TOP_ROWS)
    except CalamineError:  # it may not be the sheet that is wanted
        return []


def _named_sheet(wanted: str, names: Sequence[str]) -> str:
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise TreewiseError(
        f"There is no sheet {wanted!r}.{suggestion(wanted, names)} "
        f"The sheets, counted from 1, are {', '.join(map(repr, names))}."
    )


def _as_text(value: object, durations_in_seconds: bool = False) -> str:
    """A cell as a CSV file would have it, so that both are typed by the same rules."""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, timedelta):  # with its days, so that it is not taken for a time of day
        return (
            show_value(value.total_seconds()) if durations_in_seconds else f"{value.days} days {value % _DAY}"
        )
    return show_value(value)
