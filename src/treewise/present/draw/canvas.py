"""What every chart shares: its axes, its look, and users' text that stays text."""

import io
import warnings
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from treewise.present.diagram import palette
from treewise.present.draw.fonts import chart_fonts, font_advice

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SVG_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "treewise", "text.usetex": False}
_OURS_FOR_SVG = "treewise-svg"  # labels a figure made by chart_svg


def axes_for(
    ax: "Axes | None", width: float, height: float, margins: tuple[float, float] = (0.9, 1.1)
) -> "Axes":
    """The user's axes, or new ones of this size in inches plus `margins` for labels, in the house style."""
    if ax is None:
        import matplotlib.pyplot as plt

        ax = plt.figure(figsize=(width + margins[0], height + margins[1]), layout="constrained").add_subplot()
    elif ax.figure.get_label() == _OURS_FOR_SVG:
        ax.figure.figure.set_size_inches(width, height)
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(palette.LINE)
    ax.tick_params(which="both", color=palette.LINE, labelcolor=palette.INK, labelsize=9.5)
    ax.set_axisbelow(True)
    return ax


def width_of(ax: "Axes | None", wanted: float, labels: float) -> float:
    """The inches across that a chart gets: those `wanted`, unless it must make do with the user's axes."""
    if ax is None or ax.figure.get_label() == _OURS_FOR_SVG:
        return wanted
    # A layout engine has yet to take the room for the `labels` at the side out of the axes.
    return ax.bbox.width / ax.figure.dpi - (labels if ax.figure.figure.get_layout_engine() else 0)


def literal(ax: "Axes", texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which `texts` are drawn as written: no mathematics, and a font that has them."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if ax.figure.get_label() != _OURS_FOR_SVG:  # an SVG's text is drawn by its viewer
        properties["fontfamily"], lacking = chart_fonts("".join(texts).replace("\n", ""))
        if lacking:
            warnings.warn(font_advice(lacking), stacklevel=3)
    return properties


def name_axes(
    ax: "Axes", title: str, x: str, y: str, properties: dict[str, Any], title_gap: int = 10
) -> None:
    ax.set_title(title, loc="left", fontsize=11, color=palette.INK, pad=title_gap, **properties)
    ax.set_xlabel(x, fontsize=10, color=palette.MUTED, labelpad=7, **properties)
    ax.set_ylabel(y, fontsize=10, color=palette.MUTED, labelpad=7, **properties)


def chart_svg(plot_function: Callable[..., "Axes"], subject: Any, **options: Any) -> str:
    """A chart as SVG whose text is real text. The same chart always gives the same bytes."""
    import matplotlib
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_SVG_SETTINGS), warnings.catch_warnings():
        # The stand-in for a missing glyph is only measured, and is at least as wide as a Chinese one.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
        figure = Figure(dpi=72)
        figure.set_label(_OURS_FOR_SVG)
        FigureCanvasSVG(figure)
        plot_function(subject, figure.add_axes((0, 0, 1, 1)), **options)
        # Measuring the axes spares the trial drawing that bbox_inches="tight" makes.
        bounds = figure.get_tightbbox().padded(0.18)
        svg = io.StringIO()
        figure.savefig(svg, format="svg", dpi=144, bbox_inches=bounds, metadata=_NO_METADATA)
    return svg.getvalue()[svg.getvalue().index("<svg") :]


_NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
