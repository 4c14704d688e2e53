"""Divide rows for validation. Classes keep their shares in every part."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from treewise.arrays import Array, Ints
from treewise.errors import TreewiseError
from treewise.table.schema import Task

Fold = tuple[Ints, Ints]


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
