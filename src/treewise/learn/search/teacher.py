"""The teacher: a model that is more accurate than a small tree, and that the tree learns to imitate.

It blends boosted trees with a ridge regression. Its answers are less noisy than the labels, and it can
also answer for *extra rows*, each a real row with some of its columns taken from a near neighbour.
There is one teacher for each fold. None of them outlives the search.
"""

from dataclasses import dataclass

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.learn.folds import Fold
from treewise.learn.search.bins import BinnedTable, exact
from treewise.learn.search.boosting import FoldRows, boost
from treewise.learn.search.cuts import Orders
from treewise.learn.search.sample import SearchRows, amounts_of

# Extra rows make the table up to this many, or to this many for each real row.
ROWS_WITH_EXTRA = 4_000
EXTRA_A_ROW = 12
SWAPPED_SHARE = 0.4
NEIGHBOURS = 5
_NEIGHBOUR_POOL = 500
_RIDGE_PENALTIES = (3, 30, 300, 3000)
_MOST_INDICATORS = 300


@dataclass(frozen=True, eq=False)
class Lesson:
    table: BinnedTable  # the real rows, then the extra ones
    answers: Floats  # for each row: the mean of the teachers that answered it
    weights: Floats  # an extra row has that of the row it was made from
    noise: float  # the share of the targets' variance that is left on held-out rows
    # For each fold: the rows that its tree may learn from, and its own teacher's answers to them.
    by_fold: list[tuple[Ints, Floats]]

    def amounts(self, sample: SearchRows, share: float, fold: int | None = None) -> Floats:
        """Amounts in which the answers, or one fold's, have `share` of the weight. Labels have the rest."""
        n_real, n_rows = len(sample), len(self.weights)
        rows, answers = (np.arange(n_rows), self.answers) if fold is None else self.by_fold[fold]
        weights, sums = np.zeros(n_rows), np.zeros(self.answers.shape)
        weights[rows] = self.weights[rows] * share * np.count_nonzero(rows < n_real) / len(rows)
        sums[rows] = answers * weights[rows, None]
        weights[:n_real] += sample.weights * (1 - share)
        sums[:n_real] += sample.targets * sample.weights[:, None] * (1 - share)
        return amounts_of(weights, sums, n_real)


def teach(sample: SearchRows, folds: list[Fold]) -> Lesson:
    n_real, coordinates = len(sample), _Coordinates(sample)
    n_extra = max(min(ROWS_WITH_EXTRA - n_real, EXTRA_A_ROW * n_real), 0) // len(folds)
    random = np.random.RandomState(0)
    origins = np.concatenate([np.resize(random.permutation(train), n_extra) for train, _ in folds])
    table = sample.table.with_rows(_extra_rows(sample.table.codes, coordinates, origins, random))
    origin = np.append(np.arange(n_real), origins)

    members: list[Ints] = []
    held_out, learnable = [], []
    for fold, (train, test) in enumerate(folds):
        extra = n_real + fold * n_extra + np.arange(n_extra)
        unused = np.setdiff1d(np.arange(n_real), np.append(train, test))
        held_out.append(sum(len(each) for each in members) + len(train) + n_extra + np.arange(len(test)))
        learnable.append(len(train) + n_extra)
        members.append(np.concatenate([train, extra, test, unused]))
    listed, ends = np.concatenate(members), np.cumsum([0, *map(len, members)]).tolist()
    spans, n_training = list(map(slice, ends, ends[1:])), [len(train) for train, _ in folds]
    targets, weights = sample.targets[origin[listed]], sample.weights[origin[listed]]
    rows = FoldRows(spans, n_training, np.concatenate(held_out), targets, weights)

    boosted = boost(
        Orders(BinnedTable(table.bins, table.codes[:, listed])), rows, sample.mean, sample.n_classes
    )
    linear = _ridge(coordinates.of(table.codes), listed, rows, sample.n_classes)
    # The error is a parabola in the linear model's share, so three points give its lowest.
    at_0, at_half, at_1 = map(rows.error, (boosted, (boosted + linear) / 2, linear))
    bend = max(4 * (at_0 + at_1 - 2 * at_half), 1e-12)
    share = np.clip(0.5 + (at_0 - at_1) / bend, 0, 1)
    # Coarse rounding hides the last digits, in which linear algebra differs from one machine to another.
    predicted = exact(boosted + share * (linear - boosted), bits=14)

    answers = (
        np.column_stack([np.bincount(listed, each) for each in predicted.T]) / np.bincount(listed)[:, None]
    )
    noise = rows.error(predicted) / max(rows.error(np.broadcast_to(sample.mean, predicted.shape)), 1e-12)
    by_fold = [
        (listed[span][:size], predicted[span][:size]) for span, size in zip(spans, learnable, strict=True)
    ]
    return Lesson(table, answers, sample.weights[origin], min(noise, 1.0), by_fold)


