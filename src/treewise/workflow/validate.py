"""Grow a tree and score it honestly: on held-out rows, on a test table, or by cross-validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from treewise.arrays import Array, Ints
from treewise.assess.importance import MAX_PERMUTED_ROWS, permutation_importances, shuffle_measure
from treewise.assess.outcomes import Baseline, Outcomes, Predictions, outcomes_of
from treewise.assess.scores import Method, Scores, score
from treewise.errors import TreewiseError
from treewise.learn.dataset import Dataset
from treewise.learn.folds import (
    Fold,
    Progress,
    cross_validate,
    folds_of,
    folds_with_weight,
    held_out,
    part_of,
)
from treewise.learn.learner import Outcome
from treewise.learn.parameters import Settings
from treewise.learn.steering import with_ordered_target
from treewise.learn.training import train
from treewise.present.scorecard import Evaluation
from treewise.table.encode import Features
from treewise.table.schema import show_value
from treewise.tree.model import Model
from treewise.tree.nodes import Tree
from treewise.tree.predict import features_for
from treewise.words import listing, plural
from treewise.workflow.counts import as_cases, as_counts, is_table_of_counts
from treewise.workflow.division import division_notes, folds_wording, holdout_wording, unused_notes

DEFAULT_TEST_SIZE = 0.2
DEFAULT_FOLDS = 5
# With fewer rows than this, a held-out share is too small to score on and too dear to give up.
FEW_ROWS = 100
FEW_GROUPS = 50
_OTHER_SIZES = (0.5, 2.0)


@dataclass(frozen=True, eq=False)
class Validated:
    model: Model
    evaluation: Evaluation
    training: Evaluation | None  # None when `evaluation` is itself on the training rows
    permutation: dict[str, float] | None  # None when no rows were held out to shuffle
    notes: list[str]
    grown_on: Dataset
    scored_on: Dataset | None = None  # rows that this very tree never saw
    # The leaves of the learner's smaller and larger trees, and their scores on the same rows.
    other_sizes: Sequence[tuple[int, Scores]] = ()


def validate(
    given: Dataset,
    settings: Settings,
    *,
    test: Dataset | None = None,
    test_size: float | None = None,
    cv: Any = None,
    progress: Progress | None = None,
) -> Validated:
    """Give at most one of `test`, `test_size` and `cv`."""
    given = with_ordered_target(given, settings)
    data, seed = given.with_weight(), settings.random_state
    weightless = len(given) - len(data)
    lacking = "weight or exposure" if data.target.exposure else "weight"
    notes = [f"Left out {plural(weightless, 'row')} of {lacking} zero."] if weightless else []
    if test is None and test_size is None and isinstance(cv, Integral | None) and is_table_of_counts(data):
        cases = as_cases(data)
        folds = folds_of(cases, DEFAULT_FOLDS if cv is None else cv, seed)
        result = _cross_validated(data, folds, settings, progress, folds_wording(cases, len(folds)), cases)
        notes.append(f"The weights count cases, so each of the {len(cases):,} is scored as a row of its own.")
        return replace(result, notes=notes + result.notes)
    if test is None and test_size is None and cv is None:
        test_size, cv = default_division(data)
        if cv is not None:
            few = f"{len(data)} rows" if len(data) < FEW_ROWS else f"{n_units(data)} groups of rows"
            notes.append(f"With only {few}, the tree is grown on them all and scored by cross-validation.")
    if test_size or isinstance(cv, Integral):
        notes += division_notes(data)
    if cv is not None:
        folds = scoring_folds(given, cv, seed)
        if isinstance(cv, Integral) and len(folds) < int(cv):
            parts = f"{len(data):,} rows" if data.units is None else f"{n_units(data):,} groups of rows"
            limit = f"the {parts}" if data.time is None else "the times allow"
            notes.append(f"{cv} folds are more than {limit}, so fewer folds were used.")
        rows = folds_wording(data, len(folds), is_own=not isinstance(cv, Integral))
        result = _cross_validated(data, folds, settings, progress, rows)
    elif test is not None:
        result = _tested(data, test, settings, progress, "test-file", "{rows} of the test file")
    elif test_size:
        kept, held = map(data.take, held_out(data, test_size, seed))
        if not len(held):
            raise TreewiseError(
                f"No row can be held out: no value of {data.target.name!r} occurs twice. "
                "Is it the right target?"
            )
        if lone := data.time is None and data.target.classes and int((np.bincount(data.y) == 1).sum()):
            notes.append(
                f"Not scored: {plural(lone, 'class', 'classes')} with only one row, which training needs."
            )
        notes += unused_notes(data, kept, held)
        result = _tested(kept, held, settings, progress, "holdout", holdout_wording(data, held), held.units)
    else:
        model = train(data, settings, progress).model
        result = Validated(model, _score_training(model, data), None, None, [], data)
        notes.append("The scores are on the rows that the tree was grown on, so they flatter it.")
    return replace(result, notes=notes + result.notes)


def default_division(data: Dataset) -> tuple[float | None, int | None]:
    """The share to hold out or, for a small table, the number of folds. Neither, for a single row."""
    if len(data) >= FEW_ROWS and (data.time is not None or n_units(data) >= FEW_GROUPS):
        return DEFAULT_TEST_SIZE, None
    return None, max(min(DEFAULT_FOLDS, n_units(data)), 2) if len(data) > 1 else None


def n_units(data: Dataset) -> int:
    return len(data) if data.units is None else int(data.units.max()) + 1


def scoring_folds(data: Dataset, cv: Any, random_state: Any) -> list[Fold]:
    """Folds of `data.with_weight()`, for a count, a splitter, or folds that number every row of `data`."""
    if isinstance(cv, Integral):
        return folds_of(data.with_weight(), cv, random_state)
    return folds_with_weight(data, cv)


def score_rows(
    model: Model,
    data: Dataset,
    features: Features,
    method: Method,
    rows: str,
    baseline: Baseline | None = None,
    units: Ints | None = None,
    positive: Any = None,
) -> tuple[Evaluation, list[str]]:
    """The evaluation, and its notes with those on what the rows hold that training never saw."""
    outcomes = outcomes_of(model, features, data.labels, data.weights, baseline, positive, data.time_name)
    outcomes = outcomes._replace(units=data.groups if units is None else units)
    evaluation = Evaluation.of(outcomes, method, rows)
    notes = unseen_notes(features, "scored rows")
    known = len(model.tree.classes)
    if new := [repr(show_value(label)) for label in evaluation.classes[known:]]:
        count = plural(int(evaluation.support[known:].sum()), "scored row")
        notes.append(f"Counted as wrong: {count} with a label that training never saw ({listing(new)}).")
    return evaluation, notes + evaluation.notes


def unseen_notes(features: Features, rows: str = "rows") -> list[str]:
    return [
        f"{name!r} has a value that training never saw in {count:,} of {features.n_rows:,} {rows}. "
        "It goes where a missing value goes."
        for name, count in features.unseen.items()
    ]


def baseline_of(data: Dataset, tree: Tree | None = None) -> Baseline:
    """By the costs and the loss of `tree`, if one is given."""
    costs, loss = (None, None) if tree is None else (tree.costs, tree.loss)
    return Baseline.of(data.target, data.y, data.weights, costs, loss)


def pooled(
    data: Dataset,
    folds: Sequence[Fold],
    predictions: Sequence[Predictions],
    baselines: Sequence[Baseline],
    costs: Array | None = None,
    positive: int | None = None,
) -> Outcomes:
    """The outcomes of all the folds' test rows together."""
    rows = np.concatenate([test for _, test in folds])
    baseline = Baseline.by_fold(baselines, [len(test) for _, test in folds])
    weights = None if data.weights is None else data.weights[rows]
    units = None if data.units is None else data.units[rows]
    (predicted, forecasts), target = Predictions.joined(predictions), replace(data.target, positive=positive)
    return Outcomes(target, data.y[rows], predicted, baseline, weights, costs, units, forecasts)


