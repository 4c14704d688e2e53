"""C4.5's pruning: collapse what does not lower training error, then prune by estimated error."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from treewise.arrays import Floats, Ints, spans
from treewise.engine.shard import Sample
from treewise.learn.prune import raising
from treewise.learn.prune.decisions import Pruning, cut_where
from treewise.table.encode import Features
from treewise.tree.loss import ClassLoss
from treewise.tree.nodes import Tree
from treewise.tree.predict import routes_of

_COLLAPSE_SLACK = 1e-3


def collapse(tree: Tree) -> Pruning:
    """Top down, cut each subtree whose leaves make as many training errors as its root alone."""
    totals = tree.totals * _importance(tree)
    as_leaf = totals.sum(axis=1) - totals.max(axis=1)
    as_split = tree.sum_leaves(as_leaf)
    cut = as_split >= as_leaf - _COLLAPSE_SLACK
    return cut_where("collapse", "training errors", tree, cut, tree.surviving(cut), as_leaf, as_split)


def _importance(tree: Tree) -> Floats:
    """How much an error on each class counts: in proportion to its costs, and 1 for the average row."""
    if tree.costs is None:
        return np.ones(len(tree.classes))
    cost = tree.costs.sum(axis=1) - len(tree.classes) * np.diag(tree.costs)
    average = float(np.maximum(cost, 0) @ tree.totals[0] / tree.weight[0])
    return np.maximum(cost, 0) / average if average else np.ones(len(tree.classes))


def pessimistic(
    features: Features,
    tree: Tree,
    sample: Sample,
    confidence: float,
    raise_subtrees: bool,
    full_figures: bool,
) -> Pruning:
    """Bottom up, replace a subtree by a leaf or by its heaviest branch, if that should do as well."""
    n_rows = len(sample.y)
    data = raising.Training(
        features.stack(tree.used_features, slice(None) if sample.rows is None else sample.rows),
        np.array(sample.y, np.int32),
        np.ones(n_rows) if sample.weights is None else np.array(sample.weights),
        _importance(tree),
        float(confidence),
        np.array(tree.protected),
        NormalDist().inv_cdf(1 - confidence),
    )
    raising.budget.spend(n_rows * min(tree.max_depth, 12) ** 2 / 2)
    routes, room, n_logged = routes_of(tree, tree.used_features), 8, raising.OUT_OF_ROOM
    n_traced, is_traced = 0, not full_figures
    while n_logged == raising.OUT_OF_ROOM or not is_traced:
        work, log = _work_space(tree, n_rows, room, n_traced), np.empty((room * tree.n_nodes, 5))
        n_logged = raising.prune(routes, data, work, bool(raise_subtrees), full_figures, log)
        room *= 4 if n_logged == raising.OUT_OF_ROOM else 1
        if full_figures:  # one run counts the estimates, and the next has room for them
            is_traced, n_traced = work.counts[0] <= n_traced, int(work.counts[0])
    node, action, as_leaf, as_split, as_raised = log[:n_logged].T.copy()
    # The kernel has counted the rows at every node that is left, so they need no second pass.
    nodes = _nodes_left(tree, work.acts_as)
    totals, rows, splits = work.sums[nodes, :-1], work.sums[nodes, -1], work.acts_as[nodes]
    assert isinstance(tree.loss, ClassLoss)
    after = replace(
        tree.select(np.maximum(splits, 0), splits < 0),
        rows=rows,
        weight=totals.sum(axis=1),
        totals=totals,
        impurity=tree.loss.impurity(totals),
        stored_value=None,
    )
    figures = (as_leaf, as_split, as_raised if raise_subtrees else None)
    return Pruning(
        "pessimistic",
        "estimated errors",
        tree,
        after,
        node.astype(int),
        action.astype(int),
        *figures,
        trace=work.trace,
    )


def _work_space(tree: Tree, n_rows: int, room: int, n_traced: int) -> raising.Work:
    n_nodes = tree.n_nodes
    work = raising.Work(
        acts_as=np.where(tree.n_children > 0, np.arange(n_nodes), -1),
        sums=np.empty((n_nodes + 1, len(tree.classes) + 1)),
        estimate=np.empty(n_nodes),
        known=np.empty(n_nodes),
        span=np.empty((n_nodes, 3), np.int64),
        stack=np.empty(n_nodes + 1, np.int64),
        row=np.empty(room * n_rows, np.int32),
        part=np.empty(room * n_rows),
        branch=np.empty(n_rows, np.int32),
        trace=np.empty((n_traced, 5)),
        counts=np.zeros(2, np.int64),
    )
    work.span[0], work.row[:n_rows], work.part[:n_rows] = (0, n_rows, n_rows), np.arange(n_rows), 1.0
    return work


def _nodes_left(tree: Tree, acts_as: Ints) -> Ints:
    """Breadth first. A node keeps its own rows, and takes its split from `acts_as`."""
    levels = [np.zeros(1, np.int64)]
    while len(splits := acts_as[levels[-1]][acts_as[levels[-1]] >= 0]):
        levels.append(spans(tree.first_child[splits], tree.n_children[splits]))
    return np.concatenate(levels)
