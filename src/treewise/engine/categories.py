"""The best split on one category column at one node: a branch for each value, or two subsets."""

from math import inf
from typing import NamedTuple

from treewise.arrays import Floats, Ints
from treewise.engine.criteria import (
    WEIGHT_SLACK,
    bit_price,
    fill,
    is_pair,
    move_left,
    pair_gain,
    pair_purity,
    purity,
    term,
    tolerance,
    xlogx,
)
from treewise.engine.findings import NOTHING, Finding
from treewise.engine.groups import MOST_EXHAUSTIVE, Groups
from treewise.engine.layout import (
    AMOUNT,
    COST,
    WEIGHT,
    Rows,
    Rules,
)
from treewise.engine.ordering import order_by
from treewise.engine.subsets import EXACT_WEIGHT, best_gini_subset
from treewise.jit import inline, int64, jitable, lowest_bit, u

# Every subset is tried for this many groups, and for up to MOST_EXHAUSTIVE in a node that has a row
# for every few subsets, so that the search stays in proportion to the rows.
_ALWAYS_EXHAUSTIVE = 8
_MOST_ORDERS = 8
_POWER_STEPS = 6
_LOCAL_SEARCH_PASSES = 4


class Sides(NamedTuple):
    """A two-way split in the making."""

    entries: int  # on the left
    weight: float  # on the left
    left: float  # the left's terms, or its AMOUNT
    right: float  # the right's terms


@inline
def best_grouping(
    rules: Rules,
    rows: Rows,
    groups: Groups,
    n_groups: int,
    has_gaps: bool,
    node: Floats,
    terms: float,
    least_merit: float,
    subset: Ints,
) -> Finding:
    """There must be two groups or more, and `terms` is their `sum_terms`. For `subset`, see `Findings`."""
    total, slack = groups.total, tolerance(rules, node)
    parent = purity(rules, rows, terms, total[0])
    penalty = rules.level_penalty * (n_groups - 2) * bit_price(rules, node) if rules.level_penalty else 0.0
    gain, floor = _separate_gain(rules, rows, groups, n_groups, parent), least_merit + penalty
    # No two subsets gain more than a branch for every group does.
    if gain < floor or (rules.multiway and not _enough_in_each(rules, groups, n_groups)):
        return NOTHING
    if not rules.multiway:
        gain = _best_subset(rules, rows, groups, n_groups, terms, parent, floor, slack)
        if gain <= floor:
            return NOTHING
        for group in range(n_groups):
            subset[u(group)] = 2 * groups.rank[u(group)] + (groups.side[u(group)] != groups.side[0])
    split_info = 0.0
    if rules.every_column:
        split_info = xlogx(rows, node[WEIGHT]) - xlogx(rows, node[WEIGHT] - total[0])
        on_left = 0.0
        for group in range(n_groups):
            if rules.multiway:
                split_info -= xlogx(rows, groups.weight[group])
            else:
                on_left += groups.weight[group] * groups.side[group]
        if not rules.multiway:
            split_info -= xlogx(rows, on_left) + xlogx(rows, total[0] - on_left)
    detail = float(int64(has_gaps) if rules.multiway else n_groups)
    return min(gain, float(node[COST])) - penalty, gain, split_info, detail


@inline
def _separate_gain(rules: Rules, rows: Rows, groups: Groups, n_groups: int, parent: float) -> float:
    """The gain of a branch for each group."""
    gain = -parent if rules.entropy or not is_pair(rules) else 0.0
    for group in range(n_groups):
        weight = float(groups.weight[u(group)])
        if not is_pair(rules):
            terms = 0.0
            for cell in range(groups.first_cell[u(group)], groups.first_cell[u(group + 1)]):
                terms += term(rules, rows, groups.cell_amount[u(cell)])
            gain += purity(rules, rows, terms, weight)
        elif rules.entropy:
            gain += pair_purity(rows, weight, groups.cell_amount[u(group)])
        elif weight > 0:
            excess = groups.cell_amount[u(group)] - weight * (groups.total[AMOUNT] / groups.total[0])
            gain += (2 if rules.n_classes else 1) * excess * (excess / weight)
    return gain


@inline
def _enough_in_each(rules: Rules, groups: Groups, n_groups: int) -> bool:
    heavy = 0
    for group in range(n_groups):
        entries = groups.start[u(group + 1)] - groups.start[u(group)]
        if entries < rules.min_leaf or groups.weight[u(group)] < rules.min_weight:
            return False
        heavy += int64(groups.weight[u(group)] >= rules.min_cases - WEIGHT_SLACK)
    return heavy >= 2


