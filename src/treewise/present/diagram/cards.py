"""A card for each drawn node: its words, its bar, and the answer that leads to it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import sqrt
from typing import Literal

import numpy as np

from treewise.present.diagram import palette
from treewise.present.diagram.folding import Opened
from treewise.present.diagram.palette import INK, MUTED
from treewise.present.diagram.typeset import Line, decimals_for, ems, rounded, wrap
from treewise.table.schema import show_value
from treewise.tree import wording
from treewise.tree.conditions import Condition, branch_conditions
from treewise.tree.nodes import Tree
from treewise.words import amount, percent, plural, printable_lines

MAX_LISTED = 6
_TITLE_EMS, _CLASS_EMS, _ANSWER_EMS, _PREFIX_EMS = 17, 12.5, 17, 7
_CARD_MARGIN, _LEAST_WIDTH = 6, 88
PADDING, BAR_HEIGHT, BAR_ROW = 7, 7, 15
ANSWER_PADDING = 3

Kind = Literal["question", "leaf", "folded", "empty"]


@dataclass(eq=False)
class Card:
    name: str
    kind: Kind
    title: list[Line]
    notes: list[Line]
    bar: list[tuple[str, float]]  # colours and their shares
    colour: str
    rows: float
    tooltip: str = ""
    answer: list[Line] = field(default_factory=list)
    answer_tooltip: str = ""
    children: list["Card"] = field(default_factory=list)
    # Set by the layout, in points, with y growing downward.
    x: float = 0
    top: float = 0
    bend_top: float = 0
    answer_y: float = 0
    bend_bottom: float = 0

    @cached_property
    def inner_width(self) -> int:
        return max(_LEAST_WIDTH, *(line.width + _CARD_MARGIN for line in self.title + self.notes))

    @property
    def width(self) -> int:
        return self.inner_width + 2 * PADDING + 2

    @property
    def height(self) -> int:
        text = sum(line.height for line in self.title + self.notes)
        return text + (BAR_ROW if self.bar else 0) + 2 * PADDING + 2

    @property
    def answer_width(self) -> int:
        return max((line.width for line in self.answer), default=0) + 2 * ANSWER_PADDING + 8

    @property
    def answer_height(self) -> int:
        return sum(line.height for line in self.answer) + 2 * ANSWER_PADDING + 2


def _split_answer(condition: Condition, max_listed: int | None) -> tuple[str, str]:
    """A branch's wording in two parts: its values, and the aside on gaps that is set in small type."""
    whole = wording.answer(condition, max_listed)
    values = wording.answer(replace(condition, gap_share=0.0), max_listed)
    if not values or not whole.startswith(values):
        return whole, ""
    return values, whole.removeprefix(values).strip().removeprefix("(").removesuffix(")")


