"""What a node's panel says of its split: how the column is spread on each side, and its closest rivals.

Each is a list of lines, and a line is a name, a remark and a figure. A rival on a column that the tree never
tests is given by name and gain alone, since its threshold or categories would be that column's values.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from treewise.arrays import Floats, Ints
from treewise.engine.assemble import loss_rules
from treewise.engine.layout import SHORT, Rules
from treewise.engine.shard import Sample
from treewise.engine.source import LocalSource
from treewise.engine.working import Growth
from treewise.errors import TreewiseError
from treewise.learn.dataset import Dataset
from treewise.learn.rivals import leading_splits
from treewise.present.diagram.labels import MAX_LISTED
from treewise.present.report.nodes import ReportNodes
from treewise.table.conform import conform
from treewise.table.encode import Features
from treewise.table.schema import Column, Schema
from treewise.tree import wording
from treewise.tree.conditions import branch_conditions
from treewise.tree.nodes import Split, Tree
from treewise.tree.predict import features_for, visits
from treewise.words import amount, percent, plural

# Together these keep the work to about a second, whatever the table and the tree.
_MOST_SPLITS = 300
_MOST_CELLS = 500_000  # of the table; a larger one is sampled
_LEAST_ROWS = 1_000
_CELLS_SEARCHED = 8_000_000

_RIVALS = 3
_BINS = 20
_MOST_BRANCHES = 8

PanelLine = tuple[str, str, str]


def split_details(
    nodes: ReportNodes, grown_on: Dataset | None, held_out: Dataset | None
) -> tuple[dict[int, Any], str]:
    """The details of the largest splits, from the training rows if they are given, and a note on them."""
    tree, data = nodes.tree, held_out if grown_on is None else grown_on
    if data is None or tree.n_nodes == 1:
        return {}, ""
    data = data.with_weight()
    rows = f"the {plural(len(data), 'held-out row' if grown_on is None else 'training row')}"
    if len(data) > (limit := max(_MOST_CELLS // len(tree.schema.columns), _LEAST_ROWS)):
        data = data.take(np.sort(np.random.default_rng(0).choice(len(data), limit, replace=False)))
        rows = f"a random {limit:,} of {rows}"
    offered = _offered_columns(tree, data)
    if grown_on is not None and offered and offered.schema.names == tree.schema.names:
        unfilled = tuple(replace(column, fill=None) for column in tree.schema.columns)
        routed = _Routed(tree, conform(offered.features, replace(tree.schema, columns=unfilled)))
    else:
        routed = _Routed(tree, features_for(tree, data.X))
    splits = sorted(
        (node for node in nodes.numbers if not tree.is_leaf(node)), key=lambda node: -tree.rows[node]
    )
    details, cells = {}, 0
    for node in splits[:_MOST_SPLITS]:
        positions, shares = routed.at(node)
        if cells > _CELLS_SEARCHED:
            break
        cells += len(positions) * len(tree.schema.columns)
        details[node] = _spread(nodes, routed, node)
        if offered and len(positions) > 1:
            weights = shares if data.weights is None else shares * data.weights[positions]
            sample = Sample(
                positions, data.y[positions], None if (weights == 1).all() else weights, tree.blends
            )
            details[node]["rivals"] = list(
                _rivals(
                    tree,
                    node,
                    Growth(offered, data.target, sample, _rules(tree, data)),
                )
            )
    some = f", for the {len(details):,} largest splits only" if len(details) < len(splits) else ""
    measure = tree.loss.impurity_name.partition(",")[0]
    return details, (
        f"Sides and rivals are worked out on {rows}{some}. A gain is the share of the node's {measure} (how "
        "mixed it is) that a column's best split removes. A tree may pass over a gain that could be luck."
    )


class _Routed:
    """Which rows reach each node."""

    def __init__(self, tree: Tree, features: Features) -> None:
        self.features = features
        row, leaf, share = map(np.concatenate, zip(*visits(tree, features), strict=True))
        # With the leaves in reading order, the visits under any one node lie together.
        n_leaves = tree.sum_leaves(np.ones(tree.n_nodes)).astype(np.int64)
        before, first = np.cumsum(n_leaves) - n_leaves, np.zeros(tree.n_nodes, np.int64)
        for level in tree.levels[1:]:
            parents = tree.parent[level]
            first[level] = first[parents] + before[level] - before[tree.first_child[parents]]
        order = np.argsort(first[leaf], kind="stable")
        self._start, self._stop = np.searchsorted(first[leaf][order], [first, first + n_leaves])
        self._row, self._share = row[order], share[order]

    def at(self, node: int) -> tuple[Ints, Floats]:
        """The rows, and how much of each gets there."""
        under = slice(self._start[node], self._stop[node])
        rows, place = np.unique(self._row[under], return_inverse=True)
        return rows, np.bincount(place, self._share[under]).astype(float).round(12)


def _spread(nodes: ReportNodes, routed: _Routed, node: int) -> dict[str, Any]:
    tree, feature = nodes.tree, int(nodes.tree.feature[node])
    column, values = tree.schema.columns[feature], routed.features.column(feature)
    lines, sides = [], []
    largest = sorted(tree.children(node), key=lambda child: -tree.rows[child])[:_MOST_BRANCHES]
    for child in sorted(nodes.branches.keys() & largest):
        rows, shares = routed.at(child)
        is_gap = np.isnan(here := values[rows])
        sides.append(np.sort(here[~is_gap]))
        told = [_summary(column, sides[-1])] if len(sides[-1]) else []
        told += [f"{amount(shares[is_gap].sum())} missing"] if is_gap.any() else []
        answer = wording.answer(nodes.branches[child], MAX_LISTED, brief=True).main
        lines.append((answer, "; ".join(told), plural(shares.sum(), "row")))
    if tree.split[node] != Split.THRESHOLD or len(sides) < 2 or not all(map(len, sides)):
        return {"spread": lines}
    return {"spread": lines, "sides": _histogram(sides, float(tree.threshold[node]))}


def _summary(column: Column, ordered: Floats) -> str:
    if column.is_category:
        codes, counts = np.unique(ordered, return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:MAX_LISTED]
        listed = ", ".join(f"{wording.value_text(column, codes[at])} ({counts[at]:,})" for at in commonest)
        return listed + (", …" if len(codes) > MAX_LISTED else "")
    least, middle, most = (column.show(float(ordered[at])) for at in (0, (len(ordered) - 1) // 2, -1))
    return f"all {least}" if least == most else f"from {least} to {most}, median {middle}"


def _histogram(sides: list[Floats], cut: float) -> list[list[int]]:
    """For each side, the heights in percent of bins of one width that start from the cut."""
    width = (sides[1][-1] / _BINS - sides[0][0] / _BINS) or 1.0
    below, above = (
        np.bincount(np.abs(side / width - cut / width).astype(np.int64).clip(0, _BINS)) for side in sides
    )
    tallest = max(below.max(), above.max())
    return [np.ceil(100 * counts / tallest).astype(int).tolist() for counts in (below[::-1], above)]


def _offered_columns(tree: Tree, data: Dataset) -> LocalSource | None:
    """The columns that the tree could have tested. None if the others in the table cannot be learned from."""
    try:
        source = data.source
    except TreewiseError:
        return None
    names = set(tree.schema.names)
    kept = [at for at, name in enumerate(source.schema.names) if name in names or not tree.schema.named]
    if not kept:
        return None
    # On a cluster, this brings the sampled rows here.
    columns = np.concatenate(source.each_part(Features.stack, kept, data.positions, (), kept), axis=1)
    schema = Schema(tuple(source.schema.columns[at] for at in kept), source.schema.named)
    return LocalSource(_as_steered(Features(schema, len(data), columns.T), tree), 1)


def _as_steered(features: Features, tree: Tree) -> Features:
    """With the orders, the constraints and the calendar parts that the tree's columns have."""
    known, schema = dict(zip(tree.schema.names, tree.schema.columns, strict=True)), features.schema
    columns = []
    for found in schema.columns:
        own = known.get(found.name, found)
        columns.append(
            replace(own if own.ordered and own.categories else found, direction=own.direction, fill=None)
        )
    parts = [
        replace(own, fill=None) for own in known.values() if own.derived and own.input_name in schema.names
    ]
    return conform(features, replace(schema, columns=(*columns, *parts)))


