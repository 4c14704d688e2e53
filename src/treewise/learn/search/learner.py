"""The default learner. It searches for a structure, and `refit` gives that its statistics.

1. `sample` brings the rows to this process and bins them, and `edges` sharpens the bins that matter.
2. `teacher` replaces the noisy labels of a small table with a better model's answers.
3. `explorer` grows a tree greedily, then tries rivals to its splits and finishes each of those.
4. `graph` holds all that was tried, and finds in it the best tree of each size.
5. `sizing` keeps the size that is worth its leaves, within what `trials` finds on held-out rows.

A job that the search cannot do goes to the greedy learner.
"""

from dataclasses import dataclass, replace
from math import ceil
from numbers import Integral

import numpy as np

from treewise.learn import greedy
from treewise.learn.folds import part_of
from treewise.learn.learner import Job, Outcome
from treewise.learn.prune.crossval import SizeErrors
from treewise.learn.search.drafting import draft_of
from treewise.learn.search.explorer import SearchLimits
from treewise.learn.search.graph import pick
from treewise.learn.search.sample import SearchRows
from treewise.learn.search.search import LEAST_ROWS, Found, SearchRequest, search
from treewise.tree.model import Model, PruningCurve
from treewise.tree.nodes import Tree

# With fewer rows, held-out scores are mostly noise. With more classes, count tables are mostly empty.
LEAST_ROWS_TO_SEARCH = 50
MOST_CLASSES = 32
_MOST_FOLDS = 20
_MOST_DEPTH = 64
# The search honours these whatever their values. Any other that is given sends the job to the greedy learner.
_HONOURED = {
    *("max_depth", "max_leaf_nodes", "min_samples_split", "min_samples_leaf", "first_splits", "ordered"),
    *("class_weight", "costs", "positive", "shrinkage", "categorical_features", "n_jobs", "random_state"),
    *("cv", "missing", "category_split", "prune", "cv_rule", "criterion", "calendar"),
}


@dataclass(frozen=True, eq=False)
class Searched(Outcome):
    found: Found | None = None
    job: Job | None = None


def learn(job: Job) -> Outcome:
    outcome = _searched(job) or greedy.learn(_with_sound_leaves(job))
    if outcome.model.tree.n_nodes > 1:
        return outcome
    return replace(outcome, model=replace(outcome.model, why_one_leaf=_why_one_leaf(job, outcome)))


def _can_search(job: Job) -> bool:
    data, settings = job.data, job.settings
    return (
        all(parameter.name in _HONOURED for parameter in job.given.changed)
        and job.given.criterion in (None, "squared_error")
        and (settings.prune, settings.cv_rule, settings.category_split) == ("cv", "lean", "subset")
        and settings.missing != "fractional"
        and (settings.cv is None or (isinstance(settings.cv, Integral) and int(settings.cv) <= _MOST_FOLDS))
        and not job.is_monotone
        and job.loss.name in ("entropy", "squared_error")
        and len(data.target.classes) <= MOST_CLASSES
        and data.total_weight >= LEAST_ROWS_TO_SEARCH
        and bool(np.ptp(data.y))
    )


def _searched(job: Job) -> Searched | None:
    if not _can_search(job) or len(sample := SearchRows.of(job)) < LEAST_ROWS_TO_SEARCH:
        return None
    if not (folds := sample.folds(job)):
        return None
    found = search(sample, folds, _request(job, sample), part_of(job.progress, 0, 1))

    def of_size(leaves: int) -> Tree:
        draft, _ = draft_of(pick(found.root, leaves), found.sample, job.data.source.schema)
        tree = _within_limits(job.refit(draft), job)
        return replace(tree, prior=_weight_of_a_row(job)) if tree.prior and not sample.are_repeated else tree

    def resized(factor: float) -> Tree:
        return of_size(min(ceil(found.leaves * factor), len(found.losses)))

    tree = of_size(found.leaves)
    return Searched(Model(tree, {}, _curve(found, tree)), resized=resized, found=found, job=job)


