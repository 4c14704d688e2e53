"""Split CSV and its relatives into cells.

Python's csv module reads the first rows, which settle the layout. Polars reads the rest of a long file,
unless it is irregular: the csv module is more forgiving, and can say on which line a fault lies.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import IO

import numpy as np
import polars as pl

from treewise import threads
from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.files.cells import GAPS, parse_number
from treewise.files.content import Content
from treewise.files.grid import CellGrid, Layout, Request, find_layout, grid_from_rows, trimmed_grid
from treewise.files.header import TextRow
from treewise.files.options import DELIMITER_NAMES

HEAD_BYTES = 100_000
_HEAD_ROWS = 40
# On a tie the comma loses, as it may be a decimal mark.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)
_WHOLE = re.compile(r"(?:(?:-?[0-9]{1,15})?\n)*+")
_DECIMALS = re.compile(r"(?:(?:-?\d*\.?\d+(?:[eE][+-]?\d+)?)?\n)*+")

csv.field_size_limit(2**31 - 1)


def read_delimited(content: Content, request: Request) -> CellGrid:
    """`content` is UTF-8."""
    with io.TextIOWrapper(content.open(), encoding="utf-8-sig", newline="") as lines:
        return _read_lines(lines, content, request)


def _read_lines(lines: IO[str], content: Content, request: Request) -> CellGrid:
    head = lines.readlines(HEAD_BYTES) + list(islice(lines, _HEAD_ROWS + (request.options.header_row or 0)))
    hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
    if hint:
        head[0] = "\n"
    delimiter = request.options.delimiter or (hint[1] if hint else _find_delimiter(head, request))
    names = {character: name for name, character in DELIMITER_NAMES.items()}
    request.log.guess("delimiter", f"The delimiter is {names.get(delimiter, repr(delimiter))}")

    text = "".join(head)
    spaced = delimiter == " " or bool(
        re.search(re.escape(delimiter) + r' +"[^"\r\n' + re.escape(delimiter) + "]", text)
    )
    records = _records(chain(head, lines), delimiter, spaced)
    rows, ends = [], [0]
    for row, end in records:
        rows.append(row)
        ends.append(end)
        if end >= len(head):
            break
    layout = find_layout(rows, request)

    grid = None
    is_long = len(content.data) > len(text.encode()) + 3
    if (
        is_long
        and not spaced
        and delimiter.isascii()
        and layout.width > 1
        and not re.search(r"\r(?!\n)", text)
    ):
        grid = _read_regular(content, ends[layout.start], delimiter, rows[layout.start :], layout, request)
    if grid is None:
        grid = grid_from_rows(rows + [row for row, _ in records], layout, request)
    return replace(grid, delimiter=delimiter)


def _records(lines: Iterator[str], delimiter: str, spaced: bool) -> Iterator[tuple[TextRow, int]]:
    """Each row's cells, and the number of lines read so far."""
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line.strip(" \r\n") + "\n" if delimiter == " " else line

    reader = csv.reader(remembered(), delimiter=delimiter, skipinitialspace=spaced)
    for row in reader:
        if len(taken) > 1:  # a quoted line break, or a stray quote that has swallowed other rows
            try:
                next(csv.reader(taken, delimiter=delimiter, skipinitialspace=spaced, strict=True))
            except csv.Error:
                raise TreewiseError(
                    f'Line {reader.line_num - len(taken) + 1} opens a quote (") that is not closed. '
                    "Close it or remove it."
                ) from None
        taken.clear()
        yield row, reader.line_num


def _find_delimiter(head: list[str], request: Request) -> str:
    """The delimiter that most consistently cuts the lines into several cells."""
    lines = [line for line in head[:100] if line.strip()]
    scores = {}
    for delimiter in _DELIMITERS:
        if any(delimiter in line for line in lines):
            widths = _widths(lines, delimiter)
            width, count = max(Counter(widths).items(), key=lambda item: (item[0] > 1, item[1]))
            if width > 1 and (widths[0] > 1 or count >= len(widths) / 2 or (width > 2 and count > 1)):
                scores[delimiter] = count / len(widths)
    if scores:
        best = max(scores, key=scores.__getitem__)
        numbers = len(lines) > 1 and all(parse_number(line) for line in lines[1:])
        # One column of numbers with decimal commas.
        return ";" if best == "," and "," not in lines[0] and numbers else best
    widths = _widths([line.strip() for line in lines], " ")
    is_aligned = len(widths) > 2 and len(set(widths[1:])) == 1 and widths[1] - widths[0] in (0, 1)
    return " " if is_aligned and widths[0] > 2 and lines[0].strip() not in request.expected else ","


