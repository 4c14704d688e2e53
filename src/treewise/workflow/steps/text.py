"""A worksheet for the terminal and for print()."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from rich.cells import cell_len

from treewise.assess.display import Block, Line, Span, Table, aside, lay_out
from treewise.workflow.steps import document
from treewise.workflow.steps.document import Formula, Grid, Part, Row, Section

_STYLES = {"chosen": "bold green", "out": "dim", "": ""}
_RULE_WIDTH = 78
_INDENT = "  "
_NARROWEST = 9
_TERMS = re.compile(r" (?=[-+] )")


def blocks(sections: Sequence[Section], width: int | None) -> Iterator[Block]:
    """Prose, formulas and cells are wrapped to `width`, if there is one."""
    for position, section in enumerate(sections):
        if position:
            yield from ("", aside("─" * min(width or _RULE_WIDTH, _RULE_WIDTH)))
        yield [Span(section.label, "bold cyan"), Span(f"  {section.title}", "bold")]
        lines = list(_lines(section.parts, width or 10**9))
        yield from lines if lines[-1] else lines[:-1]


def _lines(parts: Sequence[Part], width: int, in_card: bool = False) -> Iterator[Line]:
    name_width = max((len(part.name) for part in parts if isinstance(part, Formula) and in_card), default=0)
    for part in parts:
        match part:
            case document.Card(title, inner, chosen):
                yield from ([], [Span(_INDENT), Span(title, _STYLES["chosen"] if chosen else "bold")])
                yield from _indented(_lines(inner, width - 2 * len(_INDENT), True))
            case document.Extra(title, grid):
                yield from _indented([[aside(title)]])
                yield from _indented(_table(grid, width - len(_INDENT)))
            case Grid():
                yield from ([], *_table(part, width), []) if not in_card else _table(part, width)
            case Formula():
                yield from _formula(part, name_width, width)
            case document.Listing(lines):
                yield from _indented([Span(line)] for line in lines)
            case document.Legend(names):
                yield from _prose(f"Classes: {'; '.join(names)}", "", width)
            case document.Verdict(words):
                yield from _prose(words, _STYLES["chosen"], width)
            case document.Remark(words):
                yield from _prose(words, "dim", width)
            case str():
                yield from _prose(part, "", width)


def _indented(lines: Iterable[Line]) -> Iterator[Line]:
    return ([Span(_INDENT), *line] if line else line for line in lines)


def _table(grid: Grid, width: int) -> Iterator[Line]:
    rooms = _rooms(grid, width)
    rows = []
    for row in (Row(grid.header, "out"), *grid.rows):
        cells = (_wrapped(cell.split(" "), room) for cell, room in zip(row.cells, rooms, strict=True))
        rows += [
            [Span(cell, _STYLES[row.style]) for cell in line] for line in zip_longest(*cells, fillvalue="")
        ]
    return lay_out([Table([], rows, grid.align)])


def _rooms(grid: Grid, width: int) -> list[int]:
    """Each column's width. To fit, the headings of figures fold first, then the widest text."""
    columns = list(zip(grid.header, *(row.cells for row in grid.rows), strict=True))
    rooms = [max(map(cell_len, column)) for column in columns]
    width -= len(_INDENT) * len(columns)
    if sum(rooms) > width:
        rooms = [max(map(cell_len, (*head.split(" "), *cells))) for head, *cells in columns]
    while sum(rooms) > width and max(rooms) > _NARROWEST:
        rooms[rooms.index(max(rooms))] -= 1
    return rooms


def _prose(words: str, style: str, width: int) -> Iterator[Line]:
    return _indented([Span(line, style)] for line in _wrapped(words.split(" "), width - len(_INDENT)))


def _formula(formula: Formula, name_width: int, width: int) -> Iterator[Line]:
    lead = f"{_INDENT}{formula.name:<{name_width}} "
    *working, result = (f"= {step}" for step in formula.steps)
    *lines, last = _wrapped(
        [*(term for step in working for term in _TERMS.split(step)), result], width - len(lead)
    )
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
