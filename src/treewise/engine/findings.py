"""What a shard has found on one level. A *finding* is one column's best split at one node."""

from math import inf
from typing import NamedTuple

from treewise.arrays import Array, Floats, Ints
from treewise.engine.criteria import tolerance
from treewise.engine.layout import DETAIL, GAIN, MERIT, MOST_GAIN, SPLIT_INFO, Rules
from treewise.jit import inline, u

Finding = tuple[float, float, float, float]
NOTHING: Finding = (-inf, 0.0, 0.0, 0.0)


class Findings(NamedTuple):
    table: Floats  # (fields, columns, open nodes); a merit starts as -inf
    best: Floats  # the best merit so far at each open node, below which other columns need not look
    leader: Ints  # the column that has it
    # A row for each category column. From where a node's entries start, it has twice each group's rank
    # plus its branch in the best subset. The finding's DETAIL says how many groups there are.
    subsets: Array


@inline
def is_settled(rules: Rules, findings: Findings, feature: int, position: int, node: Floats) -> bool:
    """After the best split that there could be, a later column could at best tie."""
    is_best = findings.best[u(position)] >= node[MOST_GAIN] - tolerance(rules, node) / 2
    return bool(is_best and findings.leader[u(position)] < feature)


@inline
def least_to_win(findings: Findings, feature: int, position: int, slack: float) -> float:
    """A merit that a column must pass. One after the leader has to do better, and any other only as well."""
    is_later = 0 <= findings.leader[u(position)] < feature
    return float(findings.best[u(position)]) + (slack / 2 if is_later else -2 * slack)


@inline
def record(rules: Rules, findings: Findings, feature: int, position: int, found: Finding) -> None:
    merit, gain, split_info, detail = found
    if merit > -inf:
        table = findings.table
        table[MERIT, u(feature), u(position)], table[GAIN, u(feature), u(position)] = merit, gain
        table[SPLIT_INFO, u(feature), u(position)] = split_info
        table[DETAIL, u(feature), u(position)] = detail
        if merit > findings.best[u(position)] and not rules.every_column:
            findings.best[u(position)], findings.leader[u(position)] = merit, feature
