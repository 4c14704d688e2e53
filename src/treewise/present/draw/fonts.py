"""Fonts for text that the default font lacks."""

import unicodedata
from functools import cache

from treewise.present.diagram.typeset import CJK_FONTS


def font_advice(characters: str) -> str:
    """What to tell a user whose machine has no font for `characters`."""
    if any(unicodedata.name(character, "").startswith(_CJK_NAMES) for character in characters):
        font = "Noto Sans CJK (on Debian or Ubuntu: apt install fonts-noto-cjk)"
    else:
        font = "the Noto font for that script (on Debian or Ubuntu: apt install fonts-noto)"
    return (
        f"No installed font can draw {characters[:8]!r}. Install {font}, "
        "or save as .svg, which uses the fonts of whoever views it."
    )


_CJK_NAMES = ("CJK", "HIRAGANA", "KATAKANA", "HANGUL", "IDEOGRAPHIC", "FULLWIDTH")


def chart_fonts(text: str) -> tuple[list[str], str]:
    """The font families that matplotlib needs for `text`, and the characters that none of them has."""
    import matplotlib
    from matplotlib.font_manager import FontProperties, findfont, fontManager

    families = list(matplotlib.rcParams["font.family"])
    lacking = {character for character in text if not character.isascii()}
    if lacking:
        lacking = _not_in(findfont(FontProperties(family=families)), lacking)
    if lacking:
        _add_new_fonts()
        regular = [font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400]
        for font in sorted(
            regular, key=lambda font: (font.name not in CJK_FONTS, "Sans" not in font.name, font.name)
        ):
            # Last Resort has a box for every character.
            if (
                lacking
                and "Last Resort" not in font.name
                and (left := _not_in(font.fname, lacking)) != lacking
            ):
                families.append(font.name)
                lacking = left
    return families, "".join(sorted(lacking))


def _not_in(path: str, characters: set[str]) -> set[str]:
    from matplotlib.font_manager import get_font

    font = get_font(path)
    return {character for character in characters if not font.get_char_index(ord(character))}


@cache
def _add_new_fonts() -> None:
    """matplotlib lists fonts once and keeps the list, so it misses one installed on our advice."""
    from contextlib import suppress
    from pathlib import Path

    from matplotlib.font_manager import findSystemFonts, fontManager

    fontManager.ttflist = [font for font in fontManager.ttflist if Path(font.fname).exists()]
    for path in sorted(set(findSystemFonts()) - {font.fname for font in fontManager.ttflist}):
        with suppress(OSError, RuntimeError):  # bitmap and damaged fonts
            fontManager.addfont(path)
