"""A tree in Graphviz's DOT language. Pictures are drawn from this very text."""

from html import escape
from itertools import accumulate, pairwise
from typing import Any

from treewise.present.diagram import palette
from treewise.present.diagram.cards import ANSWER_PADDING, BAR_HEIGHT, BAR_ROW, PADDING, Card
from treewise.present.diagram.compose import Diagram, Direction, Key, compose
from treewise.present.diagram.labels import ByClass
from treewise.present.diagram.palette import mix, tint
from treewise.present.diagram.typeset import CJK_FONTS, FONTS, TextLine
from treewise.tree.model import tree_of

FONT_NAME = ",".join((*FONTS, *CJK_FONTS))
_THINNEST = 1.5
_SWATCH, _SWATCH_GAP, _KEY_GAP = 11, 5, 14
_BARE = 'BORDER="0" CELLSPACING="0" CELLPADDING="0"'


def to_dot(
    tree: Any,
    *,
    max_depth: int | None = None,
    root: int = 0,
    row: Any = None,
    direction: Direction = "down",
    class_names: ByClass = None,
    colours: ByClass = None,
    node_ids: bool = False,
) -> str:
    """The whole tree, with the options of `plot_tree`.

    `dot` makes its own layout of the result. `neato -n2` keeps the positions that it holds.
    """
    look: dict[str, Any] = {
        "direction": direction,
        "class_names": class_names,
        "colours": colours,
        "node_ids": node_ids,
    }
    return dot_of(compose(tree_of(tree), fold=False, max_depth=max_depth, root=root, row=row, **look))


def dot_of(diagram: Diagram) -> str:
    header = f", labelloc=t, labeljust=l, label=<{_header(diagram)}>" if diagram.heading else ", pad=0.05"
    lines = [
        f'graph [fontname="{FONT_NAME}", bgcolor="white", pad=0.3, ordering=out, outputorder=edgesfirst]',
        f"graph [notranslate=true, rankdir={'LR' if diagram.direction == 'right' else 'TB'}{header}]",
        f'node [fontname="{FONT_NAME}", shape=plain]',
        f'edge [fontname="{FONT_NAME}", dir=none]',
    ]
    for card in diagram.cards:
        lines.append(f'{card.name} [id="{card.name}", pos="{_point(*card.middle)}", label=<{_card(card)}>]')
    lines += (_edge(card, child) for card in diagram.cards for child in card.children)
    return "digraph tree {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


def markup(line: TextLine) -> str:
    """A line inside an HTML-like label, where Graphviz still reads \\N and \\G as names."""
    text = escape(line.text or " ", quote=False).replace("\\", "\\\\").replace("]", "&#93;")
    text = f"<B>{text}</B>" if line.bold else text
    return f'<FONT POINT-SIZE="{line.size}" COLOR="{line.colour}">{text}</FONT>'


def _point(x: float, y: float) -> str:
    return f"{x:z.1f},{-y:z.1f}"


def _rows(lines: list[TextLine], width: int, align: str = "CENTER") -> str:
    cells = (
        f'<TD WIDTH="{width}" HEIGHT="{line.height}" ALIGN="{align}">{markup(line)}</TD>' for line in lines
    )
    return "".join(f"<TR>{cell}</TR>" for cell in cells)


def _block(colour: str, width: int, height: int) -> str:
    return f'<TD FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}" BGCOLOR="{colour}"></TD>'


def _strip(blocks: str, width: int, height: int) -> str:
    return f'<TABLE {_BARE} FIXEDSIZE="TRUE" WIDTH="{width}" HEIGHT="{height}"><TR>{blocks}</TR></TABLE>'


def _box(rows: str, fill: str, border: str, padding: int, style: str = "ROUNDED") -> str:
    frame = f'STYLE="{style}" BGCOLOR="{fill}" COLOR="{border}" CELLBORDER="0" CELLSPACING="0"'
    return f'<TABLE {frame} CELLPADDING="{padding}"><TR><TD><TABLE {_BARE}>{rows}</TABLE></TD></TR></TABLE>'


def _card(card: Card) -> str:
    fill, border, style = {
        "question": ("#ffffff", palette.OTHER, "ROUNDED"),
        "leaf": (tint(card.colour, 0.15), card.colour, "ROUNDED"),
        "empty": ("#ffffff", card.colour, "ROUNDED,DASHED"),
        "folded": ("#f3f5f7", palette.MUTED, "ROUNDED,DASHED"),
    }[card.kind]
    rows = _rows(card.title, card.inner_width) + _bar(card) + _rows(card.notes, card.inner_width)
    return _box(rows, fill, border, PADDING, style)


def _bar(card: Card) -> str:
    if not card.bar:
        return ""
    width = card.inner_width - 4
    ends = pairwise(
        round(share * width) for share in accumulate((share for _, share in card.bar), initial=0.0)
    )
    parts = zip(card.bar, ends, strict=True)
    blocks = "".join(
        _block(colour, end - start, BAR_HEIGHT) for (colour, _), (start, end) in parts if end > start
    )
    return f'<TR><TD HEIGHT="{BAR_ROW}">{_strip(blocks, width, BAR_HEIGHT)}</TD></TR>'


def _edge(parent: Card, child: Card) -> str:
    colour = mix(palette.RIBBON, child.colour, 0.45)
    rows = _rows(child.answer, child.answer_size[0] - 2 * ANSWER_PADDING - 2)
    return (
        f'{parent.name} -> {child.name} [id="to_{child.name}", color="{colour}", '
        f"penwidth={max(child.thickness, _THINNEST):.1f}, style={'solid' if child.rows else 'dashed'}, "
        f'pos="{" ".join(_point(*point) for point in child.branch)}", lp="{_point(*child.answer_middle)}", '
        f"label=<{_box(rows, '#ffffff', palette.TRACK, ANSWER_PADDING)}>]"
    )


def _header(diagram: Diagram) -> str:
    width = max(line.width for line in diagram.heading)
    rows = _rows(diagram.heading, width, "LEFT")
    if diagram.legend:
        rows += (
            f'<TR><TD HEIGHT="6"></TD></TR><TR><TD>{_legend(diagram.legend, diagram.width, width)}</TD></TR>'
        )
    return f'<TABLE {_BARE}>{rows}<TR><TD HEIGHT="14"></TD></TR></TABLE>'


def _legend(keys: list[Key], room: float, least_width: int) -> str:
    """The keys on one line if they fit, and otherwise in columns."""
    widths = [_SWATCH + _SWATCH_GAP + line.width + _KEY_GAP for _, line in keys]
    across = len(keys) if sum(widths) <= room else max(1, int(room // max(widths)))
    cells = [
        f"<TD>{_strip(_block(colour, _SWATCH, _SWATCH), _SWATCH, _SWATCH)}</TD>"
        f'<TD WIDTH="{_SWATCH_GAP}"></TD>'
        f'<TD WIDTH="{line.width + _KEY_GAP}" HEIGHT="19" ALIGN="LEFT">{markup(line)}</TD>'
        for colour, line in keys
    ]
    rows = ["".join(cells[start : start + across]) for start in range(0, len(cells), across)]
    # Graphviz would spread spare width over every cell, and part the swatches from their names.
    spare = least_width - sum(max(widths[column::across]) for column in range(across))
    rows[0] += f'<TD WIDTH="{spare}"></TD>' if spare > 0 else ""
    return f"<TABLE {_BARE}>" + "".join(f"<TR>{row}</TR>" for row in rows) + "</TABLE>"
