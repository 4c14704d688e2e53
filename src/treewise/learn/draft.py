"""A tree's structure in a form that can be built by hand and edited. `refit` gives it statistics.

    draft = Draft(data.source.schema)
    young, old = draft.root.split_at(feature=0, threshold=65)
    old.split_subsets(feature=2, first=[0, 3], second=[1, 2])
    tree = refit(draft, data)

Thresholds and categories are encoded, as in `Column`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from treewise.table.schema import Schema, Target
from treewise.tree.loss import Loss
from treewise.tree.nodes import Split, Tree

# A `missing_branch` that `refit` turns into the branch with the most weight.
HEAVIEST = -2


@dataclass(eq=False, repr=False)
class DraftNode:
    """Each way to split replaces what was below the node, and returns its new children."""

    split: Split = Split.LEAF
    feature: int = -1
    threshold: float = 0.0
    missing_branch: int = 0  # a branch number, BLEND or HEAVIEST
    listed: dict[int, int] = field(default_factory=dict)  # of two subsets: each category's branch
    children: list["DraftNode"] = field(default_factory=list)
    by_hand: bool = False  # set it after splitting

    def split_at(self, feature: int, threshold: float, missing_branch: int = HEAVIEST) -> list["DraftNode"]:
        """`x <= threshold`, and the larger values. On an ordered category, x is a level's position."""
        self._become(Split.THRESHOLD, feature, 2, missing_branch)
        self.threshold = threshold
        return self.children

    def split_presence(self, feature: int) -> list["DraftNode"]:
        """Every number, and the gaps."""
        return self._become(Split.PRESENCE, feature, 2, 1)

    def split_subsets(
        self, feature: int, first: Iterable[int], second: Iterable[int], missing_branch: int = HEAVIEST
    ) -> list["DraftNode"]:
        """Two groups of categories. Any other goes where a gap goes."""
        self._become(Split.SUBSET, feature, 2, missing_branch)
        self.listed = dict.fromkeys(first, 0) | dict.fromkeys(second, 1)
        return self.children

    def collapse(self) -> None:
        self._become(Split.LEAF, -1, 0, 0)

    def _become(self, split: Split, feature: int, n_branches: int, missing_branch: int) -> list["DraftNode"]:
        self.split, self.feature, self.missing_branch = split, feature, missing_branch
        self.threshold, self.listed, self.children = 0.0, {}, [DraftNode() for _ in range(n_branches)]
        self.by_hand = False
        return self.children


@dataclass(eq=False)
class Draft:
    schema: Schema
    root: DraftNode = field(default_factory=DraftNode)

    @staticmethod
    def of(tree: Tree) -> "Draft":
        nodes = [DraftNode() for _ in range(tree.n_nodes)]
        for number in np.flatnonzero(tree.n_children).tolist():
            node, first = nodes[number], int(tree.first_listed[number])
            listed = slice(first, first + int(tree.n_listed[number]))
            node.split, node.feature = Split(tree.split[number]), int(tree.feature[number])
            node.threshold, node.missing_branch = (
                float(tree.threshold[number]),
                int(tree.missing_branch[number]),
            )
            node.listed = dict(
                zip(tree.listed_code[listed].tolist(), tree.listed_branch[listed].tolist(), strict=True)
            )
            node.children = [nodes[child] for child in tree.children(number)]
            node.by_hand = bool(tree.by_hand[number])
        return Draft(tree.schema, nodes[0])

    def nodes(self) -> list[DraftNode]:
        """Breadth first, as a Tree numbers them."""
        nodes = [self.root]
        for node in nodes:
            nodes += node.children
        return nodes

    def structure(self, target: Target, loss: Loss) -> Tree:
        """A Tree of this shape whose statistics are all zero. Only `refit` can use it."""
        nodes = self.nodes()
        listed = np.array([pair for node in nodes for pair in sorted(node.listed.items())], np.int32)
        codes, branches = listed.reshape(-1, 2).T.copy()
        zeros, by_hand = np.zeros(len(nodes)), np.array([node.by_hand for node in nodes])
        return Tree(
            self.schema,
            target,
            loss,
            split=np.array([node.split for node in nodes], np.int8),
            feature=np.array([node.feature for node in nodes], np.int32),
            threshold=np.array([node.threshold for node in nodes], float),
            n_children=np.array([len(node.children) for node in nodes], np.int32),
            missing_branch=np.array([node.missing_branch for node in nodes], np.int32),
            n_listed=np.array([len(node.listed) for node in nodes], np.int32),
            listed_code=codes,
            listed_branch=branches,
            rows=zeros,
            weight=zeros,
            totals=zeros[:, None],
            impurity=zeros,
            stored_by_hand=by_hand if by_hand.any() else None,
        ).with_cuts_listed()
