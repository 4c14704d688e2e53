"""pandas saves a Period, such as March 2024, as its ordinal: the number of such periods since 1970."""

import re

import polars as pl

from treewise.errors import TreewiseError

_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["MON", "TUE", "WED", "THU", "FRI", "SAT", "SUN"]
_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12, "A": 12}
_MICROSECONDS_IN = {
    "D": 86_400 * 10**6,
    "h": 3600 * 10**6,
    "min": 60 * 10**6,
    "s": 10**6,
    "ms": 1000,
    "us": 1,
}
_OLD_NAMES = {"H": "h", "T": "min", "S": "s", "L": "ms", "U": "us", "N": "ns"}


def period_starts(ordinals: pl.Series, frequency: str) -> pl.Series:
    """When each period starts. In a `frequency` such as Q-MAR, the last part says when the year ends."""
    unit, _, end = re.sub(r"^\d+", "", frequency).partition("-")
    unit = _OLD_NAMES.get(unit, unit)
    if unit in _MONTHS_IN:
        months = pl.lit(ordinals) * _MONTHS_IN[unit] + _MONTHS.index(end or "DEC") - 11
        return pl.select(pl.date(1970 + months // 12, months % 12 + 1, 1)).to_series().alias(ordinals.name)
    if unit == "W":  # day 0 was a Thursday
        return (ordinals * 7 + (_WEEKDAYS.index(end or "SUN") + 1) % 7 - 10).cast(pl.Date)
    if unit == "B":
        return ((ordinals + 3) // 5 * 7 + (ordinals + 3) % 5 - 3).cast(pl.Date)
    if unit not in (*_MICROSECONDS_IN, "ns"):
        raise TreewiseError(f"Column {ordinals.name!r} holds periods of {frequency!r}. Save them as dates.")
    return (ordinals // 1000 if unit == "ns" else ordinals * _MICROSECONDS_IN[unit]).cast(pl.Datetime("us"))