def scores_over(data: Dataset, folds: Sequence[Fold], settings: Settings) -> Scores:
    """Only the scores, of a tree for each fold."""

    def try_fold(
        rows: Dataset, test: Dataset, _: Progress
    ) -> tuple[Predictions, Baseline, Array | None, int | None]:
        tree = train(rows, settings).model.tree
        predictions = Predictions.of(tree, features_for(tree, test.X))
        return predictions, baseline_of(rows, tree), tree.costs, tree.target.positive

    predictions, baselines, costs, positives = zip(*cross_validate(data, folds, try_fold), strict=True)
    return score(pooled(data, folds, predictions, baselines, costs[0], positives[0]), "cv", "")


def _score_training(model: Model, data: Dataset) -> Evaluation:
    tree = model.tree
    predicted, forecasts = Predictions.of(tree, features_for(tree, data.X))
    baseline = baseline_of(data, tree)
    outcomes = Outcomes(tree.target, data.y, predicted, baseline, data.weights, tree.costs, None, forecasts)
    return Evaluation.of(outcomes, "training", "the {rows} used in training")


def _tested(
    data: Dataset,
    test: Dataset,
    settings: Settings,
    progress: Progress | None,
    method: Method,
    rows: str,
    units: Ints | None = None,
) -> Validated:
    outcome = train(data, settings, progress)
    model, features = outcome.model, features_for(outcome.model.tree, test.X)
    baseline = baseline_of(data, model.tree)
    evaluation, notes = score_rows(model, test, features, method, rows, baseline, units)
    others = [
        (
            tree.n_leaves,
            score_rows(model.with_tree(tree), test, features_for(tree, test.X), method, rows, baseline)[0],
        )
        for tree in _resized(outcome)
    ]
    permutation = permutation_importances(
        model, features, test.labels, sample_weight=test.weights, random_state=settings.random_state
    )
    training = _score_training(model, data)
    return Validated(
        model, evaluation, training, permutation if evaluation.rows > 1 else None, notes, data, test, others
    )


