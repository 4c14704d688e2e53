"""Conditions and predictions in words. The result is one line of plain text: each format escapes it.

Users' text appears as written. Only where that would mislead is it put in double quotes, and then
backslash escapes apply inside them.

By default a condition needs no note, and shows its threshold as stored: "rooms <= 3.5 (or missing)".
The `brief` wording is for readers: "rooms is 3 or fewer *". It names the shorter side of a split of
categories, and where training had no gaps it only marks the way that they would go.
"""

import json
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from math import floor, inf, log10
from typing import NamedTuple, Self

import numpy as np

from treewise.table.schema import Column, Target, Value, show_value
from treewise.tree.conditions import Among, Condition, Interval
from treewise.tree.nodes import Tree
from treewise.words import INVISIBLE, amount, listing, percent, plural, times

FALLBACK_MARK = "*"
FALLBACK_NOTE = (
    f"{FALLBACK_MARK} Also takes missing or unseen values. That is a fallback: training had none there."
)
BY_HAND = "set by hand"
_SHORT_LIST = 3
_LARGEST_WHOLE = 1e15
_LARGEST_COUNT = 20  # larger numbers are seldom counts: "2760 or fewer" would be wrong of a weight
_VISIBLE_CHANGE, _CLEAR_CHANGE = 0.01, 0.05
_KEYWORDS = "AND|THEN|<|<=|>|=|!=|is (one of|not one of|any known|present|missing)"
_UNCLEAR_NAME = re.compile(rf'^$|^[\s"]|\s$|{INVISIBLE}|(^| )({_KEYWORDS})( |$)')
_UNCLEAR_VALUE = re.compile(
    rf"{_UNCLEAR_NAME.pattern}|[,{{}}]|\(or |% if | and \d+ more$|\*$|^(not|none of|any known) "
    r"|^(missing|unseen|present|missing or unseen|anything else)$"
)
_ESCAPED = re.compile(rf'{INVISIBLE}|"|\\(?=[bfnrtu\\"]|{INVISIBLE}|$)')


def name_text(name: object) -> str:
    """A column's name or a class label."""
    return _quoted_if(_UNCLEAR_NAME, show_value(name))


def class_title(target: Target, label: Value) -> str:
    """A class as readers see it. A bare 0 or 1 would say nothing, so it reads "Survived = 1"."""
    is_code = not isinstance(label, str) or {"0", "1"}.issuperset(target.classes)
    return f"{target.name} = {show_value(label)}" if is_code else show_value(label)


def class_text(target: Target, position: int) -> str:
    """`class_title`, quoted where the label or the target's name would mislead."""
    label = target.classes[position]
    is_bare = class_title(target, label) == show_value(label)
    return name_text(label) if is_bare else f"{name_text(target.name)} = {name_text(label)}"


def value_text(column: Column, encoded: float) -> str:
    """A category or a threshold."""
    return _quoted_if(_UNCLEAR_VALUE, column.show(encoded))


def _quoted_if(unclear: re.Pattern[str], text: str) -> str:
    if not unclear.search(text):
        return text
    return '"' + _ESCAPED.sub(lambda found: json.dumps(found[0])[1:-1], text) + '"'


class Phrase(str):
    """A condition in words: "main (aside)". The aside is on gaps, and a picture sets it in small type."""

    main: str
    aside: str

    def __new__(cls, main: str, aside: str = "") -> Self:
        phrase = super().__new__(cls, f"{main} ({aside})" if aside else main)
        phrase.main, phrase.aside = main, aside
        return phrase


class _Test(NamedTuple):
    """What a condition asks of a value. Both wordings are empty where only gaps pass."""

    answer: str  # "<= 3.5"
    statement: str  # "size <= 3.5"
    gaps: str  # what else the condition takes, if it takes gaps


def answer(condition: Condition, max_listed: int | None = None, *, brief: bool = False) -> Phrase:
    """A branch's label beside its siblings, without the column: "<= 206.5 (or missing)"."""
    test = _test(condition, max_listed, brief, alone=False)
    return _with_gaps(condition, test.answer, test.gaps, brief)


def sentence(condition: Condition, max_listed: int | None = None, *, brief: bool = False) -> Phrase:
    """A branch's label beside its siblings, with the column: "Island = Dream (or anything else)"."""
    return _statement(condition, _test(condition, max_listed, brief, alone=False), brief)


def clause(condition: Condition, max_listed: int | None = None, *, brief: bool = False) -> Phrase:
    """A condition that stands alone, as in a rule, where there is no sibling for "anything else" to mean."""
    return _statement(condition, _test(condition, max_listed, brief, alone=True), brief)


def _statement(condition: Condition, test: _Test, brief: bool) -> Phrase:
    phrase = _with_gaps(condition, test.statement, test.gaps, brief)
    return (
        phrase
        if test.statement
        else Phrase(f"{name_text(condition.column.name)} is {phrase.main}", phrase.aside)
    )


def _test(condition: Condition, max_listed: int | None, brief: bool, alone: bool) -> _Test:
    if brief and condition.column.derived and (told := _calendar_test(condition, alone)):
        return told
    if isinstance(condition, Among):
        return _category_test(condition, max_listed, brief, alone)
    return _Test(*(_interval_test(condition, brief) if condition.takes_values else ("", "")), "missing")


