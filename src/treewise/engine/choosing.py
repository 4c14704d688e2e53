"""The decisions that need every shard's answer: which column wins, and which nodes stay open."""

from math import inf

from treewise.arrays import Floats, Ints
from treewise.engine.criteria import WEIGHT_SLACK, tolerance
from treewise.engine.layout import (
    COST,
    COUNT,
    DETAIL,
    FEATURE,
    GAIN,
    MERIT,
    N_CHILDREN,
    NO_SPLIT,
    OPEN,
    PURE,
    ROWS,
    SMALL_GAIN,
    SPLIT_DETAIL,
    SPLIT_GAIN,
    SPLIT_INFO,
    STOP,
    TOO_DEEP,
    TOO_SMALL,
    WEIGHT,
    Level,
    Rules,
    budget,
)
from treewise.jit import inline, int64, u

AVERAGE_SLACK = 1e-3


@budget.kernel
def choose(
    rules: Rules,
    level: Level,
    findings: Floats,
    n_branches: Ints,
    averaged: Ints,
    least_gain: float,
    first_child: Ints,
) -> int:
    """Give each open node its split, or its reason to stop. Return the number of children.

    `n_branches` is a many-way column's number of categories, and 0 for a two-way column.
    """
    first_child[0] = 0
    for position in range(len(level.open)):
        node = level.nodes[u(level.open[u(position)])]
        slack = tolerance(rules, node)
        feature, _ = best_column(rules, findings, position, node, averaged)
        if feature < 0:
            node[STOP] = NO_SPLIT
        elif findings[GAIN, u(feature), u(position)] < least_gain - slack:
            node[STOP] = SMALL_GAIN
        else:
            node[FEATURE], node[SPLIT_GAIN] = feature, findings[GAIN, u(feature), u(position)]
            node[SPLIT_DETAIL] = findings[DETAIL, u(feature), u(position)]
            node[N_CHILDREN] = n_branches[u(feature)] + node[SPLIT_DETAIL] if n_branches[u(feature)] else 2
        first_child[u(position + 1)] = first_child[u(position)] + int64(node[N_CHILDREN])
    return int64(first_child[len(level.open)])


@inline
def best_column(
    rules: Rules, findings: Floats, position: int, node: Floats, averaged: Ints
) -> tuple[int, bool]:
    """The winning column or -1, and whether a split had to gain more than its penalty to win."""
    feature = _best_column(rules, findings, position, node, averaged, rules.must_gain)
    if feature < 0 and node[WEIGHT] >= rules.always_split_weight:
        return _best_column(rules, findings, position, node, averaged, False), False
    return feature, rules.must_gain


@inline
def _best_column(
    rules: Rules, findings: Floats, position: int, node: Floats, averaged: Ints, must_gain: bool
) -> int:
    slack = tolerance(rules, node)
    if rules.gain_ratio:
        return _best_ratio(findings, position, node[WEIGHT], averaged, must_gain, slack)
    return _best_merit(findings, position, slack if must_gain else -inf, slack)


@inline
def _best_merit(findings: Floats, position: int, least: float, slack: float) -> int:
    """The first column within rounding of the best merit, if that is above `least`."""
    best = least
    for feature in range(findings.shape[1]):
        best = max(best, findings[MERIT, u(feature), u(position)])
    for feature in range(findings.shape[1] if best > least else 0):
        if findings[MERIT, u(feature), u(position)] >= best - slack:
            return feature
    return -1


@inline
def _best_ratio(
    findings: Floats, position: int, weight: float, averaged: Ints, must_gain: bool, slack: float
) -> int:
    """The first column with the best gain ratio, among those with at least average gain."""
    least = least_for_ratio(average_merit(findings, position, averaged, must_gain, slack), weight)
    best, best_feature = 0.0 if must_gain else -inf, -1
    for feature in range(findings.shape[1]):
        merit = findings[MERIT, u(feature), u(position)]
        if merit >= least:
            split_info = findings[SPLIT_INFO, u(feature), u(position)]
            if split_info > 0 and (merit - slack) / split_info > best:
                best, best_feature = merit / split_info, feature
    return best_feature


@inline
def average_merit(findings: Floats, position: int, averaged: Ints, must_gain: bool, slack: float) -> float:
    """Infinite where no column counts, so that none reaches it."""
    total, count = 0.0, 0
    for feature in range(findings.shape[1]):
        if averaged[u(feature)] and is_candidate(findings, feature, position, must_gain, slack):
            total, count = total + findings[MERIT, u(feature), u(position)], count + 1
    return total / count if count else inf


@inline
def is_candidate(findings: Floats, feature: int, position: int, must_gain: bool, slack: float) -> bool:
    """A threshold whose penalty exceeds its gain is no candidate; a category that gains nothing is."""
    merit = float(findings[MERIT, u(feature), u(position)])
    return merit > -inf and not (
        must_gain and merit <= slack and findings[GAIN, u(feature), u(position)] > merit
    )


@inline
def least_for_ratio(average: float, weight: float) -> float:
    """C4.5 lets a split fall a little short of the average gain."""
    return average - AVERAGE_SLACK * weight


@budget.kernel
def open_nodes(rules: Rules, nodes: Floats, may_deepen: bool, place: Ints, opened: Ints, start: Ints) -> int:
    """Decide which of a level's nodes are searched, and lay out their entries. Return how many."""
    n_open, start[0] = 0, 0
    for index in range(len(nodes)):
        node = nodes[u(index)]
        node[STOP] = _reason_to_stop(rules, node, may_deepen)
        place[u(index)] = -1
        if node[STOP] == OPEN:
            place[u(index)], opened[u(n_open)] = start[u(n_open)], index
            start[u(n_open + 1)] = start[u(n_open)] + int64(node[COUNT])
            n_open += 1
    return n_open


@inline
def _reason_to_stop(rules: Rules, node: Floats, may_deepen: bool) -> int:
    if node[COST] <= 0:
        return PURE
    if (
        node[COUNT] < max(rules.min_split, 2 * rules.min_leaf)
        or node[WEIGHT] < 2 * rules.min_cases - WEIGHT_SLACK
    ):
        return TOO_SMALL
    if node[ROWS] < 1 and not rules.min_cases:  # small parts of shared rows could be split almost for ever
        return TOO_SMALL
    return OPEN if may_deepen else TOO_DEEP
