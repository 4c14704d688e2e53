"""Divide rows for validation, and work through the folds.

A *unit* is a set of rows that is never divided: a group, or the copies of a row. Units are dealt at random,
and classes keep their shares in every part. Where rows have a time, folds are *forward* instead: each is
tested on a stretch of time, and trained on what came before it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.table.schema import Task

Fold = tuple[Ints, Ints]  # the positions of the training rows, and of the test rows
Progress = Callable[[float], None]  # told what share of some work is done
R = TypeVar("R")

# Forward folds are tested on this latest share of the rows, so even the first has plenty to train on.
FORWARD_SHARE = 0.5
# Where units span a forward cut, at least this share of the later rows is tested.
_LEAST_TESTED = 0.25


def cross_validate(
    data: Dataset,
    folds: Sequence[Fold],
    work: Callable[[Dataset, Dataset, Progress], R],
    progress: Progress | None = None,
) -> Iterator[R]:
    """`work(training rows, test rows, progress)` for each fold, one at a time as they are asked for."""
    for done, (train, test) in enumerate(folds):
        yield work(
            data.take(train), data.take(test), part_of(progress, done / len(folds), (done + 1) / len(folds))
        )


def part_of(progress: Progress | None, start: float, end: float) -> Progress:
    """The progress of a step that takes the whole work from `start` to `end`."""
    return lambda share: progress(start + share * (end - start)) if progress else None


def folds_of(data: Dataset, cv: Any, random_state: Any, repeats: int = 1) -> list[Fold]:
    """The folds for a count, a splitter, or explicit pairs of row positions."""
    if not isinstance(cv, Integral):
        groups = () if data.groups is None else (data.groups,)
        is_splitter = hasattr(cv, "get_n_splits")
        return _checked(cv.split(np.zeros((len(data), 1)), data.y, *groups) if is_splitter else cv, len(data))
    if min(int(cv), len(data)) < 2:
        raise TreewiseError("Cross-validation needs at least 2 folds and 2 rows.")
    random, task, units = _generator(random_state), data.target.task, _divisible_units(data)
    starts = 1 - FORWARD_SHARE * np.arange(int(cv), 0, -1) / int(cv)
    if data.time is not None and (folds := _forward(data.time, units, starts, random)):
        return folds
    labels, sizes = (data.y, None) if units is None else (_unit_classes(data, units), np.bincount(units))
    count, folds = min(int(cv), len(labels)), []
    for _ in range(repeats):
        fold_of = np.empty(len(labels), np.int32)
        fold_of[_shuffled_by_class(labels, task, random, sizes)] = np.arange(len(labels)) % count
        fold_of = fold_of if units is None else fold_of[units]
        folds += [_divided(fold_of == fold) for fold in range(count)]
    return folds


def held_out(data: Dataset, share: float, random_state: Any) -> Fold:
    """The rows to keep, and about `share` of them to hold out: the latest, if rows have a time."""
    random, task, units = _generator(random_state), data.target.task, _divisible_units(data)
    if data.time is not None and (folds := _forward(data.time, units, np.array([1 - share]), random)):
        return folds[0]
    if units is None:
        return _divided(_drawn(data.y, task, share, random))
    labels, tried = _unit_classes(data, units), []
    if np.bincount(labels).max() == 1:  # each class would keep its one unit, and none be held out
        labels[:] = 0
    # Units differ in size, so a share of them may be far from that share of the rows.
    for _ in range(20):
        is_held = _drawn(labels, task, share, random)[units]
        tried.append((abs(is_held.mean() / share - 1), is_held))
        if tried[-1][0] < 0.1:
            break
    return _divided(min(tried, key=lambda attempt: attempt[0])[1])


def folds_with_weight(data: Dataset, cv: Any) -> list[Fold]:
    """A user's own folds, which number every row of `data`, as folds of `data.with_weight()`."""
    kept = np.ones(len(data), bool) if data.weights is None else data.weights > 0
    position: Ints = np.cumsum(kept, dtype=np.int64) - 1
    folds = [
        (position[train[kept[train]]], position[test[kept[test]]])
        for train, test in folds_of(data, cv, None)
        if kept[train].any() and kept[test].any()
    ]
    if not folds:
        raise TreewiseError(f"No fold of {option('cv')} has both training and test rows with any weight.")
    return folds


