"""Which nodes a worksheet shows, and how it names the way to each."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from treewise.tree.integrity import checked_node
from treewise.tree.nodes import Tree

# By default the worksheet goes down as many whole levels as keep splits x candidates within this.
_DEFAULT_SIZE = 64


def nodes_to_work(tree: Tree, node: int | None, depth: int | None, n_candidates: int) -> list[int]:
    checked_node(tree, node or 0)
    if node is None and depth is None:
        splits = np.cumsum(np.bincount(tree.depth, tree.n_children > 0))
        depth = max(int(np.count_nonzero(splits * n_candidates <= _DEFAULT_SIZE)) - 1, 0)
    return list(tree.walk(node or 0, depth or 0))


def nodes_listed(tree: Tree, worked: list[int]) -> list[int]:
    """Those that are worked, and their children."""
    return sorted({*worked, *(child for node in worked for child in tree.children(node))})


def path_words(tree: Tree, node: int, branches: Callable[[Tree, int], list[str]]) -> list[str]:
    return [
        branches(tree, parent)[child - tree.first_child[parent]]
        for parent, child in pairwise(tree.path_to(node))
    ]
