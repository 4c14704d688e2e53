"""The fitted tree, as flat read-only arrays with one entry for each node."""

from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from treewise.arrays import Array, Bools, Floats, Ints, ratio, spans
from treewise.table.schema import Schema, Target, Value
from treewise.tree.loss import Loss
from treewise.tree.monotone import held_monotone

# `missing_branch` of a node that sends a gap down every branch, each with its `share`.
BLEND = -1
# Class scores this close are tied, so a prediction does not depend on the order of a sum.
TIE = 1e-9
# A blended row's shares in its leaves are compared in this many steps, for the same reason.
SHARE_STEPS = 2**30


class Split(IntEnum):
    LEAF = 0
    THRESHOLD = 1  # branch 0 takes x <= threshold, branch 1 the larger values
    PRESENCE = 2  # branch 0 takes every number, branch 1 the gaps
    SUBSET = 3  # two branches, each with its listed categories
    MULTIWAY = 4  # branch i takes category i; one more branch, if there is one, takes the gaps


@dataclass(frozen=True, eq=False, repr=False)
class Tree:
    """An immutable decision tree.

    Nodes are numbered breadth first: the root is 0, a node's children are consecutive, and they
    come in the order of their parents. `n_children` therefore gives the whole shape.

    A gap, and a category that a node does not list, takes that node's `missing_branch`.

    `weight`, `totals` and `impurity` are as the learner saw them, with class weights multiplied in.
    The *true* figures have them divided out: `true_weight`, `true_totals`, `own_value` and `value`.
    """

    schema: Schema
    target: Target
    loss: Loss
    split: Ints  # a Split
    feature: Ints  # position in the schema; -1 at a leaf
    threshold: Floats  # encoded as the column is; 0 unless the split is THRESHOLD
    n_children: Ints
    missing_branch: Ints  # a branch number or BLEND; 0 at a leaf
    n_listed: Ints  # how many entries of `listed_*` the node owns; 0 unless the split is SUBSET
    listed_code: Ints  # node after node, the categories of its training rows, ascending
    listed_branch: Ints  # the branch that each of them takes
    rows: Floats  # training rows; fractional where gaps were blended; 0 in an empty branch
    weight: Floats  # their total weight
    totals: Floats  # (nodes, classes): weight by class. Regression: (nodes, 1), the `own_value`.
    impurity: Floats
    shrinkage: float = 0.0  # in units of weight: how strongly `value` is pulled toward the parent's
    costs: Floats | None = None  # costs[true class, predicted class]
    stored_value: Floats | None = None  # `value`, where it was set rather than left to the loss
    # Whether a training row at the node lacked the tested column. None where that was not recorded.
    stored_gaps: Bools | None = None
    stored_by_hand: Bools | None = None  # `by_hand`, where any split is
    class_weights: Floats | None = None
    prior: float = 0.0  # the weight of one row, where probabilities are smoothed as `ClassLoss.value` says

    def __post_init__(self) -> None:
        for field in fields(self):
            if isinstance(array := getattr(self, field.name), np.ndarray):
                array.flags.writeable = False

    def __reduce__(self) -> tuple[Any, ...]:
        return Tree, tuple(getattr(self, field.name) for field in fields(self))

    def __repr__(self) -> str:
        return f"<Tree for {self.target.name!r}: {self.n_leaves} leaves, depth {self.max_depth}>"

    @property
    def n_nodes(self) -> int:
        return len(self.split)

    @property
    def classes(self) -> tuple[Value, ...]:
        return self.target.classes

    @property
    def criterion(self) -> str:
        """The measure in `impurity`."""
        return self.loss.name

    @property
    def is_regression(self) -> bool:
        return not self.target.classes

    @cached_property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.n_children == 0))

    @property
    def max_depth(self) -> int:
        return len(self.levels) - 1

    @cached_property
    def first_child(self) -> Ints:
        return _read_only(np.cumsum(self.n_children) - self.n_children + 1)

    @cached_property
    def first_listed(self) -> Ints:
        return _read_only(np.cumsum(self.n_listed) - self.n_listed)

    @cached_property
    def parent(self) -> Ints:
        """Each node's parent; -1 for the root."""
        return _read_only(np.append(-1, np.repeat(np.arange(self.n_nodes), self.n_children)))

    @cached_property
    def levels(self) -> tuple[slice, ...]:
        """The nodes at each depth."""
        levels = [slice(0, 1)]
        while (start := levels[-1].stop) < self.n_nodes:
            levels.append(slice(start, int(self.first_child[start - 1] + self.n_children[start - 1])))
        return tuple(levels)

    @cached_property
    def depth(self) -> Ints:
        sizes = [level.stop - level.start for level in self.levels]
        return _read_only(np.repeat(np.arange(len(sizes)), sizes))

    @cached_property
    def true_totals(self) -> Floats:
        weights = self.class_weights
        return self.totals if weights is None else _read_only(ratio(self.totals, weights))

    @cached_property
    def true_weight(self) -> Floats:
        return self.weight if self.class_weights is None else _read_only(self.true_totals.sum(axis=1))

    def _true_shares(self, shares: Floats) -> Floats:
        if self.class_weights is None:
            return shares
        shares = ratio(shares, self.class_weights)
        return ratio(shares, shares.sum(axis=1, keepdims=True))

    @cached_property
    def share(self) -> Floats:
        """Each node's part of its parent's weight, which is the part of a blended gap that it gets."""
        siblings = self.sum_children(self.true_weight)[self.parent[1:]]
        return _read_only(np.append(1.0, ratio(self.true_weight[1:], siblings)))

    @cached_property
    def blends(self) -> bool:
        """Whether a row with a gap can reach several leaves."""
        return bool((self.missing_branch == BLEND).any())

    @cached_property
    def gaps_seen(self) -> Bools:
        """Whether each split's way for gaps was learned from some, and is not just a fallback."""
        if self.stored_gaps is not None:
            return self.stored_gaps
        may_have = np.array([column.gap_share != 0 for column in self.schema.columns])
        return _read_only(may_have[self.feature] & (self.n_children > 0))

    @cached_property
    def by_hand(self) -> Bools:
        """Whether a person chose each split: by editing it, or by asking for its column first."""
        marks = self.stored_by_hand
        return _read_only(np.zeros(self.n_nodes, bool)) if marks is None else marks

    @cached_property
    def protected(self) -> Bools:
        """The splits that pruning keeps: those set by hand, and those above them."""
        return _read_only(self.sum_subtrees(self.by_hand) > 0) if self.by_hand.any() else self.by_hand

    @cached_property
    def direction(self) -> Ints:
        """For each node, 1 if its second branch must predict no less than its first, -1 if no more, or 0."""
        by_column = np.array([column.direction for column in self.schema.columns])
        if not by_column.any():
            return _read_only(np.zeros(self.n_nodes, int))
        owner = np.repeat(np.arange(self.n_nodes), self.n_listed)
        # A split of every level from the gaps has no direction.
        parts_levels = np.bincount(owner, self.listed_branch, self.n_nodes) > 0
        return _read_only(by_column[self.feature] * ((self.split == Split.THRESHOLD) | parts_levels))

    @cached_property
    def is_weighted(self) -> bool:
        return not np.allclose(self.true_weight, self.rows, rtol=1e-9, atol=0)

    @property
    def is_smoothed(self) -> bool:
        return bool(self.shrinkage or self.prior) and self.n_nodes > 1

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The columns that some node tests."""
        return tuple(np.flatnonzero(np.bincount(self.feature + 1)[1:]).tolist())

    @cached_property
    def used_inputs(self) -> tuple[int, ...]:
        """The columns that a table needs: those tested, with its date in place of a calendar part."""
        return tuple(sorted(set(map(self.schema.input_of, self.used_features))))

    @cached_property
    def value(self) -> Floats:
        """What each node predicts: (nodes, classes) probabilities, or (nodes, 1) numbers."""
        if self.stored_value is not None:
            return self.stored_value
        return _read_only(held_monotone(self, self._true_shares(self.loss.value(self))))

    @cached_property
    def own_value(self) -> Floats:
        """What each node's own rows give, before any shrinkage: class shares, a mean or a median."""
        return _read_only(self._true_shares(self.loss.own_value(self)))

    @cached_property
    def spread(self) -> Floats:
        """How far each node's rows lie from its own value, in the measure that `loss.spread_name` names."""
        return _read_only(self.loss.spread(self))

    @cached_property
    def label(self) -> Ints:
        """The position in `classes` of each node's predicted class."""
        return _read_only(self.decide(self.value))

    @property
    def predicts_likeliest(self) -> bool:
        return self.costs is None and self.class_weights is None

    def decide(self, probabilities: Floats) -> Ints:
        """For each row, the first class whose `class_scores` entry is within TIE of the best."""
        scores = self.class_scores(probabilities)
        chosen: Ints = np.argmax(scores >= scores.max(axis=1, keepdims=True) - TIE, axis=1)
        return chosen

    def class_scores(self, probabilities: Floats) -> Floats:
        """Higher is better: probabilities times class weights, or minus their cost over the largest cost."""
        if (weights := self.class_weights) is not None:
            probabilities = probabilities * (weights / weights[weights > 0].min())
        return probabilities if self.costs is None else probabilities @ (-self.costs / self.costs.max())

    def prediction(self, node: int) -> Value:
        """The class label or number that a node predicts."""
        return float(self.value[node, 0]) if self.is_regression else self.classes[self.label[node]]

    def is_leaf(self, node: int) -> bool:
        return not self.n_children[node]

    def children(self, node: int) -> range:
        first = int(self.first_child[node])
        return range(first, first + int(self.n_children[node]))

    def branches_of(self, node: int, encoded: Array) -> Ints:
        """The branch that each value takes at a split. None may be a gap."""
        if self.split[node] != Split.SUBSET:
            by_kind = {Split.THRESHOLD: encoded > self.threshold[node], Split.MULTIWAY: encoded}
            return np.asarray(by_kind.get(self.split[node], np.zeros(len(encoded))), int)
        listed = slice(self.first_listed[node], self.first_listed[node] + self.n_listed[node])
        branches = np.full(len(self.schema.columns[self.feature[node]].categories), self.missing_branch[node])
        branches[self.listed_code[listed]] = self.listed_branch[listed]
        taken: Ints = branches[encoded.astype(np.intp)]
        return taken

    def path_to(self, node: int) -> list[int]:
        """The nodes from the root down to `node`."""
        path = [node]
        while path[-1]:
            path.append(int(self.parent[path[-1]]))
        return path[::-1]

    def paths_to(self, nodes: Ints) -> tuple[Ints, Ints]:
        """`path_to` for each of `nodes`, end to end; and where each path starts, then the last one's end."""
        starts = np.append(0, np.cumsum(self.depth[nodes] + 1))
        paths, places = np.zeros(starts[-1], np.int64), starts[1:] - 1
        while len(nodes):
            paths[places] = nodes
            nodes, places = self.parent[nodes[nodes > 0]], places[nodes > 0] - 1
        return paths, starts

    def walk(self, root: int = 0, max_depth: int | None = None) -> Iterator[int]:
        """Nodes in reading order (depth first), down to `max_depth` levels below `root`."""
        waiting = [(root, 0)]
        while waiting:
            node, depth = waiting.pop()
            yield node
            if depth != max_depth:
                waiting.extend((child, depth + 1) for child in reversed(self.children(node)))

    def sum_children(self, amounts: Floats) -> Floats:
        """For each node, the sum of `amounts` over its children."""
        return np.bincount(self.parent[1:], amounts[1:], minlength=self.n_nodes).astype(float, copy=False)

    def sum_leaves(self, amounts: Floats) -> Floats:
        """For each node, the sum of `amounts` over the leaves at or below it."""
        return self.sum_subtrees((amounts.T * (self.n_children == 0)).T)

    def sum_subtrees(self, amounts: Array) -> Floats:
        """For each node, the sum of `amounts` over it and every node below it. Floats are summed in place."""
        sums = np.asarray(amounts, dtype=float)
        for below, level in pairwise(reversed(self.levels)):
            inner = level.start + np.flatnonzero(self.n_children[level])
            sums[inner] += np.add.reduceat(sums[below], self.first_child[inner] - below.start)
        return sums

    def with_values(self, values: Floats) -> "Tree":
        """The same tree, predicting these: (nodes, classes) probabilities, or (nodes, 1) numbers."""
        return replace(self, stored_value=np.array(values, dtype=float).reshape(self.totals.shape))

    def with_class_weights(self, class_weights: Floats | None) -> "Tree":
        """For a tree whose rows were so weighted: the same classes predicted, with true probabilities."""
        if class_weights is None or (class_weights == 1).all():
            return self
        tree = replace(self, class_weights=class_weights)
        return tree if self.stored_value is None else tree.with_values(tree._true_shares(self.stored_value))

    def with_positive(self, position: int | None = None) -> "Tree":
        """The same tree, with a class of interest. By default it is the rarer of two, or else the second."""
        if position is None and len(self.classes) == 2:
            position = int(self.own_value[0, 1] <= 0.5 + TIE)
        return replace(self, target=replace(self.target, positive=position))

    def surviving(self, cut: Bools) -> Ints:
        """The nodes that have no ancestor in `cut`."""
        alive = np.ones(self.n_nodes, dtype=bool)
        for level in self.levels[1:]:
            parents = self.parent[level]
            alive[level] = alive[parents] & ~cut[parents]
        return np.flatnonzero(alive)

    def collapse(self, cut: Bools) -> "Tree":
        """A tree in which the nodes in `cut` are leaves."""
        kept = self.surviving(cut)
        return self.select(kept, cut[kept])

    def select(self, nodes: Ints, as_leaf: Bools) -> "Tree":
        """The tree made of `nodes`, which must be in breadth-first order for it."""
        n_listed = np.where(as_leaf, 0, self.n_listed[nodes])
        listed = spans(self.first_listed[nodes], n_listed)
        return replace(
            self,
            split=np.where(as_leaf, 0, self.split[nodes]),
            feature=np.where(as_leaf, -1, self.feature[nodes]),
            threshold=np.where(as_leaf, 0.0, self.threshold[nodes]),
            n_children=np.where(as_leaf, 0, self.n_children[nodes]),
            missing_branch=np.where(as_leaf, 0, self.missing_branch[nodes]),
            n_listed=n_listed,
            listed_code=self.listed_code[listed],
            listed_branch=self.listed_branch[listed],
            rows=self.rows[nodes],
            weight=self.weight[nodes],
            totals=self.totals[nodes],
            impurity=self.impurity[nodes],
            # What keeps a leaf monotone depends on the other leaves.
            stored_value=None
            if self.stored_value is None or self.direction.any()
            else self.stored_value[nodes],
            stored_gaps=None if self.stored_gaps is None else self.stored_gaps[nodes] & ~as_leaf,
            stored_by_hand=None if self.stored_by_hand is None else self.stored_by_hand[nodes] & ~as_leaf,
        )

    def without_unused_parts(self) -> "Tree":
        """The same tree, with only the calendar parts that it tests."""
        if (inputs := self.schema.inputs) is self.schema:
            return self
        kept = sorted({*range(len(inputs.columns)), *self.used_features})
        schema = replace(self.schema, columns=tuple(self.schema.columns[feature] for feature in kept))
        return replace(
            self, schema=schema, feature=np.where(self.feature < 0, -1, np.searchsorted(kept, self.feature))
        )

    def with_cuts_listed(self) -> "Tree":
        """The same tree, with each threshold on an ordered category as two subsets of all its levels."""
        sizes = [len(column.categories) * column.ordered for column in self.schema.columns]
        if not any(sizes):
            return self
        n_levels = np.array(sizes)[self.feature]
        is_cut = np.isin(self.split, (Split.THRESHOLD, Split.PRESENCE)) & (n_levels > 0)
        if not is_cut.any():
            return self
        n_listed = np.where(is_cut, n_levels, self.n_listed)
        owner, codes = np.repeat(np.arange(self.n_nodes), n_listed), spans(0 * n_listed, n_listed)
        branches = (codes > np.where(self.split == Split.PRESENCE, np.inf, self.threshold)[owner]).astype(int)
        codes[~is_cut[owner]], branches[~is_cut[owner]] = self.listed_code, self.listed_branch
        return replace(
            self,
            split=np.where(is_cut, Split.SUBSET, self.split).astype(self.split.dtype),
            threshold=np.where(is_cut, 0.0, self.threshold),
            n_listed=n_listed.astype(np.int32),
            listed_code=codes.astype(np.int32),
            listed_branch=branches.astype(np.int32),
        )


def _read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array
