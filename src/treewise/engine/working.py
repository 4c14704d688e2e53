"""The grower's working at chosen nodes: every column's best split, and how the columns rank."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.engine import choosing, layout
from treewise.engine.assemble import Allowance, Grown, assemble
from treewise.engine.best_first import LEAF_LIMIT
from treewise.engine.criteria import tolerance
from treewise.engine.grower import describe_columns, grow, grow_within
from treewise.engine.layout import Level, Rules
from treewise.engine.shard import Sample
from treewise.engine.source import LocalSource, Shards, Source
from treewise.table.encode import Features, encode_training
from treewise.table.schema import Target
from treewise.tree.nodes import Tree

_STOPS = {
    layout.PURE: "pure",
    layout.TOO_DEEP: "max_depth",
    layout.TOO_SMALL: "too_small",
    layout.NO_SPLIT: "no_split",
    layout.SMALL_GAIN: "small_gain",
    LEAF_LIMIT: "max_leaf_nodes",
}


@dataclass(frozen=True, eq=False)
class Search:
    """One node's search. The arrays have an entry for each column, NaN where it has no split."""

    gain: Floats  # the fall in impurity
    penalty: Floats
    split_info: Floats
    score: Floats  # what the columns are ranked by: the gain less the penalty, or its ratio
    gains_nothing: Bools  # out because a split must gain more than its penalty
    average_gain: float | None  # of C4.5's test
    averaged: Bools
    below_average: Bools
    best: Ints  # the winning column, then those that tie with it
    stumps: dict[int, Tree]  # for the leading columns: this node, split on that column alone


@dataclass(frozen=True, eq=False)
class Growth:
    """All that decides one tree, so that it can be grown again and watched."""

    source: Source
    target: Target
    sample: Sample
    rules: Rules
    allowance: Allowance | None = None

    def searches(self, numbers: Collection[int], depth: int, most_stumps: int) -> dict[int, Search]:
        """The searches at the nodes with these `Grown.number`s, none of which is deeper than `depth`."""
        found: dict[int, Search] = {}
        first, wanted, root_weight = 0, list(numbers), 0.0

        def watch(shards: Shards, level: Level, findings: Floats) -> None:
            nonlocal first, root_weight
            root_weight = root_weight or float(level.nodes[0, layout.WEIGHT])
            n_branches, averaged = describe_columns(self.source.schema, self.rules, root_weight)
            for position in np.flatnonzero(np.isin(first + level.open, wanted)):
                index, figures = int(level.open[position]), findings[:, :, position]
                search = _rank(self.rules, level.nodes[index], figures, averaged)
                for feature in _leaders(search)[:most_stumps].tolist():
                    node = _split_on(level.nodes[index], feature, figures, n_branches[feature])
                    search.stumps[feature] = self._stump(shards, node, level.start[position : position + 2])
                found[first + index] = search
            first += len(level.nodes)

        rules = self.rules._replace(
            every_column=True, show_working=True, max_depth=min(self.rules.max_depth, depth + 1.0)
        )
        grow_within(self.allowance, self.source, self.target, self.sample, rules, watch)
        return found

    def root_search(self) -> Search | None:
        """None where the root is a leaf before any column is tried."""
        return self.searches([0], 0, 0).get(0)

    def on(self, features: Features, sample: Sample) -> "Growth":
        """The same rules, for another table."""
        rules = self.rules._replace(max_depth=np.inf, max_leaves=0, least_decrease=0.0)
        return Growth(LocalSource(features, 1), self.target, sample, rules)

    def leaf_of(self, sample: Sample) -> Tree:
        """These rows as a tree of one node."""
        blank = self.on(encode_training(np.zeros((len(sample.y), 1))), sample)
        return grow(blank.source, self.target, sample, blank.rules._replace(max_depth=0.0)).tree

    def _stump(self, shards: Shards, node: Floats, span: Ints) -> Tree:
        n_children = int(node[0, layout.N_CHILDREN])
        alone = Level(node, np.zeros(1, np.int64), span.copy())
        children, _, listings = shards.apply(alone, np.array([0, n_children], np.int64), n_children)
        return assemble(self.source, self.target, self.sample, self.rules, [node, children], listings).tree


def stop_reason(grown: Grown, rules: Rules, node: int, search: Search | None) -> str | None:
    """Why a node is a leaf; None if it is not."""
    tree = grown.tree
    if not tree.is_leaf(node):
        return None
    if not tree.weight[node]:
        return "empty"
    reason = _STOPS[int(grown.stop[node])]
    # A limit on leaves saves work by also acting as a limit on depth and as a least gain.
    if reason == "max_depth" and tree.depth[node] < rules.max_depth:
        return "max_leaf_nodes"
    if reason == "small_gain" and rules.max_leaves and search:
        decrease = search.gain[search.best[0]] * tree.weight[node] / tree.weight[0]
        return reason if decrease < rules.least_decrease else "max_leaf_nodes"
    return reason


def _rank(rules: Rules, node: Floats, figures: Floats, may_average: Ints) -> Search:
    """The choice that `choosing` makes from these findings, with its figures for one unit of weight."""
    findings, weight, slack = figures[:, :, None], node[layout.WEIGHT], tolerance(rules, node)
    winner, must_gain = choosing.best_column(rules, findings, 0, node, may_average)
    averaged, average, least = np.zeros(len(may_average), bool), np.inf, -np.inf
    if rules.gain_ratio:
        for feature in np.flatnonzero(may_average).tolist():
            averaged[feature] = choosing.is_candidate(findings, feature, 0, must_gain, slack)
        average = choosing.average_merit(findings, 0, may_average, must_gain, slack)
        least = choosing.least_for_ratio(average, weight) if averaged.any() else least

    figures = np.where(figures[layout.MERIT] > -np.inf, figures, np.nan)
    merit, gain, split_info = figures[[layout.MERIT, layout.GAIN, layout.SPLIT_INFO]]
    gains_nothing, below_average = (merit <= slack) & must_gain, merit < least
    divisor = np.where(split_info > 0, split_info, np.nan) if rules.gain_ratio else weight
    score = np.where(np.abs(merit) <= slack, 0.0, merit) / divisor
    is_best = (score + slack / divisor >= score[winner]) & ~(gains_nothing | below_average)
    return Search(
        gain=np.where(gain <= slack, 0.0, gain) / weight,
        penalty=np.where(gain - merit <= slack, 0.0, gain - merit) / weight,
        split_info=split_info / weight,
        score=score,
        gains_nothing=gains_nothing,
        average_gain=float(average / weight) if averaged.any() else None,
        averaged=averaged,
        below_average=below_average,
        best=np.flatnonzero(is_best & (np.arange(len(score)) >= winner) & (winner >= 0)),
        stumps={},
    )


def _leaders(search: Search) -> Ints:
    """The columns that have a split, best first."""
    behind = ~np.isin(np.arange(len(search.score)), search.best)
    order = np.lexsort((np.where(behind, -search.score, 0), behind))
    leaders: Ints = order[~np.isnan(search.gain[order])]
    return leaders


def _split_on(node: Floats, feature: int, figures: Floats, n_branches: int) -> Floats:
    """A level of just this node, as it would be had this column won."""
    node, detail = node.copy(), figures[layout.DETAIL, feature]
    node[layout.FEATURE], node[layout.SPLIT_DETAIL] = feature, detail
    node[layout.N_CHILDREN] = n_branches + detail if n_branches else 2
    node[layout.GAP_SHARE] = 0.0
    return node[None]
