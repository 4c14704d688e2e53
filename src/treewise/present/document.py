"""The blocks that every result is told in. `writers` turns them into text, Markdown or HTML.

All text is plain: each writer escapes it. A string or a Span that stands as a block is one line, and
so is a list of Spans; only a Paragraph is wrapped. For example:

    yield Section("Scores", [Paragraph("On held-out rows."), Table(["Class", "Rows"], [["yes", "9"]], "<>")])
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from rich.cells import cell_len

GUTTER = "  "


class Span(NamedTuple):
    """A run of text. Its `style` is rich's, as in "bold green"; a page gives each word of it a class."""

    text: str
    style: str = ""
    link: str = ""  # the anchor of a Section


Line = list[Span]


@dataclass(frozen=True)
class Bar:
    """Coloured parts laid end to end, each with its share of the length. Only a page draws it."""

    parts: Sequence[tuple[str, float]]
    interval: tuple[float, float] | None = None


Cell = str | Span | Bar


@dataclass(frozen=True)
class Row:
    """A table's row that stands out, or recedes."""

    cells: Sequence[Cell]
    style: Literal["", "chosen", "out"] = ""


@dataclass(frozen=True)
class Table:
    header: Sequence[Cell]  # empty for a table without one
    rows: Sequence[Row | Sequence[Cell]]
    align: str  # "<" or ">" for each column
    kind: str = ""  # a class for the style sheet

    @property
    def body(self) -> list[Row]:
        return [row if isinstance(row, Row) else Row(row) for row in self.rows]


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["", "remark", "verdict", "warning"] = ""


@dataclass(frozen=True)
class Formula:
    """`name = steps[0] = steps[1] ...`"""

    name: str
    steps: Sequence[str]


@dataclass(frozen=True)
class Metric:
    name: str
    value: str
    remark: str
    bar: Bar | None = None


@dataclass(frozen=True)
class Metrics:
    """Headline figures, the main one first."""

    items: Sequence[Metric]


@dataclass(frozen=True)
class Listing:
    """Lines whose indentation matters."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Legend:
    keys: Sequence[tuple[str, str]]  # each class's colour and name


@dataclass(frozen=True)
class Image:
    """A page shows the SVG, and the other formats its description."""

    svg: str
    description: str


@dataclass(frozen=True)
class Details:
    """Blocks that a page folds away."""

    title: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Subsection:
    """A page sets a run of these side by side."""

    title: str
    blocks: Sequence["Block"]
    chosen: bool = False


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    label: str = ""  # goes before the title, as in "Node 3"
    anchor: str = ""


Block = (
    (str | Span | Line | Paragraph | Formula | Listing)
    | (Table | Metrics | Legend | Image)
    | (Details | Subsection | Section)
)


def heading(text: str) -> Span:
    return Span(text, "bold")


def aside(text: str) -> Span:
    return Span(text, "dim")


def remark(text: str) -> Paragraph:
    """An explanation, set quieter than what it explains."""
    return Paragraph(text, "remark")


def span_of(cell: Cell) -> Span:
    return cell if isinstance(cell, Span) else Span(cell if isinstance(cell, str) else "")


def column_heads(names: Sequence[str], room: int) -> tuple[Sequence[str], Sequence[str]]:
    """Heads for a table's columns, and the names with their key. Names too wide for `room` are numbered."""
    if sum(cell_len(name + GUTTER) for name in names) <= room:
        return names, names
    numbers = [f"({number})" for number in range(1, len(names) + 1)]
    return numbers, [f"{number} {name}" for number, name in zip(numbers, names, strict=True)]
