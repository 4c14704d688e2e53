"""A tree together with how it was made."""

from dataclasses import dataclass, replace
from typing import Any

from treewise.errors import TreewiseError
from treewise.tree.nodes import Tree


@dataclass(frozen=True)
class PruningCurve:
    """Error against size for the nested subtrees of the grown tree, largest first."""

    measure: str  # what the errors are, such as "error rate" or "mean squared error"
    alphas: tuple[float, ...]
    leaves: tuple[int, ...]
    training_error: tuple[float, ...]
    # Both are empty unless the size was chosen by cross-validation.
    validation_error: tuple[float, ...]
    standard_error: tuple[float, ...]
    chosen: int  # position of the subtree that was kept


@dataclass(frozen=True)
class Proof:
    """What the optimal search showed about a tree on its training rows. An edited tree has none."""

    # The trees that it was measured against.
    max_depth: int
    max_leaves: int
    min_leaf: int
    alpha: float  # the price of a leaf, for each unit of weight
    partly_covered: tuple[str, ...]  # the columns with too many categories to try every grouping
    gap: float  # none of them has a total error, prices included, that is lower by more than this
    stopped: bool  # by the time limit, so another run may give another tree


@dataclass(frozen=True, eq=False)
class Model:
    tree: Tree
    settings: dict[str, Any]  # the estimator's parameters, by name, as plain JSON values
    curve: PruningCurve | None = None
    reading: dict[str, Any] | None = None  # how the training file was written: see files.style
    proof: Proof | None = None
    why_one_leaf: str | None = None  # where the default learner made no split

    def with_tree(self, tree: Tree) -> "Model":
        """With another tree, and so without what the learner said of this one."""
        return replace(self, tree=tree, curve=None, proof=None, why_one_leaf=None)


def model_of(subject: Any) -> Model:
    """The Model of a fitted estimator. A Model stands for itself, and a Tree has no settings."""
    if isinstance(subject, Tree):
        return Model(subject, {})
    model = getattr(subject, "model_", subject)
    if not isinstance(model, Model):
        raise TreewiseError(
            f"Expected a fitted Treewise model, got {type(subject).__name__}. Call fit first."
        )
    return model


def tree_of(subject: Any) -> Tree:
    return model_of(subject).tree