def _cross_validated(
    data: Dataset,
    folds: Sequence[Fold],
    settings: Settings,
    progress: Progress | None,
    rows: str,
    cases: Dataset | None = None,
) -> Validated:
    """The folds are of `cases`, if `data` is a table that counts them."""
    divided = data if cases is None else cases
    first = 1 / (len(folds) + 1)
    outcome = train(data, settings, part_of(progress, 0, first))
    model, resized = outcome.model, []
    sizes, positive = [len(test) for _, test in folds], model.tree.target.positive

    def try_fold(rows: Dataset, test: Dataset, report: Progress) -> tuple[Predictions, Baseline, list[float]]:
        grown = train(rows if cases is None else as_counts(rows), settings, report)
        tree, features = grown.model.tree, features_for(grown.model.tree, test.X)
        resized.append([Predictions.of(other, features_for(other, test.X)) for other in _resized(grown)])
        lost = permutation_importances(
            tree.with_positive(positive),
            features,
            test.labels,
            sample_weight=test.weights,
            measure=shuffle_measure(model.tree),
            max_rows=max(MAX_PERMUTED_ROWS // len(folds), 2),
            random_state=settings.random_state,
        )
        return Predictions.of(tree, features), baseline_of(rows, tree), list(lost.values())

    results = cross_validate(divided, folds, try_fold, part_of(progress, first, 1))
    predictions, baselines, losses = zip(*results, strict=True)
    evaluation = Evaluation.of(
        pooled(divided, folds, predictions, baselines, model.tree.costs, positive), "cv", rows
    )
    # A fold that was too small to search has no other sizes, and then there are none.
    others = [
        (
            tree.n_leaves,
            score(pooled(divided, folds, by_fold, baselines, model.tree.costs, positive), "cv", rows),
        )
        for tree, *by_fold in zip(_resized(outcome), *resized, strict=False)
    ]
    permutation = dict(
        zip(model.tree.schema.inputs.names, np.average(losses, 0, sizes).tolist(), strict=True)
    )
    return Validated(
        model,
        evaluation,
        _score_training(model, data),
        permutation if min(sizes) > 1 else None,
        evaluation.notes,
        data,
        other_sizes=others,
    )


def _resized(outcome: Outcome) -> list[Tree]:
    return list(map(outcome.resized, _OTHER_SIZES)) if outcome.resized else []
