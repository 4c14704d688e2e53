"""Counts and users' text, as every message, page and picture writes them."""

import re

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
