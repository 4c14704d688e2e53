"""The greedy learner: grow a tree by taking the best split at each node, then prune it."""

from collections.abc import Callable
from dataclasses import replace
from math import ceil, inf, log2
from numbers import Integral
from typing import Any

from treewise.engine import layout
from treewise.engine.assemble import Grown, loss_rules
from treewise.engine.grower import expected_steps, grow
from treewise.engine.layout import Rules
from treewise.engine.shard import Sample
from treewise.engine.working import Growth
from treewise.learn.dataset import Dataset
from treewise.learn.folds import Fold, Progress, cross_validate, held_out, part_of
from treewise.learn.learner import Job, Outcome
from treewise.learn.prune import complexity, crossval, holdout, lean, pessimistic
from treewise.learn.prune.decisions import Pruning
from treewise.learn.refit import tally
from treewise.table.conform import has_gaps
from treewise.tree.model import Model
from treewise.tree.nodes import Tree

# The rules that belong to an algorithm, and that no parameter sets.
_OWN_RULES: dict[str, dict[str, Any]] = {
    "c45": {"placement": layout.OBSERVED, "cut_penalty": 1.0, "must_gain": True},
    "auto": {"placement": layout.SHORT, "cut_penalty": 0.5, "level_penalty": 1.0, "must_gain": True},
}
# `auto` splits a node with this share of the weight even where no split pays for its search.
_ALWAYS_SPLIT_SHARE = 0.1
# With less weight than this, cross-validation is mostly noise, and `auto` prunes as C4.5 does.
_LEAST_FOR_CV = 50


def learn(job: Job) -> Outcome:
    data, settings, given = job.data, job.settings, job.given
    method, validation = settings.prune, data.validation
    by_default = given.prune is None and given.cv is None and given.cv_rule is None
    if method == "cv" and by_default and data.target.classes and data.total_weight < _LEAST_FOR_CV:
        method = "pessimistic"
    if method in ("holdout", "early") and validation is None:
        share = float(settings.validation_fraction or 0)
        data, validation = map(data.take, held_out(data, share, settings.random_state))
    folds = job.folds(*_default_folds(len(data))) if method == "cv" and len(data) > 1 else []

    grower, n_trees = Grower(job), 1 + len(folds)
    growth = grower.growth(data)
    layout.budget.foresee(n_trees * expected_steps(len(data), len(data.source.schema.columns), growth.rules))
    grown = grower.grow(data, part_of(job.progress, 0, 1 / n_trees))

    steps: list[Callable[[Tree], Pruning]] = [pessimistic.collapse] if grower.is_c45 else []
    if alpha := settings.ccp_alpha:
        steps.append(lambda tree: complexity.at_alpha(tree, alpha))
    if method == "pessimistic":
        options = (growth.sample, settings.confidence, settings.subtree_raising, job.show_working)
        steps.append(
            lambda tree: data.source.together(pessimistic.pessimistic, tree.used_features, tree, *options)
        )
    elif folds:
        steps.append(lambda tree: grower.cross_validated(tree, folds, part_of(job.progress, 1 / n_trees, 1)))
    elif validation is not None:
        prune = holdout.reduced_error if method == "holdout" else holdout.stop_early
        steps.append(lambda tree: prune(tree, tally(tree, validation)))

    tree, prunings = grown.tree, []
    for step in steps:
        if tree.n_nodes > 1:
            prunings.append(step(tree))
            tree = prunings[-1].after
    tree = replace(tree, schema=data.source.schema) if job.is_monotone else tree
    if method == "pessimistic" or data is not job.data:
        tree = replace(tree, stored_gaps=None)  # other rows reach its nodes than those that it was grown on
    curve = next((pruning.curve for pruning in prunings if pruning.curve), None)
    return Outcome(Model(tree, {}, curve), replace(growth, allowance=grown.allowance), grown, prunings)


