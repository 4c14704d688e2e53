"""Put bands of numbers, such as <5, 5-9 and 10+, in their order."""

import math
import re
from collections.abc import Collection
from itertools import pairwise

from treewise.files.cells import parse_number

_NUMBER = r"[$€£¥]?-?(?:\d+(?:[.,]\d+| \d{3}\b)*|inf\b)"
_BOUND = rf"({_NUMBER}) ?(k\b)?"
_UNIT = r" ?([%$€£°]?[^\W\d_]*(?: old)?)"
_FORMS = {
    "between": rf"(?:from |between )?{_BOUND}{_UNIT} ?(?:[-–—~]|to|and|\.\.) ?(?:< ?|under )?{_BOUND}{_UNIT}",
    "interval": rf"[(\[]{_BOUND}()(?:, ?|; ?|-){_BOUND}[)\]]{_UNIT}",
    "below": rf"(?:<=?|≤|under|below|less than|fewer than|up to|at most|lt) ?{_BOUND}{_UNIT}",
    "or less": rf"{_BOUND}{_UNIT} ?(?:(?:or|and|&) (?:less|fewer|under|below|younger)|以下){_UNIT}",
    "above": rf"(?:>=?|≥|over|above|more than|greater than|at least|ge|gt) ?{_BOUND}{_UNIT}",
    "or more": rf"{_BOUND}{_UNIT} ?(?:\+|plus|more|(?:or|and|&) (?:more|over|above|older|up)|以上){_UNIT}",
    "exactly": rf"{_BOUND}{_UNIT}",
}
_MOST_BANDS = 100


def in_order(levels: Collection[str]) -> list[str] | None:
    """The levels from low to high, if all are bands in one unit and none overlaps another."""
    if not 3 <= len(levels) <= _MOST_BANDS:
        return None
    spans, units = {}, set()
    for level in levels:
        if not (band := _band(level)):
            return None
        spans[level] = band[:2]
        units |= band[2]
    ordered = sorted(spans, key=spans.__getitem__)
    are_apart = all(a != b and a[1] <= b[0] for a, b in pairwise(map(spans.__getitem__, ordered)))
    # Bare numbers that are text are codes.
    has_range = any(low < high for low, high in spans.values())
    return ordered if are_apart and has_range and len(units) <= 1 else None


def _band(level: str) -> tuple[float, float, set[str]] | None:
    """The least and the greatest value in the band, and the units that it names."""
    text = " ".join(level.lower().split())
    for form, pattern in _FORMS.items():
        if not (match := re.fullmatch(pattern, text)):
            continue
        parts = match.groups("")
        first = _value(*parts[:2])
        units = {unit.removesuffix(" old").removesuffix("s") for unit in (parts[2], parts[-1])} - {""}
        if form in ("between", "interval"):
            high = _value(*parts[3:5])
            # In 10-20k, the k belongs to both.
            low = first * 1000 if parts[4] and not parts[1] and first * 1000 < high else first
        else:
            low = -math.inf if form in ("below", "or less") else first
            high = math.inf if form in ("above", "or more") else first
        return (low, high, units) if low <= high else None
    return None


def _value(digits: str, thousands: str) -> float:
    """NaN if it is no number. In a band, 1,500 and 1.500 are both over a thousand."""
    number = parse_number(digits)
    values = [value for value in (number[:2] if number else ()) if value is not None]
    return max(values, key=abs, default=math.nan) * (1000 if thousands else 1)
