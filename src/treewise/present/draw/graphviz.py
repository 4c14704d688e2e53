"""Render DOT with the Graphviz that pygraphviz's wheel holds."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path

from treewise.present.diagram.dot import FONT_NAME, markup
from treewise.present.diagram.typeset import TextLine

_FONT_SETTINGS = """<fontconfig>
  <include ignore_missing="yes">/etc/fonts/fonts.conf</include>
  <dir>/System/Library/Fonts</dir> <dir>/Library/Fonts</dir> <dir>~/Library/Fonts</dir>
  <dir>WINDOWSFONTDIR</dir> <dir>{}</dir>
  <cachedir prefix="xdg">fontconfig</cachedir> <cachedir>{}</cachedir>
</fontconfig>"""
_lock = threading.Lock()  # Graphviz keeps global state


def render(dot: str, format: str, dpi: float | None = None) -> bytes:
    """Draw DOT whose nodes and edges already have positions."""
    with _lock:
        _load_fonts()
        return _draw(dot, format, dpi)


def undrawable(text: str) -> str:
    """The characters of `text` for which no installed font has a glyph."""
    characters = "".join(sorted(set(text)))
    return "".join(filter(_draws_boxes, characters)) if _draws_boxes(characters) else ""


def _draws_boxes(text: str) -> bool:
    # Glyphs are filled, so the only thing that can be stroked is the box that stands for a missing one.
    return b"stroke-width" in render(_sample(text), "svg:cairo")


def _sample(text: str) -> str:
    label = markup(TextLine(text, 12))
    return f'graph {{ a [pos="0,0", shape=plain, fontname="{FONT_NAME}", label=<{label}>] }}'


def _draw(dot: str, format: str, dpi: float | None = None) -> bytes:
    import pygraphviz

    graph = pygraphviz.AGraph(string=dot)
    graph.has_layout = True
    if dpi:
        graph.graph_attr["dpi"] = dpi
    drawn: bytes = graph.draw(format=format)
    graph.close()
    return drawn


@cache
def _load_fonts() -> None:
    """Start fontconfig, which reads its settings once. The wheel's copy warns about any newer system's."""
    with _silence(), nullcontext() if "FONTCONFIG_FILE" in os.environ else _own_font_settings():
        _draw(_sample("a"), "svg")


@contextmanager
def _own_font_settings() -> Iterator[None]:
    """The system's fonts and those that come with matplotlib, so that a machine with none draws text too."""
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    bundled = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "fonts.conf")
        settings.write_text(_FONT_SETTINGS.format(escape(str(bundled)), escape(scratch)), encoding="utf-8")
        os.environ["FONTCONFIG_FILE"] = str(settings)
        try:
            yield
        finally:
            del os.environ["FONTCONFIG_FILE"]


@contextmanager
def _silence() -> Iterator[None]:
    """Discard what C code writes to standard error."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