class _Coordinates:
    """Rows as points: numbers scaled alike, and an indicator for each gap and each common category."""

    def __init__(self, sample: SearchRows) -> None:
        table, self._by_bin = sample.table, []
        most = max(_MOST_INDICATORS // len(table.bins), 2)
        for bins, codes, values in zip(table.bins, table.codes, sample.values, strict=True):
            counts, every_bin = np.bincount(codes, minlength=bins.size), np.arange(bins.size)[:, None]
            if not bins.is_ordered:
                common = np.argsort(-counts, kind="stable")[: min(most, 30) if bins.size > 2 else 1]
                self._by_bin.append((every_bin == common) * (1.0 if bins.size > 2 else 1.375))
                continue
            known, place = counts[: bins.gap], np.zeros((bins.size, 1))
            if bins.gap > 1:
                scaled = np.nan_to_num(values) / np.nanmax(np.abs(values))
                means = np.bincount(codes, scaled)[: bins.gap] / np.maximum(known, 1)
                means -= np.average(means, weights=known)
                spread = np.sqrt(np.average(means**2, weights=known))
                place[: bins.gap, 0] = exact(np.clip(means / max(spread, 1e-100), -4, 4) / 2, bits=5)
            self._by_bin.append(np.hstack([place, every_bin == bins.gap]) if bins.has_gaps else place)

    def of(self, codes: Array) -> Floats:
        return np.hstack(
            [by_bin.take(column, axis=0) for by_bin, column in zip(self._by_bin, codes, strict=True)]
        )


def _extra_rows(
    codes: Array, coordinates: _Coordinates, origins: Ints, random: np.random.RandomState
) -> Array:
    if not len(origins):
        return codes[:, :0]
    # The coordinates have few bits, so these distances are exact however the products are summed.
    points = coordinates.of(codes).astype(np.float32)
    pool = random.permutation(len(points))[:_NEIGHBOUR_POOL]
    distances = (points[pool] ** 2).sum(axis=1) - 2 * points @ points[pool].T
    distances[pool, np.arange(len(pool))] = np.inf
    nearest = np.empty((len(points), NEIGHBOURS), np.intp)
    for rank in range(NEIGHBOURS):
        nearest[:, rank] = distances.argmin(axis=1)
        distances[np.arange(len(points)), nearest[:, rank]] = np.inf
    neighbours = pool[nearest[origins, random.randint(NEIGHBOURS, size=len(origins))]]
    swapped = random.random_sample((len(codes), len(origins))) < SWAPPED_SHARE
    return np.where(swapped, codes[:, neighbours], codes[:, origins])


def _ridge(points: Floats, listed: Ints, rows: FoldRows, n_classes: int) -> Floats:
    """Each row's prediction by its fold's ridge regression, at the penalty with the least held-out error."""
    by_penalty = np.empty((len(_RIDGE_PENALTIES), *rows.targets.shape))
    for span, n_training in zip(rows.spans, rows.n_training, strict=True):
        weights, targets = rows.weights[span][:n_training], rows.targets[span][:n_training]
        centred = points[listed[span]]
        centred -= weights @ centred[:n_training] / weights.sum()
        mean, weighted = weights @ targets / weights.sum(), centred[:n_training].T * weights
        scales, axes = np.linalg.eigh(weighted @ centred[:n_training])
        along = axes.T @ (weighted @ (targets - mean))
        for predicted, penalty in zip(by_penalty, _RIDGE_PENALTIES, strict=True):
            predicted[span] = mean + centred @ (axes @ (along / (scales[:, None] + penalty)))
    if n_classes:
        np.clip(by_penalty, 1e-9, 1, out=by_penalty)
        by_penalty /= np.einsum("prt->pr", by_penalty)[:, :, None] if n_classes > 2 else 1
    best: Floats = min(by_penalty, key=rows.error)
    return best