def _request(job: Job, sample: SearchRows) -> SearchRequest:
    settings, n_rows, costs = job.settings, len(job.data), job.costs
    # A limit counts the job's rows, and the search may have more or fewer.
    least_leaf, least_split = (limit * len(sample) / n_rows for limit in _row_limits(job))
    depth = min(_MOST_DEPTH if settings.max_depth is None else settings.max_depth, _MOST_DEPTH)
    first = tuple(map(sample.features.index, job.first))
    timeless = replace(job, data=replace(job.data, time=None))
    return SearchRequest(
        costs=None if costs is None else costs / _mean_mistake(job),
        least_rows=None if _leaf_size_is_free(job) else max(least_leaf, 1),
        most_leaves=settings.max_leaf_nodes,
        limits=SearchLimits(
            min(depth, (settings.max_leaf_nodes or depth + 1) - 1),
            2 if sample.are_repeated and settings.min_samples_split == 2 else least_split,
            first,
        ),
        rows_are_independent=job.data.units is None and job.data.time is None,
        teacher_folds=None if job.data.time is None else sample.folds(timeless),
    )


def _row_limits(job: Job) -> list[int]:
    """The fewest of the job's rows in a leaf, and in a node that is split."""
    limits = job.settings.min_samples_leaf, job.settings.min_samples_split
    return [greedy.row_count(limit, len(job.data)) for limit in limits]


def _leaf_size_is_free(job: Job) -> bool:
    return all(parameter.name != "min_samples_leaf" for parameter in job.given.changed)


def _mean_mistake(job: Job) -> float:
    """The mean cost of a wrong answer to a training row."""
    if job.costs is None:
        return 1.0
    by_class = job.costs.sum(axis=1) / (len(job.costs) - 1)
    return float(np.average(by_class[job.data.y], weights=job.data.weights)) or 1.0


def _weight_of_a_row(job: Job) -> float:
    if job.data.weights is None:
        return 1.0
    by_class = 1.0 if job.class_weights is None else job.class_weights[job.data.y]
    return float(np.mean(job.data.weights / by_class))


def _within_limits(tree: Tree, job: Job) -> Tree:
    """Cut any split that breaks a limit on all the rows, though it kept to it on those searched."""
    least_leaf, least_split = _row_limits(job)
    cut = (tree.n_children > 0) & (
        (tree.sum_children((tree.rows < least_leaf).astype(float)) > 0) | (tree.rows < least_split)
    )
    return tree.collapse(cut) if cut.any() else tree


def _with_sound_leaves(job: Job) -> Job:
    """Where the greedy learner sizes the tree, its leaves too rest on more than a handful of rows."""
    settings, n_classes = job.settings, len(job.data.target.classes)
    if (settings.prune, settings.cv_rule) != ("cv", "lean") or not _leaf_size_is_free(job):
        return job
    weight = int(job.data.total_weight)
    least = min(LEAST_ROWS, weight // 30, weight // (4 * n_classes or 1))
    return replace(
        job, settings=replace(settings, min_cases=max(settings.min_cases or 0, least * (least > 1)))
    )


def _curve(found: Found, tree: Tree) -> PruningCurve:
    """The quick trees' errors. Their sizes thin out toward the large ones. An alpha is a leaf's price."""
    trials, n_sizes = found.trials, found.trials.error.shape[1]
    most = max(min(n_sizes, 4 * tree.n_leaves + 8), tree.n_leaves)
    sizes = np.union1d(np.rint(np.geomspace(1, most, 60)).astype(int), [tree.n_leaves])[::-1]
    at = np.minimum(sizes, n_sizes) - 1
    training = trials.mean(trials.training_error)
    # The search's errors are scaled, and the root's says by how much.
    unit = float(tree.loss.errors(tree)[0] / tree.weight[0]) / (training[0] or 1)
    held_out = SizeErrors(trials.error[:, at] * unit, trials.weight)
    prices = [found.prices.of_another_leaf(found.losses, size) for size in sizes.tolist()]
    return PruningCurve(
        measure=tree.loss.error_names(tree)[1],
        alphas=tuple(float(price) / len(found.sample) for price in prices),
        leaves=tuple(sizes.tolist()),
        training_error=tuple((training[at] * unit).tolist()),
        validation_error=tuple(held_out.error.tolist()),
        standard_error=tuple(held_out.standard_error(held_out.by_fold).tolist()),
        chosen=int(np.argmax(sizes == tree.n_leaves)),
    )


def _why_one_leaf(job: Job, outcome: Outcome) -> str:
    found = outcome.found if isinstance(outcome, Searched) else None
    if not np.ptp(job.data.y):
        return "every row has the same answer."
    if not (found.root.options if found else outcome.grown and outcome.grown.tree.n_nodes > 1):
        return "no column can split the rows within the limits on depth, leaves and rows."
    if found and found.trials.noise < 0.99:
        return "the best splits explain too little to be worth a leaf."
    return "no split predicts held-out rows clearly better than one guess for all."
