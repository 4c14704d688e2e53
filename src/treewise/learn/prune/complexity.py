"""Cost-complexity pruning. Each node knows the alpha at which it collapses, so pruning is a filter."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.errors import TreewiseError
from treewise.learn.prune import links
from treewise.learn.prune.decisions import Pruning, cut_where
from treewise.tree.model import PruningCurve
from treewise.tree.nodes import Tree

# Alphas within this part of each other are one.
_ROUNDING = 1e-10
_CURVE_POINTS = 200


@dataclass(frozen=True, eq=False)
class Path:
    """Nested subtrees of a tree, one for each price `alpha` of a leaf."""

    tree: Tree
    collapse_at: Floats  # a node is a leaf, or gone, from this alpha on; always if negative, never if inf
    risk_name: str = "impurity"

    def __post_init__(self) -> None:
        if self.tree.protected[0]:
            object.__setattr__(self, "collapse_at", np.where(self.tree.protected, np.inf, self.collapse_at))

    @cached_property
    def alphas(self) -> Floats:
        """0, then each alpha at which the subtree changes."""
        changes = self.collapse_at[(self.collapse_at > 0) & (self.collapse_at < np.inf)]
        alphas = np.append(0.0, np.sort(changes))
        distinct: Floats = alphas[np.append(True, np.diff(alphas) > _ROUNDING * alphas[1:])]
        return distinct

    @cached_property
    def typical(self) -> Floats:
        """A subtree is best over a range of alphas. The range's geometric middle stands for it."""
        return np.append(np.sqrt(self.alphas[:-1]) * np.sqrt(self.alphas[1:]), 1e305)

    def cut(self, alpha: float) -> Bools:
        return self.collapse_at <= _reach(np.float64(alpha))

    def total(self, amounts: Floats, alphas: Floats) -> Floats:
        """The sum of `amounts` over the leaves of the subtree at each of the ascending `alphas`."""
        tree = self.tree
        inner = np.flatnonzero(tree.n_children)
        change = (amounts - tree.sum_children(amounts))[inner]
        first_cut = np.searchsorted(_reach(alphas), self.collapse_at[inner])
        # Summed from the root down, so that the small trees' totals carry the least rounding.
        still_split = np.cumsum(np.bincount(first_cut, change, len(alphas) + 1)[::-1])[-2::-1]
        totals: Floats = amounts[0] - still_split
        return totals

    def leaves(self, alphas: Floats) -> Ints:
        return np.rint(self.total(np.ones(self.tree.n_nodes), alphas)).astype(np.int64)

    def prune(self, alpha: float) -> Pruning:
        tree, cut = self.tree, self.cut(alpha)
        nodes = tree.surviving(cut)
        nodes = nodes[self.collapse_at[nodes] < np.inf]
        measure = f"{self.risk_name} added for each leaf removed, against alpha"
        figures = (np.maximum(self.collapse_at, 0), np.full(tree.n_nodes, alpha))
        return cut_where("cost-complexity", measure, tree, cut, nodes, *figures)

    def curve(self, chosen: int) -> PruningCurve:
        tree = self.tree
        error = self.total(tree.loss.errors(tree), self.alphas) / tree.weight[0]
        return self.thinned(tree.loss.error_names(tree)[1], chosen, error, np.empty(0), np.empty(0))

    def thinned(
        self, measure: str, chosen: int, training: Floats, validation: Floats, spread: Floats
    ) -> PruningCurve:
        """A curve with every small tree, and ever fewer of the large ones."""
        count = len(self.alphas)
        spaced = count - np.rint(np.geomspace(1, count, _CURVE_POINTS)).astype(int)
        kept = np.arange(count) if count <= _CURVE_POINTS else np.unique(np.append(spaced, chosen))
        series = (self.alphas, self.leaves(self.alphas), np.maximum(training, 0), validation, spread)
        alphas, leaves, *rest = (tuple(values[kept].tolist()) if len(values) else () for values in series)
        return PruningCurve(
            measure, alphas, leaves, rest[0], rest[1], rest[2], int(np.searchsorted(kept, chosen))
        )


def impurity_risk(tree: Tree) -> Floats:
    """As in scikit-learn: each node's impurity times its share of the weight."""
    risk: Floats = tree.impurity * tree.weight / tree.weight[0]
    return risk


def weakest_links(tree: Tree, risk: Floats) -> Floats:
    """`Path.collapse_at` for the subtrees that minimise `risk + alpha x leaves`."""
    saving = risk - tree.sum_children(risk)
    saving[saving < 1e-13 * risk] = 0.0
    saving[tree.protected] = np.inf
    added, alpha = np.maximum(tree.n_children - 1.0, 0), np.empty(tree.n_nodes)
    links.budget.spend(2 * tree.n_nodes)
    heaps = np.full((3, tree.n_nodes), -1, np.int64)
    links.collapse_alphas(np.array(tree.parent, np.int64), saving, added, alpha, heaps)
    return alpha


def impurity_path(tree: Tree) -> Path:
    return Path(tree, weakest_links(tree, impurity_risk(tree)))


def _reach(alphas: Floats | np.float64) -> Floats:
    """The largest collapse that each alpha brings about. As in scikit-learn, 0 cuts nothing."""
    return np.where(alphas > 0, alphas * (1 + _ROUNDING), -1.0)


def at_alpha(tree: Tree, alpha: float) -> Pruning:
    path = impurity_path(tree)
    chosen = int(np.searchsorted(path.alphas, alpha * (1 + _ROUNDING), side="right")) - 1
    return replace(path.prune(alpha), curve=path.curve(chosen))


def pruning_curve(tree: Tree) -> PruningCurve:
    """Training error against size, from `tree` itself down to its root."""
    return impurity_path(tree).curve(0)


def prune_to(tree: Tree, alpha: float | None = None, leaves: int | None = None) -> Tree:
    """The subtree for an alpha, or the largest on the path with at most this many leaves."""
    if (alpha is None) == (leaves is None):
        raise TreewiseError("Give either an alpha or a number of leaves to prune to.")
    path = impurity_path(tree)
    if alpha is not None:
        if not (isinstance(alpha, Real) and alpha >= 0):
            raise TreewiseError(f"alpha must be a number, 0 or more; got {alpha!r}.")
        return path.prune(alpha).after
    if not (isinstance(leaves, Integral) and leaves >= 1):
        raise TreewiseError(f"The number of leaves must be a whole number, 1 or more; got {leaves!r}.")
    # The path skips some sizes. Taking splits in its order, parents first, reaches those too.
    order = np.argsort(-path.collapse_at, kind="stable")
    fewest = 1 + int((tree.n_children[tree.protected] - 1).sum())
    if leaves < fewest:
        raise TreewiseError(
            f"Pruning keeps the splits that were set by hand, and they make {fewest} leaves. "
            "Ask for that many, or edit the tree to collapse one."
        )
    cut, spare = (tree.n_children > 0) & ~tree.protected, int(leaves) - fewest
    for node in order[cut[order]].tolist():
        if not spare:
            break
        if tree.n_children[node] - 1 <= spare and (node == 0 or not cut[tree.parent[node]]):
            cut[node], spare = False, spare - int(tree.n_children[node]) + 1
    return tree.collapse(cut)
