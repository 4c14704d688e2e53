"""Gradient-boosted trees for the teacher: one model for each fold, all grown side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.learn.search.bins import exact
from treewise.learn.search.cuts import ROWS, TARGETS, WEIGHT, Orders

ROUNDS = 40
LEARNING_RATE = 0.3
DEPTH = 3
COLUMN_SHARE = 0.4
# Boosting stops after this many rounds without a better held-out error.
PATIENCE = 4
# Rows' worth of no change that each step is shrunk with.
PRIOR_ROWS = 5.0


@dataclass(frozen=True, eq=False)
class FoldRows:
    """The folds' rows, one fold after another. Each fold's training rows come first."""

    spans: list[slice]
    n_training: list[int]
    held_out: Ints
    targets: Floats
    weights: Floats

    def error(self, predicted: Floats) -> float:
        rows = self.held_out
        return float(np.einsum("r,rt->", self.weights[rows], (self.targets[rows] - predicted[rows]) ** 2))


@dataclass(frozen=True)
class _NewtonStep:
    """The weight in these count tables is the loss's curvature, and the targets are its gradients."""

    prior: float
    category_charge: float
    threshold_charge: float = 0.0
    least_rows: float = 5

    def impurity(self, sums: Floats) -> Floats:
        squares = sums[1] * sums[1] if len(sums) == 3 else np.einsum("t...,t...->...", *[sums[TARGETS]] * 2)
        impurity: Floats = squares / (-self.prior - sums[WEIGHT])
        return impurity

    def step(self, sums: Floats) -> Floats:
        step: Floats = LEARNING_RATE / (sums[WEIGHT] + self.prior) * sums[TARGETS]
        return step


class _Growing(NamedTuple):
    fold: int
    rows: Ints
    table: Floats


def boost(orders: Orders, rows: FoldRows, mean: Floats, n_classes: int) -> Floats:
    """Each row's prediction by its fold's model, after the round with the least held-out error."""
    start = (
        mean if not n_classes else np.log(mean + 1e-9) - (np.log(1 + 1e-9 - mean) if n_classes == 2 else 0)
    )
    scores, random = np.tile(start, (len(rows.targets), 1)), np.random.RandomState(0)
    amounts = np.ones((len(scores), scores.shape[1] + 2))
    predicted = best = _predicted(scores, n_classes)
    error = least_error = rows.error(best)
    n_columns, best_round = len(orders.table.bins), -1
    n_offered = max(COLUMN_SHARE * n_columns, 3)
    for round_ in range(ROUNDS):
        curvature = (predicted * (1 - predicted)).max(axis=1) if n_classes else 1.0
        amounts[:, WEIGHT] = exact(rows.weights * curvature)
        amounts[:, TARGETS] = exact((rows.targets - predicted) * rows.weights[:, None])
        noise = min(n_classes - 1, 2) if n_classes else error / len(rows.held_out)
        newton = _NewtonStep(PRIOR_ROWS / (4 if n_classes else 1), 0.64 * noise)
        left_out = random.random_sample((len(rows.spans), n_columns)).argsort(axis=1) >= n_offered
        leaves = _leaves(orders, rows, amounts, newton, np.where(left_out, -np.inf, 0)[:, orders.column_at])
        leaf_of = np.empty(len(scores), np.intp)
        for leaf, (members, _) in enumerate(leaves):
            leaf_of[members] = leaf
        scores += newton.step(np.array([sums for _, sums in leaves]).T).T.take(leaf_of, axis=0)
        predicted = _predicted(scores, n_classes)
        if (error := rows.error(predicted)) < least_error * (1 - 1e-4):
            best, least_error, best_round = predicted, error, round_
        elif round_ - best_round >= PATIENCE:
            break
    return best


def _predicted(scores: Floats, n_classes: int) -> Floats:
    if not n_classes:
        return scores.copy()
    odds: Floats = np.exp(np.clip(scores, -30, 30))
    return odds / (1 + odds if n_classes == 2 else np.einsum("rt->r", odds)[:, None])


def _leaves(
    orders: Orders, rows: FoldRows, amounts: Floats, newton: _NewtonStep, barred: Floats
) -> Sequence[tuple[Ints, Floats]]:
    """Grow a tree for each fold, and return each leaf's rows and the sums of its training rows."""
    table, level, leaves = orders.table, [], []
    for fold, (span, n_training) in enumerate(zip(rows.spans, rows.n_training, strict=True)):
        members = np.arange(span.start, span.stop)
        level.append(_Growing(fold, members, table.count(amounts, members[:n_training])))
    for depth in range(1, DEPTH + 1):
        cuts = orders.cuts([node.table for node in level], newton)
        gain, deeper = cuts.gain + barred[[node.fold for node in level]], []
        for index, (node, cut) in enumerate(zip(level, gain.argmax(axis=1).tolist(), strict=True)):
            total, first = cuts.total[:, index], cuts.first[:, index, cut]
            if gain[index, cut] <= 0:
                leaves.append((node.rows, total))
                continue
            one, other = table.divide(node.rows, *cuts.split(index, cut))
            if depth == DEPTH:
                leaves += [(one, first), (other, total - first)]
            else:
                training = one[: int(first[ROWS])], other[: int(total[ROWS] - first[ROWS])]
                tables = table.count_both(amounts, node.table, *training)
                deeper += [_Growing(node.fold, one, tables[0]), _Growing(node.fold, other, tables[1])]
        if not (level := deeper):
            break
    return leaves
