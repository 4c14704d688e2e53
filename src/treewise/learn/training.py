"""From settings and rows to a model: weigh the rows, fill the gaps, and call the algorithm's learner."""

from collections.abc import Container
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.learn import greedy, optimal, steering
from treewise.learn.dataset import Dataset
from treewise.learn.folds import Progress, folds_with_weight
from treewise.learn.learner import Job, Learner, Outcome
from treewise.learn.parameters import Settings
from treewise.learn.prune.past import without_past
from treewise.learn.refit import with_gaps_seen
from treewise.learn.search import learner as default
from treewise.table import conform
from treewise.table.labels import find_positive
from treewise.table.schema import Task
from treewise.table.weights import class_weights_of, cost_matrix, with_class_weights
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.words import plural

LEARNERS: dict[str, Learner] = {"auto": default.learn} | dict.fromkeys(("id3", "c45", "cart"), greedy.learn)
LEARNERS["optimal"] = lambda job: optimal.learn(job, greedy.learn)


def training_set(
    X: Any,
    y: Any,
    settings: Settings,
    task: Task,
    sample_weight: Any = None,
    validation: tuple[Any, ...] | None = None,
) -> Dataset:
    """`validation` is a table, its target and perhaps its weights."""
    settings.check()
    data = Dataset.of(
        X, y, task, sample_weight, categorical=settings.categorical_features, n_jobs=settings.n_jobs
    )
    if validation is None:
        return data
    return replace(data, validation=Dataset.of(validation[0], validation[1], task, *validation[2:]))


def fit(
    X: Any,
    y: Any,
    settings: Settings,
    task: Task,
    *,
    sample_weight: Any = None,
    validation: tuple[Any, ...] | None = None,
    progress: Progress | None = None,
) -> Model:
    return train(training_set(X, y, settings, task, sample_weight, validation), settings, progress).model


def train(
    data: Dataset, settings: Settings, progress: Progress | None = None, show_working: bool = False
) -> Outcome:
    job, unit = job_for(data, settings, progress, show_working)
    outcome = LEARNERS[settings.algorithm](job)
    is_for_later_rows = job.data.time is not None and settings.algorithm == "auto" and settings.prune is None

    def finished(tree: Tree) -> Tree:
        if is_for_later_rows and not show_working:
            tree = without_past(tree, job.data.time_name)
        tree = (with_gaps_seen(tree, job.data) if tree.stored_gaps is None else tree).without_unused_parts()
        tree = tree if unit == 1 else reweighted(tree, unit)
        return tree.with_class_weights(job.class_weights).with_positive(job.positive)

    model, resized = outcome.model, outcome.resized
    tree = finished(model.tree)
    steering.check_first_split(tree, job.settings)
    model = replace(
        model,
        tree=tree,
        settings=job.given.as_plain(),
        # The curve counts any leaves that only the past reached.
        curve=model.curve if tree.n_nodes == model.tree.n_nodes else None,
        proof=model.proof and replace(model.proof, gap=model.proof.gap * unit),
    )
    return replace(outcome, model=model, resized=resized and (lambda factor: finished(resized(factor))))


def job_for(
    data: Dataset,
    settings: Settings,
    progress: Progress | None = None,
    show_working: bool = False,
    settled: Container[int] = (),
) -> tuple[Job, float]:
    """The rows made ready to learn from, and the unit that their weights were divided by.

    The `settled` columns keep their categories and fills.
    """
    settings.check()
    data = steering.without_time(steering.with_calendar_parts(data, settings))
    settings = steering.by_name(settings, data.source.schema, data.target.name)
    settings = _for_exposure(settings) if data.target.exposure else settings
    resolved = settings.resolved(data.target.task)
    if resolved.criterion == "poisson" and data.y.min() < 0:
        raise TreewiseError(
            f"{option('criterion', 'poisson')} is for counts and amounts, "
            f"and {data.target.name!r} is negative in {plural(int((data.y < 0).sum()), 'row')}."
        )
    data = steering.with_ordered_columns(steering.with_ordered_target(data, settings), settings)
    data = steering.with_directions(data, settings)
    costs = cost_matrix(settings.costs, data.target)
    positive = find_positive(settings.positive, data.target)
    class_weights = class_weights_of(settings.class_weight, data.target, data.y, data.weights)
    data = _class_weighted(data, settings)
    if data.validation is not None:
        data = replace(data, validation=_validation_rows(data, data.validation, settings, resolved))
    if not (settings.cv is None or isinstance(settings.cv, Integral)):
        resolved = replace(resolved, cv=folds_with_weight(data, settings.cv))
    data, unit = _in_units_of_a_row(data.with_weight())
    data = _conformed(data, resolved, settled)
    return Job(data, resolved, settings, costs, progress, show_working, class_weights, positive), unit


