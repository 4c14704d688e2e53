"""A tree in reading order, cut into sections so that nothing is nested too deeply to read or to parse."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.tree.conditions import Condition, branch_conditions, merge
from treewise.tree.nodes import Tree


class Edge(NamedTuple):
    """One branch, as a walk meets it."""

    node: int  # where the branch leads
    condition: Condition
    level: int  # 1 for the branches of the node that the walk began at
    is_last: bool  # among its siblings


def branches(tree: Tree, root: int = 0, levels: int | None = None, gaps_last: bool = False) -> Iterator[Edge]:
    """The branches down to `levels` below `root`, depth first.

    With `gaps_last`, the branch that takes gaps comes after its siblings. Code that tries them in
    order can then make it the "else", and needs no test for a missing or unseen value.
    """
    waiting: list[Edge] = []
    node, level = root, 0
    while True:
        if level != levels:
            children = list(zip(tree.children(node), branch_conditions(tree, node), strict=True))
            if gaps_last:
                children.sort(key=lambda child: child[1].gap_share == 1)
            waiting += (Edge(*child, level + 1, not place) for place, child in enumerate(children[::-1]))
        if not waiting:
            return
        yield (branch := waiting.pop())
        node, level = branch.node, branch.level


def sections(
    tree: Tree, levels: int, max_depth: int | None = None, gaps_last: bool = False
) -> Iterator[tuple[int, list[Edge]]]:
    """Each section's top node and branches. A split reached `levels` down starts a later section."""
    tops = deque([0])
    while tops:
        top = tops.popleft()
        left = tree.max_depth if max_depth is None else max_depth - int(tree.depth[top])
        section = list(branches(tree, top, min(levels, left), gaps_last))
        if left > levels:
            tops += (node for node, _, level, _ in section if level == levels and not tree.is_leaf(node))
        yield top, section


def paths(tree: Tree, first_match: bool = False) -> Iterator[tuple[int, list[Condition]]]:
    """Each node, depth first, with the merged conditions on the way to it.

    With `first_match` they hold only for rows that no earlier leaf took: each "else" is left out.
    """
    merged: list[list[Condition]] = [[]]
    yield 0, []
    for node, condition, level, is_last in branches(tree, gaps_last=first_match):
        merged[level:] = [merge([] if first_match and is_last else [condition], merged[level - 1])]
        yield node, merged[level]


def check_limits(max_depth: int | None, max_listed: int | None = None) -> None:
    for name, count, least in (("max_depth", max_depth, 0), ("max_listed", max_listed, 1)):
        if count is not None and not (hasattr(count, "__index__") and count >= least):
            raise TreewiseError(f"{option(name)} must be a whole number, {least} or more, not {count!r}.")