def _divided(is_held: Array) -> Fold:
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _divisible_units(data: Dataset) -> Ints | None:
    """Rows that are all of one unit can only be divided one by one."""
    return data.units if data.units is not None and data.units.any() else None


def _unit_classes(data: Dataset, units: Ints) -> Array:
    """Each unit's rarest class, by its rank, so that a rare class is spread over the parts."""
    labels = np.zeros(units.max() + 1, np.int64)
    if data.target.classes:
        rarity = np.argsort(np.argsort(-np.bincount(data.y), kind="stable"))
        np.maximum.at(labels, units, rarity[data.y])
    return labels


def _forward(time: Floats, units: Ints | None, starts: Floats, random: np.random.RandomState) -> list[Fold]:
    """Folds tested from each of `starts`, a share of the rows, to the next. Equal times stay together.

    There are none if the rows have only one time.
    """
    moments, counts = np.unique(time, return_counts=True)
    if len(moments) < 2:
        return []
    before = np.cumsum(counts)[:-1] / len(time)
    nearest = (before[:-1] / 2 + before[1:] / 2).searchsorted(starts)
    folds = []
    for start, end in pairwise([*np.unique(moments[1:][nearest]), np.nan]):
        earlier = time < start
        later = ~(earlier | (time >= end))
        if units is not None:
            is_tested = _tested_units(units, earlier, later, random)[units]
            earlier, later = earlier & ~is_tested, later & is_tested
        if earlier.any() and later.any():
            folds.append((np.flatnonzero(earlier), np.flatnonzero(later)))
    return folds


def _tested_units(units: Ints, earlier: Array, later: Array, random: np.random.RandomState) -> Array:
    """A unit that spans a cut gives up its rows on one side: the fewer, unless too few would be tested."""
    n_earlier, n_later = np.bincount(units, earlier), np.bincount(units, later)
    later_share = n_later / np.maximum(n_earlier + n_later, 1)
    order = random.permutation(len(n_later))
    order = order[np.argsort(-later_share[order], kind="stable")]
    needed = np.cumsum(n_later[order]).searchsorted(_LEAST_TESTED * n_later.sum()) + 1
    is_tested: Array = later_share > 0.5
    is_tested[order[:needed]] = True
    return is_tested


def _drawn(y: Array, task: Task, share: float, random: np.random.RandomState) -> Array:
    """Mark `share` of the rows, rounded up. Every class keeps a row to train on."""
    order = _shuffled_by_class(y, task, random)
    sizes = np.bincount(y) if task == "classification" else np.array([len(y)])
    wanted = int(np.ceil(share * len(y) - 1e-9))
    exact = sizes * wanted / len(y)
    most = np.maximum(sizes - 1, 0)
    held = np.minimum(np.floor(exact).astype(int), most)
    with_room = [label for label in np.argsort(held - exact, kind="stable") if held[label] < most[label]]
    held[with_room[: wanted - held.sum()]] += 1
    is_held = np.empty(len(y), dtype=bool)
    is_held[order] = np.arange(len(y)) < np.repeat(np.cumsum(sizes) - sizes + held, sizes)
    return is_held


def _generator(random_state: Any) -> np.random.RandomState:
    # RandomState's stream is frozen, so a seed gives the same rows under every version of NumPy.
    return (
        random_state
        if isinstance(random_state, np.random.RandomState)
        else np.random.RandomState(random_state)
    )


def _shuffled_by_class(
    y: Array, task: Task, random: np.random.RandomState, sizes: Ints | None = None
) -> Ints:
    order = random.permutation(len(y))
    if sizes is not None:  # units of like size come together, and so are dealt to different folds
        order = order[np.argsort(-np.log2(sizes[order]).astype(np.int16), kind="stable")]
    return order[np.argsort(y[order].astype(np.int16), kind="stable")] if task == "classification" else order


def _checked(pairs: Iterable[Any], n_rows: int) -> list[Fold]:
    every_row = np.arange(n_rows)
    try:
        folds = [
            (np.sort(every_row[np.asarray(train)]), np.sort(every_row[np.asarray(test)]))
            for train, test in pairs
        ]
    except (TypeError, IndexError, ValueError) as error:
        raise TreewiseError(
            "cv must be a number of folds, a splitter, or pairs of training and test row positions "
            f"({error}). A splitter that needs groups takes them from {option('groups')}."
        ) from None
    if not folds:
        raise TreewiseError(
            "cv gave no folds. If it is a generator, pass a list: a generator works only once."
        )
    return folds