def _for_exposure(settings: Settings) -> Settings:
    if settings.algorithm == "optimal":
        other = option("algorithm", "optimal")
    elif settings.criterion not in (None, "poisson") or settings.quantile is not None:
        other = option("criterion", settings.criterion) if settings.criterion else option("quantile")
    else:
        return replace(settings, criterion="poisson")
    raise TreewiseError(f"{option('exposure')} is for Poisson trees, so it cannot be used with {other}.")


def _class_weighted(data: Dataset, settings: Settings) -> Dataset:
    if settings.class_weight is None:
        return data
    return replace(data, weights=with_class_weights(data.weights, settings.class_weight, data.target, data.y))


def _validation_rows(data: Dataset, validation: Dataset, settings: Settings, resolved: Settings) -> Dataset:
    if resolved.prune not in ("holdout", "early"):
        raise TreewiseError(
            f"Validation rows are used only by {option('prune', 'holdout')} and {option('prune', 'early')}. "
            "Choose one of them."
        )
    if bool(data.target.exposure) != bool(validation.target.exposure):
        raise TreewiseError("Give an exposure for both the training and the validation rows, or for neither.")
    if settings.validation_fraction is not None:
        raise TreewiseError(
            f"{option('validation_fraction')} sets training rows aside, but validation rows were given. "
            "Give one or the other."
        )
    validation = validation.with_weight().with_classes(data.target)
    if data.target.classes and (validation.y < 0).any():
        # A class that training never saw is wrong whatever is pruned, so its rows do not count.
        validation = validation.take(np.flatnonzero(validation.y >= 0))
        if not len(validation):
            example = data.target.classes[0]
            raise TreewiseError(f"No validation row has a class of the training rows, such as {example!r}.")
    return _class_weighted(validation, settings)


def _in_units_of_a_row(data: Dataset) -> tuple[Dataset, float]:
    """The rows with their weights divided by a unit, and that unit.

    Minimum cases, penalties and error estimates read a weight as a number of rows. So weights that
    average less than 1 (AdaBoost's sum to 1) are scaled up to average 1. So is an exposure
    scaled down, or a tree on days would differ from one on years.
    """
    if data.weights is None:
        return data, 1.0
    mean = data.total_weight / len(data)
    unit = mean if mean * (1 + 1e-9) < 1 or data.target.exposure else 1.0
    weights = data.weights / unit
    return replace(data, weights=None if (weights == 1).all() else weights), unit


def reweighted(tree: Tree, factor: float) -> Tree:
    totals = tree.loss.scaled_totals(tree.totals, factor)
    return replace(
        tree,
        weight=tree.weight * factor,
        totals=totals,
        shrinkage=tree.shrinkage * factor,
        prior=tree.prior * factor,
    )


def _conformed(data: Dataset, settings: Settings, settled: Container[int]) -> Dataset:
    """The table with only the categories of these rows, and with its gaps filled from them."""
    source, fill = data.source, None if settings.missing in ("learn", "fractional") else settings.missing
    if fill is not None or data.rows is not None:
        columns = dict(enumerate(source.schema.columns))
        asked = {at: (columns[at], data.rows, data.weights, fill) for at in columns if at not in settled}
        columns |= source.each_column(conform.describe, asked)
        source = source.conformed(replace(source.schema, columns=tuple(columns.values())))
    return data.with_source(source)
