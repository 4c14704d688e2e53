"""The colours shared by the picture, the charts and the report."""

from collections.abc import Mapping
from functools import cache

import numpy as np

from treewise.errors import TreewiseError
from treewise.tree.nodes import Tree

INK = "#1f2933"
MUTED = "#616e7c"
LINE = "#c5cdd6"
TRACK = "#e9edf1"
RIBBON = "#dde3e9"
ACCENT = "#0072b2"
CONTRAST = "#d55e00"
OTHER = "#a9b2bc"  # for classes too rare to get a colour

# Okabe and Ito's colours, then some of Paul Tol's. Both sets are made for colour-blind readers.
_HUES = (
    *(ACCENT, "#e69f00", "#009e73", "#cc79a7", "#56b4e9", CONTRAST),
    *("#332288", "#ddcc33", "#882255", "#999933"),
)
# From low to high, ever darker, so that the order survives any colour vision and a grey printer.
SCALE = ("#f2c14e", "#8fbf6a", "#35a08c", "#1f72a6", "#2c3a85")
HEAT = ("#f5f8fb", "#5ba6d6", "#08477d")


def mix(colour: str, other: str, share: float) -> str:
    """`colour`, moved `share` of the way to `other`."""
    pairs = zip(bytes.fromhex(colour[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(start + (end - start) * share) for start, end in pairs).hex()


def tint(colour: str, strength: float) -> str:
    return mix("#ffffff", colour, strength)


@cache
def scale_colour(position: float) -> str:
    """The colour at `position`, from 0 to 1, along SCALE."""
    steps = position * (len(SCALE) - 1)
    below = min(int(steps), len(SCALE) - 2)
    return mix(SCALE[below], SCALE[below + 1], steps - below)


def class_colours(tree: Tree, own: Mapping[int, str] | None = None) -> list[str]:
    """A colour for each class, unless it has its `own`. When colours run out, the rarest share OTHER."""
    supply = [*_HUES, *(tint(hue, 0.5) for hue in _HUES), *(mix(hue, "#000000", 0.42) for hue in _HUES)]
    commonest = np.argsort(-tree.true_totals[0], kind="stable")[: len(supply)]
    given = dict(zip(sorted(commonest.tolist()), supply, strict=False))
    given |= {position: _as_hex(colour) for position, colour in (own or {}).items()}
    return [given.get(position, OTHER) for position in range(len(tree.classes))]


def _as_hex(colour: str) -> str:
    from matplotlib.colors import is_color_like, to_hex

    if not is_color_like(colour):
        raise TreewiseError(
            f"{colour!r} is not a colour. Give a name such as 'teal', or a code such as '#008080'."
        )
    return to_hex(colour)
