"""The optimal learner: of all binary trees within the limits, the one with the least error on the rows.

problem.py states what is minimised, and orders.py which splits are covered. search.py is the branch and
bound, ranges.py its bounds, and stumps.py its inner loop. solver.py runs it against the clock.
"""

from dataclasses import replace
from time import monotonic

import numpy as np

from treewise.engine.source import LocalSource
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn.dataset import Dataset
from treewise.learn.folds import Progress, cross_validate, part_of
from treewise.learn.learner import Job, Learner, Outcome
from treewise.learn.optimal.solver import Solver
from treewise.learn.prune.crossval import SizeErrors
from treewise.learn.refit import tally
from treewise.tree.model import Model, PruningCurve
from treewise.tree.nodes import Tree

# Far beyond what can be proved. The search calls itself once for each level.
_DEEPEST = 20
_FOLDS, _MOST_SIZES = 5, 16
# The part of the time limit that cross-validation may take.
_FOLDS_SHARE = 0.7


def learn(job: Job, default: Learner) -> Outcome:
    """The search starts from the tree that `default` grows."""
    settings, name = job.settings, option("algorithm", "optimal")
    if not isinstance(job.data.source, LocalSource):
        raise TreewiseError(
            f"{name} does not run on a cluster. Train it on one machine, on a sample if need be."
        )
    if int(settings.max_depth or 0) > _DEEPEST:
        raise TreewiseError(f"{name} takes a {option('max_depth')} of at most {_DEEPEST}; 2 to 4 is usual.")
    leaves = min(2 ** int(settings.max_depth or 0), int(settings.max_leaf_nodes or 2**_DEEPEST))
    start, seconds = monotonic(), float(settings.time_limit or 0)
    solver = Solver(job, job.data, default)
    if settings.prune != "cv" or leaves == 1 or len(job.data) == 1:
        tree, proof = solver.best(leaves, start + seconds, job.progress)
        return Outcome(Model(tree, {}, proof=proof))

    # Largest first, as on a pruning path.
    leaves = min(leaves, len(job.data))
    sizes = np.unique(
        np.geomspace(1, leaves, _MOST_SIZES).round() if leaves > _MOST_SIZES else range(1, leaves + 1)
    )
    sizes = sizes.astype(int)[::-1].tolist()
    found, stopped = _held_out_errors(job, default, sizes, start + _FOLDS_SHARE * seconds)
    spread = found.standard_error(found.by_fold)
    chosen = found.smallest_within(found.error, spread[found.error.argmin()] * (settings.cv_rule == "1se"))
    tree, proof = solver.best(sizes[chosen], start + seconds, part_of(job.progress, _FOLDS_SHARE, 1))
    trees = [tree if size == sizes[chosen] else solver.best(size, start + seconds)[0] for size in sizes]
    training = np.array([_error_rate(each, job.data) for each in trees])
    alphas = np.append(0.0, np.diff(training) / -np.diff(sizes)).clip(min=0)
    series = (tuple(np.array(each).tolist()) for each in (alphas, sizes, training, found.error, spread))
    curve = PruningCurve(tree.loss.error_names(tree)[1], *series, chosen)  # type: ignore[call-arg, arg-type]
    return Outcome(Model(tree, {}, curve, proof=replace(proof, stopped=proof.stopped or stopped)))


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
            # Each search gets an equal share of the time that is left.
            ends = monotonic() + (deadline - monotonic()) / searches_left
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
