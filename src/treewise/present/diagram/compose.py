"""Put a diagram together: the placed cards, a heading and a legend."""

from dataclasses import dataclass
from math import isnan
from numbers import Integral
from typing import Any

import numpy as np

from treewise.errors import TreewiseError
from treewise.export.outline import check_limits
from treewise.present.diagram import folding, palette
from treewise.present.diagram.cards import MAX_LISTED, Card, Dealer
from treewise.present.diagram.layout import arrange
from treewise.present.diagram.typeset import Line, rounded, shorten, wrap
from treewise.table.schema import show_value
from treewise.tree import predict, wording
from treewise.tree.conditions import branch_conditions
from treewise.tree.nodes import Tree
from treewise.words import percent, plural

_LEAST_WIDTH, _MOST_WIDTH = 360, 1300
_PATHS_SHOWN = 20

Key = tuple[str, Line]  # a colour and what it stands for


@dataclass(frozen=True)
class Diagram:
    cards: list[Card]
    heading: list[Line]
    legend: list[Key]
    width: float  # the room for the heading and the legend

    @property
    def text(self) -> str:
        lines = [line for card in self.cards for line in card.title + card.notes + card.answer]
        return "".join(line.text for line in (*lines, *self.heading, *(line for _, line in self.legend)))


def compose(tree: Tree, *, max_depth: int | None, root: int, row: Any, fold: bool) -> Diagram:
    """With `fold`, a tree too large to read is cut down to its top."""
    if not isinstance(root, Integral) or not 0 <= root < tree.n_nodes:
        raise TreewiseError(f"There is no node {root!r}. This tree's nodes are 0 to {tree.n_nodes - 1}.")
    check_limits(max_depth, None)
    if row is None:
        dealer = Dealer(tree, {})
        opened = (folding.readable_part if fold else folding.every_branch)(tree, root, max_depth)
        cards = dealer.deal(root, opened, count_the_rest=True)
        captions = _captions(dealer, root, cards)
    elif root or max_depth is not None:
        raise TreewiseError("A row's path is drawn whole, from the root. Leave out root and max_depth.")
    else:
        dealer, cards, captions = _path(tree, row)
    arrange(cards)
    span = max(card.x + card.width / 2 for card in cards) - min(card.x - card.width / 2 for card in cards)
    width = min(max(span, _LEAST_WIDTH), _MOST_WIDTH)
    heading = [Line(text, 18, bold=True) for text in wrap(tree.target.name, width / 20)]
    for caption in [*captions, *_fills(tree)]:
        heading += [Line(text, 11, palette.MUTED) for text in wrap(caption, width / 11)]
    legend = [(colour, Line(shorten(name, width / 13), 12)) for colour, name in dealer.legend()]
    return Diagram(cards, heading, legend, width)


def size_text(tree: Tree) -> str:
    rows = plural(tree.rows[0], "training row")
    return f"{rows} · {plural(tree.n_leaves, 'leaf', 'leaves')} · depth {tree.max_depth:,}"


def _captions(dealer: Dealer, root: int, cards: list[Card]) -> list[str]:
    tree = dealer.tree
    captions = [size_text(tree)]
    if root:
        parent = int(tree.parent[root])
        last = wording.sentence(branch_conditions(tree, parent)[root - tree.first_child[parent]], MAX_LISTED)
        captions.append(f"The part under node {root}, at depth {tree.depth[root]:,}, where {last}")
    if any(card.kind == "folded" for card in cards):
        folded = dealer.leaves_below[root] - sum(card.kind in ("leaf", "empty") for card in cards)
        captions.append(f"Top levels only: {folded:,.0f} leaves are folded into the dashed grey boxes.")
    if tree.costs is not None:
        captions.append("Each leaf predicts the class of least expected cost.")
    return captions


def _fills(tree: Tree) -> list[str]:
    columns = [tree.schema.columns[feature] for feature in tree.used_features]
    fills = [f"{column.name} = {column.show(column.fill)}" for column in columns if column.fill is not None]
    more = f"; and {len(fills) - MAX_LISTED:,} more" if len(fills) > MAX_LISTED else ""
    return [f"Gaps count as: {'; '.join(fills[:MAX_LISTED])}{more}"] if fills else []


def _path(tree: Tree, row: Any) -> tuple[Dealer, list[Card], list[str]]:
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
    if len(leaves) > 1:
        remarks |= {int(leaves[part]): f"{percent(shares[part], 0)} of this row" for part in largest}
    dealer = Dealer(tree, remarks)
    predicted = predict.predict_encoded(tree, features)[0]
    outcome = (
        rounded(predicted, dealer.decimals + 2) if tree.is_regression else show_value(tree.classes[predicted])
    )
    captions = [f"One row's path. Prediction: {outcome}"]
    if len(leaves) > 1:
        shown = f" The {len(largest)} that get most of it are drawn." if len(largest) < len(leaves) else ""
        captions.append(f"Gaps spread the row over {len(leaves):,} leaves.{shown}")
    return dealer, dealer.deal(0, opened, count_the_rest=False), captions
