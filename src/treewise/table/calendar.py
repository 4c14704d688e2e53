"""Calendar parts: the weekday, month and hour of a date or datetime, as columns that a tree may test.

They follow the table's own columns in a schema, and are computed whenever rows are encoded.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats
from treewise.table.schema import CalendarPart, Column

MICROSECONDS_AN_HOUR = 3_600_000_000
MICROSECONDS_A_DAY = 24 * MICROSECONDS_AN_HOUR


class Cycle(NamedTuple):
    names: tuple[str, ...]  # none for a part that is a number
    least_days: float  # within a shorter span, the part would only repeat what a cut on the date says


CYCLES: dict[CalendarPart, Cycle] = {
    "weekday": Cycle(("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"), 13),
    "month": Cycle(
        (
            *("January", "February", "March", "April", "May", "June"),
            *("July", "August", "September", "October", "November", "December"),
        ),
        330,
    ),
    "hour": Cycle((), 1.5),
}


def part_column(source: str, part: CalendarPart) -> Column:
    names = CYCLES[part].names
    return Column(f"{part} of {source}", "category" if names else "number", names, derived=(source, part))


def part_values(microseconds: Array, part: CalendarPart) -> Floats:
    """The encoded part of each encoded datetime."""
    values: Floats
    if part == "hour":
        values = microseconds // MICROSECONDS_AN_HOUR % 24
    elif part == "weekday":
        values = (microseconds // MICROSECONDS_A_DAY + 3) % 7  # 1970 began on a Thursday
    else:
        days = np.nan_to_num(microseconds // MICROSECONDS_A_DAY).astype(np.int64).view("datetime64[D]")
        values = np.where(np.isnan(microseconds), np.nan, days.astype("datetime64[M]").view(np.int64) % 12)
    return values


def parts_of(values: Array, column: Column) -> list[Column]:
    """The parts that vary in a date or datetime column, and that come round again within its span."""
    moments = values[~np.isnan(values)] * (MICROSECONDS_A_DAY if column.kind == "date" else 1.0)
    days, found = np.ptp(moments) / MICROSECONDS_A_DAY if len(moments) else 0, []
    for part, cycle in CYCLES.items():
        if days >= cycle.least_days and np.ptp(part_values(moments, part)):
            new = part_column(column.name, part)
            found.append(replace(new, gap_share=column.gap_share, whole=not cycle.names))
    return found
