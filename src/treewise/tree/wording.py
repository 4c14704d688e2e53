"""Conditions and predictions in words. The result is one line of plain text: each format escapes it.

Users' text appears as written. Only where that would mislead is it put in double quotes, and then
backslash escapes apply inside them.
"""

import json
import re
from collections.abc import Sequence
from math import inf, log10

from treewise.table.schema import Column, show_value
from treewise.tree.conditions import Among, Condition, Interval
from treewise.tree.nodes import Tree
from treewise.words import INVISIBLE, amount, percent, plural

_KEYWORDS = "AND|THEN|<|<=|>|=|!=|is (one of|not one of|present|missing)"
_UNCLEAR_NAME = re.compile(rf'^$|^[\s"]|\s$|{INVISIBLE}|(^| )({_KEYWORDS})( |$)')
_UNCLEAR_VALUE = re.compile(
    rf"{_UNCLEAR_NAME.pattern}|[,{{}}]|\(or |% if | and \d+ more$"
    r"|^(missing|unseen|present|missing or unseen|anything else)$"
)
_ESCAPED = re.compile(rf'{INVISIBLE}|"|\\(?=[bfnrtu\\"]|{INVISIBLE}|$)')


def name_text(name: object) -> str:
    """A column's name or a class label."""
    return _quoted_if(_UNCLEAR_NAME, show_value(name))


def value_text(column: Column, encoded: float) -> str:
    """A category or a threshold."""
    return _quoted_if(_UNCLEAR_VALUE, column.show(encoded))


def _quoted_if(unclear: re.Pattern[str], text: str) -> str:
    if not unclear.search(text):
        return text
    return '"' + _ESCAPED.sub(lambda found: json.dumps(found[0])[1:-1], text) + '"'


def answer(condition: Condition, max_listed: int | None = None) -> str:
    """A branch's label beside its siblings, without the column: "<= 206.5 (or missing)"."""
    if isinstance(condition, Interval):
        values = " and ".join(_bounds(condition)) or "present" if condition.takes_values else ""
    else:
        values = _listing(condition.column, condition.codes, max_listed)
    return _with_gaps(values, condition.gap_share, gap_words(condition))


def sentence(condition: Condition, max_listed: int | None = None) -> str:
    """A branch's label beside its siblings, with the column: "Island = Dream (or anything else)"."""
    return _statement(condition, gap_words(condition), max_listed)


def clause(condition: Condition, max_listed: int | None = None) -> str:
    """A condition that stands alone, as in a rule, where there is no sibling for "anything else" to mean."""
    if isinstance(condition, Interval) or _names_all(condition) or not condition.gap_share:
        return sentence(condition, max_listed)
    column = condition.column
    if condition.gap_share < 1:
        known = _listing(column, sorted(condition.known), max_listed)
        return _statement(condition, f"missing or not one of {{{known}}}", max_listed)
    others = sorted(condition.known.difference(condition.codes))
    listing = _listing(column, others, max_listed)
    test = f"!= {listing}" if len(others) == 1 else f"is not one of {{{listing}}}"
    return f"{name_text(column.name)} {test} (or missing)"


def _statement(condition: Condition, gaps: str, max_listed: int | None) -> str:
    name, test = name_text(condition.column.name), ""
    if isinstance(condition, Among):
        if listing := _listing(condition.column, condition.codes, max_listed):
            test = f"{name} = {listing}" if len(condition.codes) == 1 else f"{name} is one of {{{listing}}}"
    elif condition.takes_values:
        bounds = _bounds(condition)
        low = f"{condition.column.show(condition.low)} < " if len(bounds) == 2 else ""
        test = f"{low}{name} {bounds[-1] if bounds else 'is present'}"
    worded = _with_gaps(test, condition.gap_share, gaps)
    return worded if test else f"{name} is {worded}"


def _bounds(interval: Interval) -> list[str]:
    ends = ((">", interval.low), ("<=", interval.high))
    return [f"{sign} {interval.column.show(end)}" for sign, end in ends if abs(end) != inf]


def _listing(column: Column, codes: Sequence[int], max_listed: int | None) -> str:
    shown = ", ".join(value_text(column, code) for code in codes[:max_listed])
    hidden = len(codes) - len(codes[:max_listed])
    return f"{shown} and {hidden:,} more" if hidden else shown


def _names_all(condition: Among) -> bool:
    return len(condition.known) == len(condition.column.categories)


def gap_words(condition: Condition) -> str:
    """What counts as a gap at a branch, as read beside its siblings."""
    if isinstance(condition, Interval):
        return "missing"
    return "missing or unseen" if _names_all(condition) else "anything else"


def _with_gaps(values: str, share: float, gaps: str) -> str:
    if share == 0:
        return values or "(no value)"
    if share == 1:
        return f"{values} (or {gaps})" if values else gaps
    return f"{values} ({percent(share, 0)} if {gaps})" if values else f"{gaps} ({percent(share, 0)})"


def rows_text(tree: Tree, node: int) -> str:
    """ "150 rows", and their weight where that is another figure."""
    rows = plural(tree.rows[node], "row")
    return f"{rows}, weight {amount(tree.weight[node])}" if tree.is_weighted else rows


def prediction_text(tree: Tree, node: int) -> str:
    """A label, or a number to six digits; to more where the nodes differ by little beside their size."""
    if not tree.is_regression:
        return name_text(tree.prediction(node))
    value = float(tree.value[node, 0])
    spread = float(tree.impurity[0]) ** 0.5
    digits = max(6, 5 + int(log10(abs(value)) - log10(spread))) if value and spread else 15
    return show_value(float(f"{value:.{min(digits, 17)}g}"))
