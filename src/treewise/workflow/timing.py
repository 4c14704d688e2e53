"""Find out whether a tree's score depends on knowing the future, and which columns hold up on later rows.

Rows held out at random have neighbours in time among the training rows, and a tree that splits on the date
can look them up. New rows come later than them all. A *tracker* is a column that says little more than
when a row happened, such as a running total or a batch label.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from math import hypot, isnan, sqrt
from typing import NamedTuple

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.assess.importance import gain_importances
from treewise.assess.scores import Lead, Scores
from treewise.engine.source import RemoteTable
from treewise.errors import match_name
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.folds import folds_of, held_out
from treewise.learn.parameters import Settings
from treewise.learn.steering import by_name, with_calendar_parts
from treewise.table.encode import categorical_positions
from treewise.tree.nodes import Tree
from treewise.workflow.clues import is_birth_date
from treewise.workflow.validate import default_division, scores_over

# A tree leans on a date that, with its trackers, makes this share of the gain.
_LEAST_GAIN = 0.05
# A smaller drop in the score is not worth giving up the latest rows for, however sure it is.
_LEAST_DROP = 0.02
# A date that more rows lack than this is not the time of the row, but of something that may follow.
_MOST_GAPS = 0.1
_TRACKER_CORRELATION = 0.9
_SAMPLED_ROWS = 2_000
_LEAST_ROWS = 30
_FOLDS, _MOST_TRIED_ROWS = 3, 20_000
# To be kept, a tracker must cut the error by the first share, and in no fold raise it by the second.
_LEAST_HELP, _MOST_HARM = 0.005, 0.2


class Timed(NamedTuple):
    data: Dataset  # with a date column as its time
    note: str


def kept_columns(data: Dataset, keep: Sequence[str]) -> set[str]:
    """The columns that the user vouches for, as the table names them."""
    return {name for typed in keep if (name := match_name(typed, data.source.schema.names))}


def dated(data: Dataset, ordinary: Collection[str]) -> list[Dataset]:
    """The rows with each column that could be their time as that. None of `ordinary` can."""
    source, found = data.source, []
    if data.time is not None or len(data) < _LEAST_ROWS:
        return []
    for feature, column in enumerate(source.schema.columns):
        if column.kind not in ("date", "datetime") or column.name in ordinary:
            continue
        time = source.each_column(_as_time, {feature: (data.rows,)})[feature]
        known = time[np.isfinite(time)]
        days = known if column.kind == "date" else known / 86_400e6
        if (
            len(known) >= (1 - _MOST_GAPS) * len(time)
            and np.ptp(known)
            and not is_birth_date(column.name, days)
        ):
            found.append(replace(data, time=time, time_name=column.name))
    return found


def _as_time(values: Array, rows: Ints | None) -> Floats:
    return np.nan_to_num((values if rows is None else values[rows]).astype(np.float64), nan=-np.inf)


def time_that_matters(
    candidates: Sequence[Dataset], settings: Settings, tree: Tree, at_random: Scores
) -> Timed | None:
    """The candidate that the tree leans on most, if such a tree does clearly worse on its latest rows."""
    gains = dict(zip(tree.schema.inputs.names, gain_importances(tree), strict=True))

    def leaning(data: Dataset) -> float:
        # Where the tree tests only a tracker, such as age for a date of joining, the file's order
        # is the only sign that the date is the time of the row.
        assert data.time is not None
        if not (gains[data.time_name] or (data.time[1:] >= data.time[:-1]).all()):
            return 0.0
        return _gain_from_time(data, tree)

    share, given = max(((leaning(data), data) for data in candidates), key=lambda pair: pair[0])
    if share < _LEAST_GAIN:
        return None
    data, seed = given.with_weight(), settings.random_state
    test_size, cv = default_division(data)
    folds = [held_out(data, test_size, seed)] if test_size else folds_of(data, cv, seed)
    on_latest = scores_over(replace(data, time=None), folds, settings)
    if not (drop := _clear_drop(at_random, on_latest)):
        return None
    return Timed(
        given,
        f"Took {given.time_name!r} as the time, and scored on the latest rows, as new rows come later. "
        f"A tree that leans on it has {drop}. "
        f"If new rows will have dates like these, pass {option('keep', [given.time_name])}.",
    )


def _gain_from_time(data: Dataset, tree: Tree) -> float:
    """The share of the tree's gain that comes from the time and its trackers."""
    gains = dict(zip(tree.schema.inputs.names, gain_importances(tree), strict=True))
    return float(sum(gains[name] for name in trackers(data)))


