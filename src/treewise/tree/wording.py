"""Conditions in words. The result is plain text: each format does its own escaping."""

from collections.abc import Sequence
from math import inf

from treewise.table.schema import Column
from treewise.tree.conditions import Among, Condition, Interval


def answer(condition: Condition, max_listed: int | None = None) -> str:
    """A branch's label beside its siblings, without the column: "<= 206.5 or missing"."""
    if isinstance(condition, Interval):
        return _with_gaps(_bounds(condition), condition, "missing")
    listed = _listing(condition.column, condition.codes, max_listed)
    names_all = len(condition.known) == len(condition.column.categories)
    return _with_gaps(listed, condition, "missing or unseen" if names_all else "anything else")


def sentence(condition: Condition, max_listed: int | None = None) -> str:
    """A branch's label beside its siblings, with the column: "Island = Dream"."""
    name = condition.column.name
    if isinstance(condition, Among):
        return f"{name} {'=' if condition.codes else 'is'} {answer(condition, max_listed)}"
    bounded = [end for end in (condition.low, condition.high) if abs(end) != inf]
    if not condition.takes_values or not bounded:
        return f"{name} is {answer(condition)}"
    if len(bounded) == 1:
        return f"{name} {answer(condition)}"
    low, high = map(condition.column.show, bounded)
    return _with_gaps(f"{low} < {name} <= {high}", condition, "missing")


def _bounds(interval: Interval) -> str:
    if not interval.takes_values:
        return ""
    ends = ((">", interval.low), ("<=", interval.high))
    bounds = [f"{sign} {interval.column.show(end)}" for sign, end in ends if abs(end) != inf]
    return " and ".join(bounds) or "present"


def _listing(column: Column, codes: Sequence[int], max_listed: int | None) -> str:
    shown = ", ".join(column.show(code) for code in codes[:max_listed])
    hidden = len(codes) - len(codes[:max_listed])
    return f"{shown} and {hidden:,} more" if hidden else shown


def _with_gaps(values: str, condition: Condition, gaps: str) -> str:
    if condition.gap_share == 0:
        return values
    if condition.gap_share < 1:
        return f"{values} ({condition.gap_share:.0%} if {gaps})".lstrip()
    return f"{values} (or {gaps})" if values else gaps