def _widths(lines: list[str], delimiter: str) -> list[int]:
    return [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]


def _read_regular(
    content: Content, skip: int, delimiter: str, head: Sequence[TextRow], layout: Layout, request: Request
) -> CellGrid | None:
    """The rows after the first `skip` lines, or None if Polars cannot make them out."""
    text: dict[str, type[pl.DataType]] = dict.fromkeys(map(str, range(layout.width)), pl.String)
    numbers, gaps = _number_columns(head, layout.width, request)
    if pl.Int64 in numbers.values() and _has_leading_zeros(content, delimiter):
        numbers = {name: dtype for name, dtype in numbers.items() if dtype != pl.Int64}
    for types in (numbers, {}) if numbers else ({},):
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(
                content.path or bytes(content.data),
                glob=False,
                has_header=False,
                skip_lines=skip,
                separator=delimiter,
                schema=text | types,
                null_values={name: gaps[name] for name in types if gaps[name]} or None,
            )
            widths = _row_widths(content, skip, delimiter, cells)
            if len(widths) == cells.height:
                parsed_gaps = {int(name): gaps[name] for name in types if gaps[name]}
                return replace(trimmed_grid(cells, widths, layout, request), parsed_gaps=parsed_gaps)
    return None


def _number_columns(
    head: Sequence[TextRow], width: int, request: Request
) -> tuple[dict[str, type[pl.DataType]], dict[str, str]]:
    """The types of the columns whose first rows can only be plain numbers, and how each spells a gap."""
    options = request.options
    types: dict[str, type[pl.DataType]] = {}
    gaps = {}
    if not request.parse_numbers or options.decimal == "," or options.gaps is not None:
        return {}, {}
    for position, column in enumerate(zip(*(row for row in head if len(row) == width), strict=True)):
        name = str(position)
        gaps[name] = min(GAPS.intersection(column), default="")
        cells = [cell for cell in column if cell != gaps[name]]
        text = "\n".join(cells) + "\n"
        fractions = (parse_number(cell) for cell in cells if "." in cell)
        if any(cells) and _WHOLE.fullmatch(text):
            types[name] = pl.Int64
        elif _DECIMALS.fullmatch(text) and any(number and number.proven_mark for number in fractions):
            types[name] = pl.Float64
    return types, gaps


def _has_leading_zeros(content: Content, delimiter: str) -> bool:
    """Whether any cell starts as 007 does, which would be lost in a number."""

    def search(blocks: list[Array]) -> bool:
        for block in blocks:
            # A loose test comes first, as it takes fewer passes. Line ends and quotes sort below a comma.
            found = block[:-2] <= ord(",")
            if delimiter > ",":
                found |= block[:-2] == ord(delimiter)
            found &= block[1:-1] == ord("0")
            found &= block[2:] >= ord("0")
            at = np.flatnonzero(found)
            if len(at) and (np.isin(block[at], starts) & (block[at + 2] <= ord("9"))).any():
                return True
        return False

    starts = list(f'{delimiter}\n"'.encode())
    blocks = list(content.blocks(overlap=2))
    with threads.team(None, len(blocks) // 16) as team:
        return any(team.map(search, [blocks[part :: team.size] for part in range(team.size)]))


def _row_widths(content: Content, skip: int, delimiter: str, cells: pl.DataFrame) -> Ints:
    """How many cells each row had in the file. Polars refuses a long row, but fills a short one with gaps."""
    full = np.full(cells.height, cells.width)
    if not cells.to_series(-1).has_nulls():
        return full
    start = 0
    for _ in range(skip):
        start = content.data.find(b"\n", start) + 1
    if content.data.find(b'"', start) < 0:
        delimiters = sum(np.count_nonzero(block == ord(delimiter)) for block in content.blocks(start))
        if delimiters == cells.height * (cells.width - 1):
            return full
    others = bytes(set(range(256)) - set(f'{delimiter}"\n'.encode()))
    marks = b"".join(block.tobytes().translate(None, others) for block in content.blocks(start))
    codes = np.frombuffer(marks + b"\n", np.uint8)
    quotes = codes == ord('"')
    unquoted = codes[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(unquoted == ord("\n")), prepend=-1)[: cells.height]
