"""From settings to a tree: weigh the rows, grow, prune."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import log2
from typing import Any

import numpy as np

from treewise.arrays import Array, Floats, Ints
from treewise.engine import layout
from treewise.engine.assemble import Grown, route_gaps_to_fills
from treewise.engine.grower import Observer, expected_steps, grow
from treewise.engine.shard import Sample
from treewise.engine.source import LocalSource, Shards, Source
from treewise.errors import TreewiseError
from treewise.learn import folds
from treewise.learn.prune import complexity, crossval, holdout, lean, losses, pessimistic
from treewise.learn.prune.decisions import Pruning
from treewise.learn.recipe import plan_for, recipe_for
from treewise.settings import Settings
from treewise.table import conform
from treewise.table.encode import Features, encode_training, match_categories
from treewise.table.labels import encode_target, encode_weights
from treewise.table.remote import RemoteFeatures, RemoteTable
from treewise.table.schema import Target, Task
from treewise.table.weights import cost_matrix, with_class_weights
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for

Progress = Callable[[float], None]

# With less weight than this, cross-validation is mostly noise, and `auto` prunes as C4.5 does.
_LEAST_FOR_CV = 50


@dataclass(frozen=True, eq=False)
class TrainingSet:
    source: Source
    target: Target
    y: Array  # from `encode_target`
    weights: Floats | None = None
    validation: tuple[Any, Any] | None = None  # a table and its target, for pruning


def training_set(
    X: Any,
    y: Any,
    settings: Settings,
    task: Task,
    sample_weight: Any = None,
    validation: tuple[Any, Any] | None = None,
) -> TrainingSet:
    settings.check()
    if isinstance(X, RemoteTable):
        source, n_rows = X.source(settings.categorical_features), len(X)
    else:
        features = X if isinstance(X, Features) else encode_training(X, settings.categorical_features)
        source, n_rows = LocalSource(features, settings.n_jobs), features.n_rows
    target, encoded = encode_target(y, task, n_rows)
    weights = encode_weights(sample_weight, n_rows)
    if weights is not None and float(weights.sum()) * float(np.ptp(encoded)) ** 2 > 1e300:
        raise TreewiseError(
            "The weights times the squared targets are too large to add up. Scale either down."
        )
    return TrainingSet(source, target, encoded, weights, validation)


def fit(
    X: Any,
    y: Any,
    settings: Settings,
    task: Task,
    *,
    sample_weight: Any = None,
    validation: tuple[Any, Any] | None = None,
    progress: Progress | None = None,
) -> Model:
    data = training_set(X, y, settings, task, sample_weight, validation)
    return Trainer(data, settings, progress=progress).run().model


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    grown: Grown
    prunings: list[Pruning]


class Trainer:
    """One training run. `observer` watches the main tree grow, and sees every column's best split."""

    def __init__(
        self,
        data: TrainingSet,
        settings: Settings,
        progress: Progress | None = None,
        observer: Observer | None = None,
    ) -> None:
        self._data, self._settings, self._progress, self._observer = data, settings, progress, observer
        self._costs = cost_matrix(settings.costs, data.target) if data.target.classes else None
        self._recipe = recipe_for(settings, data.target)
        weights = with_class_weights(data.weights, settings.class_weight, data.target, data.y)
        self._rows = None if weights is None or weights.all() else np.flatnonzero(weights)
        n_rows = len(data.y if self._rows is None else self._rows)
        # Minimum cases, penalties and error estimates read a weight as a number of rows. Weights that
        # average less than 1 (AdaBoost's sum to 1) are scaled up to average 1, and back afterwards.
        self._unit = 1.0 if weights is None else min(1.0, float(weights.sum()) / n_rows * (1 + 1e-9))
        if weights is not None and self._unit < 1:
            self._unit = float(weights.sum()) / n_rows
            weights = weights / self._unit
        self._weights = None if weights is None or ((weights == 0) | (weights == 1)).all() else weights
        self._weight = n_rows if weights is None else float(weights.sum())
        self.plan = plan_for(
            settings, self._recipe, data.target, n_rows, self._weight, show_working=observer is not None
        )
        self.source = self._conformed_source()
        features = dict.fromkeys(range(len(self.source.schema.columns)), ())
        self._shared = self.plan.rules.fractional and any(
            self.source.each_column(conform.has_gaps, features).values()
        )
        self._method = self._pruning_method()
        self._folds = self._divide_rows()
        held_out = self._method in ("holdout", "early") and self._folds
        self.sample = self._sample(self._folds[0][0] if held_out else self._rows)
        self._n_trees, self._n_grown = 1 + (len(self._folds) if self._method == "cv" else 0), 0

    def run(self) -> Outcome:
        layout.budget.foresee(
            self._n_trees * expected_steps(len(self.sample.y), len(self.source.schema.columns), self.plan)
        )
        grown = self._grow(self.sample, self._observer)
        tree, prunings = grown.tree, []
        for step in self._pruning_steps():
            if tree.n_nodes > 1:
                prunings.append(step(tree))
                tree = prunings[-1].after
        if self._unit < 1:
            totals = tree.totals * (1.0 if tree.is_regression else self._unit)
            tree = replace(
                tree, weight=tree.weight * self._unit, totals=totals, shrinkage=tree.shrinkage * self._unit
            )
        curve = next((pruning.curve for pruning in prunings if pruning.curve), None)
        return Outcome(Model(tree, self._settings.as_plain(), curve), grown, prunings)

    def _conformed_source(self) -> Source:
        source, missing = self._data.source, self._recipe.missing
        fill = None if missing in ("learn", "fractional") else missing
        if fill is None and self._rows is None:
            return source
        weights = self._sample_weights(self._rows)
        columns = dict(enumerate(source.schema.columns))
        asked = {
            key: (column, self._rows, weights, fill)
            for key, column in columns.items()
            if fill is not None or column.is_category
        }
        columns |= source.each_column(conform.describe, asked)
        return source.conformed(replace(source.schema, columns=tuple(columns.values())))

    def _pruning_method(self) -> str:
        settings, method = self._settings, self._recipe.prune
        if self._data.validation is not None and method not in ("holdout", "early"):
            raise TreewiseError(
                'Validation rows are used only by prune="holdout" and prune="early". Choose one of them.'
            )
        by_default = settings.prune is None and settings.cv is None and settings.cv_rule is None
        if method == "cv" and by_default and self._data.target.classes and self._weight < _LEAST_FOR_CV:
            return "pessimistic"
        return method

    def _divide_rows(self) -> list[folds.Fold]:
        settings, task, rows = self._settings, self._data.target.task, self._rows
        y = self._data.y if rows is None else self._data.y[rows]
        if self._method in ("holdout", "early") and self._data.validation is None:
            parts = [folds.holdout(y, task, settings.validation_fraction, settings.random_state)]
        elif self._method != "cv" or len(y) < 2:
            return []
        elif settings.cv is None:
            count, repeats = _default_folds(len(y))
            parts = folds.make_folds(count, y, task, settings.random_state, repeats)
        elif isinstance(settings.cv, int | np.integer):
            parts = folds.make_folds(settings.cv, y, task, settings.random_state)
        else:  # the user's folds count the rows of weight zero too
            parts = folds.make_folds(settings.cv, self._data.y, task, None)
            if rows is not None:
                parts = [(np.intersect1d(train, rows), np.intersect1d(test, rows)) for train, test in parts]
            if not (parts := [(train, test) for train, test in parts if len(train) and len(test)]):
                raise TreewiseError("No fold of cv has both training and test rows with any weight.")
            return parts
        return parts if rows is None else [(rows[train], rows[test]) for train, test in parts]

    def _sample_weights(self, rows: Ints | None) -> Floats | None:
        return self._weights if rows is None or self._weights is None else self._weights[rows]

    def _sample(self, rows: Ints | None) -> Sample:
        return Sample(
            rows,
            self._data.y if rows is None else self._data.y[rows],
            self._sample_weights(rows),
            self._shared,
        )

    def _grow(self, sample: Sample, observer: Observer | None = None) -> Grown:
        depth = 0

        def watch(shards: Shards, level: layout.Level, findings: Floats) -> None:
            nonlocal depth
            if observer:
                observer(shards, level, findings)
            if self._progress:
                depth += 1
                likely_depth = min(self.plan.max_depth, 1.5 * log2(len(sample.y)))
                self._progress((self._n_grown + min(depth / (likely_depth + 1), 1)) / self._n_trees)

        grown = grow(
            self.source, self._data.target, sample, self.plan, watch if observer or self._progress else None
        )
        self._n_grown += 1
        tree = (
            grown.tree if self._recipe.missing in ("learn", "fractional") else route_gaps_to_fills(grown.tree)
        )
        if self._recipe.shrinkage or self._costs is not None:
            tree = replace(tree, shrinkage=float(self._recipe.shrinkage or 0), costs=self._costs)
        return replace(grown, tree=tree)

    def _pruning_steps(self) -> Iterator[Callable[[Tree], Pruning]]:
        settings, recipe, method = self._settings, self._recipe, self._method
        if recipe.release_8:
            yield pessimistic.collapse
        if settings.ccp_alpha:
            yield lambda tree: complexity.at_alpha(tree, settings.ccp_alpha or 0.0)
        if method == "pessimistic":
            options = (self.sample, settings.confidence, settings.subtree_raising, self._observer is not None)
            yield lambda tree: self.source.together(
                pessimistic.pessimistic, tree.used_features, tree, *options
            )
        elif method == "cv" and self._folds:
            yield self._cross_validated
        elif method in ("holdout", "early"):
            prune = holdout.reduced_error if method == "holdout" else holdout.stop_early
            yield lambda tree: prune(tree, self._validation_sums(tree))

    def _cross_validated(self, tree: Tree) -> Pruning:
        rule, folds = self._recipe.cv_rule, list(self._fold_trees())
        if rule == "lean":
            return lean.lean(tree, folds, choose_shrinkage=self._recipe.shrinkage is None)
        return crossval.cross_validated(tree, folds, one_standard_error=rule == "1se")

    def _fold_trees(self) -> Iterator[tuple[Tree, Floats]]:
        for train, test in self._folds:
            tree = self._grow(self._sample(train)).tree
            tree = pessimistic.collapse(tree).after if self._recipe.release_8 else tree
            yield tree, self._held_out_sums(tree, test)

    def _held_out_sums(self, tree: Tree, rows: Ints) -> Floats:
        per_row = (self._data.y[rows], np.ones(len(rows)) if self._weights is None else self._weights[rows])
        parts = self.source.each_part(losses.leaf_sums, tree.used_features, rows, per_row, tree)
        return tree.sum_leaves(np.sum(parts, axis=0))

    def _validation_sums(self, tree: Tree) -> Floats:
        if self._data.validation is None:
            return self._held_out_sums(tree, self._folds[0][1])
        table, labels = self._data.validation
        features = features_for(tree, table)
        target, y = encode_target(labels, tree.target.task, features.n_rows)
        weights = np.ones(len(y))
        if not tree.is_regression:
            # A class that training never saw is wrong whatever is pruned, so its rows do not count.
            positions = np.array(match_categories(target.classes, tree.classes))[y]
            if np.isnan(positions).all():
                raise TreewiseError(
                    f"No validation row has a class of the training rows, such as {tree.classes[0]!r}."
                )
            y, known = np.nan_to_num(positions).astype(np.int32), np.isfinite(positions).astype(float)
            by_class = with_class_weights(known, self._settings.class_weight, tree.target, y)
            weights = known if by_class is None else by_class
        if isinstance(features, RemoteFeatures):
            return tree.sum_leaves(np.sum(features.each_part(losses.leaf_sums, (y, weights), tree), axis=0))
        return tree.sum_leaves(losses.leaf_sums(features, y, weights, tree))


def _default_folds(n_rows: int) -> tuple[int, int]:
    """Folds and repeats. A small table's errors are noisy, and a large one's are steady with few folds."""
    return (5, 2) if n_rows <= 5_000 else (5, 1) if n_rows <= 50_000 else (3, 1)
