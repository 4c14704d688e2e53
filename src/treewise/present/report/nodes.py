"""The words and figures of each node that the report holds: its card, its rule and its row of figures."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from treewise.arrays import Floats
from treewise.learn.dataset import Dataset
from treewise.learn.refit import leaf_rows
from treewise.present.diagram.labels import MAX_LISTED, Labels
from treewise.present.document import Row, Table
from treewise.tree import wording
from treewise.tree.conditions import Condition, merge
from treewise.tree.nodes import Tree
from treewise.words import amount, percent, times

MOST_NODES = 10_000
PRINTED_CATEGORIES = 100


class Measure(NamedTuple):
    """A figure that every node has. It is a column of the rules, and a line of a node's panel."""

    name: str
    meaning: str
    values: Floats  # NaN where it is undefined
    show: Callable[[float], str]

    def text(self, value: float) -> str:
        return "-" if value != value else self.show(value)


class HeldOut(NamedTuple):
    rows: Floats  # at each node
    observed: Floats  # their share in each class, or their mean target; NaN without rows


def _held_out(tree: Tree, data: Dataset) -> HeldOut:
    found = leaf_rows(tree, data.with_weight().with_classes(tree.target))

    def by_node(amounts: Floats) -> Floats:
        return tree.sum_subtrees(np.bincount(found.leaf, amounts, tree.n_nodes))

    if tree.classes:  # a row of a class that training never saw counts only in the whole
        cells = found.leaf * len(tree.classes) + np.maximum(found.y, 0)
        at_leaves = np.bincount(cells, found.weight * (found.y >= 0), tree.totals.size)
        sums = tree.sum_subtrees(at_leaves.reshape(tree.totals.shape))
    else:
        sums = by_node(found.weight * found.y)[:, None]
    weight = by_node(found.weight)[:, None]
    return HeldOut(by_node(found.share), sums / np.where(weight > 0, weight, np.nan))


class ReportNodes:
    """A tree's nodes or, if it has over MOST_NODES, those with the most rows."""

    def __init__(self, labels: Labels, held_out: Dataset | None) -> None:
        self.labels, self.held_out = labels, None if held_out is None else _held_out(labels.tree, held_out)
        tree = self.tree = labels.tree
        self.branches: dict[int, Condition] = {}  # the condition on the way into each node
        self.rules: dict[int, list[Condition]] = {0: []}
        largest = set(np.argsort(-tree.rows, kind="stable")[:MOST_NODES].tolist())
        self.numbers = [0]
        for node in self.numbers:
            for child, condition in zip(tree.children(node), labels.conditions(node), strict=True):
                if child in largest:
                    self.numbers.append(child)
                    self.branches[child], self.rules[child] = condition, merge([condition], self.rules[node])

    @cached_property
    def leaves(self) -> list[int]:
        """Those with the most training rows first."""
        return sorted(filter(self.tree.is_leaf, self.numbers), key=lambda leaf: -self.tree.rows[leaf])

    @cached_property
    def measures(self) -> list[Measure]:
        return list(self._measures())

    def _measures(self) -> Iterator[Measure]:
        tree, number, nodes = self.tree, self.labels.number, np.arange(self.tree.n_nodes)
        own = np.where(tree.weight[:, None] > 0, tree.own_value, np.nan)
        is_smoothed = tree.is_smoothed or tree.direction.any()
        typical, positive = tree.loss.value_name, tree.target.positive

        def share(value: float) -> str:
            return percent(value, 0)

        yield Measure("Rows", "how many training rows come here", tree.rows, amount)
        yield Measure(
            "Support", "their share of all training rows", tree.true_weight / tree.true_weight[0], share
        )
        if positive is not None:
            title, rate = self.labels.classes[positive], own[:, positive]
            yield Measure("Rate", f"the share of those rows that are {title}", rate, percent)
            yield Measure("Lift", "that rate over the rate in all rows", rate / (rate[0] or np.nan), times)
            if is_smoothed:
                meaning = "the rate after smoothing, which is what the model gives a new row"
                yield Measure("Probability", meaning, tree.value[:, positive], percent)
        elif tree.classes:
            meaning = "the share of those rows that have the predicted class"
            yield Measure("Confidence", meaning, own[nodes, tree.label], share)
            if is_smoothed:
                meaning = "the confidence after smoothing, which is what the model gives a new row"
                yield Measure("Probability", meaning, tree.value[nodes, tree.label], share)
        else:
            if is_smoothed:
                yield Measure(
                    typical.capitalize(), "those rows' own value, before smoothing", own[:, 0], number
                )
        if tree.is_regression and self.labels.shows_spread:
            meaning = f"how far they typically lie from their {typical} (the {tree.loss.spread_name})"
            yield Measure(
                "Spread",
                meaning,
                np.where(tree.rows > 1, tree.spread, np.nan),
                lambda value: f"± {number(value)}",
            )
        if self.held_out:
            yield Measure(
                "Held-out rows", "rows that come here but were not learned from", self.held_out.rows, amount
            )
            observed = self.held_out.observed[nodes, tree.label]
            if positive is not None:
                yield Measure(
                    "Held-out rate", "the rate among them", self.held_out.observed[:, positive], percent
                )
            elif tree.classes:
                yield Measure(
                    "Held-out right", "the share of them that have the predicted class", observed, share
                )
            else:
                yield Measure("Held-out mean", "their mean true value", observed, number)

    def premise(self, node: int, joint: str = " AND ", max_listed: int = PRINTED_CATEGORIES) -> str:
        return (
            joint.join(wording.clause(test, max_listed, brief=True) for test in self.rules[node]) or "always"
        )

    def rules_table(self, limit: int) -> Table:
        rows = [
            Row(
                [
                    self.premise(leaf),
                    self.labels.prediction(leaf),
                    *(one.text(one.values[leaf]) for one in self.measures),
                ]
            )
            for leaf in self.leaves[:limit]
        ]
        return Table(
            ["If", "Then", *(one.name for one in self.measures)], rows, "<<" + ">" * len(self.measures)
        )

    def worded(self, node: int) -> dict[str, Any]:
        """What the page's script shows of a node. Empty entries are left out."""
        words: dict[str, Any] = self.labels.node(node)._asdict()
        words["bar"] = [(colour, round(share, 3)) for colour, share in words["bar"]]
        if not self.tree.is_leaf(node):
            words["prediction"] = self.labels.prediction(node)
        if node:
            condition, rule, above = (
                self.branches[node],
                self.rules[node],
                self.rules[int(self.tree.parent[node])],
            )
            # A rule differs from its parent's in one clause, so that is all that is sent.
            place = next((at for at, test in enumerate(above) if test is not rule[at]), len(above))
            words["answer"] = _short_and_full(wording.answer, condition)
            words["clause"] = [place, _short_and_full(wording.clause, rule[place])]
            if condition.column.whole:
                words["exact"] = wording.answer(condition).main
        return {key: value for key, value in words.items() if value}


def _short_and_full(word: Callable[..., wording.Phrase], condition: Condition) -> list[str]:
    """The main words and the aside; then, if a list in them is cut short, the two in full."""
    short = word(condition, MAX_LISTED, brief=True)
    full = word(condition, brief=True) if condition.column.is_category else short
    return [short.main, short.aside, *([full.main, full.aside] if full != short else [])]