@jitable
def _best_subset(
    rules: Rules,
    rows: Rows,
    groups: Groups,
    n_groups: int,
    terms: float,
    parent: float,
    floor: float,
    slack: float,
) -> float:
    """The best gain found, with its subset in `groups.side`; or -inf, where it could not be above `floor`.

    It is the best possible for two classes, regression, or few groups.
    """
    heaviest, n_present = 1, 0
    for slot in range(1, len(groups.total)):
        n_present += int64(groups.total[u(slot)] > 0)
        heaviest = slot if groups.total[u(slot)] > groups.total[u(heaviest)] else heaviest
    # With two classes, the best subset is a prefix of the groups in order of one class's share,
    # unless a limit on leaf size forbids that prefix.
    ordered = is_pair(rules) or n_present <= 2
    limited = rules.min_leaf > 1 or rules.min_cases > 0 or rules.min_weight > 0
    few = n_groups <= _ALWAYS_EXHAUSTIVE or (
        n_groups <= MOST_EXHAUSTIVE and (ordered or 2**n_groups <= 8 * groups.total[0])
    )
    is_whole = not (rules.entropy or len(rows.weight)) and groups.total[0] < EXACT_WEIGHT
    if is_whole and not ordered and n_groups <= MOST_EXHAUSTIVE:
        best, subset = best_gini_subset(groups, n_groups, terms, parent, floor, slack)
        if not subset or (few and not limited):
            _choose(groups, n_groups, subset)
            return best if subset else -inf
    if n_groups == 2 or (few and (limited or not ordered)):
        return _try_every_subset(rules, rows, groups, n_groups, terms, parent, slack)
    # Otherwise try a few orders: along the groups' first principal component, then by single classes,
    # more of them in a node with more rows.
    n_orders = max(int64(min(groups.total[0] / groups.first_cell[u(n_groups)], _MOST_ORDERS)), 1)
    best, slot = -inf, AMOUNT if is_pair(rules) else heaviest
    for attempt in range(1 if ordered else 1 + min(n_present, n_orders)):
        while attempt > 1:
            slot = slot % (len(groups.total) - 1) + 1
            if groups.total[u(slot)] > 0:
                break
        fill(groups.left, 0.0)
        groups.left[u(slot)] = 1.0
        _project(groups, n_groups, 0 if ordered or attempt else _POWER_STEPS)
        gain = _best_prefix(rules, rows, groups, n_groups, terms, parent, slack)
        if gain > -inf and (limited or not ordered):
            gain = _local_search(rules, rows, groups, n_groups, terms, parent, gain, slack)
        if gain > best + slack:
            best = gain
            for group in range(n_groups):
                groups.side[u(group)] = groups.trial[u(group)]
    return best


@inline
def _project(groups: Groups, n_groups: int, steps: int) -> None:
    """Key each group by its class shares along the direction in `groups.left`.

    Each step of power iteration turns the direction toward the one in which the groups differ most.
    """
    direction = groups.left
    for step in range(steps + 1):
        centre = 0.0
        for group in range(n_groups):
            along = 0.0
            for cell in range(groups.first_cell[u(group)], groups.first_cell[u(group + 1)]):
                along += groups.cell_amount[u(cell)] * direction[u(groups.cell_slot[u(cell)])]
            groups.key[u(group)] = along / groups.weight[u(group)]
            centre += along / groups.total[0]
        if step < steps:
            fill(direction, 0.0)
            for group in range(n_groups):
                pull = (groups.key[u(group)] - centre) / groups.total[0]
                for cell in range(groups.first_cell[u(group)], groups.first_cell[u(group + 1)]):
                    direction[u(groups.cell_slot[u(cell)])] += groups.cell_amount[u(cell)] * pull


@inline
def all_right(rules: Rules, groups: Groups, terms: float) -> Sides:
    if not is_pair(rules):
        fill(groups.left, 0.0)
    return Sides(0, 0.0, 0.0, terms)