class Grower:
    """Grows unpruned trees by a job's settings, on any of its rows."""

    def __init__(self, job: Job) -> None:
        self._job, source = job, job.data.source
        # Release 8's minimum for thresholds and its collapsing both count classes.
        self.is_c45 = job.settings.algorithm == "c45" and bool(job.data.target.classes)
        self._shares_rows = job.settings.missing == "fractional" and any(
            source.each_column(has_gaps, dict.fromkeys(range(len(source.schema.columns)), ())).values()
        )

    def growth(self, data: Dataset) -> Growth:
        sample = Sample(data.rows, data.y, data.weights, self._shares_rows, self._job.first)
        return Growth(data.source, data.target, sample, self._rules(data))

    def grow(self, data: Dataset, progress: Progress | None = None) -> Grown:
        growth, depth = self.growth(data), 0
        likely_depth = min(growth.rules.max_depth, 1.5 * log2(len(data)))

        def report(*_: object) -> None:
            nonlocal depth
            depth += 1
            if progress:
                progress(min(depth / (likely_depth + 1), 1))

        grown = grow(growth.source, growth.target, growth.sample, growth.rules, report)
        tree = self._job.finish(grown.tree)
        if growth.rules.monotone:  # pruning weighs each node by itself, so leaves are pooled only afterwards
            free = tuple(replace(column, direction=0) for column in tree.schema.columns)
            tree = replace(tree, schema=replace(tree.schema, columns=free))
        return replace(grown, tree=tree)

    def cross_validated(self, tree: Tree, folds: list[Fold], progress: Progress | None) -> Pruning:
        def grow_fold(train: Dataset, test: Dataset, progress: Progress) -> crossval.FoldTree:
            fold = self.grow(train, progress).tree
            fold = pessimistic.collapse(fold).after if self.is_c45 else fold
            return crossval.FoldTree(fold, tally(fold, test), test.total_weight)

        settings, trees = self._job.settings, cross_validate(self._job.data, folds, grow_fold, progress)
        if settings.cv_rule == "lean":
            return lean.lean(tree, trees)
        return crossval.cross_validated(tree, trees, one_standard_error=settings.cv_rule == "1se")

    def _rules(self, data: Dataset) -> Rules:
        """A limit that is given as a share is a share of these rows."""
        job, settings, n_classes = self._job, self._job.settings, len(data.target.classes)
        gain_ratio, multiway = settings.criterion == "gain_ratio", settings.category_split == "multiway"
        is_auto = settings.algorithm == "auto"
        every_split = job.show_working or bool(job.first)
        return Rules(
            n_classes=n_classes + (n_classes == 1),
            **loss_rules(job.loss),
            monotone=job.is_monotone,
            gain_ratio=gain_ratio,
            multiway=multiway,
            fractional=settings.missing == "fractional",
            min_split=row_count(settings.min_samples_split, len(data)),
            min_leaf=row_count(settings.min_samples_leaf, len(data)),
            min_weight=float(settings.min_weight_fraction_leaf * data.total_weight),
            min_cases=float(settings.min_cases or 0),
            scale_min_cases=self.is_c45,
            always_split_weight=_ALWAYS_SPLIT_SHARE * job.data.total_weight if is_auto else inf,
            # Under a limit on leaves, the best column may have too many branches, and the next best wins.
            every_column=every_split or gain_ratio or (multiway and bool(settings.max_leaf_nodes)),
            show_working=every_split,
            max_depth=inf if settings.max_depth is None else float(settings.max_depth),
            max_leaves=int(settings.max_leaf_nodes or 0),
            least_decrease=float(settings.min_impurity_decrease),
            **_OWN_RULES.get(settings.algorithm, {}),
        )


def row_count(limit: float, n_rows: int) -> int:
    """A limit that is a count or a share, as a count."""
    return min(int(limit), n_rows + 1) if isinstance(limit, Integral) else ceil(limit * n_rows)


def _default_folds(n_rows: int) -> tuple[int, int]:
    """Folds and repeats. A small table's errors are noisy, and a large one's are steady with few folds."""
    return (5, 2) if n_rows <= 5_000 else (5, 1) if n_rows <= 50_000 else (3, 1)
