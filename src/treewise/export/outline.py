"""A tree in reading order, cut into sections so that nothing is nested too deeply to read or to parse."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from treewise.errors import TreewiseError
from treewise.tree.conditions import Condition, branch_conditions
from treewise.tree.nodes import Tree


class Branch(NamedTuple):
    node: int  # where the branch leads
    condition: Condition
    level: int  # 1 for the branches of the node that the walk began at
    is_last: bool  # among its siblings


def branches(tree: Tree, root: int = 0, levels: int | None = None) -> Iterator[Branch]:
    """The branches down to `levels` below `root`, depth first."""
    waiting: list[Branch] = []
    node, level = root, 0
    while True:
        if level != levels:
            children = zip(
                reversed(tree.children(node)), reversed(branch_conditions(tree, node)), strict=True
            )
            waiting += (Branch(*child, level + 1, not place) for place, child in enumerate(children))
        if not waiting:
            return
        yield (branch := waiting.pop())
        node, level = branch.node, branch.level


def sections(tree: Tree, levels: int, max_depth: int | None = None) -> Iterator[tuple[int, list[Branch]]]:
    """Each section's top node and branches. A split reached `levels` down starts a later section."""
    tops = deque([0])
    while tops:
        top = tops.popleft()
        left = tree.max_depth if max_depth is None else max_depth - int(tree.depth[top])
        section = list(branches(tree, top, min(levels, left)))
        if left > levels:
            tops += (node for node, _, level, _ in section if level == levels and not tree.is_leaf(node))
        yield top, section


def check_max_depth(max_depth: int | None) -> None:
    if max_depth is not None and not (hasattr(max_depth, "__index__") and max_depth >= 0):
        raise TreewiseError(f"max_depth must be a whole number, 0 or more, not {max_depth!r}.")
