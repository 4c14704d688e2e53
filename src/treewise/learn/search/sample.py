"""The rows and columns that the search looks at, brought to this process and binned."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.learn.folds import Fold
from treewise.learn.learner import Job
from treewise.learn.search.bins import BinnedTable, Bins, exact
from treewise.learn.search.cuts import Orders
from treewise.learn.search.objective import Objective
from treewise.table.encode import infinite_value
from treewise.table.schema import Schema

MOST_ROWS = 120_000
MOST_COLUMNS = 100
_ROWS_TO_RANK_COLUMNS = 3_000
# More rows can tell finer bins apart, and fewer columns leave time for them.
_FEW_BINS, _USUAL_BINS, _MANY_BINS, _BINS_IN_ALL = 32, 64, 160, 900
_FOLDS = 3


@dataclass(frozen=True, eq=False)
class SearchRows:
    rows: Ints  # positions in the job's data
    features: list[int]  # the schema's position of each column
    values: list[Floats]
    table: BinnedTable
    n_classes: int
    # (rows, targets): a scaled number, 1 for the second of two classes, or a column for each class.
    targets: Floats
    weights: Floats  # they average 1
    are_repeated: bool  # the job's weights were counts, so each row is here that many times

    @staticmethod
    def of(job: Job) -> "SearchRows":
        features = list(range(len(job.data.source.schema.columns)))
        if len(features) > MOST_COLUMNS:
            features = _strongest(_gather(job, features, _ROWS_TO_RANK_COLUMNS), job.first)
        return _gather(job, features, MOST_ROWS)

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def orders(self) -> Orders:
        return Orders(self.table)

    @cached_property
    def amounts(self) -> Floats:
        return amounts_of(self.weights, self.targets * self.weights[:, None], len(self))

    @cached_property
    def mean(self) -> Floats:
        mean: Floats = np.average(self.targets, axis=0, weights=self.weights)
        return mean

    @property
    def design_effect(self) -> float:
        """How many times noisier a mean is for the weights being unequal."""
        return float(np.mean(self.weights**2))

    def folds(self, job: Job) -> list[Fold]:
        """The job's folds, as positions among these rows."""
        is_whole = np.array_equal(self.rows, np.arange(len(job.data)))
        return (job if is_whole else replace(job, data=job.data.take(self.rows))).folds(_FOLDS)

    def divided_at(self, values: dict[int, list[float]]) -> "SearchRows":
        """With more bins in some columns."""
        bins, codes = list(self.table.bins), self.table.codes.copy()
        for column, keys in values.items():
            bins[column] = bins[column].divided_at(keys)
            codes[column] = bins[column].codes(self.values[column])
        return replace(self, table=BinnedTable(bins, codes)) if values else self


def amounts_of(weights: Floats, weighted_targets: Floats, n_real: int) -> Floats:
    """What each row adds to a count table. The real rows come first."""
    return exact(np.column_stack([weights, weighted_targets, np.arange(len(weights)) < n_real]))


