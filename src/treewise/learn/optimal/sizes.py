"""Choose the number of leaves by cross-validation. Each size has a best tree of its own."""

from dataclasses import replace
from time import monotonic

import numpy as np

from treewise.learn.dataset import Dataset
from treewise.learn.folds import Progress, cross_validate, part_of
from treewise.learn.learner import Job, Learner
from treewise.learn.optimal.solver import Solver
from treewise.learn.prune.crossval import SizeErrors
from treewise.learn.refit import tally
from treewise.tree.model import Model, PruningCurve
from treewise.tree.nodes import Tree

_FOLDS, _MOST_SIZES = 5, 16
# The part of the time limit that the folds may take.
_FOLDS_SHARE = 0.7
# One search may take one part in this many of the time that is left. Most need far less.
_TIME_PARTS = 6


def cross_validated(job: Job, default: Learner, most_leaves: int, deadline: float) -> Model:
    # Largest first, as on a pruning path.
    sizes = list(range(most_leaves, 0, -1))
    if most_leaves > _MOST_SIZES:
        sizes = sorted({round(size) for size in np.geomspace(1, most_leaves, _MOST_SIZES)}, reverse=True)
    found, stopped = _held_out_errors(
        job, default, sizes, deadline - (1 - _FOLDS_SHARE) * (deadline - monotonic())
    )
    spread = found.standard_error(found.by_fold)
    chosen = found.smallest_within(
        found.error, spread[found.error.argmin()] * (job.settings.cv_rule == "1se")
    )
    solver = Solver(job, job.data, default)
    tree, proof = solver.best(sizes[chosen], deadline, part_of(job.progress, _FOLDS_SHARE, 1))
    trees = [tree if size == sizes[chosen] else solver.best(size, deadline)[0] for size in sizes]
    training = np.array([_error_rate(each, job.data) for each in trees])
    curve = PruningCurve(
        measure=tree.loss.error_names(tree)[1],
        alphas=(0.0, *(np.diff(training) / -np.diff(sizes)).clip(min=0).tolist()),
        leaves=tuple(sizes),
        training_error=tuple(training.tolist()),
        validation_error=tuple(found.error.tolist()),
        standard_error=tuple(spread.tolist()),
        chosen=chosen,
    )
    return Model(tree, {}, curve, proof=replace(proof, stopped=proof.stopped or stopped))


def _held_out_errors(
    job: Job, default: Learner, sizes: list[int], deadline: float
) -> tuple[SizeErrors, bool]:
    """The errors of each fold's best tree of each size, and whether any search ran out of time."""
    folds, stopped = job.folds(_FOLDS), False
    searches_left = len(folds) * len(sizes)

    def try_sizes(train: Dataset, test: Dataset, progress: Progress) -> tuple[list[float], float]:
        nonlocal searches_left, stopped
        solver, errors = Solver(job, train, default), []
        for done, size in enumerate(reversed(sizes)):
            ends = monotonic() + (deadline - monotonic()) / min(searches_left, _TIME_PARTS)
            tree, proof = solver.best(
                size, ends, part_of(progress, done / len(sizes), (done + 1) / len(sizes))
            )
            errors.append(_error_rate(tree, test))
            searches_left, stopped = searches_left - 1, stopped or proof.stopped
        return errors[::-1], test.total_weight

    scored = cross_validate(job.data, folds, try_sizes, part_of(job.progress, 0, _FOLDS_SHARE))
    return SizeErrors(*map(np.array, zip(*scored, strict=True))), stopped


def _error_rate(tree: Tree, data: Dataset) -> float:
    return float(tree.loss.errors(tree, tally(tree, data))[tree.n_children == 0].sum()) / data.total_weight
