"""Counts and users' text, as every message, page and picture writes them."""

import re
from collections.abc import Sequence
from math import floor, isfinite, log10

# Control characters, line breaks, text-direction overrides, and code points that no file may hold.
INVISIBLE = r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
_INVISIBLE = re.compile(INVISIBLE)


def printable(text: str) -> str:
    """Text in which each invisible character is spelled out, so that it cannot steer a terminal."""
    return _INVISIBLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable_lines(text: str) -> str:
    """As `printable`, but line breaks stay."""
    return "\n".join(map(printable, re.split(r"\r?\n", text)))


def amount(count: float) -> str:
    """A number of rows or a weight, which may be fractional."""
    return f"{count:.2g}" if count < 1 else f"{count:,.1f}".removesuffix(".0")


def plural(count: float, one: str, many: str = "") -> str:
    """A count with its noun: "1 row", "2.5 rows", "1,200 leaves"."""
    text = amount(count)
    return f"{text} {one if text == '1' else many or one + 's'}"


def listing(items: Sequence[str], most: int | None = 5, total: int | None = None) -> str:
    """The first few items, and a count of the rest: "a, b and 3 more". `total` counts any not passed."""
    hidden = (total or len(items)) - len(items[:most])
    return ", ".join(items[:most]) + (f" and {hidden:,} more" if hidden else "")


def percent(share: float, decimals: int = 1) -> str:
    """A share that reads 0% or 100% only when it is; "-" where it is undefined."""
    if not isfinite(share):
        return "-"
    step = 10.0 ** -(decimals + 2)
    if 1e-12 < share <= step / 2:
        return f"<{step:.{decimals}%}"
    if 1e-12 < 1 - share <= step / 2 + 1e-15:
        return f">{1 - step:.{decimals}%}"
    return f"{share:z.{decimals}%}"


def times(ratio: float) -> str:
    """A ratio that reads as zero only when it is: "2.1x", "0.03x", "14x"; "-" where it is undefined."""
    if not isfinite(ratio):
        return "-"
    if 1e-12 < ratio < 0.01:
        return "<0.01x"
    return f"{ratio:,.{0 if abs(ratio) >= 9.95 or abs(ratio) <= 1e-12 else 2 if ratio < 0.095 else 1}f}x"


def figure(number: float, scale: float | None = None) -> str:
    """A number, to the decimals that give `scale` (by default, the number itself) four digits."""
    if not isfinite(number):
        return "-"
    size = abs(scale or number) or 1000
    if size < 1e-5 or abs(number) >= 1e15:
        return f"{number:.4g}"
    return f"{number:,.{max(0, 3 - floor(log10(size)))}f}"
