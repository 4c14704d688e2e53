"""From a tree over bins to a tree over the table's own values."""

import numpy as np

from treewise.arrays import Ints
from treewise.engine.placement import place_thresholds
from treewise.learn.draft import HEAVIEST, Draft, DraftNode
from treewise.learn.search.graph import Option, Pick
from treewise.learn.search.sample import SearchRows
from treewise.table.schema import Schema

# Up to this many rare categories are listed at a split. More than that are left to go where gaps go.
_MOST_RARE_LISTED = 30
# A node, and the two values that its threshold must separate.
_Between = tuple[DraftNode, float, float]


def draft_of(
    tree: Pick, sample: SearchRows, schema: Schema, rows: Ints | None = None
) -> tuple[Draft, list[tuple[Pick, Ints]]]:
    """The draft, and for each of its nodes, in order, the pick and the real rows behind it."""
    draft = Draft(schema)
    thresholds: list[_Between] = []
    waiting = [(draft.root, tree, np.arange(len(sample)) if rows is None else rows)]
    for node, each, reaching in waiting:
        if each.option:
            branches = sample.table.divide(reaching, each.option.column, each.option.goes_second)
            sides = _split(node, each.option, branches, sample, thresholds)
            waiting += [
                (child, each.children[side], branches[side])
                for child, side in zip(node.children, sides, strict=True)
            ]
    _place_thresholds(thresholds, schema)
    return draft, [entry[1:] for entry in waiting]


def _split(
    node: DraftNode,
    option: Option,
    branches: tuple[Ints, Ints],
    sample: SearchRows,
    thresholds: list[_Between],
) -> tuple[int, int]:
    """Make an option's split, and say which of the option's branches each of the node's is."""
    feature, bins = sample.features[option.column], sample.table.bins[option.column]
    values = [sample.values[option.column][rows] for rows in branches]
    known = [side[~np.isnan(side)] for side in values]
    saw_gaps = sum(map(len, known)) < sum(map(len, values))
    gap_side, sides = int(option.goes_second[bins.gap]), (0, 1)
    if not bins.is_ordered:
        listed = [np.unique(side) for side in known]
        is_rare = ~np.isin(listed[gap_side], bins.keys)
        if is_rare.sum() > _MOST_RARE_LISTED:
            listed[gap_side] = listed[gap_side][~is_rare]
        # The first category comes in the first branch, as it does in the greedy learner's trees.
        sides = sides if listed[0].min(initial=np.inf) < listed[1].min(initial=np.inf) else (1, 0)
        first, second = (listed[side].astype(int).tolist() for side in sides)
        node.split_subsets(feature, first, second, sides[gap_side] if saw_gaps or is_rare.any() else HEAVIEST)
    elif len(known[0]) and len(known[1]):
        thresholds.append((node, float(known[0].max()), float(known[1].min())))
        node.split_at(feature, np.nan, gap_side if saw_gaps else HEAVIEST)
    else:
        node.split_presence(feature)
        sides = sides if gap_side else (1, 0)
    node.by_hand = option.is_forced
    return sides


def _place_thresholds(thresholds: list[_Between], schema: Schema) -> None:
    ends = np.array([each[1:] for each in thresholds]).reshape(-1, 2)
    for (node, low, high), short in zip(
        thresholds, place_thresholds(ends[:, 0], ends[:, 1], short=True).tolist(), strict=True
    ):
        if (column := schema.columns[node.feature]).kind == "number":
            node.threshold = short
        elif column.is_category:
            node.threshold = (low + high) / 2
        else:
            node.threshold = float(column.cuts_between(np.array([low]), np.array([high]))[0])
