"""Read columns of text as dates."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta

import polars as pl

from treewise.files.notes import Note, quoted
from treewise.files.options import DateOrder
from treewise.files.parsed import Examples, Parsed, counts_of, translated
from treewise.keywords import option

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {
    name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, 9)
}
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.Z+-]*)?")
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<offset>[+-]\d\d?(?::?\d\d)?)?)?"
)
_PART = r"(\d{1,4}|[a-z]{3,9})(?:st|nd|rd|th)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"{_PART}(?:[-/. 年]|\. ){_PART}(?:[-/. 月]|[.,] )(\d{{1,4}})日?{_TIME}"
)
_MONTH_OF_YEAR = re.compile(
    r"(?P<year>(?:19|20)\d\d)[-/年](?P<month>\d\d|\d\d?(?=月))月?|(?P<name>[a-z]{3,9})[- ](?P<late>\d{4})"
)
# With points between the parts, the day comes first everywhere.
_WITH_POINTS = re.compile(r"\s*\d+\.")
# A two-digit year that comes out as late as this may well be a year of birth.
_LATE = 2035
_ORDER_NAMES = {"dmy": "day first", "mdy": "month first", "ymd": "year first"}

# What a cell means in each order that fits it. The key None stands for a form that has only one reading.
Readings = dict[DateOrder | None, datetime]


def parse_date(cell: str) -> Readings:
    try:
        if _ISO.fullmatch(cell):
            moment = datetime.fromisoformat(cell)
            return {None: moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment}
        text = unicodedata.normalize("NFKC", cell).strip().lower()
        if match := _DATE.fullmatch(text):
            return {
                order: day + _time_of_day(match)
                for order, day in _days(match[1], match[2], match[3], text).items()
            }
        if match := _MONTH_OF_YEAR.fullmatch(text):
            month = int(match["month"] or _MONTHS.get(match["name"], 0))
            return {None: datetime(int(match["year"] or match["late"]), month, 1)}
    except (ValueError, OverflowError):
        pass
    return {}


def _days(first: str, second: str, third: str, text: str) -> Readings:
    orders: dict[DateOrder | None, tuple[str, str, str]]
    if first.isalpha():
        orders = {None: (third, first, second)}
    elif len(first) == 4:
        orders = {None: (first, second, third)}
    elif second.isalpha():
        orders = {None: (third, second, first)}
    elif len(third) == 2 and "/" not in text and len(first + second) < 4:
        orders = {}  # a version such as 1.2.10, or a score
    else:
        orders = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    return {order: day for order, parts in orders.items() if (day := _day(*parts))}


def _day(year: str, month: str, day: str) -> datetime | None:
    if len(year) not in (2, 4) or len(day) > 2:
        return None
    century = 0 if len(year) == 4 else 1900 if year >= "69" else 2000
    try:
        return datetime(century + int(year), _MONTHS.get(month) or int(month), int(day))
    except ValueError:
        return None


def _time_of_day(match: re.Match[str]) -> timedelta:
    if not match["hour"]:
        return timedelta()
    hour = int(match["hour"]) % 12 + 12 * (match["half"] == "pm") if match["half"] else int(match["hour"])
    clock = time(hour, int(match["minute"]))
    zone = re.sub(r"(?<=[+-])(?=\d\b)", "0", match["offset"] or "Z")  # Google Forms writes GMT+1
    offset = datetime.fromisoformat(f"2000-01-01T00:00{zone}").utcoffset() or timedelta()
    seconds = float((match["second"] or "0").replace(",", "."))
    return timedelta(hours=clock.hour, minutes=clock.minute, seconds=seconds) - offset


class DateReader:
    """Reads a file's columns. An order that one leaves open is the `usual` one, or else the others'."""

    def __init__(self, chosen: DateOrder | None, usual: DateOrder | None) -> None:
        self._chosen, self._usual = chosen, usual
        self._examples: defaultdict[str, Examples] = defaultdict(Examples)

    def read(self, columns: Sequence[pl.Series], is_new: bool) -> dict[str, Parsed]:
        """Read by all the cells seen so far. These are added to them if they are new."""
        readings = {column.name: self._parse(column, is_new) for column in columns}
        seen = {name: {cell: parse_date(cell) for cell in self._examples[name].counts} for name in readings}
        fitting = {name: _fitting_orders(seen[name], self._examples[name].counts) for name in seen}
        proven = {orders[0] for orders in fitting.values() if len(orders) == 1}
        usual, parsed = self._usual, {}
        is_usual = all(usual in found or None in found for cells in seen.values() for found in cells.values())
        for column in columns:
            name, is_assumed = column.name, False
            orders = fitting[name]
            if self._chosen and orders:
                orders = [self._chosen]
            elif usual and is_usual and orders and orders != [usual]:
                orders, is_assumed = [usual], True
            elif len(proven) == 1 and proven <= set(orders):
                orders = list(proven)
            order = orders[0] if orders else None
            meanings = _meanings(readings[name], order)
            values = whole_days(translated(column, meanings, pl.Datetime("us")))
            unread = [cell for cell in readings[name] if cell not in meanings]
            parsed[name] = Parsed(values, unread, date_order=order, choice=order)
            _explain(parsed[name], seen[name], orders, is_assumed)
            if not self._chosen and (conflict := _conflict(seen[name])):
                parsed[name].doubt = conflict
        return parsed

    def _parse(self, column: pl.Series, is_new: bool) -> dict[str, Readings]:
        counts = counts_of(column)
        readings = {cell: parse_date(cell) for cell in counts}
        for cell, found in readings.items() if is_new else ():
            if found and (None not in found or _is_late(cell, found[None])):
                days = [(order, _is_late(cell, day), day.day == day.month) for order, day in found.items()]
                shape = *days, len(set(found.values())), bool(_WITH_POINTS.match(cell))
                self._examples[column.name].add(shape, cell, counts[cell])
        return readings


def _is_late(cell: str, day: datetime) -> bool:
    return day.year >= _LATE and str(day.year) not in cell


def _meanings(readings: dict[str, Readings], order: DateOrder | None) -> dict[str, datetime]:
    return {
        cell: moment for cell, found in readings.items() if (moment := found.get(None) or found.get(order))
    }


def _conflict(readings: dict[str, Readings]) -> str | None:
    only = {
        orders.pop(): cell for cell, found in readings.items() if len(orders := found.keys() - {"ymd"}) == 1
    }
    if not only.keys() >= {"dmy", "mdy"} or all("ymd" in found for found in readings.values() if found):
        return None
    return (
        f"{quoted(only['dmy'])} has the day first but {quoted(only['mdy'])} the month. Write them one way, "
        f"or pass {option('date_order', 'dmy')} or {option('date_order', 'mdy')} "
        "to read the other kind as missing."
    )


def _fitting_orders(readings: dict[str, Readings], rows: Counter[str]) -> list[DateOrder]:
    """The orders that make dates of the most cells. None are needed if no cell depends on one."""
    every: tuple[DateOrder, ...] = ("dmy", "mdy", "ymd")
    counts = {order: sum(rows[cell] for cell in readings if order in readings[cell]) for order in every}
    best = [order for order in every if counts[order] == max(counts.values()) > 0]
    # A two-digit year comes first only where nothing else fits.
    return [order for order in best if order != "ymd"] or best


def _explain(
    parsed: Parsed, readings: dict[str, Readings], orders: list[DateOrder], is_assumed: bool
) -> None:
    """Give `parsed` its notes, or its doubt."""
    name, order = parsed.values.name, parsed.date_order
    meanings = _meanings(readings, order)
    if late := next((cell for cell, day in meanings.items() if _is_late(cell, day)), None):
        cells, remedy = f"{quoted(late)} as in {meanings[late].year}", "If not, write years with four digits."
        parsed.notes.append(Note("century", "Read a two-digit year as in the future", name, cells, remedy))
    unclear = [
        cell for cell, found in readings.items() if len({found.get(other) for other in orders} - {None}) > 1
    ]
    telling = (cell for cell in unclear or meanings if None not in readings[cell])
    example = next((cell for cell in telling if meanings[cell].day != meanings[cell].month), None)
    if unclear and not _WITH_POINTS.match(unclear[0]):
        first, second = (f"{readings[unclear[0]][other]:%d %B %Y}".lstrip("0") for other in orders)
        parsed.doubt = (
            f"{quoted(unclear[0])} could be {first} or {second}, and the file does not say which. "
            f"Pass {option('date_order', 'dmy')} for the first "
            f"or {option('date_order', 'mdy')} for the second."
        )
    elif order and example:
        tell = parsed.notes if unclear or is_assumed or "ymd" in readings[example] else parsed.guesses
        cells = f"{quoted(example)} is {meanings[example]:%Y-%m-%d}"
        remedy = f"To change that, pass {option('date_order')}."
        tell.append(Note("date_order", f"Read dates {_ORDER_NAMES[order]}", name, cells, remedy))


def whole_days(moments: pl.Series) -> pl.Series:
    """As plain dates, if no value has a time of day."""
    days = moments.cast(pl.Date)
    return days if (days.cast(moments.dtype) == moments).all() else moments
