"""Measure and wrap text without opening a font, so that a layout is the same on every machine."""

import unicodedata
from functools import lru_cache
from math import ceil, floor, log10
from typing import NamedTuple

from treewise.present.diagram.palette import INK
from treewise.words import printable_lines

FONTS = ("Arial", "Liberation Sans", "Helvetica", "DejaVu Sans")
CJK_FONTS = ("PingFang SC", "Microsoft YaHei", "Noto Sans CJK SC", "Source Han Sans SC", "WenQuanYi Zen Hei")

# Widths in ems, with room for DejaVu Sans, the widest font that is likely to stand in for Arial.
_WIDTHS = {
    character: width
    for characters, width in (
        ("ijl'", 0.28),
        (" .,:;I!|/\\f·", 0.34),
        ("tr()[]-J", 0.41),
        ('csz"*_', 0.53),
        ("abdeghknopquvxy0123456789$?EFLPSTY{}", 0.62),
        ("mMW%@—…", 0.98),
        ("w+<=>#^~≤&", 0.82),
    )
    for character in characters
}
_BOLD = 1.13


class TextLine(NamedTuple):
    text: str
    size: int
    colour: str = INK
    bold: bool = False

    @property
    def width(self) -> int:
        return ceil(ems(self.text) * self.size * (_BOLD if self.bold else 1))

    @property
    def height(self) -> int:
        return ceil(self.size * (1.5 if any(map(_is_wide, self.text)) else 1.25))


def ems(text: str) -> float:
    return sum(map(_character_ems, text))


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in "WF"


@lru_cache(maxsize=4096)
def _character_ems(character: str) -> float:
    if unicodedata.combining(character):
        return 0
    return _WIDTHS.get(character, 1.0 if _is_wide(character) else 0.74)


def wrap(text: str, width: float, max_lines: int = 4) -> list[str]:
    """Lines of at most `width` ems. Text that needs more than `max_lines` ends in an ellipsis."""
    lines: list[str] = []
    for rest in printable_lines(text).split("\n"):
        while (end := _line_end(rest, width)) < len(rest) and len(lines) <= max_lines:
            lines.append(rest[:end].rstrip(" "))
            rest = rest[end:]
        lines.append(rest)
    return lines if len(lines) <= max_lines else [*lines[: max_lines - 1], lines[max_lines - 1] + "…"]


def shorten(text: str, width: float) -> str:
    return wrap(printable_lines(text).replace("\n", "\\n"), width, 1)[0]


def _line_end(text: str, width: float) -> int:
    """Where to break: after a comma or before a bracket if that can be, else after a space, else anywhere."""
    used = 0.0
    for end, character in enumerate(text):
        used += _character_ems(character)
        if used > width and end:
            for marks, after in (((", ", "; "), 2), ((" (",), 1), ((" ", "_", "-", "/"), 1)):
                if (found := max(text.rfind(mark, 0, end) for mark in marks)) > end // 4:
                    return found + after
            return end
    return len(text)


def decimals_for(spread: float) -> int:
    """The decimal places that tell apart numbers which vary by about `spread`."""
    return max(0, 2 - floor(log10(spread))) if spread > 0 else 2


def rounded(value: float, decimals: int) -> str:
    if decimals > 8 or abs(value) >= 1e15:
        return f"{value:.6g}"
    text = f"{value:z,.{decimals}f}"
    return text.rstrip("0").removesuffix(".") if decimals else text
