"""A card is one node as it is drawn: its label set in lines, and the answer on the branch into it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from treewise.present.diagram import palette
from treewise.present.diagram.folding import Opened
from treewise.present.diagram.labels import MAX_LISTED, Labels
from treewise.present.diagram.palette import INK, MUTED
from treewise.present.diagram.typeset import TextLine, ems, wrap
from treewise.tree import wording
from treewise.tree.conditions import Condition
from treewise.words import amount, plural

SMALLEST_TYPE = 11
_TITLE_EMS, _CLASS_EMS, _ANSWER_EMS = 17, 12.5, 17
_CARD_MARGIN, _LEAST_WIDTH = 6, 88
PADDING, BAR_HEIGHT, BAR_ROW = 7, 7, 15
ANSWER_PADDING = 3

CardKind = Literal["question", "leaf", "folded", "empty"]


@dataclass(eq=False)
class Card:
    name: str
    kind: CardKind
    title: list[TextLine]
    notes: list[TextLine]
    bar: list[tuple[str, float]]  # colours and their shares
    colour: str
    rows: float
    tooltip: str = ""
    answer: list[TextLine] = field(default_factory=list)
    answer_tooltip: str = ""
    children: list["Card"] = field(default_factory=list)
    # Set by the layout, in points: the middles of the card and of its answer, with y growing downward,
    # and the spline of the branch that leads to it.
    middle: tuple[float, float] = (0, 0)
    answer_middle: tuple[float, float] = (0, 0)
    branch: list[tuple[float, float]] = field(default_factory=list)
    thickness: float = 0

    @cached_property
    def inner_width(self) -> int:
        return max(_LEAST_WIDTH, *(line.width + _CARD_MARGIN for line in self.title + self.notes))

    @cached_property
    def size(self) -> tuple[int, int]:
        height = sum(line.height for line in self.title + self.notes) + (BAR_ROW if self.bar else 0)
        return self.inner_width + 2 * PADDING + 2, height + 2 * PADDING + 2

    @cached_property
    def answer_size(self) -> tuple[int, int]:
        width = max((line.width for line in self.answer), default=0) + 2 * ANSWER_PADDING + 8
        return width, sum(line.height for line in self.answer) + 2 * ANSWER_PADDING + 2


def make_cards(
    labels: Labels, root: int, opened: Opened, remarks: dict[int, str] | None = None
) -> list[Card]:
    """The cards under `root`, parents before children.

    `remarks` adds a line to some nodes of a row's path, where the branches not taken go unmentioned.
    """
    tree = labels.tree
    made, rests = [(root, _card(labels, root, root in opened, remarks))], []
    for node, card in made:
        if node not in opened:
            continue
        conditions = labels.conditions(node)
        for child in opened[node]:
            below = _card(labels, child, child in opened, remarks)
            _add_answer(below, conditions[child - tree.first_child[node]])
            card.children.append(below)
            made.append((child, below))
        if remarks is None and len(opened[node]) < len(conditions):
            rests.append(_other_branches(labels, node, opened[node]))
            card.children.append(rests[-1])
    return [card for _, card in made] + rests


def _card(labels: Labels, node: int, is_open: bool, remarks: dict[int, str] | None) -> Card:
    tree, label = labels.tree, labels.node(node)
    kind: CardKind = "question" if is_open else "folded"
    facts = label.facts
    if tree.is_leaf(node):
        kind = "leaf" if tree.weight[node] else "empty"
    elif not is_open:
        facts = [
            *facts,
            *label.when_folded,
            f"{labels.leaves_below[node]:,.0f} leaves folded",
        ]
    if labels.node_ids or kind == "folded":
        facts = [*facts, f"node {node}"]
    notes = [TextLine(text, SMALLEST_TYPE, MUTED) for text in facts]
    if remarks and node in remarks:
        notes += [TextLine(text, 12, palette.ACCENT, True) for text in wrap(remarks[node], _TITLE_EMS)]
    width = _CLASS_EMS if tree.is_leaf(node) else _TITLE_EMS
    title = [TextLine(text, 13, INK, kind != "empty") for text in wrap(label.title, width)]
    totals = tree.true_totals[node]
    largest = np.argsort(-totals, kind="stable")[: MAX_LISTED if labels.classes else 0]
    counts = [
        f"{labels.classes[position]}: {amount(totals[position])}" for position in largest if totals[position]
    ]
    tooltip = "\n".join([f"Node {node}: {label.title}", *counts])
    return Card(f"n{node}", kind, title, notes, label.bar, label.colour, tree.rows[node], tooltip)


def _other_branches(labels: Labels, node: int, shown: list[int]) -> Card:
    """One card for the branches of a wide split that are not drawn."""
    tree = labels.tree
    hidden = np.setdiff1d(tree.children(node), shown)
    rows = float(tree.rows[hidden].sum())
    title = [TextLine(plural(len(hidden), "more branch", "more branches"), 13, MUTED, True)]
    notes = [TextLine(text, SMALLEST_TYPE, MUTED) for text in (plural(rows, "row"), *labels.pooled(hidden))]
    return Card(f"rest{node}", "folded", title, notes, [], palette.OTHER, rows, answer=[TextLine("…", 12)])


def _add_answer(card: Card, condition: Condition) -> None:
    for listed in range(MAX_LISTED, 0, -1):
        answer = wording.answer(condition, listed, brief=True)
        if ems(answer.main) <= 3.5 * _ANSWER_EMS:
            break
    card.answer_tooltip = wording.sentence(condition, 10 * MAX_LISTED)
    # A threshold is never broken or cut short.
    width = _ANSWER_EMS if condition.column.is_category else len(answer.main)
    card.answer = [TextLine(text, 12) for text in wrap(answer.main, width, MAX_LISTED + 1)]
    card.answer += [TextLine(text, SMALLEST_TYPE, MUTED) for text in wrap(answer.aside, _ANSWER_EMS) if text]
