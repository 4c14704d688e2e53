"""A worksheet as HTML, for a file or a notebook."""

import re
from collections.abc import Iterator, Sequence
from html import escape
from importlib.resources import files
from itertools import groupby

from treewise.words import printable
from treewise.workflow.steps import document
from treewise.workflow.steps.document import Card, Formula, Grid, Part, Row, Section

_FRACTION = re.compile(r"([\d.,]+(?:e-\d+)?)/([\d.,]+(?:e-\d+)?)")
_TERMS = re.compile(r" (?=[−+] )")
_RUNS: dict[type, str] = {Card: "cards", Formula: "sums"}


def whole(sections: Sequence[Section], colours: Sequence[str]) -> str:
    return (
        '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{sections[0].label}: {_text(sections[0].title)}</title></head>\n"
        f'<body style="margin:0;background:#f4f6f8">{fragment(sections, colours)}</body></html>\n'
    )


def fragment(sections: Sequence[Section], colours: Sequence[str]) -> str:
    style = files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    body = "\n".join(_section(section, colours, not position) for position, section in enumerate(sections))
    # The other two classes stop a notebook from typesetting $x$ as mathematics.
    return f'<div class="tw-steps tex2jax_ignore mathjax_ignore"><style>{style}</style>\n{body}</div>'


def _section(section: Section, colours: Sequence[str], is_first: bool) -> str:
    box, heading = ("header", "h1") if is_first else ("section", "h2")
    anchor = "" if section.node is None else f' id="node-{section.node}"'
    title = f'<{heading}><span class="tw-label">{section.label}</span> {_text(section.title)}</{heading}>'
    return f"<{box}{anchor}>{title}{''.join(_parts(section.parts, colours))}</{box}>"


def _parts(parts: Sequence[Part], colours: Sequence[str]) -> Iterator[str]:
    for kind, run in groupby(parts, type):
        inner = "".join(_part(part, colours) for part in run)
        yield f'<div class="tw-{_RUNS[kind]}">{inner}</div>' if kind in _RUNS else inner


def _part(part: Part, colours: Sequence[str]) -> str:
    match part:
        case Card(title, parts, chosen):
            inner = "".join(_parts(parts, colours))
            return f'<div class="tw-card{" tw-chosen" * chosen}"><h3>{_text(title)}</h3>{inner}</div>'
        case document.Extra(title, grid):
            return f"<details><summary>{title}</summary>{_table(grid, colours)}</details>"
        case Grid():
            return _table(part, colours)
        case Formula(name, steps):
            working = "".join(f"{_typeset(step)} " for step in steps[:-1])
            result = f"<span>= <b>{steps[-1].replace('-', '−')}</b></span>"
            return f'<div class="tw-name">{name}</div><div>{working}{result}</div>'
        case document.Listing(lines):
            return "<pre>" + "\n".join(map(_text, lines)) + "</pre>"
        case document.Legend(names):
            keys = (
                f'<span><i style="background:{colour}"></i>{_text(name)}</span>'
                for name, colour in zip(names, colours, strict=True)
            )
            return f'<p class="tw-legend">{" ".join(keys)}</p>'
        case document.Verdict(words):
            return f'<p class="tw-verdict">{_text(words)}</p>'
        case document.Remark(words):
            return f'<p class="tw-remark">{_text(words)}</p>'
    return f"<p>{_text(part)}</p>"


def _typeset(step: str) -> str:
    """With real minus signs and stacked fractions, breaking only between terms."""
    step = re.sub(r"log2\((.*?)\)", r"log<sub>2</sub> \1", re.sub(r"(?<!\de)-", "−", step))
    step = _FRACTION.sub(r'<span class="tw-fraction"><span>\1</span><i>/</i><span>\2</span></span>', step)
    return " ".join(f"<span>{term}</span>" for term in _TERMS.split(f"= {step}"))


def _table(grid: Grid, colours: Sequence[str]) -> str:
    has_bars = any(row.counts for row in grid.rows)
    sides = [' class="tw-number"' if side == ">" else "" for side in grid.align]
    bar_at = grid.align.index("<") + 1

    def line(row: Row, name: str) -> str:
        texts = list(map(_text, row.cells))
        if row.link is not None:
            texts[0] = f'<a href="#node-{row.link}">{texts[0]}</a>'
        cells = [f"<{name}{side}>{text}</{name}>" for side, text in zip(sides, texts, strict=True)]
        if has_bars:
            cells.insert(bar_at, f"<{name}>{_bar(row.counts, colours)}</{name}>")
        return (f'<tr class="tw-{row.style}">' if row.style else "<tr>") + "".join(cells) + "</tr>"

    head, body = line(Row(grid.header), "th"), "".join(line(row, "td") for row in grid.rows)
    return f'<div class="tw-table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'


def _bar(counts: Sequence[float], colours: Sequence[str]) -> str:
    total = sum(counts)
    parts = (
        f'<i style="width:{count / total:.1%};background:{colour}"></i>'
        for count, colour in zip(counts, colours, strict=False)
        if count > total / 1000
    )
    return f'<span class="tw-bar">{"".join(parts)}</span>' if total else ""


def _text(words: str) -> str:
    return escape(printable(words), quote=False)
