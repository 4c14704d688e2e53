"""Add options to the graph: greedily, and by trying rivals to the splits of the best tree so far."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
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
# Rivals are finished with this many splits for each leaf that they might have.
SPARE_SPLITS = 1.5
# Cuts of one column are rivals if they move at least this share of the weight.
_DISTINCT_SHARE = 0.1
# Nodes are scored together up to this many sums, which a processor's cache holds.
_SUMS_AT_ONCE = 50_000
# `work` is in about nanoseconds, but is counted and never timed, so the tree does not depend on the machine.
_WORK_A_NODE, _WORK_A_SUM, _WORK_A_ROW = 40_000, 10, 6
_LEAST_BATCH = 3
_LARGE_SHARE = 0.1
# In a tree this small, any split can afford rivals.
_FEW_LEAVES = 20


@dataclass(frozen=True)
class SearchLimits:
    depth: int
    least_to_split: float  # real rows
    first_columns: tuple[int, ...] = ()
    opening: tuple[int, int] | None = None  # a column and a bin to try cutting after, before any other cut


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
        self._n_sums = len(orders.column_at) * amounts.shape[1]
        self._work_a_node = _WORK_A_NODE + _WORK_A_SUM * self._n_sums
        self._work_a_row = _WORK_A_ROW + len(self._table.bins) * amounts.shape[1] / 3
        self.work = 0.0

    def start(self, least_gain: float, is_enough: Callable[[Floats], bool], on_labels: bool = False) -> None:
        """Grow one tree greedily, until its loss at each size so far `is_enough`.

        `on_labels`, a large node is split whatever it gains, since an interaction shows only further down.
        """
        large = self.root.sums[WEIGHT] * _LARGE_SHARE if on_labels else np.inf
        if self._can_split(self.root):
            self._grow([OpenNode(self.root, self._rows, self._root_table)], least_gain, is_enough, large)

    def to_widen(self, tree: Pick, most_work: float) -> Iterator[tuple[Pick, Ints]]:
        """The highest splits of a tree that have had no rivals yet and can afford them, with their rows."""
        waiting = [(tree, self._rows)]
        for each, rows in waiting:
            is_new = not each.node.is_widened and each.node.options and (each.option or each is tree)
            if is_new and (tree.leaves <= _FEW_LEAVES or self._work_to_widen(each, rows) <= most_work):
                yield each, rows
            elif each.option:
                branches = self._table.divide(rows, each.option.column, each.option.goes_second)
                waiting += zip(each.children, branches, strict=True)

    def widen(self, tree: Pick, rows: Ints, least_gain: float) -> None:
        """Give a tree's first split some rivals, and finish each of those greedily."""
        tree.node.is_widened, extra = True, RIVAL_CHARGE * self._objective.luck
        ((at, cuts, _),) = self._scored([OpenNode(tree.node, rows, self._table.count(self._amounts, rows))])
        made = self._first_cut(tree.node, cuts.gain[0])
        proposals = [self._proposal(at, cuts, 0, cut, extra) for cut in self._rivals(cuts, 0) if cut != made]
        most = len(proposals) * SPARE_SPLITS * max(tree.leaves - 1, 2)
        self._grow(self._split(proposals), least_gain, lambda losses: len(losses) > most)

    def _work_to_widen(self, tree: Pick, rows: Ints) -> float:
        by_row = len(rows) * np.log2(2 * tree.leaves) * self._work_a_row
        return float(
            (RIVAL_COLUMNS + RIVAL_CUTS) * (2 * SPARE_SPLITS * tree.leaves * self._work_a_node + by_row)
        )

    def _grow(
        self,
        opened: list[OpenNode],
        least_gain: float,
        is_enough: Callable[[Floats], bool],
        large: float = np.inf,
    ) -> None:
        """The splits that gain most are made first, in batches that get larger as the tree does."""
        waiting: list[_Proposal] = []
        losses, least_batch = [self.root.loss], max(len(opened), _LEAST_BATCH)
        while True:
            for at, cuts, index in self._scored(opened):
                cut = self._first_cut(at.node, cuts.gain[index])
                gain = float(cuts.gain[index, cut])
                gain = np.inf if gain > -np.inf and (at.node.must_ask or at.node is self.root) else gain
                if gain > (-np.inf if at.node.sums[WEIGHT] >= large else least_gain):
                    waiting.append(self._proposal(at, cuts, index, cut, gain=gain))
            waiting.sort(key=lambda proposal: -proposal.gain)
            if not waiting or (waiting[0].gain < np.inf and is_enough(np.array(losses))):
                return
            size = max(least_batch, len(losses) // 6)
            batch, waiting = waiting[:size], waiting[size:]
            opened = self._split(batch)
            for node in (proposal.at.node for proposal in batch):
                first, second = node.options[-1].children
                losses.append(losses[-1] + first.loss + second.loss + node.options[-1].charge - node.loss)

    def _first_cut(self, node: SearchNode, gain: Floats) -> int:
        if node is self.root and self._limits.opening:
            column, last_bin = self._limits.opening
            if gain[cut := int(np.argmax(self._orders.column_at == column)) + last_bin] > -np.inf:
                return cut
        return int(gain.argmax())

    def _scored(self, nodes: Sequence[OpenNode]) -> Iterator[tuple[OpenNode, ScoredCuts, int]]:
        self.work += len(nodes) * self._work_a_node
        step = max(_SUMS_AT_ONCE // self._n_sums, 1)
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
        self, at: OpenNode, cuts: ScoredCuts, index: int, cut: int, extra: float = 0.0, gain: float = 0.0
    ) -> _Proposal:
        charge = extra + float(cuts.charge[index, self._orders.order_at[cut]])
        return _Proposal(at, *cuts.split(index, cut), cuts.first[:, index, cut].copy(), charge, gain)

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
                self.work += len(at.rows) * self._work_a_row
                opened += [
                    OpenNode(children[side], rows[side], tables[side]) for side in (0, 1) if can_split[side]
                ]
        return opened

    def _can_split(self, node: SearchNode) -> bool:
        return node.depth < self._limits.depth and bool(node.sums[ROWS] >= self._least_to_split)
