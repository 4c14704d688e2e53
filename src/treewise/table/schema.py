"""What a model knows about its columns and its target."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property
from typing import Literal

Value = str | int | float | bool
Kind = Literal["number", "category", "date", "datetime", "time", "duration"]
CalendarPart = Literal["weekday", "month", "hour"]
Task = Literal["classification", "regression"]

EPOCH = datetime(1970, 1, 1)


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
    # For a calendar part: the name of the date column that it is computed from, and which part it is.
    derived: tuple[str, CalendarPart] | None = None
    # What training saw, to check later files against: the least and greatest encoded value, and the
    # share of rows with a gap.
    bounds: tuple[float, float] | None = None
    gap_share: float | None = None

    @property
    def is_category(self) -> bool:
        return self.kind == "category"

    def decode(self, encoded: float) -> Value | date | datetime:
        """The user's own value for an encoded one."""
        if self.kind == "category":
            return self.categories[int(encoded)]
        if self.kind == "date":
            return EPOCH.date() + timedelta(days=encoded)
        if self.kind == "datetime":
            # As a float, the last moment of 9999 (a database's "no end") rounds up past the end.
            return EPOCH + min(timedelta(microseconds=encoded), datetime.max - EPOCH)
        return float(encoded)

    def show(self, encoded: float) -> str:
        """An encoded value as text that loses nothing."""
        return show_value(self.decode(encoded))


@dataclass(frozen=True)
class Schema:
    columns: tuple[Column, ...]
    # False when training rows came without names (x0, x1, ...); new rows then match by position.
    named: bool = True

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @cached_property
    def most_categories(self) -> int:
        return max(len(column.categories) for column in self.columns)

    @cached_property
    def all_numbers(self) -> bool:
        return all(column.kind == "number" for column in self.columns)


@dataclass(frozen=True)
class Target:
    name: str
    # Sorted class labels; empty for regression.
    classes: tuple[Value, ...] = ()
    # The position in `classes` of the class of interest, whose rate is shown.
    positive: int | None = None

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"


def show_value(value: object) -> str:
    """A value as a person writes it: 3 for 3.0, and otherwise every digit."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return str(value)
