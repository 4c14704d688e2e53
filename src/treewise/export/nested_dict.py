"""The tree as the nested `{column: {value: subtree or label}}` that course code prints."""

from dataclasses import replace

from treewise.errors import TreewiseError
from treewise.export.outline import branches
from treewise.keywords import option
from treewise.tree import wording
from treewise.tree.conditions import Condition, Interval, branch_conditions
from treewise.tree.nodes import BLEND, Split, Tree

# Python parses brackets nested at most 200 deep, and each level opens two.
MAX_DEPTH = 90


def to_dict(tree: Tree, *, gaps: bool = False) -> str:
    """A Python literal. Comments say where a missing or unseen value goes.

    With `gaps` the literal says so too: each split gains the key None, with the key of the branch taken.
    """
    if tree.max_depth > MAX_DEPTH:
        raise TreewiseError(
            f"This tree is {tree.max_depth:,} levels deep, and Python cannot read a dict of more than "
            f"{MAX_DEPTH}. Use the python or the rules format."
        )
    if gaps and tree.blends:
        raise TreewiseError(
            "This tree sends a gap down every branch and averages the results, which a dict of labels cannot "
            f"do. Use the python format, or leave out {option('gaps')} for a dict of the rows that have none."
        )
    lines: list[str] = []
    open_splits: list[int] = []

    def start(node: int, key: str, comments: list[str]) -> None:
        if tree.is_leaf(node):
            text = f"{tree.prediction(node)!r}{',' if node else ''}"
        else:
            name = tree.schema.names[tree.feature[node]]
            text = f"{{{name!r}: {{"
            if tree.missing_branch[node] == BLEND:
                comments.append(
                    f"if {wording.name_text(name)} has no key here, the model blends all the branches"
                )
        comment = f"  # {'; '.join(comments)}" if comments else ""
        lines.append(f"{'    ' * len(open_splits)}{key}{text}{comment}")
        if not tree.is_leaf(node):
            open_splits.append(node)

    def close_to(level: int) -> None:
        while len(open_splits) > level:
            node, route = open_splits.pop(), ""
            if gaps:
                route = (
                    f", None: {_key(tree, node, branch_conditions(tree, node)[tree.missing_branch[node]])}"
                )
            lines.append(f"{'    ' * len(open_splits)}}}{route}}}{',' if node else ''}")

    start(0, "", [])
    for node, condition, level, _ in branches(tree):
        close_to(level)
        start(node, f"{_key(tree, open_splits[-1], condition)}: ", _gap_comment(condition))
    close_to(0)
    return "\n".join(lines) + "\n"


def _key(tree: Tree, node: int, condition: Condition) -> str:
    if not condition.takes_values:
        return "None"
    if isinstance(condition, Interval):
        return repr(wording.answer(replace(condition, gap_share=0.0)))
    values = tuple(map(condition.column.decode, condition.codes))
    return repr(values[0] if tree.split[node] == Split.MULTIWAY else values)


def _gap_comment(condition: Condition) -> list[str]:
    if condition.gap_share < 1:
        return []
    name = wording.name_text(condition.column.name)
    return [f"{'also ' if condition.takes_values else ''}if {name} is {wording.gap_words(condition)}"]
