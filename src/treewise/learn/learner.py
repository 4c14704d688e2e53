"""A learner is a function from a `Job` to an `Outcome`. It decides a tree's structure."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from treewise.arrays import Floats
from treewise.engine.assemble import Grown, route_gaps_to_fills
from treewise.engine.working import Growth
from treewise.learn.dataset import Dataset
from treewise.learn.draft import Draft
from treewise.learn.folds import Fold, Progress, folds_of
from treewise.learn.parameters import CRITERIA, Settings
from treewise.learn.prune.decisions import Pruning
from treewise.learn.refit import refit
from treewise.tree.loss import LOSSES, Loss, Quantile
from treewise.tree.model import Model
from treewise.tree.nodes import Tree


@dataclass(frozen=True, eq=False)
class Job:
    # Ready to learn from: class weights are in the weights, which are positive and average 1 or more,
    # and gaps are filled if the settings say so.
    data: Dataset
    settings: Settings  # resolved
    given: Settings  # as the user gave them
    costs: Floats | None  # costs[true class, predicted class]
    progress: Progress | None
    show_working: bool  # `steps` is watching, so work out figures that the tree itself does not need
    # For `train` to put in the finished tree. A learner needs neither.
    class_weights: Floats | None = None
    positive: int | None = None

    @property
    def loss(self) -> Loss:
        quantile = self.settings.quantile
        return (
            LOSSES[CRITERIA[str(self.settings.criterion)]] if quantile is None else Quantile(float(quantile))
        )

    @property
    def is_monotone(self) -> bool:
        return any(column.direction for column in self.data.source.schema.columns)

    @property
    def first(self) -> tuple[int, ...]:
        """The columns to split on first, in order."""
        return tuple(map(self.data.source.schema.names.index, self.settings.first_splits or ()))

    def folds(self, default: int, repeats: int = 1) -> list[Fold]:
        """The folds of `data` that `cv` asks for, or else `default` folds, `repeats` times."""
        cv, seed = self.settings.cv, self.settings.random_state
        return folds_of(self.data, default, seed, repeats) if cv is None else folds_of(self.data, cv, seed)

    def refit(self, draft: Draft, data: Dataset | None = None) -> Tree:
        """A draft as a finished tree, with the statistics of the job's rows, or of some of them."""
        return self.finish(refit(draft, self.data if data is None else data, self.loss))

    def finish(self, tree: Tree) -> Tree:
        """Give a new tree the job's fills, smoothing and costs."""
        if self.settings.missing not in ("learn", "fractional"):
            tree = route_gaps_to_fills(tree)
        if self.settings.shrinkage or self.costs is not None:
            tree = replace(tree, shrinkage=float(self.settings.shrinkage or 0), costs=self.costs)
        if self.settings.algorithm == "auto" and self.given.shrinkage is None and tree.classes:
            tree = replace(tree, prior=1.0)
        return tree


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model  # `train` adds the settings
    # How the greedy learner got there.
    growth: Growth | None = None
    grown: Grown | None = None
    prunings: Sequence[Pruning] = ()
    # The learner's best tree with about this many times the leaves, where it has looked at other sizes.
    resized: Callable[[float], Tree] | None = None


Learner = Callable[[Job], Outcome]