class Dealer:
    """Makes the cards of one tree. `remarks` adds a line to some nodes."""

    def __init__(self, tree: Tree, remarks: dict[int, str]) -> None:
        self.tree, self.remarks = tree, remarks
        self.colours = palette.class_colours(tree)
        self.low, self.high = palette.value_range(tree)
        self.decimals = decimals_for(sqrt(tree.impurity[0]) or abs(self.high))
        # A bare 0 or 1 in a leaf would look like one more answer.
        coded = tree.classes and not isinstance(tree.classes[0], str) and ems(tree.target.name) <= _PREFIX_EMS
        self.leaf_prefix = f"{printable_lines(tree.target.name)} = " if coded else ""

    @cached_property
    def leaves_below(self) -> list[float]:
        leaves: list[float] = self.tree.sum_leaves(np.ones(self.tree.n_nodes)).tolist()
        return leaves

    def deal(self, root: int, opened: Opened, *, count_the_rest: bool) -> list[Card]:
        """The cards under `root`, parents before children."""
        tree = self.tree
        dealt = [(root, self._card(root, root in opened))]
        extra = []
        for node, card in dealt:
            if node not in opened:
                continue
            conditions = branch_conditions(tree, node)
            for child in opened[node]:
                below = self._card(child, child in opened)
                _label(below, conditions[child - tree.first_child[node]])
                card.children.append(below)
                dealt.append((child, below))
            if count_the_rest and len(opened[node]) < len(conditions):
                extra.append(self._rest(node, opened[node]))
                card.children.append(extra[-1])
        return [card for _, card in dealt] + extra

    def legend(self) -> list[tuple[str, str]]:
        """Each colour, and the class or the number that it stands for."""
        if self.tree.is_regression:
            values = np.linspace(self.low, self.high, len(palette.SCALE) if self.low < self.high else 0)
            decimals = decimals_for(self.high - self.low)
            return list(zip(palette.SCALE, (rounded(value, decimals) for value in values), strict=False))
        names = (printable_lines(show_value(label)) for label in self.tree.classes)
        keys = [key for key in zip(self.colours, names, strict=True) if key[0] != palette.OTHER]
        if rare := len(self.colours) - len(keys):
            keys.append((palette.OTHER, plural(rare, "rarer class", "rarer classes")))
        return keys

    def number(self, value: float) -> str:
        return rounded(value, self.decimals)

    def outcome(self, node: int) -> str:
        tree = self.tree
        return (
            wording.prediction_text(tree, node) if tree.is_regression else show_value(tree.prediction(node))
        )

    def _card(self, node: int, is_open: bool) -> Card:
        tree = self.tree
        kind: Kind = "question" if is_open else "folded"
        if tree.is_leaf(node):
            kind = "leaf" if tree.weight[node] else "empty"
            title, width = self.leaf_prefix + self.outcome(node), _CLASS_EMS
        else:
            title, width = tree.schema.names[tree.feature[node]], _TITLE_EMS
        notes = [Line(text, 11, MUTED) for text in self._facts(node, kind)]
        if node in self.remarks:
            notes += [Line(text, 12, palette.ACCENT, True) for text in wrap(self.remarks[node], _TITLE_EMS)]
        colour, bar = self._paint(node)
        lines = [Line(text, 13, INK, kind != "empty") for text in wrap(title, width)]
        return Card(f"n{node}", kind, lines, notes, bar, colour, tree.rows[node], self._tooltip(node, title))

    def _facts(self, node: int, kind: Kind) -> list[str]:
        tree = self.tree
        if kind == "empty":
            return ["no training rows"]
        facts = [plural(tree.rows[node], "row")]
        if tree.is_regression:
            spread = self.number(sqrt(tree.impurity[node]))
            facts[0] += f" · ± {spread}" if kind == "leaf" else f" · mean {self.number(tree.totals[node, 0])}"
        elif kind == "leaf":
            facts[0] += f" · {percent(tree.totals[node, tree.label[node]] / tree.weight[node], 0)}"
        if tree.is_weighted:
            facts.append(f"weight {amount(tree.weight[node])}")
        if kind == "folded":
            facts += [f"{self.leaves_below[node]:,.0f} leaves folded", f"node {node}"]
        return facts

    def _paint(self, node: int) -> tuple[str, list[tuple[str, float]]]:
        tree = self.tree
        if tree.is_regression:
            position = (tree.value[node, 0] - self.low) / (self.high - self.low or 1)
            colour, filled = palette.scale_colour(position), 0.04 + 0.96 * position
            return colour, [(colour, filled), (palette.TRACK, 1 - filled)] if tree.weight[node] else []
        shares: dict[str, float] = {}
        for present in np.flatnonzero(tree.totals[node]).tolist():
            colour = self.colours[present]
            shares[colour] = shares.get(colour, 0) + tree.totals[node, present] / tree.weight[node]
        return self.colours[tree.label[node]], sorted(
            shares.items(), key=lambda part: part[0] == palette.OTHER
        )

    def _tooltip(self, node: int, title: str) -> str:
        tree = self.tree
        largest = np.argsort(-tree.totals[node], kind="stable")[: MAX_LISTED if tree.classes else 0]
        counts = [
            f"{show_value(tree.classes[position])}: {amount(tree.totals[node, position])}"
            for position in largest
            if tree.totals[node, position]
        ]
        return "\n".join([f"Node {node}: {title}", *counts])

    def _rest(self, node: int, shown: list[int]) -> Card:
        """One card for the branches of a wide split that are not drawn."""
        hidden = int(self.tree.n_children[node]) - len(shown)
        rows = max(self.tree.rows[node] - self.tree.rows[shown].sum(), 0)
        title = [Line(plural(hidden, "more branch", "more branches"), 13, MUTED, True)]
        notes = [Line(plural(rows, "row"), 11, MUTED)]
        return Card(f"rest{node}", "folded", title, notes, [], palette.OTHER, rows, answer=[Line("…", 12)])


def _label(card: Card, condition: Condition) -> None:
    for listed in range(MAX_LISTED, 0, -1):
        values, aside = _split_answer(condition, listed)
        if ems(values) <= 3.5 * _ANSWER_EMS:
            break
    card.answer_tooltip = wording.sentence(condition, 10 * MAX_LISTED)
    # A threshold is never broken or cut short.
    width = _ANSWER_EMS if condition.column.is_category else len(values)
    card.answer = [Line(text, 12) for text in wrap(values, width, MAX_LISTED + 1)]
    card.answer += [Line(text, 9, MUTED) for text in wrap(aside, _ANSWER_EMS) if text]
