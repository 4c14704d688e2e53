"""Split CSV and its relatives into cells.

Python's csv module reads the first rows, which settle the layout. Polars reads the rest of a long file,
unless it is irregular: the csv module is more forgiving, and can say on which line a fault lies.
"""

import csv
import io
import re
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from itertools import chain, islice
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from treewise import threads
from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.files import grid
from treewise.files.cells import GAPS, is_number, parse_number
from treewise.files.content import Content
from treewise.files.grid import CellGrid, Request, find_layout
from treewise.files.header import TextRow
from treewise.files.options import DELIMITER_NAMES
from treewise.files.rows import RawRows, data_rows
from treewise.words import plural

HEAD_BYTES = 100_000
_HEAD_ROWS = 40
_BLOCK_LINES = 100_000
# On a tie the comma loses, as it may be a decimal mark.
_DELIMITERS = "\t;|,"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\1*\s*', re.IGNORECASE)
_LONE_RETURN = re.compile(rb"\r[^\n]")
_LIMIT_LOCK = threading.RLock()
_WHOLE = re.compile(r"(?:(?:-?[0-9]{1,15})?\n)*+")
_DECIMALS = re.compile(r"(?:(?:-?\d*\.?\d+(?:[eE][+-]?\d+)?)?\n)*+")


class _Dialect(NamedTuple):
    delimiter: str
    quotechar: str = '"'
    skipinitialspace: bool = False