def _calendar_test(condition: Condition, alone: bool) -> _Test | None:
    """A calendar part, told of the date itself: "day is Saturday or Sunday"."""
    column, name = condition.column, name_text(condition.column.input_name)
    if not condition.takes_values:
        return None
    if isinstance(condition, Interval):
        first, stop = (floor(min(max(end, -1), 23)) + 1 for end in (condition.low, condition.high))
        hours = f"{first:02}:00 to {stop - 1:02}:59"
        return _Test(hours, f"{name} is from {hours}", "missing") if 0 < stop - first < 24 else None
    if alone and condition.gap_share and not _names_all(condition):
        return None
    told = _runs(column, condition.codes)
    return _Test(told, f"{name} is {'in ' * (len(column.categories) == 12)}{told}", gap_words(condition))


def _runs(column: Column, codes: Sequence[int]) -> str:
    """ "Monday to Wednesday or Friday". A run may go round the end, as "November to February" does."""
    size, names, told = len(column.categories), list(map(str, column.categories)), []
    for first in [code for code in codes if (code - 1) % size not in codes] or [0]:
        run = list(takewhile(codes.__contains__, ((first + step) % size for step in range(size))))
        told += [f"{names[first]} to {names[run[-1]]}"] if len(run) > 2 else [names[code] for code in run]
    return f"{', '.join(told[:-1])} or {told[-1]}" if told[1:] else told[0]


def _interval_test(interval: Interval, brief: bool) -> tuple[str, str]:
    column, low, high = interval.column, interval.low, interval.high
    name = name_text(column.name)
    if low == -inf and high == inf:
        return "present", f"{name} is present"
    if brief and (counted := _whole_numbers(interval)):
        return counted, f"{name} is {counted}"
    if low == -inf:
        return f"<= {column.show(high)}", f"{name} <= {column.show(high)}"
    if high == inf:
        return f"> {column.show(low)}", f"{name} > {column.show(low)}"
    least, most = column.show(low), column.show(high)
    return f"> {least} and <= {most}", f"{least} < {name} <= {most}"


def _whole_numbers(interval: Interval) -> str:
    """The whole numbers in an interval, for a column that holds no others; otherwise ""."""
    column, ends = interval.column, [end for end in (interval.low, interval.high) if abs(end) != inf]
    if not column.whole or (column.fill or 0) % 1 or any(abs(end) > _LARGEST_WHOLE for end in ends):
        return ""
    if interval.low == -inf:
        most, least_seen = floor(interval.high), column.bounds[0] if column.bounds else 0
        return f"{most} or {'fewer' if 0 <= least_seen < most <= _LARGEST_COUNT else 'less'}"
    if interval.high == inf:
        return f"{floor(interval.low) + 1} or more"
    least, most = floor(interval.low) + 1, floor(interval.high)
    return f"{least} to {most}" if least < most else str(least) if least == most else ""


def _category_test(among: Among, max_listed: int | None, brief: bool, alone: bool) -> _Test:
    """The categories that pass or, where they are fewer, those that do not."""
    column, codes, gaps = among.column, among.codes, gap_words(among)
    name, everything = name_text(column.name), range(len(column.categories))
    if brief and (stretch := _stretch_of_levels(among)):
        return _Test(stretch, f"{name} is {stretch}", gaps)
    is_long = len(codes) > _SHORT_LIST and brief
    if among.gap_share == 1:
        n_barred, is_open = len(among.known) - len(codes), alone and not _names_all(among)
        if is_open and brief and len(everything) - n_barred < n_barred:
            codes, gaps = tuple(sorted({*codes, *set(everything) - among.known})), "missing or unseen"
        elif n_barred and (is_open or (is_long and n_barred < len(codes))):
            barred = _listing(column, sorted(among.known.difference(codes)), max_listed)
            test = f"!= {barred}" if n_barred == 1 else f"is not one of {{{barred}}}"
            return _Test(
                f"not {barred}" if n_barred == 1 else f"none of {barred}", f"{name} {test}", "missing"
            )
    elif among.gap_share and alone and not _names_all(among):
        gaps = f"missing or not one of {{{_listing(column, sorted(among.known), max_listed)}}}"
    if is_long and among.gap_share < 1 and 0 < len(everything) - len(codes) < len(codes):
        barred = _listing(column, sorted(set(everything).difference(codes)), max_listed)
        return _Test(f"any known value but {barred}", f"{name} is any known value but {{{barred}}}", gaps)
    listed = _listing(column, codes, max_listed)
    test = f"= {listed}" if len(codes) == 1 else f"is one of {{{listed}}}"
    return _Test(listed, listed and f"{name} {test}", gaps)


