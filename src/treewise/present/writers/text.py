"""Blocks as styled lines, for a terminal and for print()."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from treewise.present import document
from treewise.present.document import GUTTER, Bar, Block, Formula, Line, Row, Span, Table, aside, span_of
from treewise.words import printable

TERM_BREAK = re.compile(r" (?=[-+] )")  # a formula breaks only between its terms
_STYLES = {
    "chosen": "bold green",
    "verdict": "bold green",
    "out": "dim",
    "remark": "dim",
    "warning": "yellow",
}
_RULE_WIDTH = 78
_REMARK_WIDTH = 56
_NARROWEST = 9


def to_text(blocks: Iterable[Block]) -> str:
    return "\n".join("".join(span.text for span in line) for line in lay_out(blocks))


def lay_out(blocks: Iterable[Block], width: int | None = None) -> Iterator[Line]:
    """Paragraphs, formulas and cells are wrapped to `width`, if there is one."""
    for position, block in enumerate(blocks):
        if position and isinstance(block, document.Section):
            yield from ([], [aside("─" * min(width or _RULE_WIDTH, _RULE_WIDTH))])
        yield from _lines(block, width or sys.maxsize)


def _lines(block: Block, width: int) -> Iterator[Line]:
    match block:
        case document.Section(title, blocks, label):
            yield [
                *([Span(label, "bold cyan"), Span(GUTTER)] if label else []),
                Span(printable(title), "bold"),
            ]
            lines = [line for inner in blocks for line in _in_section(inner, width)]
            yield from lines[:-1] if lines[-1:] == [[]] else lines
        case document.Subsection(title, blocks, chosen):
            yield from ([], [Span(GUTTER), Span(printable(title), _STYLES["chosen"] if chosen else "bold")])
            names = max((len(inner.name) for inner in blocks if isinstance(inner, Formula)), default=0)
            room = width - 2 * len(GUTTER)
            for inner in blocks:
                lines = list(
                    _formula(inner, room, names) if isinstance(inner, Formula) else _lines(inner, room)
                )
                yield from _indented(lines)
        case document.Details(title, blocks):
            yield from _indented([[aside(printable(title))], *lay_out(blocks, width - len(GUTTER))])
        case Table():
            yield from _table(block, width)
        case document.Metrics(items):
            yield from _table(Table((), list(_metric_rows(items)), "<><"), width)
        case Formula():
            yield from _formula(block, width)
        case document.Listing(texts):
            yield from _indented([Span(printable(text))] for text in texts)
        case document.Legend(keys):
            yield from _lines(document.Paragraph(f"Classes: {'; '.join(name for _, name in keys)}"), width)
        case document.Image(_, description):
            yield from _lines(document.remark(f"(Picture: {description})"), width)
        case document.Paragraph(text, style):
            wrapped = _wrapped(printable(text).split(" "), width - len(GUTTER))
            yield from _indented([Span(line, _STYLES.get(style, ""))] for line in wrapped)
        case _:
            spans = block if isinstance(block, list) else [span_of(block)]
            yield [Span(printable(span.text), span.style) for span in spans]


def _in_section(block: Block, width: int) -> Iterable[Line]:
    return ([], *_lines(block, width), []) if isinstance(block, Table) else _lines(block, width)


def _indented(lines: Iterable[Line]) -> Iterator[Line]:
    return ([Span(GUTTER), *line] if line else line for line in lines)


def _metric_rows(items: Sequence[document.Metric]) -> Iterator[list[document.Cell]]:
    for position, item in enumerate(items):
        first, *rest = _wrapped(item.remark.split(" "), _REMARK_WIDTH)
        yield [item.name, Span(item.value, "" if position else "bold"), aside(first)]
        for more in rest:
            yield ["", "", aside(more)]


def without_bars(table: Table) -> Table:
    """The table less its columns of bars, which only a page can draw."""
    body = table.body
    kept = [at for at in range(len(table.align)) if not any(isinstance(row.cells[at], Bar) for row in body)]
    rows = [Row([row.cells[at] for at in kept], row.style) for row in body]
    header = [table.header[at] for at in kept] if table.header else []
    return Table(header, rows, "".join(table.align[at] for at in kept))


def _table(table: Table, width: int) -> Iterator[Line]:
    table = without_bars(table)
    header = Row([aside(cell) if isinstance(cell, str) else cell for cell in table.header])
    cells = [
        [
            Span(printable(span.text), span.style or _STYLES.get(row.style, ""))
            for span in map(span_of, row.cells)
        ]
        for row in (header, *table.body)
        if row.cells
    ]
    rows: list[Sequence[Span]] = []
    rooms = _rooms(cells, width)
    for row in cells:
        parts = (
            [Span(text, cell.style) for text in _wrapped(cell.text.split(" "), room)]
            for cell, room in zip(row, rooms, strict=True)
        )
        rows += zip_longest(*parts, fillvalue=Span(""))
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    for spans in rows:
        line, blank = [], ""
        for cell, room, side in zip(spans, widths, table.align, strict=True):
            padding = " " * (room - cell_len(cell.text))
            before, after = (padding, "") if side == ">" else ("", padding)
            blank += GUTTER + before
            if cell.text:  # so that no line ends in spaces
                line += [Span(blank), cell]
                blank = ""
            blank += after
        yield line


def _rooms(rows: Sequence[Sequence[Span]], width: int) -> list[int]:
    """Each column's width. To fit, the first row's cells fold first, then the widest text."""
    columns = [[cell.text for cell in column] for column in zip(*rows, strict=True)]
    rooms = [max(map(cell_len, column)) for column in columns]
    width -= len(GUTTER) * len(columns)
    if sum(rooms) > width:
        rooms = [max(map(cell_len, (*head.split(" "), *cells))) for head, *cells in columns]
    while sum(rooms) > width and max(rooms, default=0) > _NARROWEST:
        rooms[rooms.index(max(rooms))] -= 1
    return rooms


def _formula(formula: Formula, width: int, name_width: int = 0) -> Iterator[Line]:
    lead = f"{GUTTER}{printable(formula.name):<{name_width}} "
    *working, result = (f"= {step}" for step in formula.steps)
    terms = [term for step in working for term in TERM_BREAK.split(step)]
    *lines, last = _wrapped([*terms, result], width - len(lead))
    for line in lines:
        yield [Span(lead + line)]
        lead = " " * len(lead)
    yield [Span(f"{lead}{last.removesuffix(result)}= "), Span(formula.steps[-1], "bold")]


def _wrapped(pieces: Sequence[str], width: int) -> list[str]:
    lines = [pieces[0]]
    for piece in pieces[1:]:
        if cell_len(f"{lines[-1]} {piece}") > width:
            lines.append(piece)
        else:
            lines[-1] += f" {piece}"
    return lines