def _clear_drop(at_random: Scores, on_latest: Scores) -> str | None:
    """The drop in words, if it is more than the luck of the two sets of rows."""
    high, low = at_random.lead, on_latest.lead
    if high.name != low.name:  # a rare class is absent from one of them
        high, low = (
            Lead("accuracy", one.accuracy, one.interval, one.baseline) for one in (at_random, on_latest)
        )
    reaches = high.value - high.interval[0], low.interval[1] - low.value
    luck = hypot(*(0.0 if isnan(reach) else reach for reach in reaches))
    if not high.value - low.value > max(luck, _LEAST_DROP):
        return None
    before, after = high.show(high.value), low.show(low.value)
    return f"{high.name} {before} on rows held out at random, but {after} on the latest"


def trackers(data: Dataset) -> list[str]:
    """The columns that follow the time closely, itself included."""
    assert data.time is not None
    schema, known = data.source.schema, np.flatnonzero(np.isfinite(data.time))
    sample = np.random.RandomState(0).permutation(known)[:_SAMPLED_ROWS]
    rows, ranks = data.positions[sample], _ranks(data.time[sample])
    asked = {feature: (rows, ranks, column.is_category) for feature, column in enumerate(schema.columns)}
    found = data.source.each_column(_correlation, asked)
    return [name for at, name in enumerate(schema.names) if found[at] >= _TRACKER_CORRELATION]


def _ranks(values: Array) -> Floats:
    _, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[position]
    return ranks


def _correlation(values: Array, rows: Ints, time_ranks: Floats, is_category: bool) -> float:
    """The size of Spearman's correlation. A category stands for the mean time of its other rows."""
    values = values[rows]
    known = ~np.isnan(values)
    values, time_ranks = values[known], time_ranks[known]
    if len(values) < len(rows) / 2 or not (len(values) and np.ptp(values) and np.ptp(time_ranks)):
        return 0.0
    if not is_category:
        return abs(float(np.corrcoef(_ranks(values), time_ranks)[0, 1]))
    codes = values.astype(np.intp)
    others, overall = np.bincount(codes)[codes] - 1, np.full(len(codes), time_ranks.mean())
    means = np.divide(np.bincount(codes, time_ranks)[codes] - time_ranks, others, overall, where=others > 0)
    return float(np.corrcoef(means, time_ranks)[0, 1]) if np.ptp(means) else 0.0


class Omission(NamedTuple):
    """What the tree is not offered."""

    columns: tuple[str, ...] = ()
    time_itself: bool = False  # the time's own values, though its calendar parts are offered
    month: bool = False  # within any one year, a month is one more way to tell the date

    def applied(self, data: Dataset, settings: Settings) -> tuple[Dataset, Settings]:
        data = replace(data, offers_time=not self.time_itself, offers_month=not self.month)
        if not self.columns:
            return data, settings
        offered, X = data.source.schema.names, data.table
        kept = [at for at, name in enumerate(offered) if name not in self.columns]
        X = (
            X.select([offered[at] for at in kept])
            if isinstance(X, RemoteTable)
            else getattr(X, "iloc", X)[:, kept]
        )
        chosen = categorical_positions(settings.categorical_features, offered)
        categorical = [offered[at] for at in kept if at in chosen] or None
        narrow = Dataset.of(
            X, data.table_labels, data.target.task, categorical=categorical, n_jobs=settings.n_jobs
        )
        data = replace(data, table=X, encoded=narrow.encoded, table_copies=narrow.table_copies)
        return data, replace(settings, categorical_features=categorical)

    def reasons(self, time: str) -> dict[str, str]:
        why = "is no steady guide to later rows"
        return {
            name: f"it {why}" if name == time else f"it only tracks {time!r}, and {why}"
            for name in self.columns
        }

    def notes(self, time: str) -> list[str]:
        notes = [
            f"Left out {name!r}: {reason}." + (name != time) * f" To use it, pass {option('keep', [name])}."
            for name, reason in self.reasons(time).items()
        ]
        notes += self.month * [f"Did not use the month of {time!r}: it is no steady guide to later rows."]
        return notes + self.time_itself * [
            f"Used {time!r} only for its calendar parts: the date itself is no steady guide to later rows."
        ]


