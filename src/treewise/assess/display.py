"""Results as lines and tables, laid out once for the terminal, print() and notebooks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from math import floor, isfinite, log10
from typing import NamedTuple

from rich.cells import cell_len

from treewise.words import printable

_GUTTER = "  "


class Span(NamedTuple):
    """Plain text, and the rich style that a terminal gives it."""

    text: str
    style: str = ""


Cell = str | Span
Line = list[Span]


class Table(NamedTuple):
    header: Sequence[Cell]  # empty for a table without one
    rows: Sequence[Sequence[Cell]]
    align: str  # "<" or ">" for each column


Block = Cell | Line | Table


class Printable(ABC):
    """A result that prints itself."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]: ...

    def __repr__(self) -> str:
        return "\n".join("".join(span.text for span in line) for line in lay_out(self.blocks()))

    def _repr_html_(self) -> str:
        # The classes stop a notebook from typesetting $x$ as mathematics.
        return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, self.blocks()))}</div>'


def heading(text: str) -> Span:
    return Span(text, "bold")


def aside(text: str) -> Span:
    return Span(text, "dim")


def percent(share: float, decimals: int = 1) -> str:
    """A share that reads 0% or 100% only when it is; "-" where it is undefined."""
    if not isfinite(share):
        return "-"
    step = 10.0 ** -(decimals + 2)
    if 1e-12 < share < step / 2:
        return f"<{step:.{decimals}%}"
    if 1e-12 < 1 - share < step / 2:
        return f">{1 - step:.{decimals}%}"
    return f"{share:z.{decimals}%}"


def figure(number: float, scale: float | None = None) -> str:
    """A number, to the decimals that give `scale` (by default, the number itself) four digits."""
    if not isfinite(number):
        return "-"
    size = abs(scale or number) or 1000
    if size < 1e-5 or abs(number) >= 1e15:
        return f"{number:.4g}"
    return f"{number:,.{max(0, 3 - floor(log10(size)))}f}"


def column_heads(names: Sequence[str], room: int) -> tuple[Sequence[str], Sequence[str]]:
    """Heads for a table's columns, and the names with their key. Names too wide for `room` are numbered."""
    if sum(cell_len(name + _GUTTER) for name in names) <= room:
        return names, names
    numbers = [f"({number})" for number in range(1, len(names) + 1)]
    return numbers, [f"{number} {name}" for number, name in zip(numbers, names, strict=True)]


def lay_out(blocks: Iterable[Block]) -> Iterator[Line]:
    for block in blocks:
        if isinstance(block, Table):
            yield from _aligned(block)
        else:
            yield [_span(cell) for cell in (block if isinstance(block, list) else [block])]


def _span(cell: Cell) -> Span:
    return Span(printable(cell)) if isinstance(cell, str) else Span(printable(cell.text), cell.style)


def _aligned(table: Table) -> Iterator[Line]:
    header = [aside(cell) if isinstance(cell, str) else cell for cell in table.header]
    rows = [[_span(cell) for cell in row] for row in (header, *table.rows) if row]
    widths = [max(cell_len(cell.text) for cell in column) for column in zip(*rows, strict=True)]
    for row in rows:
        line, owed = [], ""
        for cell, width, side in zip(row, widths, table.align, strict=True):
            padding = " " * (width - cell_len(cell.text))
            before, after = (padding, "") if side == ">" else ("", padding)
            owed += _GUTTER + before
            if cell.text:
                line += [Span(owed), cell]
                owed = ""
            owed += after
        yield line


def _html(block: Block) -> str:
    if not isinstance(block, Table):
        return f"<p>{''.join(_html_text(span) for line in lay_out([block]) for span in line)}</p>"

    def row(cells: Sequence[Cell], tag: str) -> str:
        sides = ("right" if side == ">" else "left" for side in block.align)
        parts = (
            f'<{tag} style="text-align:{side};white-space:pre">{_html_text(_span(cell))}</{tag}>'
            for cell, side in zip(cells, sides, strict=False)
        )
        return f"<tr>{''.join(parts)}</tr>"

    body = "".join(row(cells, "td") for cells in block.rows)
    return f"<table><thead>{row(block.header, 'th')}</thead><tbody>{body}</tbody></table>"


def _html_text(span: Span) -> str:
    return f"<b>{escape(span.text)}</b>" if "bold" in span.style else escape(span.text)
