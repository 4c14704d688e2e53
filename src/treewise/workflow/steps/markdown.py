"""A worksheet as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from treewise.words import printable
from treewise.workflow.steps import document
from treewise.workflow.steps.document import Formula, Grid, Part, Section

# Only what would be read as markup is escaped, so that the source stays readable too.
_MARKUP = re.compile(
    r"[`*|$~#]|(?<![^\W_])_|_(?![^\W_])|\\(?![^\W_])|<(?![= ])|&(?=#?\w+;)|\](?=[(\[:])|(?<=\w):(?=//)"
)


def write(sections: Sequence[Section]) -> str:
    blocks: list[str] = []
    for position, section in enumerate(sections):
        blocks.append(f"{'##' if position else '#'} {section.label}: {_text(section.title)}")
        blocks += _blocks(section.parts)
    return "\n\n".join(blocks) + "\n"


def _blocks(parts: Sequence[Part]) -> Iterator[str]:
    for kind, run in groupby(parts, type):
        if kind is Formula:
            formulas = [part for part in run if isinstance(part, Formula)]
            width = max(len(formula.name) for formula in formulas)
            yield _fenced(" = ".join([name.ljust(width), *steps]) for name, steps in formulas)
        else:
            yield from map(_block, run)


def _block(part: Part) -> str:
    match part:
        case document.Card(title, parts):
            return "\n\n".join([f"### {_text(title)}", *_blocks(parts)])
        case document.Extra(title, grid):
            return f"{title}:\n\n{_table(grid)}"
        case Grid():
            return _table(part)
        case document.Listing(lines):
            return _fenced(lines)
        case document.Legend(names):
            return _text(f"Classes: {'; '.join(names)}")
        case document.Verdict(words):
            return f"**{_text(words)}**"
    return _text(part if isinstance(part, str) else part[0])


def _table(grid: Grid) -> str:
    rows = [map(_text, grid.header), ("--:" if side == ">" else "---" for side in grid.align)]
    for row in grid.rows:
        cells = map(_text, row.cells)
        rows.append((cell and f"**{cell}**" for cell in cells) if row.style == "chosen" else cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _fenced(lines: Iterable[str]) -> str:
    body = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(words))
