"""Add options to the graph: greedily, and by trying rivals to the splits of the best tree so far."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from heapq import heappush, heappushpop
from typing import NamedTuple

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.learn.search.cuts import ROWS, WEIGHT, Orders, ScoredCuts
from treewise.learn.search.graph import Option, Pick, SearchNode
from treewise.learn.search.objective import Objective

# A node is widened with the best cuts of this many columns, and with this many other cuts.
RIVAL_COLUMNS = 6
RIVAL_CUTS = 2
# A rival must win by this much, in units of luck. A near tie goes to the split that a reader would expect.
RIVAL_CHARGE = 0.2
# Cuts of one column are rivals if they move at least this share of the weight.
_DISTINCT_SHARE = 0.1
# Nodes are scored together up to this many sums, which a processor's cache holds.
_SUMS_AT_ONCE = 50_000
# `work` counts amounts added to a count table. A node costs this much more, and this much for each sum.
_WORK_A_NODE = 60_000
_WORK_A_SUM = 25


@dataclass(frozen=True)
class SearchLimits:
    depth: int
    least_to_split: float  # real rows
    first_columns: tuple[int, ...] = ()


class OpenNode(NamedTuple):
    node: SearchNode
    rows: Ints
    table: Floats


class _Proposal(NamedTuple):
    at: OpenNode
    column: int
    goes_second: Bools
    first: Floats  # the sums of the first branch
    charge: float
    gain: float


class Explorer:
    def __init__(
        self, orders: Orders, amounts: Floats, rows: Ints, objective: Objective, limits: SearchLimits
    ) -> None:
        self._orders, self._table, self._amounts, self._rows = orders, orders.table, amounts, rows
        self._objective, self._limits = objective, limits
        self._least_to_split = max(limits.least_to_split, 2 * objective.least_rows)
        self._root_table = self._table.count(amounts, rows)
        sums = self._root_table[: self._table.first_bin[1]].sum(axis=0)
        loss = float(objective.loss(sums[:, None])[0])
        self.root = SearchNode(sums, loss, must_ask=limits.first_columns)
        # Added to the loss of a node that must be split, so that it is a leaf only if there is no room.
        self._unsplit_penalty = 8 * float(sums[WEIGHT]) * (1 + np.log1p(objective.n_classes))
        self.work = 0.0

    def start(self, least_gain: float, most_splits: int) -> None:
        """Grow one tree greedily."""
        if self._can_split(self.root):
            self._grow([OpenNode(self.root, self._rows, self._root_table)], least_gain, most_splits)

    def to_widen(self, tree: Pick) -> list[OpenNode]:
        """The highest splits of a tree that have had no rivals yet."""
        found, waiting = [], [(tree, self._rows)]
        for each, rows in waiting:
            if not each.node.is_widened and each.node.options and (each.option or each is tree):
                found.append(OpenNode(each.node, rows, self._table.count(self._amounts, rows)))
            elif each.option:
                branches = self._table.divide(rows, each.option.column, each.option.goes_second)
                waiting += zip(each.children, branches, strict=True)
        return found

    def widen(self, nodes: Sequence[OpenNode], least_gain: float, most_splits: int) -> None:
        """Give each node rival splits, and finish each of those greedily."""
        proposals = []
        for at, cuts, index in self._scored(nodes):
            at.node.is_widened = True
            extra = RIVAL_CHARGE * self._objective.luck
            proposals += [
                self._proposal(at, cuts, index, cut, extra) for cut in self._rivals(cuts, index)[1:]
            ]
        self._grow(self._split(proposals), least_gain, most_splits * len(proposals))

    def _grow(self, level: list[OpenNode], least_gain: float, most_splits: int) -> None:
        largest_gains: list[float] = []
        while level:
            proposals = []
            for at, cuts, index in self._scored(level):
                cut = int(cuts.gain[index].argmax())
                gain = float(cuts.gain[index, cut])
                # The root is split whatever it gains, since an interaction shows only a level down.
                gain = np.inf if gain > -np.inf and (at.node.must_ask or at.node is self.root) else gain
                if gain > least_gain:
                    proposals.append(self._proposal(at, cuts, index, cut)._replace(gain=gain))
                    if len(largest_gains) < most_splits:
                        heappush(largest_gains, gain)
                    else:
                        least_gain = max(least_gain, min(heappushpop(largest_gains, gain), 1e300))
            level = self._split([proposal for proposal in proposals if proposal.gain >= least_gain])

    def _scored(self, nodes: Sequence[OpenNode]) -> Iterator[tuple[OpenNode, ScoredCuts, int]]:
        n_sums = len(self._orders.column_at) * self._amounts.shape[1]
        self.work += len(nodes) * (_WORK_A_NODE + _WORK_A_SUM * n_sums)
        step = max(_SUMS_AT_ONCE // n_sums, 1)
        for start in range(0, len(nodes), step):
            batch = nodes[start : start + step]
            cuts = self._orders.cuts([at.table for at in batch], self._objective)
            for index, at in enumerate(batch):
                if at.node.must_ask:
                    self._keep_to_forced_column(at.node, cuts.gain[index])
                yield at, cuts, index

    def _keep_to_forced_column(self, node: SearchNode, gain: Floats) -> None:
        """A forced column that cannot split the node gives way to the next."""
        column_at = self._orders.column_at
        while node.must_ask and not np.isfinite(gain[column_at == node.must_ask[0]]).any():
            node.must_ask = node.must_ask[1:]
        if node.must_ask:
            gain[column_at != node.must_ask[0]] = -np.inf
            node.loss += 0.0 if node.options else self._unsplit_penalty * len(node.must_ask) * 2

    def _rivals(self, cuts: ScoredCuts, index: int) -> list[int]:
        """The best cut first, then those of the next best columns, then the best that are unlike those."""
        column_at, share = self._orders.column_at, cuts.first[WEIGHT, index] / cuts.total[WEIGHT, index]
        unlike, in_new_column = cuts.gain[index].copy(), cuts.gain[index].copy()
        rivals = []
        for gain in [in_new_column] * RIVAL_COLUMNS + [unlike] * RIVAL_CUTS:
            if gain[cut := int(gain.argmax())] > -np.inf:
                rivals.append(cut)
                same_column = column_at == column_at[cut]
                in_new_column[same_column] = -np.inf
                unlike[same_column & (np.abs(share - share[cut]) < _DISTINCT_SHARE)] = -np.inf
        return rivals

    def _proposal(
        self, at: OpenNode, cuts: ScoredCuts, index: int, cut: int, extra: float = 0.0
    ) -> _Proposal:
        charge = extra + float(cuts.charge[index, self._orders.order_at[cut]])
        return _Proposal(at, *cuts.split(index, cut), cuts.first[:, index, cut].copy(), charge, 0.0)

    def _split(self, proposals: Sequence[_Proposal]) -> list[OpenNode]:
        """Add the proposals as options, and return the new nodes that could be split in turn."""
        if not proposals:
            return []
        first = np.array([proposal.first for proposal in proposals])
        sums = np.stack([first, np.array([proposal.at.node.sums for proposal in proposals]) - first], axis=1)
        losses, opened = self._objective.loss(sums.transpose(2, 0, 1)).tolist(), []
        for (at, column, goes_second, _, charge, _), pair, loss in zip(proposals, sums, losses, strict=True):
            node = at.node
            place = node, node.depth + 1, node.must_ask[1:]
            children = SearchNode(pair[0], loss[0], *place), SearchNode(pair[1], loss[1], *place)
            node.add(Option(column, goes_second, children, charge, bool(node.must_ask)))
            if any(can_split := list(map(self._can_split, children))):
                rows = self._table.divide(at.rows, column, goes_second)
                tables = self._table.count_both(self._amounts, at.table, *rows)
                self.work += 12 * len(at.rows) + min(map(len, rows)) * len(self._table.bins) * len(pair[0])
                opened += [
                    OpenNode(children[side], rows[side], tables[side]) for side in (0, 1) if can_split[side]
                ]
        return opened

    def _can_split(self, node: SearchNode) -> bool:
        return node.depth < self._limits.depth and bool(node.sums[ROWS] >= self._least_to_split)