def what_to_omit(
    data: Dataset, settings: Settings, tree: Tree, ordinary: Collection[str], test_size: float | None
) -> Omission:
    """The time and its trackers, unless they hold up in forward folds. `tree` was offered them all.

    The latest `test_size` of the rows are to be scored, so they can only rule a column out.
    """
    data = data.with_weight()
    named = _steered(by_name(settings, tree.schema, data.target.name))
    steered = [column.input_name for column in tree.schema.columns if column.name in named]
    if len(data) < _LEAST_ROWS:
        return Omission()
    free = tuple(name for name in trackers(data) if name not in ordinary and name not in steered)
    choices = _choices(data, settings, tree, free)
    tried = [one for one in choices if len(one.columns) < len(data.source.schema.columns)]
    if len(tried) < 2:
        return tried[0] if tried else Omission()
    data = data.take(np.sort(np.random.RandomState(0).permutation(len(data))[:_MOST_TRIED_ROWS]))
    latest = [held_out(data, test_size, settings.random_state)] if test_size else []
    earlier = latest[0][0] if latest else np.arange(len(data))
    if len(earlier) < _FOLDS:
        return Omission()
    inner = folds_of(data.take(earlier), _FOLDS, settings.random_state)
    folds = [(earlier[train], earlier[test]) for train, test in inner] + latest

    def errors(omission: Omission) -> Floats:
        rows, own_settings = omission.applied(data, settings)
        return np.array([_error(scores_over(rows, [fold], own_settings)) for fold in folds])

    chosen, least = tried[0], errors(tried[0])
    for omission in tried[1:]:
        # A trend helps in every period. A level that wanders helps in one and misleads in the next.
        found = errors(omission)
        # Calendar parts come round again, so any help from them is enough.
        needed = 0 if omission.time_itself else _LEAST_HELP
        helps = found[: len(inner)].mean() < (1 - needed) * least[: len(inner)].mean()
        if helps and (found <= (1 + _MOST_HARM) * least).all():
            chosen, least = omission, found
    return chosen


def _choices(data: Dataset, settings: Settings, tree: Tree, free: tuple[str, ...]) -> list[Omission]:
    """What might be left out of the `free` trackers: from the most to the least, so that a tie leaves out."""
    time, choices = data.time_name, [Omission(free)]
    tested = [tree.schema.columns[feature] for feature in tree.used_features]
    if time in free:
        # The date may have crowded its parts out of the tree, so each is tried whether tested or not.
        offered = with_calendar_parts(data, settings).source.schema.columns
        parts = {column.derived[1] for column in offered if column.derived and column.input_name == time}
        parts_only = Omission(tuple(name for name in free if name != time), time_itself=True)
        choices += [parts_only._replace(month=True)] * (parts > {"month"}) + [parts_only] * bool(parts)
        choices.append(Omission((time,)))
        if any(column.derived == (time, "month") for column in tested):
            choices.append(Omission(month=True))
    # A tracker that the tree does not test can only have crowded out splits that hold up.
    if any(column.input_name in free for column in tested):
        choices.append(Omission())
    return list(dict.fromkeys(choices))


def _error(scores: Scores) -> float:
    if scores.task == "regression":
        return scores.loss if scores.loss_name else scores.rmse
    if not isnan(scores.cost):
        return scores.cost
    return sqrt(1 - scores.accuracy if isnan(scores.brier) else scores.brier)


def _steered(settings: Settings) -> list[str]:
    """The columns that the settings name."""
    values = (getattr(settings, each.name) for each in settings.changed if each.group == "Steering")
    return [str(name) for value in values if isinstance(value, list | tuple | dict) for name in value]
