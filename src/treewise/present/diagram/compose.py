"""Put a diagram together: the placed cards, a heading and a legend."""

from collections.abc import Iterator
from dataclasses import dataclass
from heapq import heappop, heappush
from math import isnan
from typing import Any, Literal

import numpy as np

from treewise.errors import TreewiseError
from treewise.export.outline import check_limits
from treewise.export.text import tree_notes
from treewise.keywords import option
from treewise.present.diagram import folding, palette
from treewise.present.diagram.cards import SMALLEST_TYPE, Card, make_cards
from treewise.present.diagram.labels import MAX_LISTED, ByClass, Labels
from treewise.present.diagram.layout import arrange
from treewise.present.diagram.typeset import TextLine, rounded, shorten, wrap
from treewise.tree import predict, wording
from treewise.tree.integrity import checked_node
from treewise.tree.nodes import Tree
from treewise.words import percent, plural

_LEAST_WIDTH, _MOST_WIDTH = 360, 1300
_PATHS_SHOWN = 20
_MOST_ACROSS, _MOST_SIBLINGS = 4, 12  # the branches of one split that fit across a sheet, and down it

Direction = Literal["down", "right"]
Key = tuple[str, TextLine]  # a colour and what it stands for


@dataclass(frozen=True)
class Diagram:
    cards: list[Card]
    heading: list[TextLine]
    legend: list[Key]
    width: float  # the room for the heading and the legend
    direction: Direction = "down"

    @property
    def text(self) -> str:
        lines = [line for card in self.cards for line in card.title + card.notes + card.answer]
        return "".join(line.text for line in (*lines, *self.heading, *(line for _, line in self.legend)))


def compose(
    tree: Tree,
    *,
    fold: bool,
    max_depth: int | None = None,
    root: int = 0,
    row: Any = None,
    direction: Direction = "down",
    class_names: ByClass = None,
    colours: ByClass = None,
    node_ids: bool = False,
) -> Diagram:
    """With `fold`, a tree too large to read is cut down to its top. `plot_tree` describes the options."""
    checked_node(tree, root)
    if direction not in ("down", "right"):
        raise TreewiseError(f"{option('direction')} must be 'down' or 'right', not {direction!r}.")
    check_limits(max_depth, None)
    labels = Labels(tree, class_names, colours, node_ids)
    if row is None:
        opened = (folding.readable_part if fold else folding.every_branch)(tree, root, max_depth)
        cards = make_cards(labels, root, opened)
        captions = _captions(labels, root, cards)
    elif root or max_depth is not None:
        raise TreewiseError("A row's path is drawn whole, from the root. Leave out root and max_depth.")
    else:
        cards, captions = _path(labels, row)
    width = min(max(arrange(cards, direction == "right")[0], _LEAST_WIDTH), _MOST_WIDTH)
    heading = [TextLine(text, 18, bold=True) for text in wrap(tree.target.name, width / 20)]
    for caption in [*captions, *tree_notes(tree)]:
        heading += [
            TextLine(text, SMALLEST_TYPE, palette.MUTED) for text in wrap(caption, width / SMALLEST_TYPE, 6)
        ]
    legend = [(colour, TextLine(shorten(name, width / 13), 12)) for colour, name in labels.legend()]
    return Diagram(cards, heading, legend, width, direction)


def parts(labels: Labels, width: float, height: float) -> Iterator[tuple[int, Diagram]]:
    """The whole tree in diagrams of at most this size, each with its top node. The most rows come first."""
    tree = labels.tree
    # A sheet is taller than it is wide, so splits of many branches go down it.
    sideways = bool(tree.n_children.max() > _MOST_ACROSS)

    def fits(top: int, opened: folding.Opened) -> bool:
        across, down = arrange(make_cards(labels, top, opened), sideways)
        return across <= width and down <= height

    waiting = [(0.0, 0, list(tree.children(0)))]
    while waiting:
        _, top, branches = heappop(waiting)
        taken = min(len(branches), _MOST_SIBLINGS)
        while taken > 1 and not fits(top, {top: branches[:taken]}):
            taken -= 1
        if rest := branches[taken:]:
            heappush(waiting, (-tree.rows[rest].sum(), top, rest))
        opened, tips = {top: branches[:taken]} if taken else {}, branches[:taken]
        while tips := sorted((tip for tip in tips if not tree.is_leaf(tip)), key=tree.rows.__getitem__):
            node = tips.pop()
            children = list(tree.children(node))
            if len(children) <= _MOST_SIBLINGS and fits(top, opened | {node: children}):
                opened[node] = children
                tips += children
            else:
                heappush(waiting, (-tree.rows[node], node, children))
        cards = make_cards(labels, top, opened)
        yield top, Diagram(cards, [], [], arrange(cards, sideways)[0], "right" if sideways else "down")


def size_text(tree: Tree) -> str:
    rows = plural(tree.rows[0], "training row")
    return f"{rows} · {plural(tree.n_leaves, 'leaf', 'leaves')} · depth {tree.max_depth:,}"


def _captions(labels: Labels, root: int, cards: list[Card]) -> list[str]:
    tree = labels.tree
    captions = [size_text(tree)]
    if root:
        parent = int(tree.parent[root])
        last = wording.sentence(
            labels.conditions(parent)[root - tree.first_child[parent]], MAX_LISTED, brief=True
        )
        captions.append(f"The part under node {root}, at depth {tree.depth[root]:,}, where {last}")
    if any(card.kind == "folded" for card in cards):
        folded = labels.leaves_below[root] - sum(card.kind in ("leaf", "empty") for card in cards)
        captions.append(f"Top levels only: {folded:,.0f} leaves are folded into the dashed grey boxes.")
    return captions


def _path(labels: Labels, row: Any) -> tuple[list[Card], list[str]]:
    tree = labels.tree
    features = predict.features_for(tree, row)
    if features.n_rows != 1:
        raise TreewiseError(
            f"A path is drawn for one row, and the table has {features.n_rows:,}. Pass X[:1]."
        )
    _, leaves, shares = map(np.concatenate, zip(*predict.visits(tree, features), strict=True))
    largest = np.argsort(-shares, kind="stable")[:_PATHS_SHOWN]
    opened = folding.paths_to(tree, leaves[largest].tolist())
    remarks = {}
    for node in opened:
        column = tree.schema.columns[tree.feature[node]]
        value = float(features.column(int(tree.feature[node]))[0])
        gap = "an unseen value" if column.name in features.unseen else "missing"
        remarks[node] = f"this row: {gap if isnan(value) else column.show(value)}"
    predicted = predict.predict_encoded(tree, features)[0]
    outcome = labels.classes[predicted] if labels.classes else rounded(predicted, labels.decimals + 2)
    captions = [f"One row's path. Prediction: {outcome}"]
    if len(leaves) > 1:
        remarks |= {int(leaves[part]): f"{percent(shares[part], 0)} of this row" for part in largest}
        shown = f" The {len(largest)} that get most of it are drawn." if len(largest) < len(leaves) else ""
        captions.append(f"Gaps spread the row over {len(leaves):,} leaves.{shown}")
    return make_cards(labels, 0, opened, remarks), captions
