"""Divide rows for validation, and work through the folds. Classes keep their shares in every part."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from numbers import Integral
from typing import Any, TypeVar

import numpy as np

from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.table.schema import Task

Fold = tuple[Ints, Ints]  # the positions of the training rows, and of the test rows
Progress = Callable[[float], None]  # told what share of some work is done
R = TypeVar("R")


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
    return make_folds(cv, data.y, data.target.task, random_state, repeats)


def held_out(data: Dataset, share: float, random_state: Any) -> Fold:
    return holdout(data.y, data.target.task, share, random_state)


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


def make_folds(cv: Any, y: Array, task: Task, random_state: Any, repeats: int = 1) -> list[Fold]:
    """(training rows, test rows) for a count of folds, a splitter, or explicit pairs of row positions."""
    if not isinstance(cv, Integral):
        pairs = cv.split(np.zeros((len(y), 1)), y) if hasattr(cv, "get_n_splits") else cv
        return _checked(pairs, len(y))
    count = min(int(cv), len(y))
    if count < 2:
        raise TreewiseError("Cross-validation needs at least 2 folds and 2 rows.")
    random, folds = _generator(random_state), []
    for _ in range(repeats):
        fold_of = np.empty(len(y), np.int32)
        fold_of[_shuffled_by_class(y, task, random)] = np.arange(len(y)) % count
        folds += [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]
    return folds


def holdout(y: Array, task: Task, share: float, random_state: Any) -> Fold:
    """Hold out `share` of the rows, rounded up. Every class keeps a row to train on."""
    order = _shuffled_by_class(y, task, _generator(random_state))
    sizes = np.bincount(y) if task == "classification" else np.array([len(y)])
    wanted = int(np.ceil(share * len(y) - 1e-9))
    exact = sizes * wanted / len(y)
    most = np.maximum(sizes - 1, 0)
    held = np.minimum(np.floor(exact).astype(int), most)
    with_room = [label for label in np.argsort(held - exact, kind="stable") if held[label] < most[label]]
    held[with_room[: wanted - held.sum()]] += 1
    is_held = np.empty(len(y), dtype=bool)
    is_held[order] = np.arange(len(y)) < np.repeat(np.cumsum(sizes) - sizes + held, sizes)
    return np.flatnonzero(~is_held), np.flatnonzero(is_held)


def _generator(random_state: Any) -> np.random.RandomState:
    # RandomState's stream is frozen, so a seed gives the same rows under every version of NumPy.
    return (
        random_state
        if isinstance(random_state, np.random.RandomState)
        else np.random.RandomState(random_state)
    )


def _shuffled_by_class(y: Array, task: Task, random: np.random.RandomState) -> Ints:
    order = random.permutation(len(y))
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
            f"({error}). For a splitter that needs groups, pass list(splitter.split(X, y, groups))."
        ) from None
    if not folds:
        raise TreewiseError(
            "cv gave no folds. If it is a generator, pass a list: a generator works only once."
        )
    return folds
