"""Keep a tree's predictions monotone in the columns that have a `direction`.

Two leaves must be in order if some row can pass from one to the other by a change in one such column. With
a young and an old leaf at each of two incomes, the young are compared with the young alone. Leaves that are
in the wrong order are *pooled*: they share the weighted mean of their values. The rest keep their own.
With two classes, the value is the probability of the second.
"""

from typing import TYPE_CHECKING

import numpy as np

from treewise.arrays import Bools, Floats, Ints

if TYPE_CHECKING:
    from treewise.tree.nodes import Tree

# Pooling compares every pair of leaves, so a larger tree is held within bounds instead.
MOST_POOLED = 2_000


def held_monotone(tree: "Tree", values: Floats) -> Floats:
    """`values` are the nodes' without any constraint. Those of the leaves are changed in place."""
    if not tree.direction.any():
        return values
    leaves = _low_to_high(tree)
    if len(leaves) > MOST_POOLED or tree.blends:
        held = _within_bounds(tree, values[:, -1])[leaves]
    else:
        held = _pooled(values[leaves, -1], tree.true_weight[leaves], _follows(tree, leaves))
    values[leaves] = np.column_stack([1 - held, held]) if tree.classes else held[:, None]
    return values


def _low_to_high(tree: "Tree") -> Ints:
    """The leaves, each after all those that must not be above it."""
    leaves, waiting = [], [0]
    while waiting:
        node = waiting.pop()
        waiting += tree.children(node)[:: 1 if tree.direction[node] < 0 else -1]
        leaves += [node] * tree.is_leaf(node)
    return np.array(leaves)


def _follows(tree: "Tree", leaves: Ints) -> Bools:
    """[a, b]: whether leaf a must not be below leaf b. They then differ in one column alone."""
    n_apart, in_order = np.zeros((2, len(leaves), len(leaves)), np.int16)
    for feature in tree.used_features:
        takes = _values_taken(tree, feature)[leaves].astype(np.float32)
        is_apart = takes @ takes.T == 0
        n_apart += is_apart
        if tree.schema.columns[feature].direction:
            has_values = takes[:, :-1].sum(axis=1) > 0
            in_order += is_apart & has_values & has_values[:, None]
    follows: Bools = np.tril((n_apart == 1) & (in_order == 1))
    return follows


def _values_taken(tree: "Tree", feature: int) -> Bools:
    """Whether each node can be reached with each value that the splits tell apart, and last with a gap."""
    nodes, n_categories = (
        np.flatnonzero(tree.feature == feature),
        len(tree.schema.columns[feature].categories),
    )
    values = np.arange(n_categories) if n_categories else np.append(np.unique(tree.threshold[nodes]), np.inf)
    takes = np.ones((tree.n_nodes, len(values) + 1), bool)
    for node in nodes.tolist():
        branches = np.append(tree.branches_of(node, values), tree.missing_branch[node])
        takes[tree.children(node)] = branches == np.arange(tree.n_children[node])[:, None]
    for level in tree.levels[1:]:
        takes[level] &= takes[tree.parent[level]]
    return takes


def _pooled(values: Floats, weights: Floats, follows: Bools) -> Floats:
    """Each leaf in turn joins the highest pool that it must not be below, until it is below none."""
    pool, weights = np.arange(len(values)), np.maximum(weights / weights.max(), 1e-12)
    for leaf in range(len(values)):
        while len(higher := pool[follows[leaf] & (values[pool] > values[leaf])]):
            other = higher[np.argmax(values[higher])]
            weights[leaf] += weights[other]
            mean = values[leaf] + (values[other] - values[leaf]) * (weights[other] / weights[leaf])
            values[leaf] = min(mean, values[other])  # rounding must not lift the pool
            follows[leaf] |= follows[other]
            pool[pool == other] = leaf
    pooled: Floats = values[pool]
    return pooled


def _within_bounds(tree: "Tree", values: Floats) -> Floats:
    """At each cut, the point between its children's values bounds all that is on either side."""
    low, high = np.full(tree.n_nodes, -np.inf), np.full(tree.n_nodes, np.inf)
    for level in tree.levels[1:]:
        parents = tree.parent[level]
        low[level], high[level] = low[parents], high[parents]
        cuts = np.unique(parents[tree.direction[parents] != 0])
        falls = tree.direction[cuts] < 0
        lower, upper = tree.first_child[cuts] + falls, tree.first_child[cuts] + ~falls
        least, most = (values[side].clip(low[cuts], high[cuts]) for side in (lower, upper))
        high[lower] = low[upper] = least / 2 + most / 2
    return values.clip(low, high)