@inline
def move_group(rules: Rules, rows: Rows, groups: Groups, sides: Sides, group: int, sign: int) -> Sides:
    """Move a group to the left (sign 1) or back (sign -1)."""
    left, right = sides.left, sides.right
    if is_pair(rules):
        left += sign * float(groups.cell_amount[u(group)])
    else:
        for cell in range(groups.first_cell[u(group)], groups.first_cell[u(group + 1)]):
            slot, amount = int64(groups.cell_slot[u(cell)]), sign * float(groups.cell_amount[u(cell)])
            left_change, right_change = move_left(rules, rows, groups.left, groups.total, slot, amount)
            left += left_change
            right += right_change
    entries = sign * int64(groups.start[u(group + 1)] - groups.start[u(group)])
    return Sides(sides.entries + entries, sides.weight + sign * float(groups.weight[u(group)]), left, right)


@inline
def _gain(
    rules: Rules, rows: Rows, groups: Groups, n_groups: int, sides: Sides, parent: float, floor: float
) -> float:
    """The gain of a split; -inf where a side is too small."""
    weight, entries = float(groups.total[0]), int64(groups.start[u(n_groups)] - groups.start[0])
    least = max(rules.min_cases - WEIGHT_SLACK, rules.min_weight, 1e-13 * weight)
    if (
        min(sides.entries, entries - sides.entries) < rules.min_leaf
        or min(sides.weight, weight - sides.weight) < least
    ):
        return -inf
    return gain_of(rules, rows, groups, sides, parent, floor)


@inline
def gain_of(rules: Rules, rows: Rows, groups: Groups, sides: Sides, parent: float, floor: float) -> float:
    """A result below `floor` may be only an upper bound."""
    weight = float(groups.total[0])
    if is_pair(rules):
        return pair_gain(rules, rows, sides.weight, sides.left, weight, groups.total[AMOUNT], parent, floor)
    return (
        purity(rules, rows, sides.left, sides.weight)
        + purity(rules, rows, sides.right, weight - sides.weight)
        - parent
    )


@inline
def _try_every_subset(
    rules: Rules, rows: Rows, groups: Groups, n_groups: int, terms: float, parent: float, slack: float
) -> float:
    """Try every subset, in Gray-code order so that each differs from the last by one group."""
    sides, subset, best, best_subset = all_right(rules, groups, terms), 0, -inf, 0
    for step in range(1, 1 << (n_groups - 1)):
        group = lowest_bit(step)
        subset ^= 1 << group
        sides = move_group(rules, rows, groups, sides, group, 2 * ((subset >> group) & 1) - 1)
        gain = _gain(rules, rows, groups, n_groups, sides, parent, best)
        if gain > best + slack:
            best, best_subset = gain, subset
    _choose(groups, n_groups, best_subset)
    return best


@inline
def _choose(groups: Groups, n_groups: int, subset: int) -> None:
    for group in range(n_groups):
        groups.side[u(group)] = (subset >> group) & 1


@inline
def _best_prefix(
    rules: Rules, rows: Rows, groups: Groups, n_groups: int, terms: float, parent: float, slack: float
) -> float:
    """Try each prefix of the groups in order of their keys, and make the best the trial."""
    order_by(groups.key[:n_groups], groups.order, groups.trial)
    sides, best, best_size = all_right(rules, groups, terms), -inf, 0
    for size in range(1, n_groups):
        sides = move_group(rules, rows, groups, sides, int64(groups.order[u(size - 1)]), 1)
        gain = _gain(rules, rows, groups, n_groups, sides, parent, best)
        if gain > best + slack:
            best, best_size = gain, size
    for position in range(n_groups):
        groups.trial[u(groups.order[u(position)])] = position < best_size
    return best


@inline
def _local_search(
    rules: Rules,
    rows: Rows,
    groups: Groups,
    n_groups: int,
    terms: float,
    parent: float,
    best: float,
    slack: float,
) -> float:
    """Improve the trial by moving single groups across."""
    sides = all_right(rules, groups, terms)
    for group in range(n_groups):
        if groups.trial[u(group)]:
            sides = move_group(rules, rows, groups, sides, group, 1)
    for _ in range(_LOCAL_SEARCH_PASSES):
        before = best
        for group in range(n_groups):
            sign = 1 - 2 * int64(groups.trial[u(group)])
            moved = move_group(rules, rows, groups, sides, group, sign)
            gain = _gain(rules, rows, groups, n_groups, moved, parent, best)
            if gain > best + slack:
                sides, best = moved, gain
                groups.trial[u(group)] += sign
            else:
                move_group(rules, rows, groups, moved, group, -sign)
        if best == before:
            break
    return best
