"""The picture of a tree, as SVG, PNG or PDF."""

import os
import re
from functools import cached_property
from math import sqrt
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from treewise.errors import TreewiseError
from treewise.output import write_atomic
from treewise.present.diagram.compose import Diagram, Direction, compose
from treewise.present.diagram.dot import dot_of
from treewise.present.diagram.labels import ByClass
from treewise.present.diagram.typeset import CJK_FONTS, FONTS
from treewise.present.draw.fonts import font_advice
from treewise.present.draw.graphviz import render, undrawable
from treewise.tree.model import tree_of
from treewise.words import printable_lines

_SVG = "http://www.w3.org/2000/svg"
_BEST_DPI, _LEAST_DPI = 144, 54
_MAX_SIDE, _MAX_PIXELS = 32_000, 100_000_000


def plot_tree(
    tree: Any,
    path: str | os.PathLike[str] | None = None,
    *,
    max_depth: int | None = None,
    root: int = 0,
    row: Any = None,
    direction: Direction = "down",
    class_names: ByClass = None,
    colours: ByClass = None,
    node_ids: bool = False,
) -> "Picture":
    """Draw a tree, and save it if `path` (.svg, .png or .pdf) is given.

    A large tree shows its top levels unless `max_depth` says how many to show. `root` draws the part
    under that node. `row`, a table of one row, draws that row's path alone. With `direction="right"`
    the tree runs from left to right. `class_names` and `colours` are lists in the order of the classes,
    or dicts by class. `node_ids` puts its number on each node.
    """
    look: dict[str, Any] = {
        "direction": direction,
        "class_names": class_names,
        "colours": colours,
        "node_ids": node_ids,
    }
    picture = Picture(compose(tree_of(tree), fold=True, max_depth=max_depth, root=root, row=row, **look))
    if path is not None:
        picture.save(path)
    return picture


plot = plot_tree  # its name in the package's top level


class Picture:
    """A drawn tree. A notebook shows it inline."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        self.dot = dot_of(diagram)

    def __repr__(self) -> str:
        return f"<Picture of {len(self._diagram.cards):,} nodes; .save(path) writes .svg, .png or .pdf>"

    def _repr_svg_(self) -> str:
        return self.svg

    def save(self, path: str | os.PathLike[str]) -> None:
        format = Path(path).suffix.lower().removeprefix(".")
        if format not in ("svg", "png", "pdf"):
            raise TreewiseError(
                f"Cannot tell what to draw for {os.fspath(path)!r}. End it in .svg, .png or .pdf."
            )
        write_atomic(Path(path), getattr(self, format))

    @property
    def size(self) -> list[float]:
        """The width and height, in points."""
        return [float(side) for side in self._svg_root.attrib["viewBox"].split()[2:]]

    @cached_property
    def svg(self) -> str:
        return ElementTree.tostring(self._svg_root, encoding="unicode") + "\n"

    @cached_property
    def png(self) -> bytes:
        self._require_fonts()
        width, height = (side / 72 for side in self.size)
        dpi = min(_BEST_DPI, _MAX_SIDE / max(width, height), sqrt(_MAX_PIXELS / (width * height)))
        if dpi < _LEAST_DPI:
            raise TreewiseError(
                "The picture is too large to read as a PNG. Save it as .svg, or draw fewer levels."
            )
        return render(self.dot, "png", dpi)

    @cached_property
    def pdf(self) -> bytes:
        self._require_fonts()
        # Spaces replace the date, so that the same tree gives the same file and no offset in it moves.
        return re.sub(rb"/CreationDate \(.*?\)", lambda date: b" " * len(date[0]), render(self.dot, "pdf"))

    def _require_fonts(self) -> None:
        if lacking := undrawable(self._diagram.text):
            raise TreewiseError(font_advice(lacking))

    @cached_property
    def _svg_root(self) -> ElementTree.Element:
        """Graphviz's SVG, made to suit a viewer whose fonts differ from this machine's."""
        svg = ElementTree.fromstring(render(self.dot, "svg"))
        for element in svg.iter():
            element.tag = element.tag.removeprefix(f"{{{_SVG}}}")
            element.attrib.pop("font-family", None)
        svg.set("xmlns", _SVG)
        svg.set("class", "tex2jax_ignore mathjax_ignore")  # or a notebook would typeset $x$
        svg.set("font-family", ", ".join((*FONTS, *CJK_FONTS, "sans-serif")))
        parts = {card.name: (card.middle, card.tooltip) for card in self._diagram.cards}
        parts |= {
            f"to_{card.name}": (card.answer_middle, card.answer_tooltip) for card in self._diagram.cards
        }
        for group in svg.iter("g"):
            middle, tooltip = parts.get(group.attrib.pop("id"), (None, ""))
            for title in group.findall("title"):
                title.text = printable_lines(tooltip)
            if middle:
                for text in group.iter("text"):
                    text.attrib |= {"text-anchor": "middle", "x": f"{middle[0]:z.1f}"}
            for text in group.findall("text"):
                # Graphviz turns the second of two spaces into a no-break space.
                text.text = (text.text or "").replace(" \xa0", "  ")
        return svg
