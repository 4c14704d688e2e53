"""Quick trees, grown greedily on the folds, that say how each size does on rows it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from heapq import heappop, heappush

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.learn.search.cuts import TARGETS, WEIGHT
from treewise.learn.search.graph import SearchNode
from treewise.learn.search.objective import Objective
from treewise.learn.search.sample import SearchRows

# Fewer held-out errors than this cannot show that one kind of tree beats another.
_ENOUGH_ERRORS = 25


@dataclass(frozen=True, eq=False)
class Trials:
    """Each array is (folds, sizes), for one leaf, two, and so on. Errors are for one unit of weight."""

    squared_error: Floats  # held out, of the numbers or the class shares
    error: Floats  # held out: the error rate or cost, or else the squared error
    training_error: Floats
    weight: Floats  # (folds,), held out

    @staticmethod
    def of(
        trees: Sequence[SearchNode],
        folds: Sequence[tuple[Ints, Ints]],
        sample: SearchRows,
        objective: Objective,
    ) -> "Trials":
        scored = [_by_size(root, *fold, sample, objective) for root, fold in zip(trees, folds, strict=True)]
        sizes = max(each.shape[1] for each in scored)
        errors = np.array([np.pad(each, ((0, 0), (0, sizes - each.shape[1])), "edge") for each in scored])
        weight = np.array([sample.weights[test].sum() for _, test in folds])
        return Trials(errors[:, 0], errors[:, 1], errors[:, 2], weight)

    def mean(self, by_fold: Floats) -> Floats:
        mean: Floats = np.average(by_fold, axis=0, weights=self.weight)
        return mean

    @property
    def noise(self) -> float:
        """The share of the targets' variance that the best size leaves."""
        errors = self.mean(self.squared_error)
        return float(errors.min() / max(errors[0], 1e-12))

    @property
    def has_enough_errors(self) -> bool:
        return bool(self.mean(self.error).min() * self.weight.sum() >= _ENOUGH_ERRORS)

    def clearly_beats(self, other: "Trials") -> bool:
        """Whether these remove a good part of the other's held-out error, and more than luck would."""
        error, before = (float(each.mean(each.error).min() * each.weight.sum()) for each in (self, other))
        return error < 0.85 * before and before - error > 2.5 * before**0.5

    @property
    def most_leaves(self) -> int:
        """The largest size with nine tenths of the best one's gain, allowing for the folds' fewer rows."""
        errors = self.mean(self.squared_error)
        largest = int(np.flatnonzero(errors <= errors.min() + 0.1 * (errors[0] - errors.min()))[-1]) + 1
        return largest * 3 // 2 if largest < len(errors) or largest == 1 else 2**31


def _by_size(root: SearchNode, train: Ints, test: Ints, sample: SearchRows, objective: Objective) -> Floats:
    """The three errors of `Trials` as the splits are made, best first. Leaves predict from real rows."""
    table, rows, parents = sample.table, {0: np.append(train, test)}, []
    nodes, waiting, sums = [root], [(0.0, 0)] if root.options else [], []
    is_test = np.zeros(len(sample), np.intp)
    is_test[test] = 1
    while waiting:
        parents.append(parent := heappop(waiting)[1])
        option = nodes[parent].options[0]
        branches = table.divide(rows.pop(parent), option.column, option.goes_second)
        for child, reaching in zip(option.children, branches, strict=True):
            if child.options:
                heappush(
                    waiting, (sum(each.loss for each in child.options[0].children) - child.loss, len(nodes))
                )
            rows[len(nodes)] = reaching
            nodes.append(child)
    cell = np.full(len(sample), 2 * len(nodes))
    for leaf, reaching in rows.items():
        cell[reaching] = 2 * leaf + is_test[reaching]
    squares = sample.weights * np.einsum("rt,rt->r", sample.targets, sample.targets)
    sums = [np.bincount(cell, each, 2 * len(nodes) + 2)[:-2] for each in (*sample.amounts.T[:-1], squares)]
    by_node = np.array(sums, float).T.reshape(len(nodes), 2, -1)
    for made, parent in reversed(list(enumerate(parents))):
        by_node[parent] = by_node[2 * made + 1] + by_node[2 * made + 2]
    # Here the last amount is the sum of squares, in place of the number of rows.
    training, held_out = by_node.transpose(1, 2, 0)
    value = training[TARGETS] / np.maximum(training[WEIGHT], 1e-12)

    def squared_error(sums: Floats) -> Floats:
        error: Floats = sums[-1] + (value * (value * sums[WEIGHT] - 2 * sums[TARGETS])).sum(axis=0)
        return error

    def error(sums: Floats) -> Floats:
        if not objective.n_classes:
            return squared_error(sums)
        return np.take_along_axis(
            objective.errors(sums), objective.errors(training).argmin(axis=0)[None], 0
        ).ravel()

    errors = np.array([squared_error(held_out), error(held_out), error(training)])
    errors /= np.array([held_out, held_out, training])[:, WEIGHT, :1] + 1e-12
    steps = errors[:, 1::2] + errors[:, 2::2] - errors[:, parents]
    by_size: Floats = np.maximum(np.cumsum(np.hstack([errors[:, :1], steps]), axis=1), 0)
    return by_size
