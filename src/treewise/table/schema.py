"""What a model knows about its columns and its target."""

from dataclasses import dataclass, field
from datetime import date, datetime, time, timedelta
from functools import cached_property
from typing import Literal

import numpy as np

from treewise.arrays import Floats, Ints

Value = str | int | float | bool
Kind = Literal["number", "category", "date", "datetime", "time", "duration"]
CalendarPart = Literal["weekday", "month", "hour"]
Task = Literal["classification", "regression"]

EPOCH = datetime(1970, 1, 1)
DAY = timedelta(days=1)
MICROSECOND = timedelta(microseconds=1)


@dataclass(frozen=True)
class Column:
    """One input column.

    Every value is encoded as a float, and a gap as NaN: a category as its position in `categories`,
    a date as days since 1970, a datetime as microseconds since 1970 (UTC where it had a time zone),
    a time of day as microseconds since midnight, and a duration as seconds.
    """

    name: str
    kind: Kind = "number"
    # Sorted, and all of one type: text, booleans or numbers.
    categories: tuple[Value, ...] = ()
    # The encoded value that stood in for gaps in training. It is only shown: each node's
    # `missing_branch` already points where this value goes.
    fill: float | None = None
    # Whether `categories` are in an order of their own, such as low, medium, high, and not sorted.
    ordered: bool = False
    # 1 if the prediction may only rise with this column, and -1 if it may only fall: see tree/monotone.py.
    # It says nothing of how values are encoded, so equality ignores it.
    direction: int = field(default=0, compare=False)
    # For a calendar part: the name of the date column that it is computed from, and which part it is.
    derived: tuple[str, CalendarPart] | None = None
    # What training saw, to check later files against: the least and greatest encoded value, and the
    # share of rows with a gap.
    bounds: tuple[float, float] | None = None
    gap_share: float | None = None
    # Whether it is a number column that held only whole numbers.
    whole: bool = False
    # Set where a saved model left the categories out, and they were numbers or booleans.
    had_number_categories: bool = False

    @property
    def is_text(self) -> bool:
        if self.categories:
            return isinstance(self.categories[0], str)
        return self.is_category and not self.had_number_categories

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    @property
    def input_name(self) -> str:
        """The column of a table that this one is read from."""
        return self.derived[0] if self.derived else self.name

    @cached_property
    def codes(self) -> dict[Value, int]:
        """Each category's position."""
        return dict(zip(self.categories, range(len(self.categories)), strict=True))

    def decode(self, encoded: float) -> Value | date | time | timedelta:
        """The user's own value for an encoded one."""
        if self.kind == "category":
            return self.categories[int(encoded)]
        if self.kind == "date":
            return EPOCH.date() + timedelta(days=encoded)
        if self.kind == "datetime":
            # As a float, the last moment of 9999 (a database's "no end") rounds up past the end.
            return EPOCH + min(timedelta(microseconds=encoded), datetime.max - EPOCH)
        if self.kind == "time":
            return (EPOCH + timedelta(microseconds=encoded)).time()
        return timedelta(seconds=float(encoded)) if self.kind == "duration" else float(encoded)

    def show(self, encoded: float) -> str:
        """An encoded value as text that loses nothing."""
        return _show_seconds(encoded) if self.kind == "duration" else show_value(self.decode(encoded))

    def cuts_between(self, low: Floats, high: Floats) -> Floats:
        """Midpoints of dates, times or durations, moved down to a whole day, second or microsecond."""
        middle = low / 2 + high / 2
        ticks = {"date": [1.0], "duration": [1e-6, 1.0]}.get(self.kind, [1.0, 1e6])
        # The finer ticks come first. Durations may lie less than a microsecond apart.
        cuts = np.where(middle < high, middle, low) if self.kind == "duration" else low
        for tick in ticks:
            rounded = np.floor(middle / tick) * tick if tick >= 1 else np.floor(middle * 1e6) / 1e6
            cuts = np.where((rounded >= low) & (rounded < high), rounded, cuts)
        return cuts


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    # False when training rows came without names (x0, x1, ...); new rows then match by position.
    named: bool = True

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def inputs(self) -> "Schema":
        """Without the calendar parts, which come last: the columns that a table has."""
        own = tuple(column for column in self.columns if not column.derived)
        return self if len(own) == len(self.columns) else Schema(own, self.named)

    def input_of(self, feature: int) -> int:
        """The column that a calendar part is computed from. Any other column is its own input."""
        derived = self.columns[feature].derived
        return self.names.index(derived[0]) if derived else feature

    @cached_property
    def most_categories(self) -> int:
        return max(len(column.categories) for column in self.columns)

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)


@dataclass(frozen=True)
class Target:
    name: str
    # Class labels, sorted unless the target has an order of its own; empty for regression.
    classes: tuple[Value, ...] = ()
    # The position in `classes` of the class of interest, whose rate is shown.
    positive: int | None = None
    # For a rate: the name of the exposure that the counts were divided by, and that weighs the rows.
    exposure: str | None = None

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @cached_property
    def sorted_classes(self) -> list[int]:
        """The positions of the classes from least to greatest label, which is how scikit-learn has them."""
        return sorted(range(len(self.classes)), key=self.classes.__getitem__)

    @cached_property
    def class_ranks(self) -> Ints:
        """Each class's place among the sorted labels."""
        return np.argsort(self.sorted_classes)


def show_value(value: object) -> str:
    """A value as a person writes it: 3 for 3.0, and otherwise every digit."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return str(value)


def _show_seconds(seconds: float) -> str:
    """183600.5 is "2 days 03:00:00.5". A timedelta's own text would turn -1 into "-1 day, 23:59:59"."""
    whole, point, fraction = np.format_float_positional(abs(seconds), trim="-").partition(".")
    days, rest = divmod(int(whole), 86_400)
    clock = f"{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}{point}{fraction}"
    parts = [f"{days} day{'s' * (days > 1)}"] * (days > 0) + [clock] * bool(rest or fraction or not days)
    return "-" * int(seconds < 0) + " ".join(parts)