def _gather(job: Job, features: list[int], most_rows: int) -> SearchRows:
    data, schema = job.data, job.data.source.schema
    rows, weights = _draw(job, most_rows)
    asked = {feature: (schema.names[feature], data.rows, rows) for feature in features}
    fetched = data.source.each_column(_values_of, asked)
    features = _first_of_each({feature: fetched[feature] for feature in features}, schema, job.first)
    values = [fetched[feature] for feature in features]
    n_binned = max(sum(len(np.unique(column[:500])) > _FEW_BINS for column in values), 1)
    n_bins = min(max(len(rows) // 100, _USUAL_BINS), max(_BINS_IN_ALL // n_binned, _FEW_BINS), _MANY_BINS)
    bins = [
        Bins.of_categories(column)
        if schema.columns[feature].is_category and not schema.columns[feature].ordered
        else Bins.of_numbers(column, n_bins)
        for feature, column in zip(features, values, strict=True)
    ]
    codes = np.array([each.codes(column) for each, column in zip(bins, values, strict=True)])
    # A class weight makes a row matter more, but it is no more evidence.
    counts = weights if job.class_weights is None else weights / job.class_weights[data.y[rows]]
    if are_counts := _are_counts(counts, bins):
        repeats = np.maximum(np.rint(counts * min(1, most_rows / counts.sum())), 1).astype(int)
        copies = np.repeat(np.arange(len(rows)), repeats)
        rows, weights, codes = rows[copies], (weights / repeats)[copies], codes[:, copies]
        values = [column[copies] for column in values]
    weights = weights / weights.mean()
    n_classes, y = len(data.target.classes), data.y[rows]
    if n_classes:
        targets = (y[:, None] == np.arange(n_classes == 2, n_classes)).astype(float)
    else:
        centred = y - np.average(y, weights=weights)
        centred /= max(np.abs(centred).max(), 5e-324)
        targets = centred[:, None] / max(np.sqrt(np.average(centred**2, weights=weights)), 1e-100)
    table = BinnedTable(bins, codes)
    return SearchRows(rows, features, values, table, n_classes, targets, weights, are_counts)


def _first_of_each(columns: dict[int, Floats], schema: Schema, forced: tuple[int, ...]) -> list[int]:
    """Columns that rank the rows alike, or in reverse, tie at every split, and a tie goes to the first."""

    def ranking(feature: int, rows: slice) -> tuple[bool, bool, bytes]:
        values, column = columns[feature][rows], schema.columns[feature]
        ranks = (np.unique(sign * values, return_inverse=True)[1].tobytes() for sign in (1, -1))
        return column.is_category and not column.ordered, bool(np.isnan(values).any()), min(ranks)

    # A few rows tell most columns apart.
    at_first = {feature: ranking(feature, slice(200)) for feature in columns}
    alike, first = Counter(at_first.values()), dict[object, int]()
    for feature, start in at_first.items():
        is_apart = alike[start] == 1 or feature in forced
        first.setdefault(feature if is_apart else ranking(feature, slice(None)), feature)
    return list(first.values())


def _values_of(column: Array, name: str, job_rows: Ints | None, drawn: Ints) -> Floats:
    column = column if job_rows is None else column[job_rows]
    values = np.asarray(column[drawn], float)
    if np.isinf(values if len(drawn) == len(column) else column).any():
        raise infinite_value(name)
    return values


def _draw(job: Job, most_rows: int) -> tuple[Ints, Floats]:
    """Some rows and their weights. A rare class keeps more of its rows, each with less weight."""
    data = job.data
    weights = np.ones(len(data)) if data.weights is None else data.weights
    if len(data) <= most_rows:
        return np.arange(len(data)), weights
    classes = data.y if data.target.classes else np.zeros(len(data), int)
    sizes = np.maximum(np.bincount(classes), 1)
    chance = np.clip(most_rows / 20 / sizes, most_rows / len(data), 1)[classes]
    rows = np.flatnonzero(np.random.RandomState(0).random_sample(len(data)) < chance)
    return rows, weights[rows] / chance[rows]


def _are_counts(weights: Floats, bins: list[Bins]) -> bool:
    """Whether each row stands for several: whole weights, in a table that lists most combinations."""
    combinations = float(np.sum(np.log([each.size for each in bins])))
    are_whole = np.allclose(weights, np.rint(weights), rtol=1e-9, atol=0)
    return are_whole and weights.max() > 1.5 and combinations <= np.log(4 * len(weights))


def _strongest(sample: SearchRows, forced: tuple[int, ...]) -> list[int]:
    """The columns whose best single split gains most."""
    gain = np.empty(len(sample.features))
    objective, rows = Objective(sample.n_classes, None, 1, 2.0), np.arange(len(sample))
    for start in range(0, len(gain), MOST_COLUMNS):
        part = slice(start, start + MOST_COLUMNS)
        orders = Orders(BinnedTable(sample.table.bins[part], sample.table.codes[part]))
        gain[part] = -np.inf
        cuts = orders.cuts([orders.table.count(sample.amounts, rows)], objective)
        np.maximum.at(gain[part], orders.column_at, cuts.gain[0])
    gain[np.isin(sample.features, forced)] = np.inf
    return sorted(sample.features[at] for at in np.argsort(-gain, kind="stable")[:MOST_COLUMNS])
