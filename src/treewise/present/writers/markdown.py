"""Blocks as GitHub-flavoured Markdown."""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from treewise.present import document
from treewise.present.document import Block, Cell, Formula, Span, Table, span_of
from treewise.present.writers.text import without_bars
from treewise.words import printable

# Only what would be read as markup is escaped, so that the source stays readable too.
_MARKUP = re.compile(
    r"[`*|$~#]|(?<![^\W_])_|_(?![^\W_])|\\(?![^\W_])|<(?![= ])|&(?=#?\w+;)|\](?=[(\[:])|(?<=\w):(?=//)"
)


def to_markdown(blocks: Iterable[Block]) -> str:
    """A Section that comes first is the title."""
    text = "\n\n".join(filter(None, _blocks(blocks)))
    return (text[1:] if text.startswith("## ") else text) + "\n"


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for kind, run in groupby(blocks, type):
        if kind is Formula:
            formulas = [block for block in run if isinstance(block, Formula)]
            width = max(len(formula.name) for formula in formulas)
            yield _fenced(" = ".join([formula.name.ljust(width), *formula.steps]) for formula in formulas)
        else:
            yield from map(_block, run)


def _block(block: Block) -> str:
    match block:
        case document.Section(title, blocks, label):
            return "\n\n".join([f"## {label and label + ': '}{_text(title)}", *_blocks(blocks)])
        case document.Subsection(title, blocks):
            return "\n\n".join([f"### {_text(title)}", *_blocks(blocks)])
        case document.Details(title, blocks):
            return "\n\n".join([f"{_text(title)}:", *_blocks(blocks)])
        case Table():
            return _table(without_bars(block))
        case document.Metrics(items):
            return _table(Table((), [[item.name, item.value, item.remark] for item in items], "<><"))
        case document.Listing(lines):
            return _fenced(lines)
        case document.Legend(keys):
            return _text(f"Classes: {'; '.join(name for _, name in keys)}")
        case document.Image(_, description):
            return _text(f"(Picture: {description})")
        case document.Paragraph(text, style):
            return _cell(text, style in ("verdict", "warning"))
        case str() | Span():
            return _cell(block).strip()
        case list():
            return "".join(map(_cell, block)).strip()
    raise TypeError(block)


def _table(table: Table) -> str:
    rows = [
        map(_cell, table.header or [""] * len(table.align)),
        ("--:" if side == ">" else "---" for side in table.align),
        *([_cell(cell, row.style == "chosen") for cell in row.cells] for row in table.body),
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _cell(cell: Cell, bold: bool = False) -> str:
    span = span_of(cell)
    return f"**{_text(span.text)}**" if span.text and (bold or "bold" in span.style) else _text(span.text)


def _fenced(lines: Iterable[str]) -> str:
    body = "\n".join(map(printable, lines))
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", body))])
    return f"{fence}text\n{body}\n{fence}"


def _text(words: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(words))
