"""Grow a tree and score it honestly: on held-out rows, on a test table, or by cross-validation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.assess.importance import MAX_PERMUTED_ROWS, permutation_importances
from treewise.assess.scores import Method, Outcomes, naive_guess, outcomes_of
from treewise.errors import TreewiseError
from treewise.learn.folds import holdout, make_folds
from treewise.learn.parameters import Settings
from treewise.learn.training import fit
from treewise.present.scorecard import Evaluation
from treewise.table.encode import Features
from treewise.table.labels import encode_target
from treewise.table.schema import Target, Task, show_value
from treewise.tree.model import Model
from treewise.tree.predict import features_for, predict_encoded
from treewise.words import plural
from treewise.workflow.sample import Sample

DEFAULT_TEST_SIZE = 0.2
DEFAULT_FOLDS = 5
# With fewer rows than this, a held-out share is too small to score on and too dear to give up.
FEW_ROWS = 100

Progress = Callable[[float], None]
Grower = Callable[[Sample, Progress], Model]


@dataclass(frozen=True, eq=False)
class Validated:
    model: Model
    evaluation: Evaluation
    training: Evaluation | None  # None when `evaluation` is itself on the training rows
    permutation: dict[str, float] | None  # None when no rows were held out to shuffle
    notes: list[str]


def validate(
    sample: Sample,
    settings: Settings,
    task: Task,
    *,
    test: Sample | None = None,
    test_size: float | None = None,
    cv: Any = None,
    validation: Sample | None = None,
    progress: Progress = lambda share: None,
) -> Validated:
    """Give at most one of `test`, `test_size` and `cv`. `validation` rows serve only to prune."""
    given, sample = len(sample), sample.without_weightless_rows()
    notes = [f"Left out {plural(given - len(sample), 'row')} of weight zero."] if len(sample) < given else []
    target, actual = encode_target(sample.y, task, len(sample))
    seed = settings.random_state

    def grow(rows: Sample, report: Progress) -> Model:
        return fit_sample(rows, settings, task, validation, report)

    if test is None and test_size is None and cv is None:
        if len(sample) >= FEW_ROWS:
            test_size = DEFAULT_TEST_SIZE
        elif len(sample) > 1:
            cv = min(DEFAULT_FOLDS, len(sample))
            notes.append(
                f"With only {len(sample)} rows, the tree is grown on them all and scored by cross-validation."
            )
    if cv is not None:
        result = _cross_validate(
            sample, target, actual, make_folds(cv, actual, task, seed), grow, progress, seed
        )
    elif test is not None:
        result = _test(grow(sample, progress), sample, test, "test-file", "{rows} of the test file", seed)
    elif test_size:
        kept, held = map(sample.take, holdout(actual, task, test_size, seed))
        if not len(held):
            raise TreewiseError(
                f"No row can be held out: no value of {target.name!r} occurs twice. Is it the right target?"
            )
        if lone := task == "classification" and int((np.bincount(actual) == 1).sum()):
            notes.append(
                f"Not scored: {plural(lone, 'class', 'classes')} with only one row, which training needs."
            )
        result = _test(grow(kept, progress), kept, held, "holdout", "{rows} held out from training", seed)
    else:
        model = grow(sample, progress)
        result = Validated(model, _score_training(model, sample)[0], None, None, [])
        notes.append("The scores are on the rows that the tree was grown on, so they flatter it.")
    return replace(result, notes=notes + result.notes)


def fit_sample(
    sample: Sample,
    settings: Settings,
    task: Task,
    validation: Sample | None = None,
    progress: Progress | None = None,
) -> Model:
    rows = None if validation is None else (validation.X, validation.y)
    return fit(
        sample.X, sample.y, settings, task, sample_weight=sample.weights, validation=rows, progress=progress
    )


def score_sample(
    model: Model, sample: Sample, method: Method, rows: str, guess: Any = None
) -> tuple[Evaluation, list[str]]:
    """The evaluation, and notes on what the rows hold that training never saw."""
    features = features_for(model.tree, sample.X)
    evaluation = Evaluation.of(outcomes_of(model, features, sample.y, sample.weights, guess), method, rows)
    notes = unseen_notes(features, "scored rows")
    known = len(model.tree.classes)
    if new := [repr(show_value(label)) for label in evaluation.classes[known:]]:
        labels = ", ".join(new[:5]) + (f" and {len(new) - 5:,} more" if new[5:] else "")
        count = plural(int(evaluation.support[known:].sum()), "scored row")
        notes.append(f"Counted as wrong: {count} with a label that training never saw ({labels}).")
    return evaluation, notes


def unseen_notes(features: Features, rows: str = "rows") -> list[str]:
    return [
        f"{name!r} has a value that training never saw in {count:,} of {features.n_rows:,} {rows}. "
        "It goes where a missing value goes."
        for name, count in features.unseen.items()
    ]


def _score_training(model: Model, sample: Sample) -> tuple[Evaluation, Any]:
    """The scores on the training rows, and the baseline's guess."""
    outcomes = outcomes_of(model, sample.X, sample.y, sample.weights)
    guess = naive_guess(outcomes.actual, outcomes.target.task, outcomes.weights)
    outcomes = outcomes._replace(guessed=np.broadcast_to(guess, len(sample)), guess_source="training")
    return Evaluation.of(outcomes, "training", "the {rows} used in training"), guess


def _test(model: Model, train: Sample, test: Sample, method: Method, rows: str, seed: int) -> Validated:
    training, guess = _score_training(model, train)
    test = replace(test, X=features_for(model.tree, test.X))
    evaluation, notes = score_sample(model, test, method, rows, guess)
    permutation = permutation_importances(
        model, test.X, test.y, sample_weight=test.weights, random_state=seed
    )
    return Validated(model, evaluation, training, permutation if evaluation.rows > 1 else None, notes)


def _cross_validate(
    sample: Sample,
    target: Target,
    actual: Array,
    folds: Sequence[tuple[Array, Array]],
    grow: Grower,
    progress: Progress,
    seed: int,
) -> Validated:
    def report(done: int, share: float) -> None:
        progress((done + share) / (len(folds) + 1))

    model = grow(sample, partial(report, 0))
    scored = np.concatenate([rows for _, rows in folds])
    predicted, guessed = [], []
    permutation = dict.fromkeys(model.tree.schema.names, 0.0)
    for done, (train_rows, test_rows) in enumerate(folds, 1):
        train, test = sample.only(train_rows), sample.take(test_rows)
        tree = grow(train, partial(report, done)).tree
        features = features_for(tree, test.X)
        predicted.append(predict_encoded(tree, features))
        guessed.append(np.full(len(test), naive_guess(actual, target.task, train.weights)))
        room = max(MAX_PERMUTED_ROWS // len(folds), 2)
        losses = permutation_importances(
            tree, features, test.y, sample_weight=test.weights, max_rows=room, random_state=seed
        )
        for name, lost in losses.items():
            permutation[name] += lost * len(test) / len(scored)
    weights = None if sample.weights is None else sample.weights[scored]
    outcomes = Outcomes(
        target, actual[scored], np.concatenate(predicted), np.concatenate(guessed), weights, model.tree.costs
    )
    evaluation = Evaluation.of(
        outcomes, "cv", f"{{rows}}, each held out once in {len(folds)}-fold cross-validation"
    )
    can_shuffle = min(len(rows) for _, rows in folds) > 1
    return Validated(
        model, evaluation, _score_training(model, sample)[0], permutation if can_shuffle else None, []
    )