def read_delimited(lines: IO[str], content: Content | None, request: Request) -> Iterator[CellGrid]:
    """`content` is the same text as UTF-8, if Polars may read it all at once."""
    head = lines.readlines(HEAD_BYTES) + list(islice(lines, _HEAD_ROWS + (request.options.header_row or 0)))
    text = "".join(head)
    if hint := _EXCEL_HINT.fullmatch(head[0]) if head else None:
        head[0] = "\n"
    delimiter = request.options.delimiter or (hint[1] if hint else _find_delimiter(head, request))
    names = {character: name for name, character in DELIMITER_NAMES.items()}
    request.log.guess("delimiter", f"The delimiter is {names.get(delimiter, repr(delimiter))}")
    quote = '"' if request.style.is_format_1 else _find_quote(head[:100], delimiter)
    spaced = re.search(rf"{re.escape(delimiter)} +{quote}[^{quote}\r\n{re.escape(delimiter)}]", text)
    dialect = _Dialect(delimiter, quote, delimiter == " " or bool(spaced))
    rows, ends = _records(head, lines, dialect, 0)
    layout = find_layout(rows, request)
    body, skip = rows[layout.start :], ends[layout.start]

    def parts(line: int) -> Iterator[RawRows]:
        yield RawRows.of(body, layout.width)
        size = min(grid.BATCH_BYTES, _BLOCK_LINES * len(text) // len(head))
        while block := lines.read(size) + lines.readline():
            if block.count(quote) % 2:  # the block seems to end inside a cell
                for more in islice(lines, _HEAD_ROWS):
                    block += more
                    if more.count(quote) % 2:
                        break
            if regular := _read_regular(Content(b"\n" + block.encode()), 1, dialect, layout.width, {}, {}):
                line += block.count("\n")
            else:
                found, counts = _records(io.StringIO(block, newline="").readlines(), lines, dialect, line)
                regular, line = RawRows.of(found, layout.width), line + counts[-1]
            yield regular

    whole, gaps = None, dict[str, str]()
    if content and content.size > len(text.encode()) + 3:
        numbers, gaps = _number_columns(body, layout.width, request)
        if pl.Int64 in numbers.values() and _has_leading_zeros(content, dialect):
            numbers = {name: dtype for name, dtype in numbers.items() if dtype != pl.Int64}
        whole = _read_regular(content, skip, dialect, layout.width, numbers, gaps)
    for found in data_rows([whole] if whole else parts(ends[-1]), layout, request):
        if not request.style.is_format_1 and (content is None or content.data.find(quote.encode()) >= 0):
            _refuse_swallowed_rows(found, dialect)
        parsed = {
            int(at): gaps[at] for at, dtype in found.cells.schema.items() if dtype != pl.String and gaps[at]
        }
        yield replace(found, delimiter=delimiter, parsed_gaps=parsed)


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module's limit on a cell is shared by the whole process, so it is put back."""
    with _LIMIT_LOCK:
        limit = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(limit)


@_long_cells()
def _records(
    block: list[str], later: IO[str], dialect: _Dialect, before: int
) -> tuple[list[TextRow], list[int]]:
    """The rows that start in `block`, and the number of lines before each and after the last.

    The last row may go on into `later`. The file has `before` lines ahead of the block.
    """
    taken: list[str] = []

    def remembered() -> Iterator[str]:
        for line in chain(block, later):
            taken.append(line)
            yield line.strip(" \r\n") + "\n" if dialect.delimiter == " " else line

    reader = csv.reader(remembered(), **dialect._asdict())
    rows: list[TextRow] = []
    ends = [0]
    while ends[-1] < len(block):
        rows.append(next(reader))
        if len(taken) > 1:  # a quoted line break, or a stray quote that has swallowed other rows
            try:
                next(csv.reader(taken, **dialect._asdict(), strict=True))
            except csv.Error:
                raise TreewiseError(
                    f"Line {before + ends[-1] + 1} opens a quote ({dialect.quotechar}) that is not closed. "
                    "Close it or remove it."
                ) from None
        taken.clear()
        ends.append(reader.line_num)
    return rows, ends


def _refuse_swallowed_rows(found: CellGrid, dialect: _Dialect) -> None:
    """Two stray quotes make one cell of all the rows between them, which is valid CSV."""
    cells, delimiter = found.cells, dialect.delimiter

    @cache
    def sample(position: int) -> set[str]:
        return set(cells.to_series(position).head(1000).cast(pl.String).drop_nulls())

    def fits(cell: str, position: int) -> bool:
        return cell in sample(position) or (is_number(cell) and any(map(is_number, sample(position))))

    for position, column in enumerate(cells):
        if column.dtype != pl.String or cells.width == 1:
            continue
        suspects = column.str.contains("\n", literal=True).arg_true()
        is_wide = column.gather(suspects).str.count_matches(delimiter, literal=True) >= cells.width - 1
        for row in suspects.filter(is_wide):
            # What the cell's lines would hold in the other columns, if they were rows.
            text = delimiter * position + column[row] + delimiter * (cells.width - position - 1)
            rows = [line.split(delimiter) for line in text.splitlines() if line.strip()]
            if sum(len(row) == cells.width for row in rows) < 0.9 * len(rows):
                continue
            others = [
                (cell, at)
                for row in rows[:50]
                for at, cell in enumerate(row[: cells.width])
                if cell and at != position
            ]
            if sum(fits(*other) for other in others) > len(others) * (0.25 if len(rows) > 10 else 0.75):
                raise TreewiseError(
                    f"A quote ({dialect.quotechar}) in {found.place(row)} is not closed until "
                    f"{plural(len(rows) - 1, 'line')} later, and those lines look like rows. "
                    "Remove it, or write it twice inside a quoted cell."
                )


def _find_quote(lines: list[str], delimiter: str) -> str:
    """A single quote if that, and not a double one, goes round the cells."""
    text, start = "".join(lines), rf"(?m)(?:^|(?<={re.escape(delimiter)})) *"
    wrapped = len(re.findall(rf"{start}'(?:[^'\n]|'')*' *(?={re.escape(delimiter)}|\r|$)", text))
    is_usual = wrapped >= len(lines) / 3 or bool(re.search(rf"'[^'\n]*' *{re.escape(delimiter)} *'", text))
    is_only = wrapped == len(re.findall(f"{start}'", text)) and not re.search(f'{start}"', text)
    return "'" if wrapped and is_usual and is_only else '"'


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


@_long_cells()
def _widths(lines: list[str], delimiter: str) -> list[int]:
    return [len(row) for row in csv.reader(lines, delimiter=delimiter, skipinitialspace=True)]


def _read_regular(
    content: Content,
    skip: int,
    dialect: _Dialect,
    width: int,
    numbers: dict[str, type[pl.DataType]],
    gaps: dict[str, str],
) -> RawRows | None:
    """The rows after the first `skip` lines, or None if Polars cannot make them out."""
    if (
        dialect.skipinitialspace
        or not dialect.delimiter.isascii()
        or width == 1
        or _LONE_RETURN.search(content.start)
    ):
        return None
    text: dict[str, type[pl.DataType]] = dict.fromkeys(map(str, range(width)), pl.String)
    for types in (numbers, {}) if numbers else ({},):
        with suppress(pl.exceptions.PolarsError):
            cells = pl.read_csv(
                content.path or bytes(content.data),
                glob=False,
                has_header=False,
                skip_lines=skip,
                separator=dialect.delimiter,
                quote_char=dialect.quotechar,
                schema=text | types,
                null_values={name: gaps[name] for name in types if gaps[name]} or None,
            )
            if len(widths := _row_widths(content, skip, dialect, cells)) == cells.height:
                return RawRows(cells, widths)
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


def _has_leading_zeros(content: Content, dialect: _Dialect) -> bool:
    """Whether any cell starts as 007 does, which would be lost in a number."""
    delimiter, quote, _ = dialect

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

    starts = list(f"{delimiter}\n{quote}".encode())
    blocks = list(content.blocks(overlap=2))
    with threads.team(None, len(blocks) // 16) as team:
        return any(team.map(search, [blocks[part :: team.size] for part in range(team.size)]))


def _row_widths(content: Content, skip: int, dialect: _Dialect, cells: pl.DataFrame) -> Ints:
    """How many cells each row had in the file. Polars refuses a long row, but fills a short one with gaps."""
    delimiter, quote, _ = dialect
    full = np.full(cells.height, cells.width)
    if not cells.to_series(-1).has_nulls():
        return full
    start = 0
    for _ in range(skip):
        start = content.data.find(b"\n", start) + 1
    if content.data.find(quote.encode(), start) < 0:
        delimiters = sum(np.count_nonzero(block == ord(delimiter)) for block in content.blocks(start))
        if delimiters == cells.height * (cells.width - 1):
            return full
    others = bytes(set(range(256)) - set(f"{delimiter}{quote}\n".encode()))
    marks = b"".join(block.tobytes().translate(None, others) for block in content.blocks(start))
    codes = np.frombuffer(marks + b"\n", np.uint8)
    quotes = codes == ord(quote)
    unquoted = codes[~(np.logical_xor.accumulate(quotes) | quotes)]
    return np.diff(np.flatnonzero(unquoted == ord("\n")), prepend=-1)[: cells.height]
