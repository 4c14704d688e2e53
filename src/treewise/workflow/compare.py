"""Every algorithm, and scikit-learn's own tree, on the same folds."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import log2, nan
from statistics import fmean, stdev
from time import perf_counter
from typing import Any, get_args

import numpy as np

from treewise.arrays import Array
from treewise.assess.importance import gain_importances, root_column
from treewise.assess.scores import Outcomes, json_value, naive_guess, score
from treewise.engine.layout import budget
from treewise.errors import TreewiseError, suggestion
from treewise.learn.folds import make_folds
from treewise.learn.parameters import Settings
from treewise.present.document import Block, Cell, Span, Table, aside, heading
from treewise.present.writers import Printable
from treewise.table.labels import encode_target
from treewise.table.schema import Target, Task
from treewise.tree.predict import features_for, predict_encoded
from treewise.words import figure, percent
from treewise.workflow.sample import Sample
from treewise.workflow.validate import DEFAULT_FOLDS, fit_sample

SCIKIT = "scikit-learn"
ALGORITHMS = ("id3", "c45", "cart", "auto", SCIKIT)
_PARAMETERS = (
    *("max_depth", "max_leaf_nodes", "min_samples_split", "min_samples_leaf", "min_weight_fraction_leaf"),
    *("class_weight", "categorical_features", "n_jobs", "random_state"),
)
_MAIN_COLUMNS = 3
# Roughly, since auto grows several to choose its size.
_TREES_A_FOLD = 14


@dataclass(frozen=True)
class Trial:
    """One algorithm on one fold."""

    score: float  # accuracy or R² on the held-out rows; NaN where undefined
    leaves: int
    depth: int
    seconds: float
    root: str | None
    main_columns: tuple[str, ...]  # those with the most gain, best first


@dataclass(frozen=True)
class Standing:
    """One algorithm over all the folds."""

    score: float  # over all held-out rows together
    spread: float  # the standard deviation of the folds' scores
    leaves: float
    depth: float
    seconds: float  # the quickest fold's fit, which leaves out loading and compiling
    roots: dict[str | None, int]  # in how many folds each column was the root, commonest first
    main_columns: dict[str, int]
    trials: tuple[Trial, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Printable):
    task: Task
    rows: int
    folds: int
    weighted: bool
    baseline: float  # the score of always guessing the commonest training class, or the training mean
    compiled: bool  # False when the job was too small to be worth compiling Treewise's kernels
    standings: dict[str, Standing]

    def __getitem__(self, algorithm: str) -> Standing:
        return self.standings[algorithm]

    def to_dict(self) -> dict[str, Any]:
        """The figures as JSON values, with None for those that are undefined."""
        standings = {
            name: vars(standing)
            | {"roots": [{"column": root, "folds": count} for root, count in standing.roots.items()]}
            | {"trials": [vars(trial) for trial in standing.trials]}
            for name, standing in self.standings.items()
        }
        return dict(json_value(vars(self) | {"standings": standings}))

    def blocks(self) -> Iterator[Block]:
        regression = self.task == "regression"
        text = (lambda value: figure(value, 1)) if regression else percent
        best = max(standing.score for standing in self.standings.values())
        scores: list[list[Cell]] = [
            [
                name,
                Span(text(standing.score), "bold" if standing.score == best else ""),
                aside(f"± {text(standing.spread)}"),
                f"{standing.leaves:,.1f}",
                f"{standing.depth:,.1f}",
                f"{standing.seconds * 1000:,.1f} ms"
                if standing.seconds < 1
                else f"{standing.seconds:,.2f} s",
            ]
            for name, standing in self.standings.items()
        ]
        scores.append([aside("baseline"), aside(text(self.baseline)), "", "", "", ""])
        yield [heading("Scores"), Span(f" on {self.rows:,} rows, by {self.folds}-fold cross-validation")]
        yield Table(["", "R²" if regression else "Accuracy", "", "Leaves", "Depth", "Fit"], scores, "<><>>>")
        yield aside("  ± is the standard deviation across folds. Fit is the time of the quickest fold.")
        yield aside(
            f"  The baseline predicts the {'training mean' if regression else 'commonest training class'}."
        )
        if not self.compiled:
            yield aside("  Treewise ran uncompiled, which is slower, because the whole job is so small.")
        if self.weighted:
            yield aside("  Scores weigh each row by its weight.")
        yield ""
        yield [heading("Stability"), aside(f"  in how many of the {self.folds} folds")]
        header = ["", "Root", "", f"Among the top {_MAIN_COLUMNS} by gain", ""]
        yield Table(header, list(self._stability()), "<<><>")

    def _stability(self) -> Iterator[list[Cell]]:
        for name, standing in self.standings.items():
            roots, mains = (
                [("(no split)" if column is None else column, str(count)) for column, count in counts.items()]
                for counts in (standing.roots, standing.main_columns)
            )
            for line, (root, main) in enumerate(
                zip_longest(roots[:_MAIN_COLUMNS], mains[:_MAIN_COLUMNS], fillvalue=("", ""))
            ):
                yield ["" if line else name, *root, *main]


def compare(
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    task: Task | None = None,
    sample_weight: Any = None,
    progress: Callable[[float], None] = lambda share: None,
    **parameters: Any,
) -> Comparison:
    """Cross-validate id3, c45, cart, auto and scikit-learn's tree.

    `cv` is a count (by default 5), a splitter or explicit folds. `task` is inferred unless given.
    `parameters` go to every algorithm: `max_depth`, `max_leaf_nodes`, `min_samples_split`,
    `min_samples_leaf`, `min_weight_fraction_leaf`, `class_weight`,
    `categorical_features`, `n_jobs` and `random_state`.
    """
    for name in parameters.keys() - _PARAMETERS:
        hint = suggestion(name, _PARAMETERS) or f" It takes {', '.join(_PARAMETERS)}."
        raise TreewiseError(f"compare has no parameter {name!r}.{hint}")
    sample, settings = Sample.of(X, y, sample_weight), Settings(**parameters)
    if cv is None or isinstance(cv, int):  # folds that the caller made number every row
        sample = sample.without_weightless_rows()
    settings.check()
    task = task or sample.likely_task()
    if task not in get_args(Task):
        raise TreewiseError(f'task must be "classification" or "regression", not {task!r}.')
    target, actual = encode_target(sample.y, task, len(sample))
    cv = max(min(DEFAULT_FOLDS, len(sample)), 2) if cv is None else cv
    folds = make_folds(cv, actual, task, settings.random_state)

    def score_of(rows: Array, predicted: Array) -> float:
        weights = None if sample.weights is None else sample.weights[rows]
        return score(Outcomes(target, actual[rows], predicted, predicted, weights), "cv", "").score

    trials: dict[str, list[Trial]] = {name: [] for name in ALGORITHMS}
    predictions: dict[str, list[Array]] = {name: [] for name in ALGORITHMS}
    guesses = []
    budget.foresee(len(folds) * _TREES_A_FOLD * len(sample) * sample.X.shape[1] * log2(len(sample)) / 2)
    # Fold by fold, so that whatever has to be loaded or compiled is ready for every algorithm's last fit.
    for done, (train_rows, test_rows) in enumerate(folds):
        train, test = sample.only(train_rows), sample.take(test_rows)
        guesses.append(np.full(len(test), naive_guess(actual, task, train.weights)))
        for position, name in enumerate(ALGORITHMS):
            progress((done + position / len(ALGORITHMS)) / len(folds))
            trial, predicted = _try(name, train, actual, test, target, settings)
            trials[name].append(replace(trial, score=score_of(test_rows, predicted)))
            predictions[name].append(predicted)
    scored = np.concatenate([rows for _, rows in folds])
    standings = {
        name: _standing(trials[name], score_of(scored, np.concatenate(predictions[name])))
        for name in ALGORITHMS
    }
    baseline = score_of(scored, np.concatenate(guesses))
    weighted = sample.weights is not None
    return Comparison(task, len(sample), len(folds), weighted, baseline, budget.compiled, standings)


def _try(
    name: str, train: Sample, actual: Array, test: Sample, target: Target, settings: Settings
) -> tuple[Trial, Array]:
    """One fit, not yet scored, and its predictions. Every algorithm is timed with its own encoding."""
    from treewise.workflow.scikit import ScikitTree

    start = perf_counter()
    if name == SCIKIT:
        peer = ScikitTree(train, actual, target, settings)
        seconds, main = perf_counter() - start, _main_columns(peer.importances, peer.schema.names)
        size = int(peer.estimator.get_n_leaves()), peer.estimator.get_depth()
        return Trial(nan, *size, seconds, peer.root, main), peer.predict(test.X)
    tree = fit_sample(train, replace(settings, algorithm=name), target.task).tree
    seconds, main = perf_counter() - start, _main_columns(gain_importances(tree), tree.schema.names)
    trial = Trial(nan, tree.n_leaves, tree.max_depth, seconds, root_column(tree), main)
    return trial, predict_encoded(tree, features_for(tree, test.X))


def _main_columns(importances: Array, names: Sequence[str]) -> tuple[str, ...]:
    best = np.argsort(-importances, kind="stable")[:_MAIN_COLUMNS]
    return tuple(names[feature] for feature in best if importances[feature] > 0)


def _standing(trials: Sequence[Trial], pooled: float) -> Standing:
    scores = [trial.score for trial in trials if not np.isnan(trial.score)]
    return Standing(
        score=pooled,
        spread=stdev(scores) if len(scores) > 1 else nan,
        leaves=fmean(trial.leaves for trial in trials),
        depth=fmean(trial.depth for trial in trials),
        seconds=min(trial.seconds for trial in trials),
        roots=dict(Counter(trial.root for trial in trials).most_common()),
        main_columns=dict(Counter(name for trial in trials for name in trial.main_columns).most_common()),
        trials=tuple(trials),
    )
