"""Read columns of text as times of day, such as 9:30 PM, or as durations, such as 2 days 03:00:00."""

import re
from collections.abc import Iterable

import polars as pl

from treewise.files.notes import Note, quoted
from treewise.files.parsed import Parsed, translated

# What a duration in two parts, such as 45:30, is counted in. A model keeps this as the column's unit.
HOURS, MINUTES = "h:mm", "m:ss"
_DAY = 86_400
CLOCK = re.compile(
    r"(?P<minus>-(?=\d+:))?(?:(?P<days>-?\d{1,6}) days?,? \+?)?"
    r"(?P<first>\d{1,6}):(?P<second>[0-5]\d)(?::(?P<third>[0-5]\d))?(?P<part>[.,]\d+)?"
    r"(?: ?(?P<half>[ap])\.?m\.?)?"
)
_WHOLE_HOUR = re.compile(r"^(\d\d?)(?= ?[ap]\.?m)")
_ISO = re.compile(r"p(?=.*\d)(?:(\d{1,6})d)?(?:t(?:(\d{1,6})h)?(?:(\d{1,8})m)?(?:(\d{1,9}(?:\.\d+)?)s)?)?")


def parse_seconds(cell: str, unit: str = HOURS) -> tuple[float, bool] | None:
    """The cell in seconds, and whether it could be a time of day."""
    text = _WHOLE_HOUR.sub(r"\1:00", " ".join(cell.lower().split()))
    if "t" in text and (iso := _ISO.fullmatch(text)):
        return sum(
            float(part or 0) * size for part, size in zip(iso.groups(), (_DAY, 3600, 60, 1), strict=True)
        ), False
    if not (match := CLOCK.fullmatch(text)):
        return None
    first, part = int(match["first"]), float((match["part"] or "0").replace(",", "."))
    if match["half"]:
        if first > 12:
            return None
        first = first % 12 + 12 * (match["half"] == "p")
    in_minutes = not match["third"] and (unit == MINUTES or bool(match["part"]))
    seconds = (
        (first * 60 + int(match["second"])) * (1 if in_minutes else 60) + int(match["third"] or 0) + part
    )
    is_clock = seconds < _DAY and not (in_minutes or match["minus"] or match["days"])
    return (-seconds if match["minus"] else seconds) + int(match["days"] or 0) * _DAY, is_clock


def duration_unit(cells: Iterable[str]) -> str:
    """Hours come first, as in a spreadsheet. Beside 1:02:03, though, 59:30 is in minutes."""
    matches = [match for cell in cells if (match := CLOCK.fullmatch(cell.strip()))]
    firsts = [int(match["first"]) for match in matches if not match["third"]]
    return MINUTES if 0 < len(firsts) < len(matches) and 24 < max(firsts) < 60 else HOURS


def read_times(cells: pl.Series, is_duration: bool | None, unit: str | None) -> Parsed:
    """What is None is worked out from the cells: they are times of day if they all can be."""
    distinct = cells.drop_nulls().unique(maintain_order=True).to_list()
    unit = unit or (duration_unit(distinct) if is_duration is None else HOURS)
    found = {cell: time for cell in distinct if (time := parse_seconds(cell, unit))}
    if is_inferred := is_duration is None:
        # One slip, such as 99:30, does not make durations of a long column of times.
        is_duration = cells.is_in([cell for cell in found if not found[cell][1]]).sum() > len(cells) / 100
    meanings = {
        cell: round(time * 1e6) for cell, (time, is_clock) in found.items() if is_duration or is_clock
    }
    ticks = translated(cells, meanings, pl.Int64())
    values = ticks.cast(pl.Duration("us")) if is_duration else (ticks * 1000).cast(pl.Time)
    parsed = Parsed(
        values, [cell for cell in distinct if cell not in meanings], unit=unit if is_duration else ""
    )
    short = next((cell for cell in meanings if re.fullmatch(r"\s*-?\d+:\d\d\s*", cell)), None)
    if is_inferred and is_duration and short:
        what = f"Read durations as {'hours and minutes' if unit == HOURS else 'minutes and seconds'}"
        parsed.notes.append(
            Note("duration", what, cells.name, quoted(short), "If not, write them as h:mm:ss.")
        )
    return parsed
