"""Turn the grower's node records into a Tree."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from treewise.arrays import Bools, Floats, Ints
from treewise.engine import layout
from treewise.engine.first import ASKED_FIRST
from treewise.engine.placement import gap_ends, largest_up_to, place_thresholds
from treewise.engine.shard import Sample, is_cut
from treewise.engine.source import Source
from treewise.table.schema import Target
from treewise.tree.loss import LOSSES, Loss, Quantile
from treewise.tree.nodes import BLEND, Split, Tree

_LOSS_CODES = {"poisson": layout.POISSON, "absolute_error": layout.ABSOLUTE, "quantile": layout.QUANTILE}


@dataclass(frozen=True, eq=False)
class Allowance:
    """How many branches each split may have, so that a tree stays within a limit on leaves."""

    branches: int  # for any split that is still to be made
    made: Tree | None = None  # the splits that are already made
    branches_when_made: Ints | None = None  # for each of its nodes


@dataclass(frozen=True, eq=False)
class Grown:
    tree: Tree
    gain: Floats  # of each node's split
    stop: Ints  # why each leaf is one; a reason from `layout`
    number: Ints  # each node's position among all that the level loop made
    allowance: Allowance | None = None  # that it was grown under


def assemble(
    source: Source,
    target: Target,
    sample: Sample,
    rules: layout.Rules,
    levels: list[Floats],
    listings: list[Ints],
) -> Grown:
    # Each field is read in turn, so it is kept in one piece.
    nodes = np.empty((sum(map(len, levels)), layout.TOTALS), order="F")
    np.concatenate([level[:, : layout.TOTALS] for level in levels], out=nodes)
    width = max(len(target.classes), 1)
    totals = np.concatenate([level[:, layout.TOTALS : layout.TOTALS + width] for level in levels])
    levels.clear()
    schema, n_nodes = source.schema, len(nodes)
    n_children = nodes[:, layout.N_CHILDREN].astype(np.int32)
    inner = np.flatnonzero(n_children > 0)
    first_child = np.cumsum(n_children[inner]) - n_children[inner] + 1
    tested = nodes[inner, layout.FEATURE].astype(np.int32)

    feature, missing_branch = np.full(n_nodes, -1, np.int32), np.zeros(n_nodes, np.int32)
    feature[inner] = tested
    missing_branch[inner] = (
        BLEND if rules.fractional else np.flatnonzero(nodes[:, layout.GAP_SHARE] > 0) - first_child
    )

    gaps_met = None
    if not rules.needs_loss_search and any(column.gap_share != 0 for column in schema.columns):
        # Filling leaves no gap to meet, so each split on a filled column counts as having met some.
        filled = np.array([column.gap_share != 0 and column.fill is not None for column in schema.columns])
        gaps_met = np.zeros(n_nodes, bool)
        gaps_met[inner] = (nodes[first_child, layout.GAPS_MET] > 0) | filled[tested]

    split, threshold = np.zeros(n_nodes, np.int8), np.zeros(n_nodes)
    split[inner] = Split.MULTIWAY if rules.multiway else Split.SUBSET
    if schema.most_categories:
        ordered = np.array([is_cut(column, rules) for column in schema.columns])[tested]
        inner, first_child, tested = inner[ordered], first_child[ordered], tested[ordered]
    edges = nodes[first_child[:, None] + [0, 1], layout.EDGE].astype(np.int64)
    cuts, on_presence = thresholds_between(source, sample, tested, edges, rules.placement)
    split[inner], threshold[inner] = np.where(on_presence, Split.PRESENCE, Split.THRESHOLD), cuts

    listed = np.concatenate(listings) if listings else np.empty((0, 3), np.int64)
    listed = listed[np.argsort(listed[:, 0], kind="stable")]
    weight, asked_first = nodes[:, layout.WEIGHT].copy(), nodes[:, layout.STOP] == ASKED_FIRST
    tree = Tree(
        schema=schema,
        target=target,
        loss=_loss_of(rules),
        split=split,
        feature=feature,
        threshold=threshold,
        n_children=n_children,
        missing_branch=missing_branch,
        n_listed=np.bincount(listed[:, 0], minlength=n_nodes).astype(np.int32),
        listed_code=listed[:, 1].astype(np.int32),
        listed_branch=listed[:, 2].astype(np.int32),
        rows=nodes[:, layout.ROWS].copy(),
        weight=weight,
        totals=totals,
        impurity=nodes[:, layout.COST] / np.where(weight > 0, weight, 1),
        stored_gaps=gaps_met,
        stored_by_hand=asked_first if asked_first.any() else None,
    )
    tree = tree.with_cuts_listed() if schema.most_categories else tree
    return Grown(
        tree, nodes[:, layout.SPLIT_GAIN].copy(), nodes[:, layout.STOP].astype(np.int8), np.arange(n_nodes)
    )


def loss_rules(loss: Loss) -> dict[str, Any]:
    """The fields of Rules that say which loss to grow by."""
    code = _LOSS_CODES.get(loss.name, layout.USUAL)
    return {"entropy": loss.name == "entropy", "loss": code, "quantile": getattr(loss, "quantile", 0.5)}


def _loss_of(rules: layout.Rules) -> Loss:
    if rules.n_classes:
        return LOSSES["entropy" if rules.entropy else "gini"]
    if rules.loss == layout.QUANTILE:
        return Quantile(rules.quantile)
    return LOSSES[next((name for name, code in _LOSS_CODES.items() if code == rules.loss), "squared_error")]


def thresholds_between(
    source: Source, sample: Sample, tested: Ints, edges: Ints, placement: int
) -> tuple[Floats, Bools]:
    """The threshold between each pair of rows in `edges`, and whether the pair is a number and a gap."""
    edges = edges if sample.rows is None else sample.rows[edges]
    order = np.argsort(tested.astype(np.min_scalar_type(tested.max(initial=0))), kind="stable")
    counts = np.bincount(tested).tolist()
    ends = np.cumsum(counts, dtype=int).tolist()
    splits_of = {
        feature: order[end - counts[feature] : end] for feature, end in enumerate(ends) if counts[feature]
    }
    values = np.empty(edges.shape)
    for feature, found in source.each_column(
        gap_ends, {key: (edges[at],) for key, at in splits_of.items()}
    ).items():
        values[splits_of[feature]] = found
    on_presence = np.isnan(values[:, 1])
    values[on_presence] = 0.0
    low, high = values.T
    cuts = place_thresholds(low, high, short=placement == layout.SHORT)
    if placement == layout.OBSERVED:
        wanted = {feature: (sample.rows, np.maximum(cuts[at], low[at])) for feature, at in splits_of.items()}
        for feature, found in source.each_column(largest_up_to, wanted).items():
            cuts[splits_of[feature]] = found
    elif not source.schema.all_numbers:
        for feature, at in splits_of.items():
            if (column := source.schema.columns[feature]).is_category:
                cuts[at] = (low[at] + high[at]) / 2
            elif column.kind != "number":
                cuts[at] = column.cuts_between(low[at], high[at])
    return np.where(on_presence, 0.0, cuts), on_presence


def route_gaps_to_fills(tree: Tree) -> Tree:
    """Send a gap where its column's fill goes, so that nothing that reads the tree has to fill."""
    fills = np.array([np.nan if column.fill is None else column.fill for column in tree.schema.columns])
    fill, branch = fills[tree.feature], tree.missing_branch.copy()
    for split, taken in ((Split.THRESHOLD, fill > tree.threshold), (Split.MULTIWAY, fill)):
        nodes = (tree.split == split) & ~np.isnan(fill)
        branch[nodes] = taken[nodes]
    owner = np.repeat(np.arange(tree.n_nodes), tree.n_listed)
    is_fill = tree.listed_code == fill[owner]
    branch[owner[is_fill]] = tree.listed_branch[is_fill]
    return replace(tree, missing_branch=branch)
