"""The shard for Poisson deviance, quantiles and monotonic constraints. Its splits are all two-way."""

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine import loss_branching, loss_search
from treewise.engine.layout import NUMBERS, Columns, Level, Move, Rules, budget
from treewise.engine.loss_search import MOST_EXHAUSTIVE, Space
from treewise.engine.loss_sweeps import Ranked, is_quantile
from treewise.engine.shard import Sample, Shard, is_cut, node_width
from treewise.table.encode import Features

_NO_ROWS = np.empty(0, np.int64)


def shard_for(features: Features, owned: range, rules: Rules, sample: Sample) -> Shard:
    return (LossShard if rules.needs_loss_search else Shard)(features, owned, rules, sample)


class LossShard(Shard):
    """Beside its own columns it keeps one that lists each node's rows, by target if quantiles need that."""

    def __init__(self, features: Features, owned: range, rules: Rules, sample: Sample) -> None:
        super().__init__(features, owned, rules, sample)
        rows, n_rows, own = self._rows, len(sample.y), features.schema.columns[owned.start : owned.stop]
        self._directions = np.array([column.direction for column in own], np.int64)
        order = np.argsort(sample.y, kind="stable") if is_quantile(rules) else np.arange(n_rows)
        entries = np.zeros((2, n_rows + 1), np.int64)
        entries[0, :-1] = np.arange(n_rows) << rows.rank_shift | order << rows.class_bits
        entries[0, :-1] |= sample.y if rules.n_classes else 0
        self._targets = Columns(0, np.array([NUMBERS], np.int64), np.arange(2), entries, np.array([-1]))

        places = n_rows + 2 if is_quantile(rules) else 0
        place, group, before, after = np.zeros((4, places), np.int32)
        offset, weight = np.zeros((2, places))
        self._ranked = Ranked(place, offset, weight, group, before, after, *np.empty((2, 2, places)))
        sizes = [len(column.categories) for column in own if not is_cut(column, rules)]
        self._n_categories = max(sizes, default=0)
        start, ranks, side = np.empty((3, self._n_categories + 2), np.int64)
        weight, amount, value = np.empty((3, self._n_categories + 2))
        self._space = Space(np.empty(n_rows + 1, np.int64), start, weight, amount, value, ranks, side)
        # The level loop counts one step for each entry, and a quantile takes several more.
        subsets = sum(2 ** min(size, MOST_EXHAUSTIVE) / 4 for size in sizes)
        self._more_steps = 3 * len(own) + subsets if is_quantile(rules) else len(own)

    @property
    def _by_target(self) -> Ints:
        entries: Ints = self._targets.entries[self._targets.slot[0]]
        return entries

    def root(self) -> Floats:
        nodes = np.zeros((1, node_width(self._rules)))
        loss_branching.describe_root(self._rules, self._rows, self._by_target[:-1], nodes[0])
        return nodes

    def propose(self, move: Move, level: Level, findings: Floats) -> None:
        rules, rows = self._rules, self._rows
        budget.spend(self._more_steps * int(level.start[-1]))
        for columns in (self._columns, self._targets) if len(move.start) > 1 else ():
            loss_search.regroup(rows, columns, move, level.nodes, _NO_ROWS)
        if is_quantile(rules):
            loss_search.rank_targets(rows, self._by_target, level, self._ranked)
        loss_search.search(
            rules, rows, self._columns, self._directions, level, self._ranked, self._space, findings
        )

    def apply(self, level: Level, first_child: Ints, children: Floats, branch: Array) -> Ints:
        listed = np.empty((min(len(branch), len(level.open) * self._n_categories), 3), np.int64)
        held = (self._rules, self._rows, self._columns, self._by_target)
        n_listed = loss_branching.branch_out(
            *held, level, self._ranked, self._space, first_child, children, branch, listed
        )
        return listed[:n_listed].copy()