def _stretch_of_levels(among: Among) -> str:
    """Neighbouring levels of an ordered column, by their ends; otherwise ""."""
    column, codes = among.column, among.codes
    if not (column.ordered and _names_all(among) and len(codes) > 1 and codes[-1] - codes[0] < len(codes)):
        return ""
    least, most = value_text(column, codes[0]), value_text(column, codes[-1])
    if codes[-1] == len(column.categories) - 1:
        return f"{least} or above" if codes[0] else "present"
    return f"from {least} up to {most}" if codes[0] else f"up to {most}"


def order_text(column: Column, max_listed: int) -> str:
    return f"{name_text(column.name)} runs {_listing(column, range(len(column.categories)), max_listed)}"


def _listing(column: Column, codes: Sequence[int], max_listed: int | None) -> str:
    return listing([value_text(column, code) for code in codes[:max_listed]], max_listed, len(codes))


def _names_all(condition: Among) -> bool:
    return len(condition.known) == len(condition.column.categories)


def gap_words(condition: Condition) -> str:
    """What counts as a gap at a branch, as read beside its siblings."""
    if isinstance(condition, Interval):
        return "missing"
    return "missing or unseen" if _names_all(condition) else "anything else"


def _with_gaps(condition: Condition, values: str, gaps: str, brief: bool) -> Phrase:
    share = condition.gap_share
    if share == 0:
        return Phrase(values or "(no value)")
    if not values:
        return Phrase(gaps, "" if share == 1 else percent(share, 0))
    if brief and not condition.gaps_seen:  # a note explains the mark, and how gaps blend
        return Phrase(f"{values} {FALLBACK_MARK}" if share == 1 else values)
    return Phrase(values, f"or {gaps}" if share == 1 else f"{percent(share, 0)} if {gaps}")


def rows_text(tree: Tree, node: int) -> str:
    """ "150 rows", and their weight where that is another figure."""
    rows = plural(tree.rows[node], "row")
    return f"{rows}, {weight_text(tree, node)}" if tree.is_weighted else rows


def weight_text(tree: Tree, node: int) -> str:
    return f"{'exposure' if tree.target.exposure else 'weight'} {amount(tree.true_weight[node])}"


def value_word(tree: Tree) -> str:
    """What the number at a node is."""
    return "rate" if tree.target.exposure else tree.loss.value_name


def moved_word(tree: Tree) -> str:
    """How a node's value came to differ from that of its own rows."""
    return "adjusted" if tree.direction.any() else "smoothed"


def value_notes(tree: Tree) -> Iterator[str]:
    """What the numbers are, where they are not plain means, and which ways they cannot go."""
    target, told = tree.target, "The prediction"
    if target.exposure:
        yield f"Each number is a rate: {name_text(target.name)} for one unit of {name_text(target.exposure)}."
    elif tree.loss.is_quantile:
        yield f"Each number is the {tree.loss.value_name} of {name_text(target.name)}."
    if tree.loss.name == "poisson" and tree.totals.any() and not tree.totals[tree.weight > 0].all():
        yield f"A leaf whose rows have no {name_text(target.name)} gets a part of its parent's rate, never 0."
    sign = -1 if target.positive == 0 else 1
    ways = [
        f"never {'falls' if sign * column.direction > 0 else 'rises'} as {name_text(column.name)} rises"
        for column in tree.schema.columns
        if column.direction
    ]
    if ways and len(target.classes) != 1:
        told = f"The chance of {class_text(target, int(sign > 0))}" if target.classes else told
        is_moved = not np.allclose(tree.value[tree.weight > 0], tree.own_value[tree.weight > 0])
        yield f"{told} {', and '.join(ways)}." + " A leaf that would break that is adjusted." * is_moved


def smoothed_to(tree: Tree, node: int) -> list[str]:
    """The probability that a node gives the class shown, if that is clearly not its share of the rows.

    A small change counts if it doubles a rate, or if the tree would seem to break a constraint without it.
    """
    shown, decimals = (tree.label[node], 0) if tree.target.positive is None else (tree.target.positive, 1)
    probability, share = tree.value[node, shown], tree.own_value[node, shown]
    least = _VISIBLE_CHANGE if probability >= 2 * share or tree.direction.any() else _CLEAR_CHANGE
    is_clear = abs(probability - share) >= least
    return [f"{moved_word(tree)} to {percent(probability, decimals)}"] * bool(is_clear)


def rate_texts(tree: Tree, node: int, title: str | None = None) -> list[str]:
    """["10.9% bad", "2.1x average"], for a node with rows in a tree with a class of interest."""
    if (positive := tree.target.positive) is None or not tree.weight[node]:
        return []
    rate, overall = tree.own_value[node, positive], tree.own_value[0, positive]
    told = f"{percent(rate)} {title or class_text(tree.target, positive)}"
    return [told, f"{times(rate / overall)} average"] if node and overall else [told]


def prediction_text(tree: Tree, node: int) -> str:
    return name_text(tree.prediction(node)) if tree.classes else number_text(tree, tree.value[node, 0])


def number_text(tree: Tree, value: float) -> str:
    """A value of the target to six digits; to more where the nodes differ by little beside their size."""
    spread = float(tree.spread[0])
    digits = max(6, 5 + int(log10(abs(value)) - log10(spread))) if value and spread else 15
    return show_value(float(f"{value:.{min(digits, 17)}g}"))
