"""Turn one node's search into the figures of its candidate columns."""

from dataclasses import dataclass, replace

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine.assemble import thresholds_between
from treewise.engine.shard import Sample
from treewise.engine.working import Growth, Search
from treewise.table.encode import Features, encode_training
from treewise.table.schema import Column, Value
from treewise.tree import predict, wording
from treewise.tree.conditions import Condition, branch_conditions
from treewise.tree.nodes import BLEND, Split, Tree
from treewise.workflow.steps.figures import Alternative, BranchTally, Candidate, Tally

MOST_COLUMNS = 30
MOST_LISTED = 8
# A column's other splits are listed only where one could work them by hand.
_MOST_VALUES = 25
_MOST_ROWS = 10_000


def plain_conditions(tree: Tree, node: int, has_gaps: bool) -> list[Condition]:
    """A node's conditions, which mention gaps only if there are some and one branch takes them."""
    mention = has_gaps and tree.missing_branch[node] != BLEND
    return [
        condition if mention or not condition.takes_values else replace(condition, gap_share=0.0)
        for condition in branch_conditions(tree, node)
    ]


@dataclass(frozen=True, eq=False)
class NodeRows:
    """The training rows at one node."""

    growth: Growth
    features: Features  # all the rows of `growth.sample`
    positions: Ints
    weights: Floats

    @staticmethod
    def at(growth: Growth, features: Features, tree: Tree, node: int) -> "NodeRows":
        shares = predict.shares_reaching(features, tree, node)
        weights = shares if growth.sample.weights is None else shares * growth.sample.weights
        positions = np.flatnonzero(shares)
        return NodeRows(growth, features, positions, weights[positions])

    def candidates(self, search: Search, is_split: bool) -> list[Candidate]:
        """In the order of the columns. Of a wide table, only the leading ones."""
        n_columns = len(self.features.schema.columns)
        shown = range(n_columns) if n_columns <= MOST_COLUMNS else sorted(search.stumps)
        return [self._candidate(search, feature, is_split) for feature in shown]

    def _candidate(self, search: Search, feature: int, is_split: bool) -> Candidate:
        column, rules = self.features.schema.columns[feature], self.growth.rules
        values = self.features.column(feature)[self.positions]
        gaps = np.isnan(values)
        if feature not in search.stumps:
            varies = len(np.unique(values[~gaps] if rules.fractional else values)) > 1
            if not varies:
                return Candidate(column.name, "one_value")
            # Only the limit on leaves rules out a split that `_gains`, which has no such limit, finds.
            is_limited = column.is_category and self.growth.allowance is not None
            has_split = is_limited and not np.isnan(self._gains(values[:, None], True)[0])
            return Candidate(column.name, "too_many_branches" if has_split else "too_small")
        stump = search.stumps[feature]
        known, tallies = None, [Tally.of(stump, child) for child in stump.children(0)]
        if rules.fractional and gaps.any():
            reached = predict.apply(stump, self.features.take(self.positions), None)
            reached[gaps] = 0
            groups = np.split(np.argsort(reached), np.cumsum(np.bincount(reached))[:-1])
            known = self._tally(np.flatnonzero(~gaps))
            for branch, group in enumerate(groups[1:]):
                if len(group):
                    tallies[branch] = self._tally(group)
        branches = [
            BranchTally(**vars(tally), branch=str(wording.answer(condition, MOST_LISTED)), share=float(share))
            for tally, condition, share in zip(
                tallies, plain_conditions(stump, 0, bool(gaps.any())), stump.share[1:], strict=True
            )
        ]
        gain, split_info = float(search.gain[feature]), float(search.split_info[feature])
        ratio = float(search.score[feature]) if rules.gain_ratio else gain / (split_info or np.inf)
        others = self._alternatives(feature, values, known or Tally.of(stump))
        return Candidate(
            column=column.name,
            verdict=_verdict(search, feature, is_split),
            threshold=shown_value(column, stump.threshold[0]) if stump.split[0] == Split.THRESHOLD else None,
            branches=branches,
            known=known,
            known_share=known.weight / float(stump.weight[0]) if known else 1.0,
            impurity_after=sum(branch.share * branch.impurity for branch in branches),
            gini_index=None if stump.is_regression else _gini_index(branches),
            gain=gain,
            penalty=float(search.penalty[feature]),
            split_info=split_info,
            gain_ratio=ratio if rules.entropy else None,
            score=float(search.score[feature]),
            averaged=bool(search.averaged[feature]),
            thresholds=[] if column.is_category else others,
            one_against_rest=others if column.is_category else [],
        )

    def _sample(self, among: Ints | slice) -> Sample:
        return Sample(None, self.growth.sample.y[self.positions[among]], self.weights[among])

    def _tally(self, among: Ints) -> Tally:
        tally, all_weights = Tally.of(self.growth.leaf_of(self._sample(among))), self.growth.sample.weights
        parts = self.weights[among] / (1 if all_weights is None else all_weights[self.positions[among]])
        return replace(tally, rows=float(parts.sum()))

    def _alternatives(self, feature: int, values: Array, known: Tally) -> list[Alternative]:
        """Each threshold, or each category against the rest, scored by the engine as a yes-or-no column."""
        growth, column = self.growth, self.features.schema.columns[feature]
        rules, gaps = growth.rules, np.isnan(values)
        if len(values) > _MOST_ROWS or (column.is_category and rules.multiway and rules.entropy):
            return []
        if column.ordered and not rules.multiway:  # one level against the rest is not a cut
            return []
        distinct, first = np.unique(values[~gaps], return_index=True)
        if not 1 < len(distinct) <= _MOST_VALUES:
            return []
        if column.is_category:
            points, sides = distinct, values[:, None] == distinct
        else:
            rows = self.positions[~gaps][first]
            tested, edges = np.full(len(rows) - 1, feature), np.column_stack([rows[:-1], rows[1:]])
            points, _ = thresholds_between(
                growth.source, growth.sample, tested, edges, growth.rules.placement
            )
            sides = values[:, None] <= distinct[:-1]
        if rules.fractional:
            gains = self._gains(np.where(gaps[:, None], np.nan, sides), column.is_category)
        else:
            gains = self._gains(sides, column.is_category)
            if gaps.any() and not column.is_category:  # they join whichever side gains more
                gains = np.fmax(gains, self._gains(sides | gaps[:, None], False))
        after = np.maximum(known.impurity - gains * (self.weights.sum() / known.weight), 0.0)
        return [
            Alternative(shown_value(column, point), *((None, None) if np.isnan(gain) else (gain, left)))
            for point, gain, left in zip(points.tolist(), gains.tolist(), after.tolist(), strict=True)
        ]

    def _gains(self, sides: Array, as_categories: bool) -> Floats:
        features = encode_training(sides.astype(float), "all" if as_categories else None)
        search = self.growth.on(features, self._sample(slice(None))).root_search()
        return np.full(sides.shape[1], np.nan) if search is None else search.gain


def _verdict(search: Search, feature: int, is_split: bool) -> str:
    if feature in search.best:
        return "tied" if feature != search.best[0] else "chosen" if is_split else "best"
    if search.gains_nothing[feature]:
        return "gains_nothing"
    return "below_average" if search.below_average[feature] else "beaten"


def shown_value(column: Column, encoded: float) -> Value:
    value = column.decode(encoded)
    return value if isinstance(value, str | int | float) else column.show(encoded)


def _gini_index(branches: list[BranchTally]) -> float:
    """Books quote it beside the gain, even for a split that entropy chose."""
    return sum(
        branch.share * (1 - sum((count / branch.weight) ** 2 for count in branch.counts.values()))
        for branch in branches
        if branch.weight
    )
