"""The tree as indented text."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from treewise.export.outline import check_limits, sections
from treewise.tree import wording
from treewise.tree.nodes import BLEND, Tree
from treewise.words import percent

# Deeper levels continue in a section of their own, or the guides alone would fill the screen.
_LEVELS = 24
_LEVELS_LISTED = 12
ARROW = " → "


@dataclass(frozen=True)
class TreeLine:
    """One line of the text, in the parts that a terminal may colour."""

    node: int
    guide: str  # "│  ├─ "
    condition: str  # "Island = Dream"; a heading on a section's first line
    outcome: str  # the prediction, where the line ends a path; otherwise ""
    detail: str  # "(150 rows, 97% correct)"

    def __str__(self) -> str:
        return f"{self.guide}{self.condition}{ARROW if self.outcome else ''}{self.outcome}  {self.detail}"


def to_text(
    tree: Tree, *, max_depth: int | None = None, max_listed: int | None = None, node_ids: bool = False
) -> str:
    """The tree down to `max_depth`, naming at most `max_listed` categories on a line, and its notes."""
    lines = [*map(str, tree_lines(tree, max_depth, max_listed, node_ids))]
    if notes := tree_notes(tree):
        lines += "", *notes
    return "\n".join(lines) + "\n"


def tree_lines(
    tree: Tree, max_depth: int | None = None, max_listed: int | None = None, node_ids: bool = False
) -> Iterator[TreeLine]:
    """A line for each node. Show `tree_notes` with them: they say what the lines leave out."""
    check_limits(max_depth, max_listed)

    def line(node: int, guide: str, condition: str, continues: bool = False) -> TreeLine:
        condition = f"[{node}] {condition}" if node_ids else condition
        if tree.is_leaf(node):
            return TreeLine(
                node, guide, condition, wording.prediction_text(tree, node), f"({support(tree, node)})"
            )
        detail = held(tree, node)
        if tree.by_hand[node]:
            detail += f"; split {wording.BY_HAND}"
        if tree.depth[node] == max_depth:
            detail += folded(tree, node)
        elif continues:
            detail += f"; continued at node {node}"
        return TreeLine(node, guide, condition, "", f"({detail})")

    for top, section in sections(tree, _LEVELS, max_depth):
        yield line(top, "", f"Node {top}" if top else wording.name_text(tree.target.name))
        guides = [""]
        for node, condition, level, is_last in section:
            guides[level:] = [guides[level - 1] + ("   " if is_last else "│  ")]
            if tree.missing_branch[tree.parent[node]] == BLEND and condition.takes_values:
                condition = replace(condition, gap_share=0.0)  # one note says it for every line
            guide = guides[level - 1] + ("└─ " if is_last else "├─ ")
            yield line(node, guide, wording.sentence(condition, max_listed, brief=True), level == _LEVELS)


def folded(tree: Tree, node: int) -> str:
    """The outcome of a split whose branches are left out, and its size."""
    if tree.target.positive is not None:
        outcome = ""  # `held` gives it
    elif tree.classes:
        outcome = f", {percent(confidence(tree, node), 0)} {wording.prediction_text(tree, node)}"
    else:
        outcome = f", {tree.loss.value_name} {wording.number_text(tree, tree.own_value[node, 0])}"
    return f"{outcome}; {sum(map(tree.is_leaf, tree.walk(node))):,} leaves not shown"


def held(tree: Tree, node: int) -> str:
    """A node's training rows, and their rate of the class of interest."""
    return ", ".join([wording.rows_text(tree, node), *wording.rate_texts(tree, node)])


def support(tree: Tree, node: int) -> str:
    """The training rows behind a node's prediction, and its rate or how many of them it gets right."""
    if not tree.weight[node]:
        return "no rows: predicts as its parent does"
    rows = wording.rows_text(tree, node)
    if not tree.classes:
        own = wording.number_text(tree, tree.own_value[node, 0])
        return (
            rows
            if own == wording.prediction_text(tree, node)
            else f"{rows}, {wording.moved_word(tree)} from {own}"
        )
    outcome = wording.rate_texts(tree, node) or [f"{percent(confidence(tree, node), 0)} correct"]
    return ", ".join([rows, *outcome, *wording.smoothed_to(tree, node)])


def confidence(tree: Tree, node: int) -> float:
    """The part of a node's training weight that has the class it predicts."""
    return min(float(tree.own_value[node, tree.label[node]]), 1.0)


def tree_notes(tree: Tree) -> list[str]:
    """What a reader needs, beyond the conditions, to predict as the model does."""
    notes = list(wording.value_notes(tree))
    if (~tree.gaps_seen & (tree.n_children > 0) & (tree.missing_branch != BLEND)).any():
        notes.append(wording.FALLBACK_NOTE)
    if tree.blends:
        notes.append(
            "A missing or unseen value that no branch takes goes down all of them, in proportion to their "
            "training weight, and the results are averaged."
        )
    columns = [tree.schema.columns[feature] for feature in tree.used_features]
    if fills := [
        f"{wording.name_text(column.name)} = {wording.value_text(column, column.fill)}"
        for column in columns
        if column.fill is not None
    ]:
        notes.append(f"Missing values count as: {', '.join(fills)}.")
    if orders := [wording.order_text(column, _LEVELS_LISTED) for column in columns if column.ordered]:
        notes.append(f"From low to high, {'; '.join(orders)}.")
    if tree.costs is not None:
        notes.append("Each prediction is the class of least expected cost, which may not be the commonest.")
    if tree.class_weights is not None:
        notes.append("Class weights decide each prediction. The rates shown are true ones, not reweighted.")
    if tree.shrinkage and tree.n_nodes > 1:
        what = "probabilities are" if tree.classes else "number is"
        notes.append(
            f"Smoothing: each leaf's {what} pulled toward its parent's, the more so the fewer its rows "
            f"(shrinkage {tree.shrinkage:.3g})."
        )
    elif tree.prior and any(wording.smoothed_to(tree, node) for node in tree.walk() if tree.is_leaf(node)):
        notes.append(
            "Smoothed: the probability that a leaf gives a new row, allowing for how few rows it has."
        )
    return notes