def _rules(tree: Tree, data: Dataset) -> Rules:
    return Rules(
        n_classes=len(data.target.classes) + (len(data.target.classes) == 1),
        **loss_rules(tree.loss),
        multiway=bool((tree.split == Split.MULTIWAY).any()),
        fractional=tree.blends,
        placement=SHORT,
        monotone=data.target.classes == tree.classes
        and any(column.direction for column in tree.schema.columns),
    )


def _rivals(tree: Tree, node: int, growth: Growth) -> Iterator[PanelLine]:
    names, own = growth.source.schema.names, tree.schema.names[tree.feature[node]]
    splits, gains = leading_splits(growth, _RIVALS + 1, [names.index(own)] if own in names else [])
    tested = {tree.schema.names[feature] for feature in tree.used_features}
    if splits and own in names:
        yield own, "the column that is tested here", percent(gains[names.index(own)])
    for split in [split for split in splits if names[split.feature] != own][:_RIVALS]:
        conditions, told = branch_conditions(split.stump, 0), "not in the tree"
        if names[split.feature] in tested:
            sides = [replace(side, gap_share=0.0) for side in conditions[:2] if side.takes_values]
            shorter = min((wording.answer(side, MAX_LISTED, brief=True) for side in sides), key=len)
            told = f"{shorter} against the rest" if len(conditions) == 2 else "a branch for each value"
        yield names[split.feature], told, percent(split.share)
