"""What each node says, and in which colours. The picture and the report both take their words from here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from treewise.arrays import Ints
from treewise.errors import TreewiseError
from treewise.keywords import option
from treewise.present.diagram import palette
from treewise.present.diagram.typeset import decimals_for, rounded, shorten
from treewise.table.schema import Target, show_value
from treewise.tree import wording
from treewise.tree.conditions import branch_conditions
from treewise.tree.nodes import Tree
from treewise.words import percent, plural

MAX_LISTED = 6
_TARGET_EMS, _CLASS_EMS = 12, 18

# A value for each class in order, or for some classes by label.
ByClass = Sequence[str] | Mapping[Any, str] | None


class NodeLabel(NamedTuple):
    title: str  # a leaf's prediction, or the column that a split tests
    facts: list[str]
    when_folded: list[str]  # more facts, for a split whose branches are not drawn
    colour: str
    bar: list[tuple[str, float]]  # colours and their shares


def by_class(target: Target, given: ByClass, keyword: str) -> dict[int, str]:
    """The values `given`, by position in the classes."""
    if given is None:
        return {}
    labels = [show_value(label) for label in target.classes]
    if not labels:
        raise TreewiseError(f"{option(keyword)} is for a tree of classes, and this one predicts numbers.")
    known = f"The classes are {', '.join(labels[:20])}{', …' if labels[20:] else ''}."
    if not isinstance(given, Mapping):
        if isinstance(given, str) or not np.iterable(given) or len(given) != len(labels):
            raise TreewiseError(f"{option(keyword)} needs one entry for each class, in sorted order. {known}")
        return dict(zip(target.sorted_classes, map(str, given), strict=True))
    for label in given:
        if show_value(label) not in labels:
            raise TreewiseError(f"{option(keyword)} names {label!r}, which is not a class. {known}")
    return {labels.index(show_value(label)): str(value) for label, value in given.items()}


class Labels:
    def __init__(
        self, tree: Tree, class_names: ByClass = None, colours: ByClass = None, node_ids: bool = False
    ) -> None:
        self.tree, self.node_ids = tree, node_ids
        target = replace(tree.target, name=shorten(tree.target.name, _TARGET_EMS))
        own = by_class(tree.target, class_names, "class_names")
        self.classes = [
            own.get(at, wording.class_title(target, label)) for at, label in enumerate(tree.classes)
        ]
        self.conditions = cache(partial(branch_conditions, tree))
        self.colours = palette.class_colours(tree, by_class(tree.target, colours, "colours"))
        self.low, self.high = float(tree.value.min()), float(tree.value.max())
        self.decimals = decimals_for(
            (tree.value[0, 0] if tree.target.exposure else tree.spread[0]) or abs(self.high)
        )

    @property
    def shows_spread(self) -> bool:
        """A ± would mislead beside a rate or a quantile."""
        return not (self.tree.target.exposure or self.tree.loss.name == "quantile")

    @cached_property
    def leaves_below(self) -> list[float]:
        leaves: list[float] = self.tree.sum_leaves(np.ones(self.tree.n_nodes)).tolist()
        return leaves

    def number(self, value: float) -> str:
        return rounded(value, self.decimals)

    def prediction(self, node: int) -> str:
        tree = self.tree
        return self.classes[tree.label[node]] if self.classes else wording.prediction_text(tree, node)

    def legend(self) -> list[tuple[str, str]]:
        """Each colour, and the class or the number that it stands for."""
        if not self.classes:
            values = np.linspace(self.low, self.high, len(palette.SCALE) if self.low < self.high else 0)
            decimals = decimals_for(self.high - self.low)
            return list(zip(palette.SCALE, (rounded(value, decimals) for value in values), strict=False))
        keys = [key for key in zip(self.colours, self.classes, strict=True) if key[0] != palette.OTHER]
        if rare := len(self.colours) - len(keys):
            keys.append((palette.OTHER, plural(rare, "rarer class", "rarer classes")))
        return keys

    def node(self, node: int) -> NodeLabel:
        tree = self.tree
        is_leaf = tree.is_leaf(node)
        title = self.prediction(node) if is_leaf else tree.schema.names[tree.feature[node]]
        label = (self._class_label if self.classes else self._number_label)(node, title, is_leaf)
        if not tree.weight[node]:
            return label._replace(facts=["no training rows"], bar=[])
        if tree.is_weighted:
            label.facts.append(wording.weight_text(tree, node))
        if tree.by_hand[node]:
            label.facts.append(wording.BY_HAND)
        return label

    def pooled(self, nodes: Ints) -> list[str]:
        """The outcome of several nodes' training rows taken together."""
        tree = self.tree
        if not (weight := tree.true_weight[nodes].sum()):
            return []
        if not self.classes:
            return [f"predicts {self.number(tree.value[nodes, 0] @ tree.weight[nodes] / weight)} on average"]
        shares = tree.true_totals[nodes].sum(axis=0) / weight
        if (positive := tree.target.positive) is not None:
            return [f"{percent(shares[positive])} {shorten(self.classes[positive], _CLASS_EMS)}"]
        return [f"{percent(shares.max(), 0)} {shorten(self.classes[shares.argmax()], _CLASS_EMS)}"]

    def _class_label(self, node: int, title: str, is_leaf: bool) -> NodeLabel:
        tree = self.tree
        predicted, shares = tree.label[node], tree.own_value[node]
        parts: dict[str, float] = {}
        for present in shares.nonzero()[0].tolist():
            parts[self.colours[present]] = parts.get(self.colours[present], 0) + float(shares[present])
        bar = sorted(parts.items(), key=lambda part: part[0] == palette.OTHER)
        facts, agreeing, when_folded = [plural(tree.rows[node], "row")], percent(shares[predicted], 0), []
        if (positive := tree.target.positive) is not None:
            facts += wording.rate_texts(tree, node, shorten(self.classes[positive], _CLASS_EMS))
            facts += wording.smoothed_to(tree, node) if is_leaf else []
        elif is_leaf:
            facts[0] += f" · {agreeing}"
            facts += wording.smoothed_to(tree, node)
        else:
            when_folded = [f"{agreeing} {shorten(self.classes[predicted], _CLASS_EMS)}"]
        return NodeLabel(title, facts, when_folded, self.colours[predicted], bar)

    def _number_label(self, node: int, title: str, is_leaf: bool) -> NodeLabel:
        tree = self.tree
        value, own = float(tree.value[node, 0]), self.number(tree.own_value[node, 0])
        facts = [plural(tree.rows[node], "row")]
        if not is_leaf:
            facts[0] += f" · {wording.value_word(tree)} {own}"
        elif tree.rows[node] > 1 and self.shows_spread:
            facts[0] += f" · ± {self.number(tree.spread[node])}"
        if is_leaf and self.number(value) != own:
            facts.append(f"{wording.moved_word(tree)} from {own}")
        position = (value - self.low) / (self.high - self.low or 1)
        colour, filled = palette.scale_colour(round(position, 2)), 0.04 + 0.96 * position
        return NodeLabel(title, facts, [], colour, [(colour, filled), (palette.TRACK, 1 - filled)])
