"""Every algorithm, and scikit-learn's own tree, on the same folds."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from math import log2, nan
from numbers import Integral
from statistics import fmean, stdev
from time import perf_counter
from typing import Any

import numpy as np

from treewise.arrays import Array
from treewise.assess.importance import gain_importances, root_column
from treewise.assess.outcomes import Baseline, Outcomes, Predictions
from treewise.assess.rates import is_rare
from treewise.assess.scores import json_value, score
from treewise.engine.layout import budget
from treewise.errors import TreewiseError, suggestion
from treewise.learn.dataset import Dataset
from treewise.learn.folds import Progress, cross_validate
from treewise.learn.parameters import PARAMETERS, Settings
from treewise.learn.training import train
from treewise.present.document import Block, Cell, Span, Table, aside, heading, remark
from treewise.present.writers import Printable
from treewise.table.labels import find_positive
from treewise.table.schema import Task
from treewise.tree.predict import features_for
from treewise.words import figure, percent
from treewise.workflow import timing
from treewise.workflow.division import division_notes, folds_wording
from treewise.workflow.roles import task_of
from treewise.workflow.validate import DEFAULT_FOLDS, baseline_of, pooled, scores_over, scoring_folds

SCIKIT = "scikit-learn"
ALGORITHMS = ("id3", "c45", "cart", "auto", SCIKIT)
_PARAMETERS = [name for name, parameter in PARAMETERS.items() if parameter.common]
_MAIN_COLUMNS = 3
# Roughly, since auto grows several to choose its size.
_TREES_A_FOLD = 14


@dataclass(frozen=True)
class Trial:
    """One algorithm on one fold."""

    score: float  # the comparison's `measure` on the held-out rows; NaN where undefined
    leaves: int
    depth: int
    seconds: float
    root: str | None
    main_columns: tuple[str, ...]  # those with the most gain, best first
    stopped: bool = False  # by the time limit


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
    measure: str  # "accuracy" or "R²", or "AUC" where the class of interest is rare
    baseline: float  # the score of always guessing the commonest training class, or the training mean
    compiled: bool  # False when the job was too small to be worth compiling Treewise's kernels
    standings: dict[str, Standing]
    description: str  # which rows were scored
    notes: list[str]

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
        text = percent if self.measure == "accuracy" else lambda value: figure(value, 1)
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
        yield from (remark(f"Note: {note}") for note in self.notes)
        yield [heading("Scores"), Span(f" on {self.description}")]
        yield Table(
            ["", self.measure[0].upper() + self.measure[1:], "", "Leaves", "Depth", "Fit"], scores, "<><>>>"
        )
        yield aside("  ± is the standard deviation across folds. Fit is the time of the quickest fold.")
        if self.measure == "AUC":
            yield aside("  One class is rare, so this scores how well each tree ranks it. Chance gets 0.5.")
        else:
            guess = "training mean" if regression else "commonest training class"
            yield aside(f"  The baseline predicts the {guess}.")
        if not self.compiled:
            yield aside("  Treewise ran uncompiled, which is slower, because the whole job is so small.")
        if stopped := sum(trial.stopped for each in self.standings.values() for trial in each.trials):
            yield aside(f"  In {stopped} of the folds, optimal stopped at its time limit.")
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
    groups: Any = None,
    time: Any = None,
    keep: Sequence[str] = (),
    optimal: bool = False,
    time_limit: float | None = None,
    progress: Progress | None = None,
    **parameters: Any,
) -> Comparison:
    """Cross-validate id3, c45, cart, auto and scikit-learn's tree.

    `cv` is a count (by default 5), a splitter or explicit folds. `task` is inferred unless given.
    Folds keep `groups` together, and go forward in `time`; each has a value for each row. A date column
    that the default tree leans on is taken as the time, as in `train`, unless it is named in `keep`.
    `optimal` adds that algorithm. So does `time_limit`, which is its seconds for each fold.
    `parameters` go to every algorithm: `max_depth`, `max_leaf_nodes`, `min_samples_split`,
    `min_samples_leaf`, `min_weight_fraction_leaf`, `class_weight`, `positive`,
    `categorical_features`, `n_jobs` and `random_state`.
    """
    for name in parameters.keys() - _PARAMETERS:
        hint = suggestion(name, _PARAMETERS) or f" It takes {', '.join(_PARAMETERS)}."
        raise TreewiseError(f"compare has no parameter {name!r}.{hint}")
    settings, task = Settings(**parameters), task_of(y, task)
    entrants = {name: replace(settings, algorithm=name) for name in ALGORITHMS if name != SCIKIT}
    if optimal or time_limit is not None:
        entrants["optimal"] = replace(settings, algorithm="optimal", time_limit=time_limit)
    entrants[SCIKIT] = settings
    for each in entrants.values():
        each.check()
    encoding = {"categorical": settings.categorical_features, "n_jobs": settings.n_jobs}
    given = Dataset.of(X, y, task, sample_weight, **encoding).divided_by(groups, time)
    notes, is_own = [], not isinstance(cv, Integral | None)
    if not is_own:
        notes = division_notes(given.with_weight())
        if timed := _time_that_matters(given, settings, [keep] if isinstance(keep, str) else keep):
            given, notes = timed.data, [timed.note, *notes]
    elif time is not None:
        raise TreewiseError("Give either time or folds of your own, since each decides what is held out.")
    data = given.with_weight()
    folds = scoring_folds(given, DEFAULT_FOLDS if cv is None else cv, settings.random_state)
    budget.foresee(len(folds) * _TREES_A_FOLD * len(data) * given.table.shape[1] * log2(len(data)) / 2)

    rare = _rare_class(data, settings)

    # Fold by fold, so that whatever has to be loaded or compiled is ready for every algorithm's last fit.
    def try_fold(
        rows: Dataset, test: Dataset, report: Progress
    ) -> tuple[Baseline, list[tuple[Trial, Predictions]]]:
        baseline, results = baseline_of(rows), []
        for position, name in enumerate(entrants):
            report(position / len(entrants))
            # Every algorithm is timed with its own encoding of the table.
            unencoded = replace(rows, encoded=Dataset.of(given.table, y, task, **encoding).encoded)
            trial, predicted = _try(name, unencoded, test, entrants[name])
            outcomes = pooled(
                test, [(rows.positions, np.arange(len(test)))], [predicted], [baseline], None, rare
            )
            results.append((replace(trial, score=_score(outcomes)), predicted))
        return baseline, results

    baselines, by_fold = zip(*cross_validate(data, folds, try_fold, progress), strict=True)
    standings = {}
    for name, results in zip(entrants, zip(*by_fold, strict=True), strict=True):
        trials, predictions = zip(*results, strict=True)
        outcomes = pooled(data, folds, predictions, baselines, None, rare)
        standings[name] = _standing(trials, _score(outcomes))
    baseline = _score(outcomes._replace(predicted=outcomes.baseline.guess)) if rare is None else 0.5
    measure = "R²" if task == "regression" else "accuracy" if rare is None else "AUC"
    weighted = data.weights is not None
    n_scored = len(data) if is_own else len(outcomes.actual)
    description = f"{n_scored:,} rows, by {len(folds)}-fold cross-validation"
    if not is_own and (data.units is not None or data.time is not None):
        description = folds_wording(data, len(folds)).replace("{rows}", f"{n_scored:,} rows", 1)
    return Comparison(
        task,
        n_scored,
        len(folds),
        weighted,
        measure,
        baseline,
        budget.compiled,
        standings,
        description,
        notes,
    )


def _time_that_matters(given: Dataset, settings: Settings, keep: Sequence[str]) -> timing.Timed | None:
    if not (dated := timing.dated(given, timing.kept_columns(given, keep))):
        return None
    data = given.with_weight()
    at_random = scores_over(data, scoring_folds(given, 3, settings.random_state), settings)
    return timing.time_that_matters(dated, settings, train(data, settings).model.tree, at_random)


def _rare_class(data: Dataset, settings: Settings) -> int | None:
    """The position of the class of interest, if there is one and it is rare."""
    positive = find_positive(settings.positive, data.target)
    if not data.target.classes:
        return None
    shares = np.bincount(data.y, data.weights, len(data.target.classes)) / data.total_weight
    positive = int(shares.argmin()) if positive is None and len(shares) == 2 else positive
    return positive if is_rare(shares, positive) else None


def _score(outcomes: Outcomes) -> float:
    scores = score(outcomes, "cv", "")
    return scores.score if outcomes.target.positive is None else scores.auc


def _try(name: str, rows: Dataset, test: Dataset, settings: Settings) -> tuple[Trial, Predictions]:
    """One fit, not yet scored, and its predictions."""
    from treewise.workflow.scikit import ScikitTree

    start = perf_counter()
    if name == SCIKIT:
        peer = ScikitTree(rows, settings)
        seconds, main = perf_counter() - start, _main_columns(peer.importances, peer.schema.names)
        size = int(peer.estimator.get_n_leaves()), peer.estimator.get_depth()
        return Trial(nan, *size, seconds, peer.root, main), peer.predict(test.X)
    model = train(rows, settings).model
    tree, stopped = model.tree, bool(model.proof and model.proof.stopped)
    seconds, main = perf_counter() - start, _main_columns(gain_importances(tree), tree.schema.inputs.names)
    trial = Trial(nan, tree.n_leaves, tree.max_depth, seconds, root_column(tree), main, stopped)
    return trial, Predictions.of(tree, features_for(tree, test.X))


def _main_columns(importances: Array, names: Sequence[str]) -> tuple[str, ...]:
    best = np.argsort(-importances, kind="stable")[:_MAIN_COLUMNS]
    return tuple(names[feature] for feature in best if importances[feature] > 0)


def _standing(trials: Sequence[Trial], overall: float) -> Standing:
    scores = [trial.score for trial in trials if not np.isnan(trial.score)]
    return Standing(
        score=overall,
        spread=stdev(scores) if len(scores) > 1 else nan,
        leaves=fmean(trial.leaves for trial in trials),
        depth=fmean(trial.depth for trial in trials),
        seconds=min(trial.seconds for trial in trials),
        roots=dict(Counter(trial.root for trial in trials).most_common()),
        main_columns=dict(Counter(name for trial in trials for name in trial.main_columns).most_common()),
        trials=tuple(trials),
    )
