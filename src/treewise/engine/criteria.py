"""Entropy, Gini and squared error, in the forms that split searches need.

A set of rows with weight W and class weights c has the *purity* `sum(c log c) - W log W` under
entropy, and `sum(c * c) / W` under Gini. A split's gain is its branches' purity less the parent's.
For counts (3, 1) split into (3, 0) and (0, 1), Gini gives 9/3 + 1/1 - 10/4 = 1.5, which is
4 rows x an impurity of 0.375. Squared error is Gini's formula on the sum of residuals.
"""

from math import log, log2

from treewise.arrays import Floats, Ints
from treewise.engine.layout import (
    AMOUNT,
    COST,
    WEIGHT,
    Rows,
    Rules,
    class_of,
    row_of,
    weight_of,
)
from treewise.jit import inline, int64, u

# Gains that differ by less than this part of a node's scale are equal.
ROUNDING = 1e-11
# C4.5 compares weights with this slack.
WEIGHT_SLACK = 1e-6
LN2 = log(2)


@inline
def tolerance(rules: Rules, node: Floats) -> float:
    return ROUNDING * float(node[WEIGHT] if rules.n_classes else node[COST])


@inline
def bit_price(rules: Rules, node: Floats) -> float:
    """The gain that one bit of evidence amounts to: under a normal model, 2 ln 2 x the variance."""
    return 1.0 if rules.entropy else 2 * LN2 * float(node[COST] / node[WEIGHT])


@inline
def xlogx(rows: Rows, weight: float) -> float:
    if weight < len(rows.xlogx) and len(rows.xlogx):
        return float(rows.xlogx[u(int64(weight))])
    return weight * log2(weight) if weight > 0 else 0.0


@inline
def term(rules: Rules, rows: Rows, weight: float) -> float:
    return xlogx(rows, weight) if rules.entropy else weight * weight


@inline
def purity(rules: Rules, rows: Rows, terms: float, weight: float) -> float:
    if rules.entropy:
        return terms - xlogx(rows, weight)
    return min(terms / weight, weight) if weight > 0 else 0.0


@inline
def sum_terms(rules: Rules, rows: Rows, sums: Floats) -> float:
    terms = 0.0
    for slot in range(1, len(sums)):
        terms += term(rules, rows, sums[u(slot)])
    return terms


@inline
def side_terms(rules: Rules, rows: Rows, left: Floats, through: Floats, total: Floats) -> tuple[float, float]:
    """`sum_terms` of the left side, and of all that follows `through`."""
    left_terms, right_terms = 0.0, 0.0
    for slot in range(1, len(left)):
        left_terms += term(rules, rows, left[u(slot)])
        right_terms += term(rules, rows, total[u(slot)] - through[u(slot)])
    return left_terms, right_terms


@inline
def move_left(
    rules: Rules, rows: Rows, left: Floats, total: Floats, slot: int, weight: float
) -> tuple[float, float]:
    """Move some of one class's weight to the left side; return the change in `side_terms`."""
    on_left = float(left[u(slot)])
    on_right = float(total[u(slot)]) - on_left
    left[u(slot)] = on_left + weight
    if rules.entropy:
        return (
            xlogx(rows, on_left + weight) - xlogx(rows, on_left),
            xlogx(rows, on_right - weight) - xlogx(rows, on_right),
        )
    return weight * (weight + 2 * on_left), weight * (weight - 2 * on_right)


@inline
def pair_purity(rows: Rows, weight: float, amount: float) -> float:
    """Purity under entropy, for two classes."""
    return xlogx(rows, amount) + xlogx(rows, weight - amount) - xlogx(rows, weight)


@inline
def squares_scale(rules: Rules, total_weight: float, total_amount: float) -> float:
    """Turns a split's `excess² / (left weight x right weight)` into its gain.

    The excess is the left side's amount beyond its share. Under entropy the result is chi-squared,
    which is an upper bound on the gain that takes no logarithms.
    """
    if not rules.entropy:
        return 2 * total_weight if rules.n_classes else total_weight
    share = total_amount / total_weight
    return total_weight / max(share * (1 - share) * LN2, 1e-100)


@inline
def pair_gain(
    rules: Rules,
    rows: Rows,
    weight: float,
    amount: float,
    total_weight: float,
    total_amount: float,
    parent: float,
    floor: float,
) -> float:
    """The gain of a split that has `weight` and `amount` on its left, for two classes or regression.

    A result below `floor` may be only an upper bound. `parent` is the purity before the split.
    """
    rest = total_weight - weight
    if not rules.entropy or total_weight >= len(rows.xlogx):
        if weight * rest <= 0:
            return 0.0
        excess = amount - weight * (total_amount / total_weight)
        squares = excess * (excess / (weight * rest)) * squares_scale(rules, total_weight, total_amount)
        if not rules.entropy or squares < floor:
            return squares
    return pair_purity(rows, weight, amount) + pair_purity(rows, rest, total_amount - amount) - parent


@inline
def amount_of(rules: Rules, rows: Rows, entry: int, mean: float) -> float:
    """What an entry adds to the AMOUNT, for each unit of its weight."""
    return float(entry & 1) if rules.n_classes else float(rows.target[u(row_of(rows, entry))]) - mean


@inline
def add_entries(
    rules: Rules, rows: Rows, column: Ints, start: int, end: int, mean: float, scale: float, sums: Floats
) -> float:
    """Add entries, times `scale`, to a vector of sums. In regression, return their squared residuals."""
    weight, amount, other = 0.0, 0.0, 0.0
    if rules.n_classes == 2 and not len(rows.weight):
        ones = 0
        for position in range(start, end):
            ones += int64(column[u(position)]) & 1
        weight, amount, other = float(end - start), float(ones), float(end - start - ones)
    elif rules.n_classes == 2:
        for position in range(start, end):
            entry = int64(column[u(position)])
            one = weight_of(rows, entry)
            amount += one * (entry & 1)
            other += one * (1 - (entry & 1))
        weight = amount + other
    elif rules.n_classes:
        for position in range(start, end):
            entry = int64(column[u(position)])
            one = weight_of(rows, entry)
            weight += one
            sums[u(1 + class_of(rows, entry))] += one * scale
    else:
        for position in range(start, end):
            entry = int64(column[u(position)])
            one, residual = weight_of(rows, entry), amount_of(rules, rows, entry, mean)
            weight += one
            amount += one * residual
            other += one * residual * residual
    sums[0] += weight * scale
    if rules.n_classes == 2:
        sums[1] += other * scale
    if is_pair(rules):
        sums[AMOUNT] += amount * scale
    return 0.0 if rules.n_classes else other * scale


@inline
def is_pair(rules: Rules) -> bool:
    """Whether a split depends on just the weight and the AMOUNT."""
    return rules.n_classes == 2 or rules.n_classes == 0


@inline
def fill(sums: Floats, value: float) -> None:
    for slot in range(len(sums)):
        sums[u(slot)] = value


@inline
def copy(source: Floats, target: Floats) -> None:
    for slot in range(len(source)):
        target[u(slot)] = source[u(slot)]
