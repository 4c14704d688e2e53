"""Render DOT with the Graphviz that pygraphviz's wheel holds."""

import os
import tempfile
import threading
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path

from treewise.export.diagram.typeset import Line
from treewise.export.dot import FONT_NAME, markup

_FONT_FOLDERS = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.fonts", "~/.local/share/fonts")
_MAC_FONT_FOLDERS = ("/System/Library/Fonts", "/Library/Fonts", "~/Library/Fonts")
_lock = threading.Lock()  # Graphviz keeps global state


def render(dot: str, format: str, dpi: float | None = None) -> bytes:
    """Draw DOT whose nodes and edges already have positions."""
    with _lock:
        _load_fonts()
        return _draw(dot, format, dpi)


def undrawable(text: str) -> str:
    """Some characters of `text` for which no installed font has a glyph."""
    unusual = "".join(sorted(set(text) - set(map(chr, range(128)))))
    if not unusual or not _draws_boxes(unusual):
        return ""
    return "".join(filter(_draws_boxes, unusual))


def _draws_boxes(text: str) -> bool:
    # Glyphs are filled, so the only thing that can be stroked is the box that stands for a missing one.
    return b"stroke-width" in render(_sample(text), "svg:cairo")


def _sample(text: str) -> str:
    return f'graph {{ a [pos="0,0", shape=plain, fontname="{FONT_NAME}", label=<{markup(Line(text, 12))}>] }}'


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
    """Start fontconfig, which reads its settings once, with settings of our own.

    The wheel's fontconfig prints warnings about a newer system's settings. Ours also add the fonts
    that come with matplotlib, so that text is drawn on a machine that has none.
    """
    if "FONTCONFIG_FILE" in os.environ:
        return
    matplotlib = find_spec("matplotlib")
    assert matplotlib and matplotlib.origin
    bundled = Path(matplotlib.origin).parent / "mpl-data" / "fonts" / "ttf"
    folders = (*_FONT_FOLDERS, *_MAC_FONT_FOLDERS, "WINDOWSFONTDIR", str(bundled))
    with tempfile.TemporaryDirectory() as scratch:
        settings = Path(scratch, "fonts.conf")
        settings.write_text(
            "<fontconfig>"
            + "".join(f"<dir>{escape(folder)}</dir>" for folder in folders)
            + '<cachedir prefix="xdg">fontconfig</cachedir><cachedir>/var/cache/fontconfig</cachedir>'
            + f"<cachedir>{escape(scratch)}</cachedir></fontconfig>",
            encoding="utf-8",
        )
        os.environ["FONTCONFIG_FILE"] = str(settings)
        try:
            _draw(_sample("a"), "svg")
        finally:
            del os.environ["FONTCONFIG_FILE"]
