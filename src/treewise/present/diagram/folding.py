"""Choose the nodes to draw. Each function maps an open node to the children that are drawn under it."""

from heapq import heappop, heappush

import numpy as np

from treewise.tree.nodes import Tree

Opened = dict[int, list[int]]

# A tree within both limits is drawn whole.
_WHOLE_LEAVES, _WHOLE_DEPTH = 20, 10
# A larger one is opened from the top while it stays within these.
_TOP_TIPS, _TOP_DEPTH = 14, 6
# With a depth given, only a split wider than this is shortened.
_MANY_BRANCHES = 50


def every_branch(tree: Tree, root: int, max_depth: int | None) -> Opened:
    return _to_depth(tree, root, max_depth, tree.n_nodes)


def readable_part(tree: Tree, root: int, max_depth: int | None) -> Opened:
    """The levels asked for, or else as many of the top ones as can be read on one screen."""
    if max_depth is not None:
        return _to_depth(tree, root, max_depth, _MANY_BRANCHES)
    whole = _within(tree, root, _WHOLE_LEAVES, _WHOLE_DEPTH)
    drawn = (child for children in whole.values() for child in children)
    if all(len(whole.get(node, ())) == tree.n_children[node] for node in (root, *drawn)):
        return whole
    return _within(tree, root, _TOP_TIPS, _TOP_DEPTH)


def paths_to(tree: Tree, leaves: list[int]) -> Opened:
    opened: Opened = {}
    for node in leaves:
        while node:
            parent = int(tree.parent[node])
            joined = parent in opened
            opened.setdefault(parent, []).append(node)
            node = 0 if joined else parent
    return {node: sorted(children) for node, children in opened.items()}


def _to_depth(tree: Tree, root: int, max_depth: int | None, max_branches: int) -> Opened:
    opened, waiting = {}, [(root, 0)]
    for node, depth in waiting:
        if depth != max_depth and not tree.is_leaf(node):
            opened[node] = _largest_children(tree, node, max_branches)
            waiting.extend((child, depth + 1) for child in opened[node])
    return opened


def _within(tree: Tree, root: int, max_tips: int, max_depth: int) -> Opened:
    """Open nodes while there is room, those with the most rows first."""
    opened: Opened = {}
    waiting, tips = [(0.0, root, 0)], 1
    while waiting:
        _, node, depth = heappop(waiting)
        added = min(int(tree.n_children[node]), max_tips) - 1
        if not tree.is_leaf(node) and depth < max_depth and tips + added <= max_tips:
            opened[node] = _largest_children(tree, node, max_tips)
            tips += added
            for child in opened[node]:
                heappush(waiting, (-tree.rows[child], child, depth + 1))
    return opened


def _largest_children(tree: Tree, node: int, room: int) -> list[int]:
    """All the children if they fit. Otherwise the largest, with a place left to speak of the rest."""
    children = tree.children(node)
    if len(children) <= room:
        return list(children)
    rows = tree.rows[children.start : children.stop].copy()
    rows[max(tree.missing_branch[node], 0)] = np.inf  # where gaps go always shows
    largest = np.argsort(-rows, kind="stable")[: room - 1]
    return sorted(children[branch] for branch in largest.tolist() if rows[branch] > 0)
