"""A worksheet for the terminal and for print()."""

import re
from collections.abc import Iterable, Iterator, Sequence

from rich.cells import cell_len

from treewise.assess.display import Block, Line, Span, Table, aside, lay_out
from treewise.study.steps import document
from treewise.study.steps.document import Formula, Grid, Part, Section

_STYLES = {"chosen": "bold green", "out": "dim", "": ""}
_RULE_WIDTH = 78
_INDENT = "  "
_TERMS = re.compile(r" (?=[-+] )")


def blocks(sections: Sequence[Section], width: int | None) -> Iterator[Block]:
    """Prose and formulas are wrapped to `width`, if there is one."""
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
                yield from _indented(_table(grid))
            case Grid():
                yield from ([], *_table(part), []) if not in_card else _table(part)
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


def _table(grid: Grid) -> Iterator[Line]:
    rows = [[Span(cell, _STYLES[row.style]) for cell in row.cells] for row in grid.rows]
    return lay_out([Table(grid.header, rows, grid.align)])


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
