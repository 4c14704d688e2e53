"""Read one sheet of an Excel or OpenDocument workbook."""

import io
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from treewise.errors import TreewiseError, suggestion
from treewise.files.grid import CellGrid, Request, find_layout, grid_from_rows
from treewise.files.notes import listing
from treewise.keywords import option
from treewise.table.schema import show_value

_TOP_ROWS = 40


def read_workbook(data: bytes, request: Request) -> CellGrid:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        is_excel = b"opendocument" not in data[:100]
        sheet = book.get_sheet_by_name(_choose_sheet(book, request), load_merged_cells=is_excel)
        values = sheet.to_python(skip_empty_area=False)
    except CalamineError as error:
        raise TreewiseError(
            f"The file is not a workbook that can be read ({error}). "
            "If it is a zip archive, unpack it. If it has a password, save a copy without one."
        ) from error
    # A cell that is merged down a column belongs to each of its rows.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in values[top + 1 : bottom + 1]:
            row[left : left + 1] = values[top][left : left + 1]
    # Empty columns to the left would hide where titles and footers start.
    margin = sheet.start[1] if sheet.start else 0
    rows = [list(map(_as_text, row[margin:])) for row in values]
    fractions = (cell for row in values for cell in row if isinstance(cell, float) and not cell.is_integer())
    grid = grid_from_rows(rows, find_layout(rows, request), request)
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
        tops = {
            name: book.get_sheet_by_name(name, load_merged_cells=False).to_python(nrows=_TOP_ROWS)
            for name in shown
        }
        expected = set(request.expected)

        def promise(name: str) -> tuple[int, bool]:
            rows = tops[name]
            named = max((len(expected.intersection(map(_as_text, row))) for row in rows), default=0)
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


def _named_sheet(wanted: str, names: Sequence[str]) -> str:
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise TreewiseError(
        f"There is no sheet {wanted!r}.{suggestion(wanted, names)} "
        f"The sheets, counted from 1, are {', '.join(map(repr, names))}."
    )


def _as_text(value: object) -> str:
    """A cell as a CSV file would have it, so that both are typed by the same rules."""
    if isinstance(value, bool):
        return str(value).upper()
    return show_value(value.total_seconds() if isinstance(value, timedelta) else value)
