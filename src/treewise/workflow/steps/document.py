"""The parts that a worksheet is written in, whatever its format. All text is plain."""

from collections.abc import Sequence
from typing import NamedTuple


class Remark(NamedTuple):
    """An explanation, set quieter than the working."""

    text: str


class Verdict(NamedTuple):
    text: str


class Formula(NamedTuple):
    """`name = steps[0] = steps[1] ...`. It holds figures only, never a user's text."""

    name: str
    steps: Sequence[str]


class Row(NamedTuple):
    cells: Sequence[str]
    style: str = ""  # "chosen" or "out"
    counts: Sequence[float] = ()  # by class, for a format that can draw them
    link: int | None = None  # a node that has a section


class Grid(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Row]
    align: str  # "<" or ">" for each column


class Card(NamedTuple):
    """One column's working."""

    title: str
    parts: Sequence["Part"]
    chosen: bool = False


class Extra(NamedTuple):
    """Detail that a page may fold away."""

    title: str
    grid: Grid


class Listing(NamedTuple):
    lines: Sequence[str]


class Legend(NamedTuple):
    names: Sequence[str]  # one for each class


Part = str | Remark | Verdict | Formula | Grid | Card | Extra | Listing | Legend


class Section(NamedTuple):
    label: str  # "Node 3"
    title: str
    parts: Sequence[Part]
    node: int | None = None
